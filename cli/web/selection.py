"""Maps a clicked mark to its group in the query's result, to the predicates that select it, and to its menu."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from chartchat.chart import patterns
from chartchat.chart.chart import Chart
from chartchat.chart.definition import Edit
from chartchat.cli.web import chips
from chartchat.cli.web.endpoints import Json
from chartchat.data.engine import quote_identifier
from chartchat.data.table import Table
from chartchat.errors import InvalidRequestError
from chartchat.query import edits, nodes, periods
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.fields import OutputField
from chartchat.query.labels import describe_expression, describe_predicate
from chartchat.query.nodes import ColumnRef, Comparison, Constant, Expression, Predicate, Query, Scalar

type Datum = Mapping[str, Scalar | None]

_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class SelectedValue:
    """The mark's `value` of the dimension at `index`."""

    index: int
    field: OutputField
    value: Any
    predicate: Predicate


def select_mark(chart: Chart, datum: Datum) -> list[SelectedValue]:
    """Return the value of each dimension that `datum` has. Only a value that is in the query's result is accepted."""
    if chart.definition is None:
        raise InvalidRequestError(chips.CUSTOM_CHART_MESSAGE)
    plot = patterns.build_chart(chart.definition, chart.dataset).plot
    query, selected = plot.resolved.effective, []
    for index, field in enumerate(plot.resolved.fields[: len(query.dimensions)]):
        if field.id not in datum:
            continue
        rows = plot.result.rows if plot.is_listed else plot.select_rows(f"DISTINCT {quote_identifier(field.id)}")
        values = list(dict.fromkeys(row[index if plot.is_listed else 0] for row in rows))
        if matches := _match_values(field, values, datum[field.id]):
            selected.append(SelectedValue(index, field, matches[0], _build_predicate(field, matches[0], values, query)))
    return selected


def select_point(chart: Chart, datum: Datum) -> list[Predicate]:
    """Return the predicates that select the rows of a point in a chart of ungrouped rows, such as a scatter plot."""
    measures = chips.get_query_and_table(chart)[0].measures
    values = {measure: datum.get(measure.id) for measure in measures if isinstance(measure, ColumnRef)}
    return [
        Comparison(column, "=", Constant(value)) for column, value in values.items() if isinstance(value, int | float)
    ]


def build_mark_menu(chart: Chart, datum: Datum) -> Json:
    """Raise InvalidRequestError if the mark stands for no group of rows."""
    query, table = chips.get_query_and_table(chart)
    selected, point = select_mark(chart, datum), select_point(chart, datum)
    predicates = [item.predicate for item in selected]
    if not selected and not point and query.dimensions:
        raise InvalidRequestError("This mark stands for no single group of rows.")
    label = ", ".join(item.field.format_value(item.value) for item in selected)
    options = []
    if combined := nodes.combine_predicates(*predicates):
        options = [
            chips.build_option(f"Only {label}", f"Only {label}", *map(edits.AddFilter, predicates)),
            chips.build_option(f"Exclude {label}", f"Exclude {label}", edits.AddFilter(nodes.Not(combined))),
        ]
        if drill_downs := _list_drill_downs(query, table, selected, label):
            options.append({"label": "Drill down", "options": drill_downs})
    return {
        "label": label or ("This point" if point else "All rows"),
        "options": options,
        "why": _build_why_request(query, table, selected),
        "row_predicates": [*predicates, *point],
    }


def _match_values(field: OutputField, values: Sequence[Any], drawn: Scalar | None) -> list[Any]:
    """Return those of `values` that are drawn as `drawn`: the value, its label, or a date's epoch milliseconds."""
    if exact := [value for value in values if value == drawn]:
        return exact
    if isinstance(drawn, str) and field.time_part:  # "Mon" for Monday
        return [value for value in values if drawn and field.format_value(value).startswith(drawn)]
    if isinstance(drawn, str):
        return [value for value in values if drawn in (str(value), field.format_value(value))]
    dates = [value for value in values if isinstance(value, date)]
    return [value for value in dates if (periods.to_datetime(value) - _EPOCH) / timedelta(milliseconds=1) == drawn]


