"""Random tables and pattern sequences draw the same marks through SQL as from the full rows."""

import random
from contextlib import suppress
from datetime import date, timedelta

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chartchat.chart import patterns, validation
from chartchat.chart.chart import Chart
from chartchat.chart.patterns.slots import PatternCall
from chartchat.chart.pushdown import views
from chartchat.data.dataset import Dataset
from chartchat.data.engine import quote_literal
from chartchat.errors import InvalidRequestError
from support import drawing, scenegraphs
from support.tables import create_snapshot

LABELS = ["North", "south", "Côte", "O'Neil", 'say "so"', "a.b[0]", "back\\slash", "10", "9", "50%"]
BY_GROUP, OVER_TIME = {"x": "place", "y": "amount"}, {"x": "seen", "y": "amount"}
CHARTS = [
    *({"pattern": kind, **BY_GROUP} for kind in ("bar", "box", "waterfall", "kpi")),
    *({"pattern": kind, "x": "place", "y": "items"} for kind in ("pie", "pareto", "funnel", "wordcloud")),
    *({"pattern": kind, **BY_GROUP, "color": "side"} for kind in ("bar", "heatmap", "slope", "dumbbell", "box")),
    *({"pattern": kind, **OVER_TIME, **more} for kind in ("line", "area", "bar") for more in ({}, {"color": "side"})),
    *({"pattern": kind, "x": "amount"} for kind in ("histogram", "density")),
    {"pattern": "bar", "x": "place"},
    {"pattern": "bar", **BY_GROUP, "aggregate": "none", "labels": True},
    {"pattern": "scatter", "x": "items", "y": "amount"},
    {"pattern": "bubble", "x": "items", "y": "amount", "size": "items"},
    {"pattern": "bar_line", **OVER_TIME, "also": ["items"]},
    {"pattern": "line", **OVER_TIME, "also": ["items"]},
    {"pattern": "likert", "x": "place", "color": "answer"},
]
CHANGES = [
    *({"aggregate": op} for op in ("mean", "median", "min", "max", "count", "distinct", "none")),
    *({"time_unit": unit} for unit in ("year", "quarter", "month", "week", "day", "month_of_year", "weekday")),
    *({"sort": order} for order in ("value_asc", "value_desc", "label_desc", "natural")),
    *({"stack": how} for how in ("stacked", "grouped", "percent")),
    *({slot: True} for slot in ("share", "running_total", "labels", "trend", "flip", "log")),
    *({slot: "side"} for slot in ("color", "facet")),
    *({slot: 2} for slot in ("top", "bottom", "rolling")),
    *({"reference": at} for at in ("mean", "median", 3)),
    {"y": "items"},
    {"per": "items"},
    {"highlight": ["max"]},
    {"colors": [["positive", "green"], ["negative", "red"]]},
    {"filters": [{"column": "amount", "op": ">", "values": [0]}]},
    {"filters": [{"column": "amount", "op": "not_between", "values": [1, 5]}]},
    {"filters": [{"column": "amount", "op": ">", "values": [2], "aggregate": "sum"}]},
    {"filters": [{"column": "side", "op": "not_in", "values": ["Left"]}]},
    {"filters": [{"column": "place", "op": "contains", "values": ["o"]}]},
    {"filters": [{"column": "seen", "op": ">=", "values": ["2024-01"]}]},
    {"filters": [{"column": "seen", "op": "in", "values": [1, 12], "part": "month"}]},
]


def build_random_table(directory, seed):
    """With ties, negatives and gaps, and days on both sides of a new year."""
    rng = random.Random(seed)
    labels, gaps = rng.sample(LABELS, rng.randint(1, 6)), rng.choice([0, 0.1, 0.4])
    scale, days = rng.choice([2**-10, 0.25, 1, 1e6]), rng.choice([3, 40, 900])

    def build_row(gaps):
        cells = [
            quote_literal(rng.choice(labels)),
            quote_literal(rng.choice(["Left", "Right"])),
            quote_literal(rng.choice(["Disagree", "Neutral", "Agree"])),
            f"DATE '{date(2023, 12, 30) + timedelta(rng.randint(0, days))}'",
            f"{rng.randint(-20, 60) * scale}::DOUBLE",
            str(rng.randint(0, 9)),
        ]
        return f"({', '.join('NULL' if rng.random() < gaps else cell for cell in cells)})"

    rows = ", ".join([build_row(0), *(build_row(gaps) for _ in range(rng.choice([0, 4, 25, 60])))])
    return Dataset(
        [create_snapshot(directory, "rows", f"FROM (VALUES {rows}) AS t(place, side, answer, seen, amount, items)")]
    )


def apply_calls(calls, data):
    """A call that makes no sense for the chart is refused, and the rest go on."""
    spec = {}
    for call in calls:
        with suppress(InvalidRequestError):
            patch = drawing.build_call_patch(PatternCall.model_validate({"pattern": "change"} | call), spec, data)
            spec = validation.apply_patch(spec, patch, data)
    return spec


def use_utc_scales(spec):
    """A local time axis ticks the odd days of a month and a UTC axis every other day, even where the zones agree."""
    for view in views.walk_views(spec):
        for channel, definition in views.get_field_channels(view):
            if channel in ("x", "y") and definition.get("type") == "temporal":
                definition["scale"] = {"type": "utc"} | definition.get("scale", {})
    return spec


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(CHARTS), st.lists(st.sampled_from(CHANGES), max_size=4))
def test_sql_draws_what_the_full_rows_draw(tmp_path_factory, seed, first, changes):
    data = build_random_table(tmp_path_factory.mktemp("random"), seed)
    spec = apply_calls([first, *changes], data)
    assume(spec)
    assert Chart(spec, data).numbers().result.columns
    stored = {key: value for key, value in spec.items() if key != "usermeta"}  # drawn as it is, and not rebuilt
    assert scenegraphs.compare_with_full_rows(use_utc_scales(stored), patterns.attach_result_table(spec, data)) is None
