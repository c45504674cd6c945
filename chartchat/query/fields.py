"""What each column of a query's result is: the one source of axis titles, tooltips and the names of facts."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from chartchat.data.names import make_identifier
from chartchat.data.table import Column, ColumnKind, ColumnSemantics, ColumnType, Table, TimeGrain
from chartchat.query import nodes, periods
from chartchat.query.labels import capitalize_phrase, describe_expression, truncate_label
from chartchat.query.nodes import Expression, Query, TimePartName, TimeUnit
from chartchat.query.number_format import format_number, format_threshold, is_currency_prefix
from chartchat.query.value_types import infer_type

BLANK_LABEL = "(blank)"
_GRAINS: dict[TimeUnit, TimeGrain] = {
    "decade": "year", "year": "year", "quarter": "quarter", "month": "month", "week": "day", "iso_week": "day",
    "day": "day",
}  # fmt: skip


@dataclass(frozen=True)
class OutputField:
    """`id` names the result column. `unit` is "%" for values from 0 to 100. `order` lists ordered labels."""

    id: str
    role: Literal["dimension", "measure"]
    label: str
    expression: Expression
    type: ColumnType
    unit: str | None
    additivity: Literal["additive", "non_additive"]  # whether the values of different groups may be summed or stacked
    time_unit: TimeUnit | None
    time_part: TimePartName | None
    order: tuple[str, ...]
    is_ordered: bool

    @property
    def number_format(self) -> Literal["percent", "currency", "integer", "number"] | None:
        if self.type not in ("integer", "number") or self.time_unit or self.time_part or not self.is_ordered:
            return None
        return "percent" if self.unit == "%" else "currency" if is_currency_prefix(self.unit) else self.type

    def format_value(self, value: Any, *, short: bool = False) -> str:
        """Return a result value of this field as a reader sees it."""
        if value is None:
            return BLANK_LABEL
        if self.time_unit and isinstance(value, date | int):
            return periods.format_period(periods.get_period_index(value, self.time_unit), self.time_unit)
        if self.time_part and isinstance(value, int):
            return periods.format_time_part(value, self.time_part)
        if isinstance(value, bool | str) or self.number_format is None:
            return truncate_label(str(value))
        if isinstance(bins := nodes.strip_labels(self.expression), nodes.Bins) and bins.width:
            return "–".join(format_threshold(edge, self.unit) for edge in (value, round(value + bins.width, 10)))
        return format_number(value, self.unit, short=short)

    def to_column(self) -> Column:
        """Return the column that this field is when its query is a source. It has no statistics."""
        kind: ColumnKind = "ordered category" if self.is_ordered else "category"
        kind = "time" if self.time_unit else "measure" if self.role == "measure" and self.number_format else kind
        return Column(
            name=self.label,
            id=self.id,
            kind=kind,
            type=self.type,
            unit=self.unit,
            grain=self.time_unit and _GRAINS.get(self.time_unit, "time"),
            order=self.order,
            semantics=ColumnSemantics(additivity=self.additivity if kind == "measure" else None),
        )


def get_output_fields(query: Query, table: Table) -> tuple[OutputField, ...]:
    """Return a field for each dimension of `query`, then each measure, given the `table` of its source."""
    fields: list[OutputField] = []
    for index, expression in enumerate((*query.dimensions, *query.measures)):
        value_type = infer_type(expression, table)
        is_dimension = index < len(query.dimensions)
        label = capitalize_phrase(describe_expression(expression, table, query.dimensions))
        if label in (field.label for field in fields):
            label = capitalize_phrase(describe_expression(expression, table, query.dimensions, explicit=True))
        has_other = any(limit.other_label and limit.dimension == expression for limit in query.limits)
        if has_other:
            value_type = infer_type(nodes.Constant(""), table)
        field = OutputField(
            id=make_identifier(_suggest_field_id(expression), [field.id for field in fields]),
            role="dimension" if is_dimension else "measure",
            label=label,
            expression=expression,
            type=value_type.type,
            unit=value_type.unit,
            additivity="additive" if value_type.is_additive and not is_dimension else "non_additive",
            time_unit=value_type.time_unit,
            time_part=value_type.time_part,
            order=value_type.order,
            is_ordered=value_type.is_ordered,
        )
        fields.append(field)
    return tuple(fields)


def _suggest_field_id(expression: Expression) -> str:
    """Return a name that depends on the expression alone, so that an outer query's references survive a refresh."""
    match expression:
        case nodes.TimeBucket(_, name) | nodes.TimePart(_, name) | nodes.Labeled(_, name) | nodes.ColumnRef(name):
            return name
        case nodes.Aggregate(function, operand) | nodes.Window(function, operand):
            return f"{function} {_suggest_field_id(operand)}" if operand else function
        case nodes.Rate():
            return "rate"
    return " ".join(nodes.get_column_ids(expression)[:2]) or "value"
