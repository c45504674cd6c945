"""Find a single row that is far above all the others."""

from collections.abc import Iterator

from chartchat.analysis import stats
from chartchat.analysis.candidate import MAX_P_VALUE, Candidate, build_bar_chart, build_query
from chartchat.analysis.finding import Sentences
from chartchat.analysis.quantity import Quantity
from chartchat.analysis.table import AnalysisTable
from chartchat.analysis.wording import format_column_name, format_group_name, format_percent
from chartchat.chart.definition import ChartDefinition, Encoding, Style
from chartchat.data.engine import quote_identifier
from chartchat.facts import Fact
from chartchat.query import periods
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.labels import capitalize_phrase
from chartchat.query.nodes import Aggregate
from chartchat.query.number_format import RATIO_UNIT, format_number
from chartchat.query.value_types import infer_type

TAIL_SIZE = 40
MIN_RATIO_TO_SECOND = 2


def find_candidates(table: AnalysisTable) -> Iterator[Candidate | None]:
    for quantity in table.quantities:
        if quantity.kind != "rate" and not table.indicator_column and not table.source.long_of:
            yield (
                _test_maximum(table, quantity)
                if quantity.maximum > MIN_RATIO_TO_SECOND * quantity.high > 0 or table.row_count < TAIL_SIZE
                else None
            )


def _test_maximum(table: AnalysisTable, quantity: Quantity) -> Candidate | None:
    is_named = (
        table.label_column
        and table.label_column.distinct > 0.9 * table.row_count
        and table.label_column.kind != "identifier"
    )
    label_column = table.label_column if is_named or not table.time_columns else table.time_columns[0]
    if label_column is None:
        return None
    tail = f"ORDER BY 1 DESC LIMIT {max(min(TAIL_SIZE, table.row_count // 2), 2)}"
    result = table.select_rows(
        [quantity.sql, quote_identifier(label_column.id)], where=[f"{quantity.sql} > 0"], tail=tail
    )
    if len(result.rows) < 6 or result.rows[0][1] is None:
        return None
    (first, label), (second, _), *_ = result.rows
    p_value = stats.compute_pareto_outlier_p_value([value for value, _ in result.rows])
    if p_value > MAX_P_VALUE or first < MIN_RATIO_TO_SECOND * second:
        return None
    maximum = Aggregate("max", quantity.value)
    if label_column.kind == "time":
        dimension = get_default_time_dimension(label_column)
        unit = infer_type(dimension, table.source).time_unit or "year"
        name = periods.format_period(periods.get_period_index(label, unit), unit)
        chart = ChartDefinition(build_query(table, (dimension,), maximum), Encoding("line"), Style(highlight=("max",)))
    else:
        name = format_group_name(label_column, label)
        chart = build_bar_chart(table, label_column, maximum, highlight=(label,), max_bars=10)
    total, count = table.select_rows([f"sum({quantity.sql})", f"count({quantity.sql})"]).rows[0]
    averages = f"from {quantity.format_value((total - first) / (count - 1))} to {quantity.format_value(total / count)}"
    is_share = quantity.is_additive and total >= first
    subject = (
        name if label_column.kind != "time" and label_column.distinct > 0.9 * table.row_count else f"a row for {name}"
    )
    sentences = Sentences(
        f"This chart shows the largest single values of {quantity.name} by {format_column_name(label_column)}.",
        f"That row has {quantity.format_value(first)}; the next one has {quantity.format_value(second)}.",
        "Drawn on one scale, the distance from the others is plain.",
        f"This one row is {format_percent(first / total)} of {quantity.total_label}."
        if is_share
        else f"This one row lifts the average {averages}.",
        f"Confirm that {quantity.format_value(first)} is not an entry error "
        f"before quoting any figure for {quantity.name}.",
    )
    stated = (
        Fact(first, quantity.name, unit=quantity.unit, role="highest", sql=result.sql),
        Fact(second, quantity.name, unit=quantity.unit, role="second highest"),
        Fact(first / second, "the second highest", (name,), RATIO_UNIT, "ratio to"),
    )
    headline = (
        f"{capitalize_phrase(subject)} stands alone: "
        f"its {quantity.name} is {format_number(first / second, RATIO_UNIT)} that of any other."
    )
    topic, effect_size = ("outlier", table.get_correlation_group(quantity)), 1 - 0.8 * second / first
    return Candidate(
        "outlier",
        table,
        (quantity,),
        (label_column,),
        chart,
        headline,
        sentences,
        topic,
        stated,
        p_value,
        effect_size,
        0.5,
    )
