"""One table as the search sees it: its quantities, dimensions and dates, and the scans that compute test statistics.

The scans need GROUPING SETS and thousands of aggregates at once, so they are assembled here from the query model's SQL
for each expression and filter. Every chart is a Query.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from chartchat.analysis import wording
from chartchat.analysis.quantity import (
    ColumnUsage,
    Quantity,
    build_count_quantity,
    build_duration_quantity,
    build_measure_quantity,
    generate_rate_quantities,
    render_filter,
)
from chartchat.analysis.subject import list_source_tables
from chartchat.data.dataset import Dataset
from chartchat.data.engine import quote_identifier
from chartchat.data.names import split_words
from chartchat.data.result import Result
from chartchat.data.semantics.additivity import is_indicator_column
from chartchat.data.semantics.inference import rank_measure
from chartchat.data.semantics.vocabulary import AUDIT_WORDS, BIRTH_WORDS
from chartchat.data.table import Column, Scalar, Table
from chartchat.query.labels import describe_rows
from chartchat.query.nodes import ColumnRef, InSet, Not, Predicate

MAX_TABLES = 12
MAX_GROUPS = 200
MAX_RATES = 12
MAX_DURATIONS = 3
AGGREGATES_PER_QUERY = 900  # PostgreSQL allows 1,664 columns
MAX_MAGNITUDE = 1e100  # its square must still be finite
MIN_ORDERED_SHARE = 0.9  # of the rows must have one date after another, for the two to make a duration
REDUNDANT_CORRELATION = 0.93  # measures this closely correlated give the same findings
REDUNDANT_CORRELATION_WITH_RELATED_NAME = 0.75

type ColumnUsages = Mapping[tuple[str, str], ColumnUsage]  # by table name and column id


@dataclass(frozen=True, eq=False)
class AnalysisTable:
    """The rows of `source` that pass `filters`, which leave out parent rows and aggregate members.

    `label_column` names single rows, or the members of a long form. `indicator_column` says what each row's value
    measures, or in which currency, so that rows with different values of it must not be combined.
    """

    dataset: Dataset
    source: Table
    row_count: int
    filters: tuple[Predicate, ...] = ()
    quantities: tuple[Quantity, ...] = ()
    dimensions: tuple[Column, ...] = ()
    time_columns: tuple[Column, ...] = ()
    label_column: Column | None = None
    indicator_column: Column | None = None
    correlations: Mapping[tuple[str, str], float] = field(default_factory=dict)  # by the quantities' ids
    notes: list[str] = field(default_factory=list)

    @cached_property
    def row_noun(self) -> str:
        return describe_rows(self.source)

    @cached_property
    def count_quantity(self) -> Quantity:
        return build_count_quantity(self.source)

    @cached_property
    def main_quantity(self) -> Quantity | None:
        measures = (quantity for quantity in self.quantities if quantity.kind == "measure")
        main_id = self.source.semantics.main_measure
        return min(measures, key=lambda q: (q.id != main_id, rank_measure(q.sources[0])), default=None)

    @property
    def is_panel(self) -> bool:
        """Whether there is one row for each member and period, so that row counts show only the coverage."""
        key = self.source.semantics.key
        return bool(self.source.long_of) or (len(key) > 1 and self.source.semantics.time_column in key)

    def get_correlation(self, first: Quantity, second: Quantity) -> float:
        return self.correlations.get((first.id, second.id)) or self.correlations.get((second.id, first.id), 0.0)

    def get_correlation_group(self, quantity: Quantity) -> object:
        """Return a key that a measure shares with its near copies, and a rate with the other rates of its status."""
        if quantity.kind != "measure":
            return tuple(column.id for column in quantity.sources)

        def is_redundant(other: Quantity) -> bool:
            strength = abs(self.get_correlation(other, quantity))
            if strength < REDUNDANT_CORRELATION_WITH_RELATED_NAME:
                return other is quantity
            return strength >= REDUNDANT_CORRELATION or wording.are_names_related(other.name, quantity.name)

        return next(
            (other.id for other in self.quantities if other.kind == "measure" and is_redundant(other)), quantity.id
        )

    def build_equality_sql(self, column: Column, *values: Scalar) -> str:
        return render_filter(InSet(ColumnRef(column.id), values), self.source)

    def build_sql(
        self, fields: Sequence[str], group_by: Sequence[str] = (), where: Sequence[str] = (), tail: str = ""
    ) -> str:
        """Return a SELECT of `group_by` and then `fields`, in key order and without NULL keys. All are SQL text."""
        filters = (render_filter(predicate, self.source) for predicate in self.filters)
        conditions = " AND ".join([*filters, *(f"{key} IS NOT NULL" for key in group_by), *where])
        positions = ", ".join(str(index + 1) for index in range(len(group_by)))
        select = f"SELECT {', '.join([*group_by, *fields])} FROM {quote_identifier(self.source.name)}"
        clauses = [
            select,
            conditions and f"WHERE {conditions}",
            positions and f"GROUP BY {positions} ORDER BY {positions}",
            tail,
        ]
        return " ".join(filter(None, clauses))

    def select_rows(
        self, fields: Sequence[str], group_by: Sequence[str] = (), where: Sequence[str] = (), tail: str = ""
    ) -> Result:
        return self.dataset.run_query(self.build_sql(fields, group_by, where, tail), limit=None)

    def compute_aggregates(self, fields: Sequence[str], values: Sequence[str] = ()) -> list[Any]:
        """Return any number of aggregates over all rows. `fields` may refer to `values` as v0, v1 and so on."""
        results: list[Any] = []
        for start in range(0, len(fields), AGGREGATES_PER_QUERY):
            batch = ", ".join(fields[start : start + AGGREGATES_PER_QUERY])
            used = sorted({int(index) for index in re.findall(r"\bv(\d+)\b", batch)}) if values else []
            rows = self.build_sql([f"{values[index]} AS v{index}" for index in used])
            sql = f"SELECT {batch} FROM ({rows}) AS t" if used else self.build_sql([batch])
            results += self.dataset.run_query(sql).rows[0]
        return results


def build_analysis_tables(
    dataset: Dataset, priority_ids: Collection[str] = (), usages: ColumnUsages | None = None
) -> tuple[list[AnalysisTable], list[str]]:
    """Return the tables to search, with the columns in `priority_ids` first, and notes on what was left out."""
    tables = list_source_tables(dataset)
    columns = [column for table in tables for column in table.columns]
    notes = [f"{c.name} was not searched until this is settled: {c.question}" for c in columns if c.question]
    notes += [
        f"{c.name} was not searched: its values are too large to compute with." for c in columns if _is_oversized(c)
    ]
    if skipped := tables[MAX_TABLES:]:
        notes.append(f"Only {MAX_TABLES} tables were searched, and not {', '.join(table.name for table in skipped)}.")
    return [build_analysis_table(dataset, table, priority_ids, usages) for table in tables[:MAX_TABLES]], notes


def build_analysis_table(
    dataset: Dataset, source: Table, priority_ids: Collection[str] = (), usages: ColumnUsages | None = None
) -> AnalysisTable:
    column_usages = {column.id: (usages or {}).get((source.name, column.id)) for column in source.columns}
    usable = [
        column
        for column in sorted(source.columns, key=lambda column: column.id not in priority_ids)
        if column.distinct > 1 and column.id != source.level and column_usages[column.id] != "ignore"
        if not column.question and not _is_oversized(column)
    ]
    texts = [column for column in usable if column.type == "text" and column.kind != "time"]
    label = max(texts, key=lambda c: (c.kind != "identifier", min(c.distinct / source.row_count, 0.9)), default=None)
    table = _exclude_aggregate_members(
        _restrict_to_one_level(AnalysisTable(dataset, source, source.row_count, label_column=label))
    )
    dimensions = [
        column
        for column in usable
        if column.kind in ("category", "ordered category") or column.semantics.positive_values
        if column.distinct <= min(MAX_GROUPS, (source.row_count - column.missing) / 2)
        if column.id in priority_ids or not _has_word(column, AUDIT_WORDS)
    ]
    time_columns, durations = _select_time_columns(table, [c for c in usable if c.kind == "time"], priority_ids)
    measures, indicator_column = _select_measures(table, usable)
    quantities = [build_measure_quantity(source, column, column_usages[column.id]) for column in measures]
    rates = sorted(generate_rate_quantities(source, dimensions), key=lambda rate: not rate.is_outcome)
    return replace(
        table,
        quantities=(*durations, *quantities, *rates[:MAX_RATES]),
        dimensions=tuple(dimensions),
        time_columns=time_columns,
        indicator_column=indicator_column,
    )


def _has_word(column: Column, words: Collection[str]) -> bool:
    return any(word in words for word in split_words(column.name))


def _is_oversized(column: Column) -> bool:
    return any(isinstance(bound, float) and abs(bound) > MAX_MAGNITUDE for bound in (column.low, column.high))


def _select_measures(table: AnalysisTable, columns: Sequence[Column]) -> tuple[list[Column], Column | None]:
    """Return the measures whose rows can be tested as they are, and the indicator column if they all need one."""
    measures = [
        column
        for column in columns
        if column.semantics.additivity and not column.semantics.geography and not column.semantics.positive_values
        if not _has_word(column, ("rank", "ranking"))
    ]
    reasons = {"cumulative": "it is a running total", "repeated": "it repeats on several rows"}
    skipped = {c.id: reasons[c.semantics.additivity] for c in measures if c.semantics.additivity in reasons}
    comparable = [column for column in measures if column.id not in skipped]
    unit_ids = {column.semantics.additive_within for column in comparable}
    indicator = None
    if len(unit_ids) == 1 and len(ids := unit_ids.pop()) >= 1:
        indicator = max(map(table.source.column, ids), key=is_indicator_column)
    else:
        skipped |= {
            c.id: "its rows are in different currencies or units" for c in comparable if c.semantics.additive_within
        }
    table.notes.extend(
        f"{table.source.column(key).name} was not tested for patterns: {reason}." for key, reason in skipped.items()
    )
    return [column for column in measures if column.id not in skipped], indicator


def _restrict_to_one_level(table: AnalysisTable) -> AnalysisTable:
    """Keep the first hierarchy level with three members or more. It includes each lower row exactly once."""
    if not table.source.level:
        return table
    member_count = f"count(DISTINCT {quote_identifier(table.label_column.id)})" if table.label_column else "count(*)"
    levels = table.select_rows(["count(*)", member_count], [quote_identifier(table.source.level)]).rows
    level, row_count, _ = next((row for row in levels if row[2] >= 3), levels[0])
    return replace(table, row_count=row_count, filters=(InSet(ColumnRef(table.source.level), (level,)),))


def _exclude_aggregate_members(table: AnalysisTable) -> AnalysisTable:
    columns = [column for column in table.source.columns if column.wholes]
    if not columns:
        return table
    notes = [f"{c.name} also holds groups, such as {c.wholes[0]}. Those that are known were left out." for c in columns]
    exclusions = (Not(InSet(ColumnRef(column.id), column.wholes)) for column in columns)
    table = replace(table, filters=(*table.filters, *exclusions), notes=notes)
    return replace(table, row_count=table.select_rows(["count(*)"]).rows[0][0])


def _select_time_columns(
    table: AnalysisTable, columns: Sequence[Column], priority_ids: Collection[str]
) -> tuple[tuple[Column, ...], list[Quantity]]:
    """Return the dates to follow, and the durations between them. A date that follows another only ends a duration."""
    main_id = table.source.semantics.time_column
    columns = sorted(
        columns, key=lambda c: (c.id != main_id, _has_word(c, AUDIT_WORDS), c.type == "integer", c.missing)
    )
    days = [column for column in columns if column.grain in ("day", "time")][:4]
    event_dates = [column for column in days if not _has_word(column, AUDIT_WORDS)]
    days = event_dates if len(event_dates) > 1 else days[:2]
    pairs = [(start, end) for start in days for end in days if start != end and not _has_word(start, BIRTH_WORDS)]
    shares = table.compute_aggregates(
        [f"avg(CAST({quote_identifier(end.id)} >= {quote_identifier(start.id)} AS INT))" for start, end in pairs]
    )
    intervals = [pair for pair, share in zip(pairs, shares, strict=True) if share and share >= MIN_ORDERED_SHARE]
    intervals = [(start, end) for index, (start, end) in enumerate(intervals) if (end, start) not in intervals[:index]]
    end_ids = {end.id for _, end in intervals} - {main_id}
    starts = [column for column in columns if column.id not in end_ids and (column in days or not days)]
    time_columns = [column for column in columns if column.id in priority_ids] or starts
    durations = [build_duration_quantity(table.source, *pair) for pair in intervals[:MAX_DURATIONS]]
    return tuple(time_columns[: 2 if days else 1]), durations
