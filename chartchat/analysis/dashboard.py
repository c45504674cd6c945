"""Choose a small set of charts that gives an overview of a table: its trend, its breakdowns and its outcome rates."""

from collections.abc import Iterator
from itertools import islice

from chartchat.analysis.candidate import MAX_BARS, build_bar_chart, build_query
from chartchat.analysis.result import Analysis
from chartchat.analysis.subject import get_main_table
from chartchat.analysis.table import AnalysisTable, build_analysis_table
from chartchat.analysis.wording import pluralize_groups
from chartchat.chart.definition import ChartDefinition
from chartchat.data.dataset import Dataset
from chartchat.data.names import split_words
from chartchat.data.semantics.inference import rank_measure
from chartchat.data.semantics.vocabulary import BIRTH_WORDS, DOCUMENT_NOUNS, SECONDARY_WORDS
from chartchat.data.table import Column
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query.defaults import get_default_measure, get_default_time_dimension, get_entity_count
from chartchat.query.labels import join_phrases
from chartchat.query.nodes import ColumnRef, Expression, get_column_ids
from chartchat.query.resolve import resolve_query

MAX_CHARTS = 6
MAX_TRENDS = 2
MAX_METRICS = 4
MAX_RANKED_BARS = 10
MAX_MODE_SHARE = 0.9  # a dimension whose largest group holds more of the rows says little


def build_dashboard(dataset: Dataset) -> Analysis:
    """Return up to MAX_CHARTS charts of the main table. They have no fixed dates, so they follow a refresh."""
    table = build_analysis_table(dataset, get_main_table(dataset))
    titled = dict(islice(_describe_valid_charts(table), MAX_CHARTS))
    if not titled:
        raise InvalidRequestError(
            "There is nothing to put on a dashboard: no number, date or group varies from row to row."
        )
    text = f"I made a dashboard of {len(titled)} chart{'s' * (len(titled) > 1)}: {join_phrases(list(titled))}."
    return Analysis(f"{text} A report of this project shows them with their key figures.", tuple(titled.values()))


def list_key_metrics(table: AnalysisTable) -> list[Expression]:
    """Return the measures that a reader of `table` follows, most important first."""
    source = table.source
    columns = [c for c in source.columns if c.semantics.additivity and c.distinct > 1 and not c.question]
    columns = [
        c for c in columns if not (c.semantics.geography or c.semantics.positive_values or c.id in source.semantics.key)
    ]
    columns = [
        c for c in columns if SECONDARY_WORDS.isdisjoint(split_words(c.name)) or c.id == source.semantics.main_measure
    ]
    columns.sort(key=lambda column: (column.id != source.semantics.main_measure, rank_measure(column)))
    measures: list[Expression] = [
        get_default_measure(column) for column in columns if not column.semantics.additive_within
    ]
    rates = [q.build_measure(is_sum=False) for q in table.quantities if q.is_outcome][:1]
    entity = (source.semantics.entity or "").removesuffix(" line")
    is_periodic = table.is_panel or source.semantics.key == (source.semantics.time_column,)
    counts = [] if is_periodic or table.row_count < 2 * MAX_BARS else [get_entity_count(source, entity)]
    is_amount = bool(columns) and columns[0].semantics.additivity != "non_additive"
    if rates and not table.time_columns:  # a table of customers or staff is about its outcome
        ordered = [*rates, *counts, *measures]
    elif is_amount:
        ordered = [*measures[:2], *counts, *rates, *measures[2:]]
    else:
        ordered = [*measures[:1], *counts, *rates, *measures[1:]]
    return (ordered or [get_entity_count(source)])[:MAX_METRICS]


def _describe_valid_charts(table: AnalysisTable) -> Iterator[tuple[str, ChartDefinition]]:
    for definition in dict.fromkeys(_generate_charts(table)):
        try:
            description = resolve_query(definition.query, table.dataset).description
        except ClarificationRequired, InvalidRequestError:
            continue
        yield description.subject, definition


