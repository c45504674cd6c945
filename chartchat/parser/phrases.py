"""A phrase is a span of tokens with one meaning. This module defines it, and the types of those meanings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from chartchat.chart.definition import ChartDefinition
from chartchat.data.table import Table
from chartchat.parser.lexicon import MeasurementUnit
from chartchat.parser.schema import ColumnInfo, Schema
from chartchat.parser.tokens import Token
from chartchat.query.nodes import (
    Aggregate,
    AggregateFunction,
    ArithmeticOperator,
    ColumnRef,
    ComparisonOperator,
    Expression,
    Offset,
    Predicate,
    get_column_ids,
)

type Features = dict[str, float]
type Marker = Literal["by", "each", "split", "which", "and", "versus"]
type QuantityUnit = MeasurementUnit | Literal["currency", "percent"]

# Placeholders that completion replaces: the date column in use, and the request's or the chart's measure.
TIME = ColumnRef("\0time")
MEASURE = Aggregate("sum", ColumnRef("\0measure"))


@dataclass(slots=True, eq=False)
class Phrase:
    """The tokens from `start` up to `end`. `features` are the phrase's own, and `score` includes its `children`."""

    start: int
    end: int
    category: str
    value: Any = None
    features: Features = field(default_factory=dict)
    score: float = 0.0
    children: tuple[Phrase, ...] = ()

    def walk_phrases(self) -> Iterator[Phrase]:
        yield self
        for child in self.children:
            yield from child.walk_phrases()

    def has_feature(self, name: str) -> bool:
        return any(phrase.features.get(name) for phrase in self.walk_phrases())


@dataclass
class ParseContext:
    """One request against one source. `current` is the chart on display, if it is drawn from that source."""

    request: str
    tokens: list[Token]
    schema: Schema
    current: ChartDefinition | None
    weights: Mapping[str, float]
    tables: tuple[Table, ...]  # of the whole dataset
    mentions: dict[str, set[int]] = field(default_factory=dict)  # the token indices that may name each column id
    name_positions: set[int] = field(default_factory=set)  # the token indices that are spelled like the head of a name

    @cached_property
    def chart_column_ids(self) -> frozenset[str]:
        return frozenset(get_column_ids(self.current.query) if self.current else ())

    def score_features(self, features: Mapping[str, float]) -> float:
        return sum(self.weights.get(name, 0.0) * value for name, value in features.items() if value)

    def get_source_text(self, start: int, end: int) -> str:
        return self.request[self.tokens[start].start : self.tokens[end - 1].end]

    def get_word(self, index: int) -> str:
        """Return the text of token `index`, or "" outside the request."""
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""


@dataclass(frozen=True, slots=True)
class Quantity:
    value: float
    unit: QuantityUnit | None = None

    @property
    def is_count(self) -> bool:
        return self.unit is None and self.value >= 1 and self.value == int(self.value)


@dataclass(frozen=True, slots=True)
class Bound:
    """A one-sided comparison with `quantity`, or with `upper` the range up to it."""

    operator: ComparisonOperator
    quantity: Quantity
    upper: float | None = None
    upper_operator: ComparisonOperator = "<="


@dataclass(frozen=True, slots=True)
class Entity:
    """Things that can be counted: the distinct values of `key`, or rows if it is None. `column` names them."""

    key: Expression | None = None
    column: ColumnInfo | None = None

    @property
    def count(self) -> Aggregate:
        return Aggregate("count") if self.key is None else Aggregate("distinct", self.key)


ROWS = Entity()


@dataclass(frozen=True, slots=True)
class Statistic:
    function: AggregateFunction
    quantile: float | None = None


@dataclass(frozen=True, slots=True)
class Dimension:
    """`marker` is the word class that introduced it, and `selection` keeps only the groups that were named."""

    expression: Expression
    marker: Marker | None = None
    channel: Literal["x", "color", "facet"] | None = None
    selection: Predicate | None = None


@dataclass(frozen=True, slots=True)
class Ranking:
    """`direction` is a key of EXTREME in grammar.toml, or None where only `count` was given."""

    direction: str | None
    count: int | None = None
    skip: int = 0
    measure: Expression | None = None
    is_percent: bool = False


@dataclass(frozen=True, slots=True)
class Sort:
    """`key` is an expression, "label" for the first dimension, or None for the measure."""

    key: Expression | Literal["label"] | None = None
    descending: bool | None = None


@dataclass(frozen=True, slots=True)
class Calculation:
    """`name` is a key of CALCULATION in grammar.toml, or "rolling". `offset` is the lag or the window's length."""

    name: str
    offset: Offset | None = None


@dataclass(frozen=True, slots=True)
class Scaling:
    """Arithmetic whose left operand is the measure of the chart or of the request."""

    operator: ArithmeticOperator
    operand: Expression
