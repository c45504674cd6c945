"""Text layers that write a number or a name beside each mark."""

from collections.abc import Callable, Iterable, Sequence

from chartchat.chart.patterns import encodings, formats
from chartchat.chart.patterns.formats import NumberFormat
from chartchat.chart.patterns.layout import format_datum, format_literal
from chartchat.chart.patterns.plot import Plot, Row
from chartchat.chart.spec import Spec

LINE_HEIGHT = 15
LINE_SEPARATOR = "⏎"
_POSITION_CHANNELS = ("x", "y", "xOffset", "yOffset")


def build_label_layer(
    plot: Plot,
    target: Spec,
    mark: Spec,
    *,
    name: str = "label",
    field_id: str | None = None,
    number_format: NumberFormat | None = None,
    is_shown: Callable[[Row], bool] = lambda row: True,
    get_affixes: Callable[[Row], tuple[str, str]] | None = None,
) -> Spec:
    """Return a layer that writes `field_id`, or the first measure, at each mark of `target` whose row `is_shown`.

    `mark` holds text mark properties, and `name` names the layout columns. `get_affixes` returns the text before and
    after a row's number.
    """
    field_id, number_format = field_id or plot.value.id, number_format or formats.get_value_format(plot)
    affixes = [
        (get_affixes(row) if get_affixes else ("", "")) if row[field_id] is not None and is_shown(row) else None
        for row in plot.rows
    ]
    layer: Spec = {"mark": build_text_mark(mark), "encoding": _copy_positions(plot, target)}
    if number_format.is_exact:  # only Vega implements d3 formats
        before, after = (
            format_datum(plot.add_column(f"{name}_{side}", (pair and pair[index] for pair in affixes), "text"))
            for index, side in enumerate(("prefix", "suffix"))
        )
        text = (
            f"isValid({before}) ? {before} + ({number_format.build_expression(format_datum(field_id))}) + {after} : ''"
        )
        text_id = f"_{name}"
        layer = {"transform": [{"calculate": text, "as": text_id}]} | layer
    else:
        texts = (
            number_format.format_label(row[field_id]).join(pair) if pair else ""
            for row, pair in zip(plot.rows, affixes, strict=True)
        )
        text_id = plot.add_column(name, texts, "text")
    layer["encoding"]["text"] = {"field": text_id}
    return layer


def build_line_expression(field_id: str) -> Spec:
    """Return the `text` of a mark whose lines are joined by LINE_SEPARATOR in the field `field_id`."""
    return {"expr": f"split({format_datum(field_id)}, '{LINE_SEPARATOR}')"}


def build_text_mark(properties: Spec) -> Spec:
    return {"type": "text", **properties, "tooltip": False}


def place_past_bar(field_id: str, *, is_signed: bool, is_horizontal: bool, is_rotated: bool = False) -> Spec:
    """Return the mark properties that put a label just past the end of its bar, on either side of zero."""

    def choose_by_sign(positive: object, negative: object) -> object:
        expression = f"{format_datum(field_id)} < 0 ? {format_literal(negative)} : {format_literal(positive)}"
        return {"expr": expression} if is_signed else positive

    if not (is_rotated or is_horizontal):
        return {"baseline": choose_by_sign("bottom", "top"), "dy": choose_by_sign(-4, 4)}
    return {"align": choose_by_sign("left", "right"), "dx": choose_by_sign(5, -5)} | (
        {} if is_horizontal else {"angle": 270}
    )


def build_series_text_color(field_id: str) -> Spec:
    """Return the colour of a row's series, with its lightness clamped so that text in it reads on the background."""
    color = f"hcl(scale('color', {format_datum(field_id)}))"
    lightness = f"luminance(background) > 0.4 ? min({color}.l, 48) : max({color}.l, 65)"
    return {"expr": f"'' + hcl({color}.h, {color}.c, {lightness})"}


def spread_positions(positions: Sequence[float], min_gap: float) -> list[float]:
    """Return `positions` moved as little as possible so that neighbours are at least `min_gap` apart."""
    indexes = sorted(range(len(positions)), key=positions.__getitem__)
    blocks: list[list[float]] = []  # isotonic regression of each position less the gaps below it
    for rank, index in enumerate(indexes):
        blocks.append([positions[index] - rank * min_gap])
        while len(blocks) > 1 and _compute_mean(blocks[-2]) > _compute_mean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    bases = [_compute_mean(block) for block in blocks for _ in block]
    spread = {index: base + rank * min_gap for rank, (index, base) in enumerate(zip(indexes, bases, strict=True))}
    return [spread[index] for index in range(len(positions))]


def add_offset_column(plot: Plot, groups: Iterable[list[Row]], pixels_per_unit: float) -> str:
    """Add the vertical offset in pixels that keeps the labels of each of `groups` of rows a line apart."""
    offsets: dict[int, float] = {}
    for group in groups:
        rows = [row for row in group if row[plot.value.id] is not None]
        heights = [row[plot.value.id] * pixels_per_unit for row in rows]
        spread = spread_positions(heights, LINE_HEIGHT + 1)
        offsets |= {id(row): round(old - new, 1) for row, old, new in zip(rows, heights, spread, strict=True)}
    return plot.add_column("label_offset", (offsets.get(id(row), 0) for row in plot.rows))


def _compute_mean(numbers: list[float]) -> float:
    return sum(numbers) / len(numbers)


def _copy_positions(plot: Plot, target: Spec) -> Spec:
    channels = target["encoding"]
    positions = {name: encodings.strip_guides(channels[name]) for name in _POSITION_CHANNELS if name in channels}
    for axis in (axis for axis in "xy" if f"{axis}2" in channels and "bin" in positions[axis]):
        start, end = channels[axis]["field"], channels[f"{axis}2"]["field"]
        middle = plot.add_column(f"{axis}_middle", ((row[start] + row[end]) / 2 for row in plot.rows))
        positions[axis] = {"field": middle, "type": "quantitative"}
    return positions