def _generate_charts(table: AnalysisTable) -> Iterator[ChartDefinition]:
    metrics = list_key_metrics(table)
    if table.indicator_column and table.main_quantity:
        metrics = [get_default_measure(table.main_quantity.sources[0])]
    splits = [ColumnRef(table.indicator_column.id)] if table.indicator_column else []
    times = [column for column in table.time_columns if BIRTH_WORDS.isdisjoint(split_words(column.name))][:1]
    trends = [
        ChartDefinition(build_query(table, (get_default_time_dimension(column), *splits), metric))
        for column in times
        for metric in metrics
    ]
    yield from trends[:MAX_TRENDS]
    dimensions = [table.indicator_column] if table.indicator_column else _rank_dimensions(table, metrics[0])
    # The first metric gets the best dimensions; each other metric gets one, so that the charts differ on both axes.
    pairs = [(metrics[0], column) for column in dimensions[:3]]
    others = [*metrics[MAX_TRENDS:], *metrics[1:MAX_TRENDS]] if trends else metrics[1:]  # those not yet drawn first
    pairs += [(metric, dimensions[(3 + index) % len(dimensions)]) for index, metric in enumerate(others) if dimensions]
    pairs += [(metrics[0], column) for column in dimensions[3:]]
    for metric, column in pairs:
        if column.id not in get_column_ids(metric):
            yield build_bar_chart(
                table, column, metric, max_bars=MAX_RANKED_BARS if column.distinct > MAX_BARS else MAX_BARS
            )
    yield from trends[MAX_TRENDS:]


def _rank_dimensions(table: AnalysisTable, metric: Expression) -> list[Column]:
    """Return the dimensions to break `metric` down by: short lists first, with one long list to rank in third place."""
    source, metric_ids = table.source, get_column_ids(metric)
    short = [
        c
        for c in table.dimensions
        if c.distinct <= MAX_BARS and c.id not in metric_ids and not _is_nearly_constant(table, c)
    ]
    separations = {column.id: _measure_separation(table, column, metric) for column in short}
    short.sort(
        key=lambda c: (bool(c.semantics.positive_values), -separations[c.id] * (1 if pluralize_groups(c) else 0.5))
    )
    long = [
        column
        for column in source.columns
        if column.distinct > MAX_BARS and column.kind == "category" and not column.question
        if (column.semantics.entity or "") not in DOCUMENT_NOUNS and 2 * column.missing < source.row_count
    ]
    long.sort(key=lambda column: (not pluralize_groups(column), column.distinct > source.row_count / 2))
    # The top ten by an average are the groups with the fewest rows, unless each group is one row or one series.
    is_rankable = resolve_query(build_query(table, (), metric), table.dataset).fields[0].additivity == "additive"
    long = [column for column in long if is_rankable or column.id in source.semantics.key]
    # A summary table has one row for each group, so its only dimension is the column that labels the rows.
    return [*short[:2], *long[:1], *short[2:], *long[1:]] or list(filter(None, [table.label_column]))


def _is_nearly_constant(table: AnalysisTable, column: Column) -> bool:
    mode_count = table.select_rows(["count(*)"], where=[table.build_equality_sql(column, column.values[0])]).rows[0][0]
    return bool(mode_count > MAX_MODE_SHARE * (table.row_count - column.missing))


def _measure_separation(table: AnalysisTable, column: Column, metric: Expression) -> float:
    """Return the range of a rate or a mean across the groups of `column`, relative to its size; 1 for a total."""
    try:
        resolved = resolve_query(build_query(table, (ColumnRef(column.id),), metric), table.dataset)
    except ClarificationRequired:
        return 0
    if resolved.fields[-1].additivity == "additive":
        return 1
    values = [value for group, value in resolved.run().rows if group is not None and value is not None]
    return float((max(values) - min(values)) / (max(map(abs, values)) or 1)) if values else 0
