"""Makes charts from pattern calls, and reads back what Vega draws from its marks' own descriptions."""

import re

from chartchat.chart import patterns, validation
from chartchat.chart.chart import Chart
from chartchat.chart.patterns.slots import PatternCall
from chartchat.data import sources
from chartchat.data.dataset import Dataset
from chartchat.tools.edit_chart import reconcile_patch

ORDERS = """Day,Town,Line,Size,Takings,Profit,Rating
2024-01-15,Avon,Tea,Low,100,40,4
2024-01-20,Avon,Cake,High,50,-10,2
2024-03-25,Bray,Tea,Medium,30,6,5
2025-01-14,Bray,Cake,High,140,-36,3
2025-02-18,Cork,Tea,Low,20,5,1
2025-03-19,Avon,Tea,Medium,75,20,3
2025-03-22,Cork,Cake,Low,5,1,4
2025-03-29,Deal,Tea,Low,25,2,5
"""
BAR = {"pattern": "bar", "x": "town", "y": "takings"}


def build_dataset(directory, text=ORDERS, name="orders"):
    (directory / f"{name}.csv").write_text(text, encoding="utf-8")
    return Dataset(sources.read_source(directory / f"{name}.csv").tables)


def build_call_patch(call, spec, dataset):
    return patterns.diff_specs(spec, patterns.apply_call(call, spec, dataset))


def make_chart(dataset, *steps):
    """A step is a pattern call, the slots of a change, or a raw patch."""
    spec = {}
    for step in steps:
        if isinstance(step, dict):
            call = PatternCall.model_validate({"pattern": "change"} | step)
            step = build_call_patch(call, spec, dataset)
        else:
            step = reconcile_patch(spec, step, dataset)
        spec = validation.apply_patch(spec, step, dataset) if step else spec
    return Chart(spec, dataset)


def get_marks(chart, kind):
    """The marks of one Vega type, left to right and then top to bottom."""
    items = [item for item in chart.scene.marks if item.type == kind and item.visible]
    return sorted(items, key=lambda item: (round(item.x, 3), item.y))


def read_description(item, *titles):
    fields = dict(part.split(": ", 1) for part in item.raw["description"].split("; "))
    return tuple(_parse_value(fields[title]) for title in titles)


def read_mark_values(chart, kind, *titles):
    return [read_description(item, *titles) for item in get_marks(chart, kind)]


def get_texts(chart, role="mark"):
    return [item.text for item in sorted(chart.scene.get_texts(role), key=lambda item: (round(item.x), item.y))]


def get_subtitle(chart):
    return " ".join(get_texts(chart, "title-subtitle"))


def _parse_value(text):
    number = re.fullmatch(r"(−?)\$?([\d,]+\.?\d*)", text)
    return float(number[2].replace(",", "")) * (-1 if number[1] else 1) if number else text
