"""Descriptive charts that claim no pattern, for a table with few findings or none."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from chartchat.analysis.candidate import MAX_BARS, Candidate, build_bar_chart, build_query
from chartchat.analysis.finding import Sentences
from chartchat.analysis.quantity import Quantity, build_measure_quantity
from chartchat.analysis.search.series import build_period_index
from chartchat.analysis.search.series_facts import compute_relative_change
from chartchat.analysis.table import AnalysisTable
from chartchat.analysis.wording import format_column_name
from chartchat.chart.definition import ChartDefinition, Encoding
from chartchat.data.engine import quote_identifier
from chartchat.data.result import Row
from chartchat.data.table import Column
from chartchat.facts import Fact
from chartchat.query import periods
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.labels import capitalize_phrase
from chartchat.query.nodes import Aggregate, Bins, ColumnRef, InPeriod, Predicate, TimeBucket
from chartchat.query.resolve import resolve_query
from chartchat.query.value_types import infer_column_type

MAX_LINES = 6
MIN_MOVEMENT_PERIODS = 6
MIN_HISTOGRAM_ROWS = 20
MIN_PERIOD_COVERAGE = 0.6  # of the most values that any period has
CHART_RATIONALES = {
    "line": "A line shows how the figure moves from period to period.",
    "bar": "Bars on one scale are easy to compare.",
    "histogram": "A histogram shows where the values gather and how far they spread.",
    "scatter": "Each point is a row, so both measures can be read together.",
    "box": "Each box holds the middle half of its group's values.",
    "heatmap": "Shading shows every pairing of the two columns at once.",
}


def generate_overviews(table: AnalysisTable) -> Iterator[Candidate]:
    """Yield the overviews of `table`, the most useful first."""
    main, is_sum = _select_quantity(table)
    series_column = table.indicator_column or (table.label_column if table.source.long_of else None)
    if table.time_columns and (not series_column or series_column.distinct <= MAX_LINES):
        yield from _build_time_overview(table, main, is_sum, series_column)
    if series_column:
        yield from _build_member_overview(table, main, series_column) if not table.indicator_column else ()
        return
    if table.time_columns and table.time_columns[0].distinct >= 0.97 * table.row_count and not table.dimensions:
        return
    columns = sorted(table.dimensions, key=lambda column: not 3 <= column.distinct <= MAX_BARS)[:2]
    if table.label_column and table.label_column.kind != "identifier" and main.kind != "count":
        columns.append(table.label_column)
    for column in list(dict.fromkeys(columns))[:2]:
        # Among many groups the highest averages belong to those with the fewest rows, so count the rows instead.
        is_counted = not is_sum and MAX_BARS < column.distinct < 0.9 * table.row_count
        quantity = table.count_quantity if is_counted else main
        name = quantity.name if column.distinct >= table.row_count else _name_measure(quantity, is_sum or is_counted)
        chart = build_bar_chart(table, column, quantity.build_measure(is_sum=is_sum), max_bars=_get_max_bars(column))
        yield build_overview(table, chart, f"{name} by {format_column_name(column)}", (quantity,), (column,))
    if (
        main.kind != "count"
        and main in table.quantities
        and (table.row_count >= MIN_HISTOGRAM_ROWS or not (columns or table.time_columns))
    ):
        yield _build_distribution_overview(table, main)


def build_overview(
    table: AnalysisTable,
    definition: ChartDefinition,
    subject: str,
    quantities: tuple[Quantity, ...],
    group_by: tuple[Column, ...],
) -> Candidate:
    """Return a candidate with an empty key fact, which is read from the chart once it is drawn."""
    kind, name = definition.encoding.kind or "bar", quantities[0].name if quantities else "it"
    time_column = next((column for column in group_by if column.kind == "time"), None)
    if kind == "line" and time_column:
        implication = f"This describes how {name} moved. It claims no trend or cycle, so do not project it forward."
    else:
        implication = f"This describes {subject} as it is, and claims no difference beyond chance."
    unused = next((c for c in table.dimensions if c not in group_by and c.distinct <= MAX_BARS), None)
    next_step = (
        f"Ask for it “by {format_column_name(unused)}” to see whether the groups differ."
        if unused
        else f"Use it as a reference for later figures of {name}."
    )
    sentences = Sentences(f"This chart shows {subject}.", "", CHART_RATIONALES[kind], implication, next_step)
    return Candidate("overview", table, quantities, group_by, definition, f"{capitalize_phrase(subject)}.", sentences)


def _select_quantity(table: AnalysisTable) -> tuple[Quantity, bool]:
    """Return the quantity to describe, and whether to total it. A query totals a stock or a running total safely."""
    main, source = table.main_quantity, table.source
    if main is None and source.semantics.main_measure:
        column = source.column(source.semantics.main_measure)
        if column.semantics.additivity in ("cumulative", "repeated") and not column.semantics.additive_within:
            return build_measure_quantity(source, column, None), True
    main = main or table.count_quantity
    return main, (main.is_additive or main.is_stock) and not source.long_of


def _name_measure(quantity: Quantity, is_sum: bool) -> str:
    return quantity.average_label if not is_sum else quantity.total_label if quantity.is_additive else quantity.name


def _get_max_bars(column: Column) -> int:
    is_whole_sequence = column.kind == "ordered category" and column.distinct <= 2 * MAX_BARS
    return column.distinct if is_whole_sequence else MAX_BARS


def _build_time_overview(
    table: AnalysisTable, quantity: Quantity, is_sum: bool, series_column: Column | None
) -> Iterator[Candidate]:
    column = table.time_columns[0]
    index = build_period_index(table, column)
    if index is None and column.grain != "time":
        return
    filters: list[Predicate]
    if index is None:  # a log of a day or two
        dimension, filters = get_default_time_dimension(column), []
    else:
        dimension, filters = (
            (TimeBucket(ColumnRef(column.id), "week"), []) if index.is_weekly else (index.dimension, index.filters)
        )
    group_by = (column, *filter(None, [series_column]))
    dimensions = (dimension, *(ColumnRef(other.id) for other in group_by[1:]))
    chart = ChartDefinition(
        build_query(table, dimensions, quantity.build_measure(is_sum=is_sum), *filters), Encoding("line")
    )
    is_single = series_column or (index and table.row_count <= len(index.indexes))
    name = quantity.name if is_single else _name_measure(quantity, is_sum)
    overview = build_overview(table, chart, f"{name} over time", (quantity,), group_by)
    yield overview if series_column else _describe_movement(overview, name)


def _describe_movement(overview: Candidate, name: str) -> Candidate:
    """Return `overview` with its first and last value as the headline, and the size of the move as its effect size."""
    resolved = resolve_query(overview.definition.query, overview.table.dataset)
    rows = [row for row in resolved.run().rows if row[1] is not None]
    if len(rows) < MIN_MOVEMENT_PERIODS:
        return overview
    period, measure = resolved.fields
    preposition = "in" if period.time_unit in periods.MONTHS_PER_UNIT else "on"

    def describe_row(row: Row) -> str:
        return f"{measure.format_value(row[1], short=True)} {preposition} {period.format_value(row[0])}"

    early, late = (median(value for _, value in part) for part in (rows[: len(rows) // 3], rows[-(len(rows) // 3) :]))
    headline = f"{capitalize_phrase(name)} went from {describe_row(rows[0])} to {describe_row(rows[-1])}."
    lowest, highest = (describe_row(extreme(rows, key=lambda row: row[1])) for extreme in (min, max))
    sentences = overview.sentences._replace(fact=f"It ranged from {lowest} to {highest}.")
    return replace(overview, headline=headline, sentences=sentences, effect_size=compute_relative_change(early, late))


def _build_member_overview(table: AnalysisTable, quantity: Quantity, column: Column) -> Iterator[Candidate]:
    """Yield the bars of a long form's members: in the latest period that most of them have, or else their means."""
    measure, heading = quantity.build_measure(is_sum=False), format_column_name(column)
    if not table.time_columns:
        chart = build_bar_chart(table, column, measure, max_bars=_get_max_bars(column))
        yield build_overview(table, chart, f"{quantity.average_label} by {heading}", (quantity,), (column,))
        return
    time_column = table.time_columns[0]
    counts = table.select_rows([f"count({quantity.sql})"], [quote_identifier(time_column.id)]).rows
    min_count = max(MIN_PERIOD_COVERAGE * max((count for _, count in counts), default=0), 1)
    if covered := [moment for moment, count in counts if count >= min_count]:
        unit = infer_column_type(time_column).time_unit or "year"
        index = periods.get_period_index(covered[-1], unit)
        latest = InPeriod(
            ColumnRef(time_column.id), periods.make_absolute_period(periods.get_index_range(index, index, unit))
        )
        chart = build_bar_chart(table, column, measure, latest, max_bars=_get_max_bars(column))
        yield build_overview(
            table, chart, f"the latest {quantity.name} by {heading}", (quantity,), (column, time_column)
        )


def _build_distribution_overview(table: AnalysisTable, quantity: Quantity) -> Candidate:
    chart = ChartDefinition(build_query(table, (Bins(quantity.value),), Aggregate("count")), Encoding("histogram"))
    overview = build_overview(table, chart, f"the distribution of {quantity.name}", (quantity,), ())
    result = table.select_rows([f"quantile_cont({quantity.sql}, {probability})" for probability in (0.25, 0.5, 0.75)])
    roles = ("lower quartile", "median", "upper quartile")
    facts = [
        Fact(value, quantity.name, (), quantity.unit, role, result.sql)
        for value, role in zip(result.rows[0], roles, strict=True)
    ]
    lower, middle, upper = (quantity.format_value(fact.value) for fact in facts)
    fact = f"The median is {middle}, and the middle values run from {lower} to {upper} (the quartiles)."
    return replace(overview, sentences=overview.sentences._replace(fact=fact), stated_facts=tuple(facts))
