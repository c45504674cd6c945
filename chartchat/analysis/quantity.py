"""The numbers that the search tests: measures, row counts, rates of flags and statuses, and durations between dates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from chartchat.analysis import wording
from chartchat.data.semantics.inference import infer_polarity
from chartchat.data.semantics.vocabulary import STATUS_WORDS, split_singular_words
from chartchat.data.table import Column, Scalar, Table
from chartchat.query.labels import describe_expression, describe_rows
from chartchat.query.nodes import (
    Aggregate,
    ColumnRef,
    Conditional,
    Constant,
    DateDifference,
    Expression,
    InSet,
    Labeled,
    Predicate,
    Rate,
)
from chartchat.query.number_format import format_number, normalize_unit
from chartchat.query.sql.expressions import SqlRenderer, format_constant

MAX_STATUS_VALUES = 6
MAX_FLAG_NAME_LENGTH = 25

ColumnUsage = Literal["sum", "mean", "ignore"]


@dataclass(frozen=True)
class Quantity:
    """A number that each row has: `value`, whose SQL is `sql`. A rate's is 0 or 100.

    Tests use the value winsorized to `low` and `high`, so that a stray row cannot make a finding.
    `standard_deviation` and `skewness` are those of `winsorized_sql`.
    """

    kind: Literal["count", "measure", "rate", "duration"]
    name: str
    id: str
    value: Expression
    sql: str
    sources: tuple[Column, ...] = ()
    unit: str = ""
    is_additive: bool = False
    polarity: Literal["higher_is_better", "lower_is_better"] | None = None
    low: float = 0
    high: float = 0
    maximum: float = 0
    standard_deviation: float = 0
    skewness: float = 0

    @property
    def winsorized_sql(self) -> str:
        """SQL for the value clamped to `low` and `high`, and scaled to run from 0 to 1."""
        low, high, width = (format_constant(float(bound)) for bound in (self.low, self.high, self.high - self.low))
        return (
            f"CASE WHEN {self.sql} < {low} THEN 0 WHEN {self.sql} > {high} THEN "
            f"1 ELSE ({self.sql} - {low}) / {width} END"
        )

    @property
    def is_derived(self) -> bool:
        return self.kind in ("rate", "duration")

    @property
    def is_money(self) -> bool:
        return self.kind == "measure" and self.sources[0].semantics.quantity == "money"

    @property
    def is_outcome(self) -> bool:
        """Whether it is the rate of a result that matters: an adverse one, or the good side of a two-valued column."""
        is_two_valued = self.kind == "rate" and self.sources[0].distinct == 2
        return self.kind == "rate" and (self.polarity == "lower_is_better" or (is_two_valued and bool(self.polarity)))

    @property
    def is_stock(self) -> bool:
        return self.kind == "measure" and self.sources[0].semantics.additivity == "semi_additive"

    @property
    def is_ratio_scale(self) -> bool:
        """Whether the scale has a true zero, so that ratios and percent differences are meaningful."""
        is_temperature = "°" in self.unit or not {"temp", "temperature"}.isdisjoint(split_singular_words(self.name))
        return self.low >= 0 and not is_temperature

    @property
    def total_label(self) -> str:
        return self.name if self.kind == "count" or "total" in split_singular_words(self.name) else f"total {self.name}"

    @property
    def average_label(self) -> str:
        if self.kind == "rate":
            return f"the {self.name}"
        if self.kind == "duration":
            return f"the average {self.duration_label}"
        is_average = not {"average", "avg", "mean"}.isdisjoint(split_singular_words(self.name))
        return self.name if is_average else f"average {self.name}"

    @property
    def duration_label(self) -> str:
        return self.name.replace("days", "time", 1)

    def build_measure(self, *, is_sum: bool) -> Expression:
        """Return the total or the mean of this quantity, as a query's measure."""
        if self.kind == "count":
            return Aggregate("count")
        if isinstance(self.value, Conditional):
            return Labeled(Rate(self.value.condition), self.name, "%")
        return Aggregate("sum" if is_sum else "mean", self.value)

    def format_value(self, value: float) -> str:
        return format_number(value, self.unit, short=True)

    def __hash__(self) -> int:
        return hash(self.id)  # the profiles in `sources` are slow to hash


def render_expression(expression: Expression, table: Table) -> str:
    return SqlRenderer(table, lambda _: None).render_expression(expression)


def render_filter(predicate: Predicate, table: Table) -> str:
    return SqlRenderer(table, lambda _: None).render_filter(predicate)


def build_count_quantity(table: Table) -> Quantity:
    return Quantity("count", f"the number of {describe_rows(table)}", "", Constant(1), "1", is_additive=True)


def build_measure_quantity(table: Table, column: Column, usage: ColumnUsage | None) -> Quantity:
    """Return the quantity of a measure `column`. A model's `usage` overrides only an uncertain additivity."""
    semantics, value = column.semantics, ColumnRef(column.id)
    is_additive = usage == "sum" if usage and semantics.confidence < 0.9 else semantics.additivity == "additive"
    # Where a column holds groups beside their members, some of the groups may not have been recognized.
    has_aggregate_members = not table.level and any(other.wholes for other in table.columns)
    sql, unit = f"CAST({render_expression(value, table)} AS DOUBLE)", normalize_unit(column.unit or "")
    name = wording.format_column_name(column)
    return Quantity(
        "measure",
        name,
        column.id,
        value,
        sql,
        (column,),
        unit,
        is_additive and not has_aggregate_members,
        semantics.polarity,
    )


def build_duration_quantity(table: Table, start: Column, end: Column) -> Quantity:
    value = DateDifference(ColumnRef(start.id), ColumnRef(end.id))
    name, sql = describe_expression(value, table), f"CAST({render_expression(value, table)} AS DOUBLE)"
    return Quantity(
        "duration", name, f"{start.id}..{end.id}", value, sql, (start, end), "days", False, "lower_is_better"
    )


def generate_rate_quantities(table: Table, columns: Sequence[Column]) -> Iterator[Quantity]:
    """Yield the rate of the positive side of each flag in `columns`, and of each value of a status."""
    for column in columns:
        values_by_name: dict[str, tuple[Scalar, ...]]
        if is_status(column) and (column.distinct > 2 or not column.semantics.positive_values):
            values_by_name = {f"{value} rate": (value,) for value in column.values[column.distinct == 2 :]}
        elif values := column.semantics.positive_values:
            values_by_name = {_name_flag_rate(table, column): values}
        else:
            continue
        for name, values in values_by_name.items():
            value = Conditional(InSet(ColumnRef(column.id), values), Constant(100), Constant(0))
            polarity = infer_polarity(name) if values != column.semantics.positive_values else column.semantics.polarity
            yield Quantity(
                "rate",
                name,
                f"{column.id}={values[0]}",
                value,
                render_expression(value, table),
                (column,),
                "%",
                False,
                polarity,
            )


def is_status(column: Column) -> bool:
    words = split_singular_words(column.name)
    is_named = len(words) <= 3 and not STATUS_WORDS.isdisjoint(words) and not column.semantics.geography
    return is_named and column.type == "text" and 2 <= column.distinct <= MAX_STATUS_VALUES


def _name_flag_rate(table: Table, column: Column) -> str:
    values = column.semantics.positive_values
    if wording.is_survey_question(column) or len(column.name) > MAX_FLAG_NAME_LENGTH:
        return f"share of {values[0]} to {wording.format_column_name(column)}"
    name = describe_expression(Rate(InSet(ColumnRef(column.id), values)), table)
    return f"{values[0]} rate" if " where " in name else name
