"""`QueryDraft`: a query while the slots of one call are applied to it."""

from dataclasses import dataclass, field
from typing import Any

from chartchat.chart.definition import ChartKind
from chartchat.chart.patterns.lowering import dimensions, values
from chartchat.data.dataset import Dataset
from chartchat.data.table import Table
from chartchat.query import edits
from chartchat.query.nodes import Expression, Query
from chartchat.query.value_types import infer_type

CHANNELS = ("x", "color", "facet", "detail")
POINT_KINDS = ("scatter", "bubble")


@dataclass
class QueryDraft:
    """A query with the expression on each channel. In `slots`, a slot that is cleared has the value None."""

    kind: ChartKind
    query: Query
    channels: dict[str, Expression]
    slots: dict[str, Any]
    table: Table
    dataset: Dataset
    is_new: bool
    old_shade: Expression | None = None  # the measure that was on the colour channel
    clears_filters: bool = False
    cleared_columns: tuple[str, ...] = ()  # whose filters are removed
    answers: list[Expression] = field(default_factory=list)  # a likert chart's further questions

    def parse_slot(self, name: str) -> Expression | None:
        return values.lower_expression(text, self.table) if (text := self.slots.get(name)) else None

    def has_slot(self, *names: str) -> bool:
        return any(name in self.slots for name in names)

    def edit_query(self, edit: edits.QueryEdit) -> None:
        self.query = edits.apply_query_edit(self.query, edit)

    @property
    def ranked_dimension(self) -> Expression | None:
        """The dimension that limits and group filters select from: x, or the series of a chart over time."""
        x = self.channels.get("x") or self.channels.get("detail")
        series = map(self.channels.get, ("color", "facet"))
        others = [other for other in series if other in self.query.dimensions and other != x]
        is_time = x is None or any((infer_type(x, self.table).time_unit, infer_type(x, self.table).time_part))
        return others[0] if is_time and others else x

    def is_date(self, expression: Expression | None) -> bool:
        return dimensions.is_date_column(expression, self.table)

    def set_channel(self, channel: str, expression: Expression | None) -> None:
        self.channels.pop(channel, None)
        self.channels |= {channel: expression} if expression else {}
