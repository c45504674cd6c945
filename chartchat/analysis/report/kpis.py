"""A report's key figures: each measure of its charts with the change on the previous period, or a file's totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from chartchat.analysis.candidate import build_query
from chartchat.analysis.dashboard import list_key_metrics
from chartchat.analysis.subject import get_main_table, has_levels, list_source_tables
from chartchat.analysis.table import build_analysis_table
from chartchat.analysis.wording import format_percent
from chartchat.chart.chart import Chart
from chartchat.data.dataset import Dataset
from chartchat.data.names import split_words
from chartchat.data.semantics.inference import infer_polarity
from chartchat.data.semantics.vocabulary import BIRTH_WORDS
from chartchat.errors import ClarificationRequired
from chartchat.query import nodes, periods
from chartchat.query.defaults import get_default_time_dimension
from chartchat.query.fields import OutputField
from chartchat.query.labels import capitalize_phrase, describe_expression
from chartchat.query.nodes import Aggregate, ColumnRef, Expression, Query, TimeBucket
from chartchat.query.number_format import POINTS_UNIT, format_number
from chartchat.query.probes import get_filtered_range
from chartchat.query.resolve import ResolvedQuery, resolve_query
from chartchat.query.value_types import find_time_dimension, get_time_operand, infer_type

MAX_CARDS = 6
MAX_FILE_MEASURE_CARDS = 3
MAX_LABEL_LENGTH = 60


@dataclass(frozen=True)
class KpiCard:
    """`value` is the figure for `period`, or for all rows if that is empty. `change` reads like "+4.2% on Mar 2025"."""

    label: str
    value: str
    sql: str = ""
    period: str = ""
    change: str = ""
    direction: Literal["up", "down", "flat"] | None = None
    is_favourable: bool | None = None  # None if the measure has no known polarity


def build_kpi_cards(charts: Sequence[Chart]) -> list[KpiCard]:
    """Return a card for each distinct measure of `charts`, under its chart's filters, in the latest whole period."""
    subjects: dict[tuple[object, ...], tuple[Query, Dataset]] = {}
    for chart in charts:
        for query in _split_measures(chart):
            key = (query.source, nodes.strip_labels(query.measures[0]), frozenset(query.where))
            if key not in subjects or (query.dimensions and not subjects[key][0].dimensions):
                subjects[key] = query, chart.dataset
    cards: dict[tuple[str, str], KpiCard] = {}
    for query, dataset in subjects.values():
        if len(cards) < MAX_CARDS and (card := _build_card(query, dataset)):
            cards.setdefault((card.label, card.period), card)
    return list(cards.values())


def build_file_cards(dataset: Dataset) -> list[KpiCard]:
    """Return the key metrics of the main table over all its rows, and the period that they cover."""
    tables = list_source_tables(dataset)
    if not tables:
        return []
    table = build_analysis_table(dataset, get_main_table(dataset))
    source, cards = table.source, []
    is_yearly = any(column.grain == "year" and column.id in source.semantics.key for column in table.time_columns)
    for metric in [] if source.long_of or table.indicator_column else list_key_metrics(table)[:MAX_FILE_MEASURE_CARDS]:
        query = build_query(table, (), metric)
        # Figures for the same members in many years have no meaningful total, so the latest year stands for them.
        card = (
            _build_card(query, dataset)
            if is_yearly or has_levels(metric, source)
            else _build_overall_card(query, dataset)
        )
        cards += [card] if card and len(card.label) <= MAX_LABEL_LENGTH else []
    resolved = resolve_query(build_query(table, (), Aggregate("count")), dataset)
    if not any(card.sql == resolved.sql for card in cards):
        label = f"Rows in {source.title or source.name}" if len(tables) > 1 else capitalize_phrase(table.row_noun)
        cards.append(KpiCard(label, format_number(table.row_count), resolved.sql))
    for column in table.time_columns[:1]:
        if span := resolved.prober.get_data_span(ColumnRef(column.id)):
            unit = "month" if span.unit == "day" and span.time_range.seconds > 90 * 86_400 else span.unit
            ends = (
                periods.format_period(index, unit)
                for index in (span.time_range.get_first_index(unit), span.time_range.get_last_index(unit))
            )
            cards.append(KpiCard("Period", " – ".join(dict.fromkeys(end.replace(" ", "\u00a0") for end in ends))))
    return cards


def _split_measures(chart: Chart) -> Iterator[Query]:
    """Yield a query for each aggregate that `chart` draws, with its filters and its time dimension if it has one."""
    definition = chart.definition
    if definition is None or isinstance(definition.query.source, Query):
        return
    query = definition.query
    is_bridge = definition.encoding.kind == "waterfall" and not query.dimensions
    if is_bridge or (
        any(isinstance(dimension, nodes.Bins) for dimension in query.dimensions)
        and query.measures == (Aggregate("count"),)
    ):
        return
    time_dimension = find_time_dimension(query.dimensions, resolve_query(query, chart.dataset).table)
    for measure in filter(nodes.is_aggregated, map(nodes.strip_windows, query.measures)):
        yield Query(query.source, (time_dimension,) if time_dimension else (), (measure,), query.where)


