"""`Annotator`: adds the sparse columns and layers that tie an annotation to rows of the plot."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from chartchat.chart.patterns import formats
from chartchat.chart.patterns.layout import Layout, format_datum
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.patterns.value_labels import build_line_expression, build_text_mark
from chartchat.chart.spec import Spec

_POSITION_KEYS = ("field", "type", "timeUnit", "sort", "bin")
EDGE_FRACTION = 0.15  # of an axis, within which a label is aligned inward


@dataclass(frozen=True)
class Annotator:
    plot: Plot
    layout: Layout
    name: str  # of the annotation's layers and layout columns

    @property
    def value_axis(self) -> str:
        return self.layout.value_axis or "y"

    @property
    def position_axis(self) -> str:
        return "x" if self.value_axis == "y" else "y"

    def add_sparse_column(self, suffix: str, cells: Iterable[tuple[Row, Any]], column_type: Any = "number") -> str:
        """Add a column that has `cells` on their rows, and is blank on all others."""
        by_row = {id(row): value for row, value in cells}
        return self.plot.add_column(
            f"{self.name}_{suffix}", (by_row.get(id(row)) for row in self.plot.rows), column_type
        )

    def encode_positions(self, *, with_offset: bool = True) -> Spec:
        """Return the main layer's channels across the measure, without their guides."""
        channels = self.layout.main["encoding"]
        names = (self.position_axis, *[f"{self.position_axis}Offset"] * with_offset)
        positions = {name: channels[name] for name in names if name in channels}
        return {name: _strip_channel(channel) for name, channel in positions.items()}

    def encode_level(self, field_id: str) -> Spec:
        return {self.value_axis: {"field": field_id, "type": "quantitative"}}

    def format_level(self, value: float) -> str:
        return formats.get_value_format(self.plot).format_label(value, short=False)


def _strip_channel(channel: Spec) -> Spec:
    """Return `channel` for a layer that shares its scale. An axis of years keeps its format, which marks it as one."""
    stripped = {key: channel[key] for key in _POSITION_KEYS if key in channel}
    is_years = (channel.get("axis") or {}).get("format") == "d"
    return stripped | ({"axis": {"format": "d"}, "scale": channel["scale"]} if is_years and "scale" in channel else {})


def build_sparse_layer(field_id: str, mark: Spec, encoding: Spec) -> Spec:
    layer_mark = mark | {"tooltip": False}
    return {"transform": [{"filter": f"isValid({format_datum(field_id)})"}], "mark": layer_mark, "encoding": encoding}


def get_x_fraction(plot: Plot, row: Row) -> float:
    """Return how far along the x axis `row` lies, from 0 to 1."""
    values = plot.list_values(plot.x) if plot.x else ()
    return values.index(row[plot.x.id]) / (len(values) - 1) if plot.x and len(values) > 1 else 0.5


def build_label(annotator: Annotator, text_id: str, mark: Spec, position: Spec) -> dict[str, Spec]:
    """Return a label over a halo in the background colour, which keeps it readable where a line passes behind it."""
    encoding, background = position, annotator.plot.theme.background
    mark = mark | {"text": build_line_expression(text_id)}
    halo = mark | {"stroke": background, "strokeWidth": 4, "strokeJoin": "round", "color": background, "aria": False}
    return {
        f"{annotator.name}_halo": build_sparse_layer(text_id, build_text_mark(halo), encoding),
        f"{annotator.name}_label": build_sparse_layer(text_id, build_text_mark(mark), encoding),
    }
