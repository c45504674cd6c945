"""`Relation`: an immutable SQL query builder whose columns are Vega fields and whose rows keep Vega's order."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from chartchat.chart.pushdown import terms
from chartchat.chart.pushdown.predicates import unescape_field
from chartchat.chart.pushdown.terms import SQL, Term, UnsupportedError, build_alias, build_call, build_column
from chartchat.data import names
from chartchat.data.dataset import Dataset, Result
from chartchat.data.table import Table

MAX_ORDERED_ROWS = 100_000  # numbering this many rows has a negligible cost
_POSITION = "__row"


@dataclass(frozen=True)
class Source:
    """The table of a relation. `referenced_fields` are those that the spec reads; `results` collects the
    query results.
    """

    dataset: Dataset
    table: Table
    referenced_fields: Collection[str]
    cache: bool = True
    results: list[Result] = field(default_factory=list)


@dataclass(frozen=True)
class Relation:
    """`position` orders the rows; without one they come as stored. After an aggregate, `keys` tell the rows apart.

    `size` is at least the number of rows.
    """

    source: Source
    base: SQL
    fields: Mapping[str, Term]
    size: int
    position: SQL | None = None
    keys: frozenset[str] | None = None
    steps: tuple[exp.CTE, ...] = ()
    joins: tuple[exp.Join, ...] = ()
    where: tuple[SQL, ...] = ()

    @property
    def is_plain_scan(self) -> bool:
        return not (self.steps or self.where or self.joins or any(term.computed for term in self.fields.values()))

    def __getitem__(self, name: str) -> Term:
        if name not in self.fields:
            raise UnsupportedError
        return self.fields[name]

    def get_term(self, field: str) -> Term:
        """Return the term for the field reference `field`, which may contain escapes."""
        return self[unescape_field(field)]

    def with_fields(self, added: Mapping[str, Term]) -> Relation:
        keys = self.keys if self.keys is None or self.keys.isdisjoint(added) else frozenset([_POSITION])
        return replace(self, fields={**self.fields, **added}, keys=keys)

    def add_filter(self, test: SQL) -> Relation:
        return self if test == exp.true() else replace(self, where=(*self.where, test))

    def add_join(self, select: exp.Query, on: SQL | None = None) -> Relation:
        """Join `select`, whose columns must be named by `get_join_alias`."""
        right = exp.Subquery(this=select, alias=exp.TableAlias(this=build_column(self.get_join_alias("join")).this))
        return replace(self, joins=(*self.joins, exp.Join(this=right, on=on, kind=None if on else "CROSS")))

    def get_join_alias(self, name: str) -> str:
        return f"__{name}_{len(self.joins)}"

    def repeat_rows(self, count: int) -> tuple[Relation, SQL]:
        """Return the relation with each row repeated `count` times, and the zero-based index of each copy."""
        relation: Relation = self
        index: SQL | None = None
        covered = 1
        while covered < count or index is None:
            digits = min(count, 16)
            digit = relation.get_join_alias("copy")
            numbers: exp.Query = exp.Select(expressions=[build_alias(terms.build_literal(0), digit)])
            for number in range(1, digits):
                numbers = exp.Union(this=numbers, expression=exp.Select(expressions=[terms.build_literal(number)]))
                numbers.set("distinct", False)
            relation = relation.add_join(numbers)
            index = (
                terms.build_binary(exp.Add, terms.build_binary(exp.Mul, index, digits), build_column(digit))
                if index
                else build_column(digit)
            )
            covered *= digits
        if covered > count:
            relation = relation.add_filter(terms.build_binary(exp.LT, index, count))
        position = self.position and terms.build_binary(
            exp.Add, terms.build_binary(exp.Mul, self.position, count), index
        )
        return replace(relation, position=position, size=self.size * count), index

    def build_select(self, columns: Iterable[SQL], group: Iterable[SQL] | None = None) -> exp.Select:
        """A SELECT over these rows, without the WITH clause that it may need."""
        select = exp.Select(expressions=list(columns), from_=exp.From(this=self.base), joins=list(self.joins))
        if self.where:
            select.set("where", exp.Where(this=terms.build_conjunction(self.where)))
        if keys := [key for key in dict.fromkeys(group or ()) if key.find(exp.Column)]:
            select.set("group", exp.Group(expressions=keys))
        elif group is not None:  # Vega makes no group from no rows
            select.set("having", exp.Having(this=terms.build_binary(exp.GT, build_call("count", exp.Star()), 0)))
        return select

    def add_step(
        self, fields: Mapping[str, Term], position: SQL | None, group: Iterable[SQL] | None = None
    ) -> Relation:
        """Compute `fields` in a CTE, so that later SQL can filter or group by them."""
        aliases = _build_aliases(fields)
        columns = [build_alias(term.sql, aliases[name]) for name, term in fields.items()]
        select = self.build_select([*columns, *([build_alias(position, _POSITION)] if position else [])], group)
        name = build_column(f"__step_{len(self.steps) + 1}").this
        return replace(
            self,
            base=exp.Table(this=name),
            fields={name: replace(term, sql=build_column(aliases[name]), grouping=()) for name, term in fields.items()},
            position=build_column(_POSITION) if position else None,
            steps=(*self.steps, exp.CTE(this=select, alias=exp.TableAlias(this=name))),
            joins=(),
            where=(),
        )

    def fetch_rows(self, field_names: Iterable[str], limit: int) -> Result:
        """Return `field_names` of every row in a deterministic order. Past `limit` rows the result is truncated, and
        may be empty.
        """
        aliases = _build_aliases(field_names)
        if self.keys is None and self.size > limit and self._has_more_rows_than(limit):
            return Result(tuple(aliases), [], "", truncated=True)
        select = self.build_select(
            [build_alias(self[name].sql, alias) for name, alias in aliases.items()] or [terms.build_literal(1)]
        )
        if self.position:
            select.set("order", _build_order([self.position]))
        elif self.joins or self.steps:  # a plain scan keeps the stored order, and a join does not
            select.set(
                "order", _build_order(terms.build_literal(index + 1) for index in range(len(select.expressions)))
            )
        result = self._run_select(select, limit)
        rows = result.rows if aliases else [() for _ in result.rows]
        if inexact := [i for i, name in enumerate(aliases) if self[name].computed and self[name].type == "number"]:
            rows = [_round_float_noise(row, inexact) for row in rows]
        result = Result(tuple(aliases), rows, result.sql, result.truncated)
        if not result.truncated:
            self.source.results.append(result)
        return result

    def query_extent(self, sql: SQL) -> tuple[Any, Any]:
        """Return the minimum and maximum of `sql`, or (None, None)."""
        low, high = self._run_select(self.build_select([build_call("min", sql), build_call("max", sql)]), 1).rows[0]
        return low, high

    def order_by(self, fields: Iterable[str]) -> Relation:
        return self.add_step(self.fields, build_row_number(*(self[name].sql for name in fields)))

    def _has_more_rows_than(self, limit: int) -> bool:
        limited = self.build_select([build_alias(terms.build_literal(1), "one")])
        limited.set("limit", exp.Limit(expression=terms.build_literal(limit + 1)))
        rows = exp.Subquery(this=limited, alias=exp.TableAlias(this=build_column("some_rows").this))
        counted = exp.Select(expressions=[build_call("count", exp.Star())], from_=exp.From(this=rows))
        return bool(self._run_select(counted, 1).rows[0][0] > limit)

    def _run_select(self, select: exp.Select, limit: int) -> Result:
        if self.steps:
            select.set("with_", exp.With(expressions=list(self.steps)))
        # The tree shares its nodes, and DuckDB's generator leaves them as they are.
        return self.source.dataset.run_query(select.sql("duckdb", copy=False), limit=limit, cache=self.source.cache)


def scan_table(source: Source, *, in_order: bool) -> Relation:
    """Return the rows of `source`. Over MAX_ORDERED_ROWS, aggregates keep the source order only if `in_order`."""
    table = source.table
    live = any(other.remote for other in source.dataset.tables) and not table.path
    fields = {
        item.id: Term(build_column(item.id), item.type, "null" if item.missing or live else "never", computed=False)
        for item in table.columns
        if item.id in source.referenced_fields
    }
    name = build_column(table.name).this
    base: SQL = exp.Table(this=name)
    # A live table may have grown since it was counted.
    relation = Relation(source, base, fields, max(table.row_count, MAX_ORDERED_ROWS + 1) if live else table.row_count)
    if relation.size > MAX_ORDERED_ROWS and not in_order:
        return relation
    numbered = relation.build_select(
        [*(term.sql for term in fields.values()), build_alias(build_row_number(), _POSITION)]
    )
    return replace(
        relation, base=exp.Subquery(this=numbered, alias=exp.TableAlias(this=name)), position=build_column(_POSITION)
    )


def build_row_number(*order: SQL) -> SQL:
    return exp.Window(this=exp.RowNumber(), order=_build_order(order) if order else None)


def _build_order(keys: Iterable[SQL]) -> exp.Order:
    return exp.Order(expressions=[exp.Ordered(this=key) for key in keys])


def _build_aliases(fields: Iterable[str]) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for name in fields:
        aliases.setdefault(name, names.make_identifier(name, aliases.values()))
    return aliases


def _round_float_noise(row: tuple[Any, ...], inexact: list[int]) -> tuple[Any, ...]:
    """Round the cells at the indexes `inexact`: parallel summation makes their last digits nondeterministic."""
    cells = list(row)
    for index in inexact:
        value = cells[index]
        if isinstance(value, float) and not value.is_integer():
            cells[index] = float(f"{value:.14g}") if abs(value) < 1e11 else round(value, 3)
    return tuple(cells)
