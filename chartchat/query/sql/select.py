"""The SELECT under construction. Its stages call dimension N `_dN` and measure N `_mN`, which no column id can be."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from chartchat.data.table import Table
from chartchat.query import nodes
from chartchat.query.nodes import Aggregate, Expression, Node, PartitionAggregate, Query, Window
from chartchat.query.sql.expressions import (
    SqlRenderer,
)

CROSS_GROUP_WINDOWS = ("share", "rank", "mean")


@dataclass(frozen=True)
class Relation:
    """A query's source: its columns, and the SQL that follows FROM."""

    table: Table
    sql: str
    absent_is_zero: bool = True  # the rows are events, so that a period with none has a total of zero


@dataclass(frozen=True)
class PeriodFill:
    """The period indexes of the time `dimension` that get a row even where the data has none."""

    dimension: Expression
    indexes: range


class IsSelected(Node, frozen=True):
    """A row-level predicate: `source`, a query with a limit, returns this row's values of its dimensions."""

    source: Query


@dataclass(frozen=True)
class Level:
    """One grouping of the source rows. `offset` moves their dates forward, so that it holds earlier periods' values."""

    dimensions: tuple[Expression, ...]
    offset: nodes.Offset | None = None
    nested: Aggregate | None = None  # an aggregate with `per`, which needs a subquery of its own


@dataclass
class Select:
    """`stages` are its WITH clauses, in order. `columns` maps a node, or (level, node), to its column in the last."""

    query: Query
    relation: Relation
    aliases: count[int]
    build_subquery: Callable[[Query], str]
    fill: PeriodFill | None = None
    stages: dict[str, str] = field(default_factory=dict)
    columns: dict[Any, str] = field(default_factory=dict)

    @property
    def table(self) -> Table:
        return self.relation.table

    @property
    def renderer(self) -> SqlRenderer:
        return SqlRenderer(self.table, self.columns.get)

    @property
    def last_stage(self) -> str:
        return next(reversed(self.stages))

    def add_stage(self, purpose: str, sql: str) -> str:
        """Append `sql` as a stage, and return its name."""
        name = f"_{purpose}{next(self.aliases)}"
        self.stages[name] = sql
        return name


def get_window_level(select: Select, window: Window) -> Level | None:
    """Return the other level that `window` compares with, if it cannot be computed from the groups alone."""
    if window.offset is not None:
        return Level(select.query.dimensions, window.offset)
    is_distinct_count = isinstance(window.operand, Aggregate) and window.operand.function == "distinct"
    return Level(window.partition_by) if window.function == "share" and is_distinct_count else None


def get_column_key(node: Node, level: Level, dimensions: tuple[Expression, ...]) -> Any:
    return node if level == Level(dimensions) or node in dimensions else (level, node)


def find_windows(node: Node) -> list[Window]:
    """Return the windows of a query or an expression, each after those inside it."""
    if isinstance(node, PartitionAggregate | Aggregate | IsSelected):
        return []
    inner = [window for child in nodes.iter_children(node) for window in find_windows(child)]
    return list(dict.fromkeys([*inner, node] if isinstance(node, Window) else inner))


def build_partition(keys: list[str]) -> str:
    return f"PARTITION BY {', '.join(keys)} " if keys else ""


def build_key_test(key: Expression, left: str, right: str, matches_blank: bool, table: Table) -> str:
    """Return a join condition on `key`. A plain equality is used where it suffices, since servers run it faster."""
    is_never_blank = isinstance(key, nodes.ColumnRef) and not table.column(key.id).missing and table.row_count > 0
    return f"{left} {'IS NOT DISTINCT FROM' if matches_blank and not is_never_blank else '='} {right}"
