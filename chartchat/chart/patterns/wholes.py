"""Checks for the charts that draw values as parts of a whole."""

from chartchat.chart.patterns.plot import Plot
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query import nodes
from chartchat.query.fields import OutputField
from chartchat.query.labels import join_phrases

_PART_TO_WHOLE_KINDS = ("pie", "donut", "pareto", "waterfall", "treemap", "sankey")


def adds_up(plot: Plot, *whole: OutputField | None) -> bool:
    """Return whether the values of the rows that share the dimensions `whole` add up to a meaningful total.

    Distinct counts do if no value occurs in two of those rows.
    """
    if plot.value.additivity == "additive":
        return True
    measure = nodes.strip_labels(plot.value.expression)
    measure = measure.operand if isinstance(measure, nodes.Window) and measure.function == "share" else measure
    if plot.folded_measures or not (isinstance(measure, nodes.Aggregate) and measure.function == "distinct"):
        return False
    parts, wholes = (
        sum(row[-1] or 0 for row in plot.query_overall(measure, *keys)) for keys in (plot.dimensions, whole)
    )
    return bool(parts <= wholes)


def require_sum(plot: Plot, *whole: OutputField | None) -> None:
    """Raise InvalidRequestError unless the values add up within `whole`. A value that is one row's is taken to."""
    measures = [nodes.strip_labels(measure.expression) for measure in plot.folded_measures or plot.measures]
    has_row_values = any(
        isinstance(expression := output.expression, nodes.ColumnRef)
        and plot.resolved.table.column(expression.id).distinct == plot.resolved.table.row_count
        for output in plot.dimensions
    )
    is_distinct = any(isinstance(measure, nodes.Aggregate) and measure.function == "distinct" for measure in measures)
    if has_row_values or adds_up(plot, *whole):
        return
    reason = ", because some values occur in several groups" if is_distinct else ""
    raise InvalidRequestError(
        f"{plot.value.label} does not add up to a total{reason}. Use a sum or a count, or a plain bar chart."
    )


def reject_overlapping_parts(plot: Plot, is_stacked: bool) -> None:
    """Raise ClarificationRequired if a group, such as World, and its own members are drawn as parts of one whole."""
    outputs = [output for output in plot.resolved.fields if output.role == "dimension"]
    parts = outputs if plot.kind in _PART_TO_WHOLE_KINDS else [plot.series] if is_stacked and plot.series else []
    for output in parts if not plot.folded_measures else ():
        for column in map(plot.resolved.table.column, nodes.get_column_ids(output.expression)):
            if plot.kind == "waterfall" and not column.semantics.geography:
                continue  # it draws a statement's subtotals as totals
            labels = {row[plot.result.columns.index(output.id)] for row in plot.result.rows}
            if len(labels) > 1 and (wholes := [value for value in column.wholes if value in labels]):
                choices = (f"exclude {join_phrases(wholes)}", "as grouped bars")
                raise ClarificationRequired(f"{column.overlap_warning} Which rows should I draw?", choices)


def reject_negatives(plot: Plot, shape: str | None = None) -> None:
    if plot.has_negatives:
        raise InvalidRequestError(
            f"{plot.value.label} is negative for some groups, which {shape or f'a {plot.kind} chart'} cannot show. "
            "Use a plain bar chart."
        )
