"""Separate the totals and parent rows of a typed table: a snapshot or a table in a database.

A short table is searched row by row. Then each label column is collapsed to one row per label and searched in the same
way, which finds a member such as England that recurs for every year. Rows are identified by SQL predicates on their
values, since a database has no row numbers.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from chartchat.data.aggregate_members import LONG_LIST_COUNT, find_country_groups
from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.names import deduplicate_names, make_identifier
from chartchat.data.profile import MAX_EXACT_DISTINCT, FieldSpec, SqlRunner
from chartchat.data.reading.grid import Area, Block, Heading, build_totals_assumption
from chartchat.data.reading.notes import Note, add_notes, format_count
from chartchat.data.reading.totals import hierarchy, total_members
from chartchat.data.reading.totals.column_sums import MAX_MAGNITUDE, build_column_sums, is_significant, match_total
from chartchat.data.reading.totals.total_rows import find_total_rows
from chartchat.data.table import Assumption, Column, Table

type Record = tuple[Any, ...]
type RowReplacer = Callable[[str, list[FieldSpec]], Table]

_MAX_ROW_SEARCH_ROWS = 2000
_MAX_COLLAPSED_ROWS = 500_000
_MAX_LABEL_COLUMNS = 10
_MAX_MEASURES = 12
_ORDER_SAMPLE_ROWS = 10_000
_MAX_LABEL_LENGTH = 200


def separate_aggregate_rows(
    table: Table, run_sql: SqlRunner, relation: str, replace_rows: RowReplacer, *, search_rows: bool = True
) -> Table:
    """Return `table` without its totals, with a level for its parent rows, and with `wholes` for the other overlaps.

    `run_sql` runs DuckDB SQL in which `relation` is the table. If its rows must change, `replace_rows` is called once
    with a SELECT over `relation` and that SELECT's fields, and returns the table profiled anew. `search_rows` is false
    if layout detection has already searched the rows.
    """
    search = _AggregateSearch(table, run_sql, relation)
    if search.measures and search.labels and table.row_count > 2:
        search.search_table(search_rows)
    level = table.level
    if search.exclusions or search.level_sql:
        fields: list[FieldSpec] = [(column.name, column.id, column.type) for column in table.columns]
        select_list = [quote_identifier(column.id) for column in table.columns]
        if search.level_sql:
            name = deduplicate_names([*(column.name for column in table.columns), hierarchy.LEVEL_NAME])[-1]
            level = make_identifier(name, [column.id for column in table.columns])
            fields.append((name, level, "integer"))
            select_list.append(f"{search.level_sql} AS {quote_identifier(level)}")
        table = replace_rows(f"SELECT {', '.join(select_list)} FROM {relation} WHERE {search.kept_sql}", fields)
    columns = [
        column.model_copy(update={"kind": "ordered category", "unit": None})
        if column.id == level
        else column.model_copy(update={"wholes": search.members.get(column.id, column.wholes)})
        for column in table.columns
    ]
    return add_notes(table.model_copy(update={"columns": tuple(columns), "level": level}), search.notes)


@dataclass
class _AggregateSearch:
    table: Table
    run_sql: SqlRunner
    relation: str
    exclusions: list[str] = field(default_factory=list)  # predicates of total rows
    level_sql: str = ""
    members: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the new `wholes` by column id
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        columns = [c for c in self.table.columns if c.id != self.table.level and c.missing < self.table.row_count]
        measures = (column for column in columns if column.kind == "measure")
        self.measures = [c for c in measures if max(abs(float(c.low or 0)), abs(float(c.high or 0))) < MAX_MAGNITUDE][
            :_MAX_MEASURES
        ]
        self.labels = [column for column in columns if column.kind != "measure"][:_MAX_LABEL_COLUMNS]

    @property
    def kept_sql(self) -> str:
        return f"NOT COALESCE({' OR '.join(self.exclusions)}, false)" if self.exclusions else "true"

    def search_table(self, search_rows: bool) -> None:
        row_count = self.table.row_count
        for column in reversed(self.labels) if row_count <= _MAX_COLLAPSED_ROWS else ():
            if 0 < column.missing < row_count * 0.7 and column.distinct <= MAX_EXACT_DISTINCT:
                self._exclude_null_total(column)
        if search_rows and row_count <= _MAX_ROW_SEARCH_ROWS:
            self._search_rows()
        self._exclude_total_members()
        texts = [c for c in self.labels if c.type == "text" and 1 < c.distinct <= MAX_EXACT_DISTINCT]
        texts = [c for c in texts if c.wholes or c.distinct < row_count]
        if texts and row_count <= _MAX_COLLAPSED_ROWS:
            fields = ", ".join(quote_identifier(column.id) for column in texts)
            sample = self.run_sql(f"SELECT {fields} FROM {self.relation} LIMIT {_ORDER_SAMPLE_ROWS}")
            for column, values in zip(texts, zip(*sample, strict=True), strict=False):
                self._search_column(column, {value: index for index, value in enumerate(dict.fromkeys(values))})

    def _exclude_total_members(self) -> None:
        if totals := total_members.find_total_members(
            self.run_sql,
            f"(SELECT * FROM {self.relation} WHERE {self.kept_sql}) AS kept",
            [*(c for c in self.table.columns if c.kind != "measure"), *self.measures],
        ):
            self._exclude_by_label(totals.condition, totals.labels)

    def _exclude_by_label(self, condition: str, description: str) -> None:
        count = self.run_sql(f"SELECT count(*) FROM {self.relation} WHERE {self.kept_sql} AND ({condition})")[0][0]
        self.exclusions.append(f"({condition})")
        text = f"Set aside {format_count(count, 'row')} of totals, which sum the other rows: {description}."
        self.notes.append(Assumption(kind="excluded_totals", text=text))

    def _search_rows(self) -> None:
        columns = [*self.labels, *self.measures]
        records = self.run_sql(
            f"SELECT {', '.join(quote_identifier(c.id) for c in columns)} FROM {self.relation} WHERE {self.kept_sql}"
        )
        block = _build_block(self.labels, self.measures, records)
        cells = block.rows
        totals, kept, found = _search_block(block, has_levels=bool(self.table.level))
        # A predicate must not also select an equal row that has another role.
        width = len(self.labels) if len({r[: len(self.labels)] for r in records}) == len(records) else len(columns)
        keys = [record[:width] for record in records]
        totals = [index for index in totals if keys.count(keys[index]) == sum(keys[i] == keys[index] for i in totals)]
        if totals:
            self.exclusions.append(_build_predicate(columns, [keys[index] for index in totals]))
            self.notes.append(build_totals_assumption([cells[index] for index in totals]))
        levels = list(zip((keys[index] for index in kept), found.levels, strict=False))
        if levels and len(dict(levels)) == len(set(levels)):
            self.level_sql = _build_level_sql(columns, dict(levels))
            self.notes.append(
                hierarchy.build_level_note(block.rows[hierarchy.find_top_parent(found)][: len(self.labels)])
            )
        elif overlapping := found.overlapping or set(found.parents.values()):
            index = max(index for index, column in enumerate(self.labels) if column.type == "text")
            self.members[self.labels[index].id] = tuple(block.rows[row][index] for row in sorted(overlapping))

    def _sum_by_label(self, column: Column) -> list[Record]:
        """Return the label, the sum of each measure and the row count, for the kept rows of the top level."""
        level = self.level_sql or (self.table.level and quote_identifier(self.table.level))
        sums = ", ".join(f"sum({quote_identifier(measure.id)}::DOUBLE)" for measure in self.measures)
        return self.run_sql(
            f"SELECT {quote_identifier(column.id)}, {sums}, count(*) FROM {self.relation} "
            f"WHERE {self.kept_sql}{f' AND {level} = 1' if level else ''} GROUP BY 1"
        )

    def _search_column(self, column: Column, first_positions: dict[Any, int]) -> None:
        """Search the sums by label of `column`, in order of first appearance, within the top level."""
        level = self.level_sql or self.table.level
        records = self._sum_by_label(column)
        records.sort(key=lambda record: (first_positions.get(record[0], len(first_positions)), str(record[0])))
        records = [record for record in records if record[0] is not None]
        by_name = find_country_groups(column.values) if column.distinct == len(column.values) else column.wholes
        proven = [label for label in column.wholes if label not in by_name]
        members = [*proven, *self.members.get(column.id, ()), *_confirm_country_groups(records)]
        counts = [record[-1] for record in records]
        if len(records) > 2 and sum(counts) > len(records):
            block = _build_block([column], self.measures, records)
            totals, kept, found = _search_block(block, rows_per_value=sum(counts) / len(counts))
            if totals:
                predicate = _build_predicate([column], [records[index][:1] for index in totals])
                self._exclude_by_label(predicate, f"{records[totals[0]][0]!r} in {column.name}")
            parents = sorted(found.overlapping | set(found.parents.values()))
            leaf_counts = [counts[index] for row, index in enumerate(kept) if row not in parents]
            # A parent has one row for each period, like its members. A category that is merely large has more.
            if parents and all(counts[kept[row]] <= 1.25 * max(leaf_counts) for row in parents):
                if found.levels and not level and len(found.parents) > 2:
                    levels = {records[index][:1]: found.levels[row] for row, index in enumerate(kept)}
                    self.level_sql = _build_level_sql([column], levels)
                    self.notes.append(hierarchy.build_level_note(block.rows[hierarchy.find_top_parent(found)][:1]))
                    members = list(find_country_groups(key[0] for key, depth in levels.items() if depth == 1))
                else:
                    members += [records[kept[row]][0] for row in parents]
        self.members[column.id] = tuple(dict.fromkeys(members))

    def _exclude_null_total(self, column: Column) -> None:
        """Exclude the rows that are NULL in `column` if they are what ROLLUP or CUBE adds."""
        records = self._sum_by_label(column)
        labelled = [record for record in records if record[0] is not None]
        counts = [record[-1] for record in labelled]
        if 1 < len(labelled) < len(records):
            null_record = next(record for record in records if record[0] is None)
            block = _build_block([column], self.measures, [*labelled, null_record])
            sums = build_column_sums(block, {len(labelled)}, rows_per_value=null_record[-1])
            for times in (1, 2, 3) if null_record[-1] < sum(counts) else ():
                match = match_total(sums, len(labelled), lambda c, n=times: n * c.prefix_sums[-1], len(labelled))  # type: ignore[misc]
                if is_significant(match):
                    self._exclude_by_label(f"{quote_identifier(column.id)} IS NULL", f"those with no {column.name}")
                    break


def _search_block(
    block: Block, *, has_levels: bool = False, rows_per_value: float = 1
) -> tuple[list[int], list[int], hierarchy.Hierarchy]:
    """Return the indexes of the total rows and of the kept rows of `block`, and the hierarchy among the kept ones."""
    totals = find_total_rows(block, has_layout=False, rows_per_value=rows_per_value)
    block.drop_rows(totals)
    found = hierarchy.Hierarchy() if has_levels else hierarchy.infer_hierarchy(block, rows_per_value)
    if found.subtotals:
        totals |= {block.lines[row] for row in found.subtotals}
        found = hierarchy.Hierarchy()
    return sorted(totals), block.lines, found


def _confirm_country_groups(records: Sequence[Record]) -> list[str]:
    """Return the groups of countries in `records`. In a short list, a group must be as large as its members."""
    sums = {record[0]: record[1:-1] for record in records}
    return [
        group
        for group, members in find_country_groups(sums).items()
        if len(sums) >= LONG_LIST_COUNT
        or any(
            (value or 0) >= max(sums[member][index] or 0 for member in members)
            for index, value in enumerate(sums[group])
        )
    ]


def _build_block(labels: Sequence[Column], measures: Sequence[Column], records: Sequence[Record]) -> Block:
    """Return `records` as text. Measures get neutral names, so that none is taken for a key."""
    width = len(labels) + len(measures)
    headings = [*(Heading(column.name) for column in labels), *(Heading("value") for _ in measures)]
    rows = [
        [
            *("" if value is None else str(value)[:_MAX_LABEL_LENGTH] for value in record[: len(labels)]),
            *("" if value is None else f"{float(value):.6f}" for value in record[len(labels) : width]),
        ]
        for record in records
    ]
    times = [index for index, column in enumerate(labels) if column.type in ("date", "datetime") or column.grain]
    area = Area(range(len(rows)), range(width))
    return Block(area, headings, rows, list(area.rows), [*times, *range(len(labels), width)])


def _build_predicate(columns: Sequence[Column], keys: Collection[Record]) -> str:
    """Return SQL that is true for the rows whose leading `columns` have one of `keys`."""
    conjunctions = (
        " AND ".join(_build_comparison(column, value) for column, value in zip(columns, key, strict=False))
        for key in keys
    )
    return _join_disjunction([f"({conjunction})" for conjunction in conjunctions])


def _join_disjunction(terms: list[str]) -> str:
    """Join `terms` as a balanced tree, since SQL parsers limit the depth of an expression."""
    middle = len(terms) // 2
    return f"({_join_disjunction(terms[:middle])} OR {_join_disjunction(terms[middle:])})" if middle else terms[0]


def _build_comparison(column: Column, value: Any) -> str:
    name = quote_identifier(column.id)
    if value is None:
        return f"{name} IS NULL"
    if isinstance(value, date):
        return f"{name} = CAST('{value}' AS {'DATE' if column.type == 'date' else 'TIMESTAMP'})"
    if isinstance(value, float):
        return f"{name} = CAST('{value!r}' AS DOUBLE)"
    return f"{name} = {quote_literal(value) if isinstance(value, str) else value}"


def _build_level_sql(columns: Sequence[Column], levels: dict[Record, int]) -> str:
    default = max(Counter(levels.values()).items(), key=lambda item: item[::-1])[0]
    keys_by_level = defaultdict(list)
    for key, level in levels.items():
        if level != default:
            keys_by_level[level].append(key)
    branches = " ".join(f"WHEN {_build_predicate(columns, keys)} THEN {level}" for level, keys in keys_by_level.items())
    return f"(CASE {branches} ELSE {default} END)"
