"""One large number, or a few side by side."""

from chartchat.chart.patterns import colors, encodings, formats, value_labels
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout, format_datum
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.spec import Spec
from chartchat.query.fields import OutputField

_COLUMN_WIDTH = 290


def build_kpis(plot: Plot) -> Layout:
    count, layers = len(plot.measures), {}
    for index, measure in enumerate(plot.measures):
        placement = {"x": {"expr": f"width * {round(index / count, 3)}"}, "align": "left"}
        font = {"fontSize": 72 if count == 1 else 40, "fontWeight": "bold", "color": colors.get_accent_color(plot)}
        layers[f"number_{index + 1}" if index else MAIN] = _build_number(plot, measure, placement | font)
        caption = formats.format_title(measure, formats.get_number_format(plot, measure))
        if count > 1 or plot.style.title or caption != measure.label:
            mark = placement | {"text": caption, "dy": 46, "fontSize": 15, "limit": 270 if count > 1 else 0}
            layers[f"caption_{index + 1}"] = {"mark": value_labels.build_text_mark(mark)}
    numbers = [layer["encoding"] for layer in layers.values() if "encoding" in layer]
    layers[MAIN]["encoding"]["tooltip"] = [encoding["tooltip"][0] for encoding in numbers]
    return Layout(layers, {"width": max(440, _COLUMN_WIDTH * count), "height": 120})


def _build_number(plot: Plot, measure: OutputField, mark: Spec) -> Spec:
    """Return the layer of one number. It is written in full, since it will be quoted, unless a format was requested."""
    value, tooltip = format_datum(measure.id), {"field": measure.id, "type": "nominal", "title": measure.label}
    number_format = formats.get_number_format(plot, measure, plot.style.number_format)
    if encodings.is_numeric(measure):
        tooltip = encodings.encode_tooltip(encodings.encode_measure(plot, measure))
    if number_format.is_exact and encodings.is_numeric(measure):
        text = number_format.build_expression(value)
    else:
        texts = (
            number_format.format_label(cell, short=False)
            if isinstance(cell, int | float)
            else measure.format_value(cell)
            for cell in (row[measure.id] for row in plot.rows)
        )
        text = format_datum(plot.add_column(f"{measure.id}_label", texts, "text"))
    mark = {"type": "text", **mark, "text": {"expr": f"isValid({value}) ? ({text}) : 'No data'"}}
    return {"mark": mark, "encoding": {"tooltip": [tooltip]}}


KPI = Kind(build_kpis, channels=(), folds_measures=False, needs_numbers=False)