def _build_predicate(field: OutputField, value: Any, values: Sequence[Any], query: Query) -> Predicate:
    """Return the row filter for `value`, one of the `values` of the dimension `field` in the result of `query`."""
    dimension = nodes.strip_labels(field.expression)
    for limit in query.limits:
        if limit.other_label and value == limit.other_label and limit.dimension in (None, field.expression):
            if limit.partition_by:
                raise InvalidRequestError(f"{value} has different members in each group, so it cannot be selected.")
            return nodes.Not(nodes.InSet(dimension, tuple(item for item in values if item not in (value, None))))
    if value is None:
        return nodes.IsNull(dimension)
    if field.time_unit and isinstance(value, date | int):
        index = periods.get_period_index(value, field.time_unit)
        period = periods.make_absolute_period(periods.get_index_range(index, index, field.time_unit))
        return nodes.InPeriod(dimension.operand if isinstance(dimension, nodes.TimeBucket) else dimension, period)
    if isinstance(dimension, nodes.Bins) and dimension.width:
        upper = round(value + dimension.width, 10)
        bounds = (
            Comparison(dimension.operand, ">=", Constant(value)),
            Comparison(dimension.operand, "<", Constant(upper)),
        )
        return nodes.And(bounds)
    return nodes.InSet(dimension, (value,))


def _list_drill_downs(query: Query, table: Table, selected: Sequence[SelectedValue], label: str) -> list[Json]:
    """Return the options that keep the selected rows and group them by a finer period or by another column."""
    first, *others = selected
    used_ids = {column_id for item in selected for column_id in nodes.get_column_ids(item.predicate)}
    finer: list[Expression] = []
    unused: list[Expression] = []
    for column in table.columns:
        units = chips.list_time_units(column)
        if column.id not in used_ids:
            is_category = column.kind in chips.CATEGORY_KINDS and column.distinct != 1
            unused += (
                [get_default_time_dimension(column)] if column.kind == "time" else [ColumnRef(column.id)] * is_category
            )
        elif unit := next((item.field.time_unit for item in selected if item.field.time_unit), None):
            shorter = [u for u in units if periods.SECONDS_PER_UNIT[u] < periods.SECONDS_PER_UNIT[unit]]
            finer += [nodes.TimeBucket(ColumnRef(column.id), shorter_unit) for shorter_unit in shorter[:2]]
    narrowing: list[Edit] = [edits.AddFilter(item.predicate) for item in selected]
    narrowing += [edits.RemoveDimension(item.index) for item in reversed(others)]
    options = []
    for dimension in (*finer, *unused):
        name = describe_expression(dimension, table)
        regrouping = chips.replace_dimension(query, table, dimension, first.index)
        options.append(chips.build_option(f"By {name}", f"Drill into {label} by {name}", *narrowing, *regrouping))
    return options


def _build_why_request(query: Query, table: Table, selected: Sequence[SelectedValue]) -> str | None:
    """Return the chat request that explains the selected period's change, or the selected category's difference."""
    subject = next((item for item in selected if item.field.time_unit), selected[0] if selected else None)
    if subject is None or subject.value is None or not any(map(nodes.is_aggregated, query.measures)):
        return None
    value = subject.field.format_value(subject.value)
    conditions = " and ".join(describe_predicate(item.predicate, table) for item in selected if item is not subject)
    scope = f" where {conditions}" if conditions else ""
    if subject.field.time_unit:
        return f"Why did it change in {value}{scope}?"
    is_value = isinstance(subject.predicate, nodes.InSet) and isinstance(subject.predicate.operand, ColumnRef)
    return f"Why is {value} different{scope}?" if is_value else None
