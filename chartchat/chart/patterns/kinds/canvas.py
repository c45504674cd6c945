"""Position channels for the kinds whose geometry is computed in Python, in pixels from the top left corner."""

from collections.abc import Iterable

from chartchat.chart.patterns import encodings
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.query.fields import OutputField


def encode_pixels(plot: Plot, size: tuple[float, float], **positions: Iterable[float | None]) -> Spec:
    """Add a column for each of the channels x, y, x2 and y2 in `positions`, and return their encoding."""
    encoding: Spec = {}
    for name, values in positions.items():
        rounded = (None if value is None else round(value, 2) for value in values)
        encoding[name] = {"field": plot.add_column(name, rounded)}
        if name in ("x", "y"):
            scale = {"domain": [0, size[name == "y"]], "nice": False, "reverse": name == "y"}
            encoding[name] |= {"type": "quantitative", "axis": None, "scale": scale, "stack": None}
    return encoding


def encode_tooltips(plot: Plot, *dimensions: OutputField | None) -> list[Spec]:
    """Return the tooltip lines of `dimensions` and the first measure, since the positions mean nothing to a reader."""
    channels = [encodings.encode_discrete(plot, output) for output in dimensions if output]
    return [encodings.encode_tooltip(channel) for channel in (*channels, encodings.encode_value(plot))]
