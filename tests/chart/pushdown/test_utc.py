"""Dates never move. Our own worker runs in UTC, so exported specs are drawn here by renderers in other zones."""

import json
import os
import re
import subprocess
import sys

import pytest

from chartchat.chart import render
from chartchat.chart.chart import Chart
from support import drawing, scenegraphs
from support.charts import build_unit_spec, encode_field, encode_measure

DAYS = "Day,At,N\n2023-12-31,2023-12-31 23:30,1\n2024-01-01,2024-01-01 00:30,2\n2024-03-10,2024-03-10 02:30,4\n"
RENDER_SCRIPT = """import json, sys, vl_convert
print(json.dumps([vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]) for spec in json.load(sys.stdin)]))"""


def build_dated_spec(mark, x, *transform, **more):
    return build_unit_spec(mark, transform, "days", x=x, y=encode_measure("n"), **more)


SPECS = [
    build_dated_spec("line", encode_field("day", "temporal")),
    build_dated_spec(
        "line", encode_field("at", "temporal", scale={"domain": ["2023-12-31", {"year": 2024, "month": 4}]})
    ),
    build_dated_spec("bar", encode_field("day", "ordinal", timeUnit="yearmonth")),
    build_dated_spec(
        "bar", encode_field("at", "ordinal", timeUnit="hours"), column=encode_field("day", "ordinal", timeUnit="year")
    ),
    build_dated_spec("text", encode_field("day", "ordinal", timeUnit="day"), text=encode_field("day", "temporal")),
    build_dated_spec(
        "bar",
        encode_field("label"),
        {"calculate": "timeFormat(datum.at, '%A %d %B %H') + year(datum.day)", "as": "label"},
    ),
    build_dated_spec(
        "point",
        encode_field("day", "temporal"),
        color={"condition": {"test": {"field": "day", "timeUnit": "year", "equal": 2024}, "value": "red"}},
    ),
]
CALLS = [
    {"pattern": "line", "x": "day", "y": "n", "time_unit": "day", "labels": True, "trend": True},
    *({"pattern": "bar", "x": "at", "y": "n", "time_unit": period} for period in ("week", "quarter", "weekday")),
]


@pytest.fixture
def charts(tmp_path):
    data = drawing.build_dataset(tmp_path, DAYS, "days")
    return [*(Chart(spec, data) for spec in SPECS), *(drawing.make_chart(data, call) for call in CALLS)]


def render_in_time_zone(zone, specs):
    command, env = [sys.executable, "-c", RENDER_SCRIPT], os.environ | {"TZ": zone}
    return json.loads(subprocess.check_output(command, input=json.dumps(specs).encode(), env=env))


def remove_ids(svg):
    return re.sub(r"(clip|gradient_)\d+", "", svg)


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Kiritimati"])
def test_an_exported_spec_or_page_draws_the_same_in_any_zone(charts, zone):
    plain = scenegraphs.inline_all_rows(SPECS[3], charts[0].dataset)
    in_page = json.loads(re.search(r"const spec = (.*);", charts[2].html())[1])
    *ours, moved = render_in_time_zone(zone, [*(chart.to_dict() for chart in charts), in_page, plain])
    assert moved != render.render_svg(plain)
    for chart, svg in zip([*charts, charts[2]], ours, strict=True):
        assert remove_ids(svg) == remove_ids(chart.svg()), chart.spec


def test_png_svg_and_csv_do_not_follow_the_users_zone(tmp_path, monkeypatch):
    def save_files():
        chart = Chart(SPECS[2], drawing.build_dataset(tmp_path, DAYS, "days"))
        return [chart.save(tmp_path / f"a.{suffix}").read_bytes() for suffix in ("png", "svg", "csv")]

    here = save_files()
    monkeypatch.setenv("TZ", "America/Los_Angeles")
    render.stop_worker()
    assert save_files() == here
    assert re.findall(rb">(\w+ 20\d\d)<", here[1]) == [b"Dec 2023", b"Jan 2024", b"Mar 2024"]
    assert here[2].split()[-3:] == [b"2023-12-01,1", b"2024-01-01,2", b"2024-03-01,4"]