def _build_card(query: Query, dataset: Dataset) -> KpiCard | None:
    """Return the card of `query`, or None if its measure cannot be combined across the chart's groups."""
    try:
        resolved = resolve_query(query, dataset)
        return _build_period_card(query, resolved) or _build_overall_card(
            Query(query.source, (), query.measures, query.where), dataset
        )
    except ClarificationRequired:
        return None


def _build_overall_card(query: Query, dataset: Dataset) -> KpiCard | None:
    try:
        resolved = resolve_query(query, dataset)
    except ClarificationRequired:
        return None
    value = next((row[0] for row in resolved.run().rows), None)
    if value is None:
        return None
    is_sum = isinstance(query.measures[0], Aggregate) and query.measures[0].function == "sum"
    name = describe_expression(query.measures[0], resolved.table, explicit=is_sum)
    return KpiCard(_label_card(name, resolved), resolved.fields[0].format_value(value, short=True), resolved.sql)


def _build_period_card(query: Query, resolved: ResolvedQuery) -> KpiCard | None:
    """Return the latest whole period that the filters allow, against the one before; None if there are not two."""
    dimension = _choose_time_dimension(query, resolved)
    unit = infer_type(dimension, resolved.table).time_unit if dimension else None
    if (
        dimension is None
        or unit is None
        or (span := resolved.prober.get_data_span(get_time_operand(dimension), unit)) is None
    ):
        return None
    date, filters = get_time_operand(dimension), resolve_query(query, resolved.prober.dataset).effective.where
    allowed = get_filtered_range(filters[: len(query.where)], date).intersect(span.time_range)
    where = tuple(test for test in query.where if not (isinstance(test, nodes.InPeriod) and test.operand == date))
    series = resolve_query(Query(query.source, (dimension,), query.measures, where), resolved.prober.dataset)
    whole = span.get_complete_indexes(unit)
    values = {
        periods.get_period_index(start, unit): value
        for start, value in series.run().rows
        if isinstance(value, int | float)
    }
    indexes = sorted(index for index in values if index in whole and index <= allowed.get_last_index(unit))
    if len(indexes) < 2 or indexes[-1] < allowed.get_first_index(unit):
        return None
    field, (before, after) = series.fields[-1], (values[index] for index in indexes[-2:])
    previous, period = (
        f"{'the week of ' * ('week' in unit)}{periods.format_period(index, unit)}" for index in indexes[-2:]
    )
    polarity = _get_polarity(field, series)
    return KpiCard(
        _label_card(field.label, series),
        field.format_value(after, short=True),
        series.sql,
        capitalize_phrase(period),
        f"{_format_change(before, after, field)} on {previous}",
        "flat" if after == before else "up" if after > before else "down",
        None if polarity is None or after == before else (after > before) == (polarity == "higher_is_better"),
    )


def _choose_time_dimension(query: Query, resolved: ResolvedQuery) -> Expression | None:
    """Return the chart's own periods, else the one period that it is filtered to, else the table's usual ones."""
    if query.dimensions:
        return query.dimensions[0]
    time_id = resolved.table.semantics.time_column
    if time_id is None or not BIRTH_WORDS.isdisjoint(split_words((column := resolved.table.column(time_id)).name)):
        return None
    filtered = get_filtered_range(resolved.effective.where[: len(query.where)], ColumnRef(time_id))
    unit = periods.get_aligned_unit(filtered)
    if (
        filtered.seconds < 1e10
        and filtered.get_first_index(unit) == filtered.get_last_index(unit)
        and column.type != "integer"
    ):
        return TimeBucket(ColumnRef(time_id), unit)
    return get_default_time_dimension(column)


def _label_card(name: str, resolved: ResolvedQuery) -> str:
    description = resolved.description
    scopes = [
        tag or clause
        for tag, clause in zip(description.filter_tags, description.filters, strict=True)
        if "blank" not in clause
    ]
    return capitalize_phrase(name) + (f" ({', '.join(scopes)})" if scopes else "")


def _format_change(before: float, after: float, field: OutputField) -> str:
    if after == before:
        return "No change"
    sign, difference = "+" if after > before else "−", abs(after - before)
    if field.unit == "%":
        return sign + format_number(difference, POINTS_UNIT, short=True)
    return sign + (
        format_percent(difference / before) if before > 0 <= after else field.format_value(difference, short=True)
    )


def _get_polarity(field: OutputField, resolved: ResolvedQuery) -> str | None:
    columns = [resolved.table.column(column_id) for column_id in nodes.get_column_ids(field.expression)]
    return (columns[0].semantics.polarity if len(columns) == 1 else None) or infer_polarity(field.label)
