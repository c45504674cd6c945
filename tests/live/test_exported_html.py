import html
import re

import pytest

from chartchat.data.dataset import Dataset
from support import browser
from support.charts import build_chart, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot

pytestmark = pytest.mark.live

CELLS = ["</script><script>document.title=1</script>", "<img src=x onerror=document.title=2>", "<!--<script>"]


def extract_texts(markup):
    return [html.unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)</text>", markup)]


def render_chart_markup(page, zone="UTC"):
    return browser.dump_dom(page, time_zone=zone).partition('<div id="chart"')[2].partition("<script>")[0]


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Kiritimati"])
def test_dates_stay_put_offline(tmp_path, zone):
    select = "SELECT (DATE '2024-01-01' + INTERVAL (i) MONTH)::DATE AS day, i + 1.5 AS n FROM range(3) AS t(i)"
    data = Dataset([create_snapshot(tmp_path, "months", select)])
    months = build_chart(
        build_unit_spec(
            table="months", x=encode_field("day", "ordinal", timeUnit="yearmonthdate"), y=encode_measure("n")
        ),
        data,
    )
    shown = extract_texts(render_chart_markup(months.save(tmp_path / "a.html"), zone))
    assert "Jan 01, 2024" in shown
    assert shown == extract_texts(months.svg())


def test_cell_text_stays_text(tmp_path):
    data = Dataset([create_snapshot(tmp_path, "cells", f"SELECT unnest({CELLS}) AS label, 1.5::DOUBLE AS n")])
    spec = build_unit_spec(table="cells", x=encode_measure("n"), y=encode_field("label", axis={"labelLimit": 0})) | {
        "title": CELLS[0]
    }
    page = build_chart(spec, data).save(tmp_path / "a.html")
    assert set(CELLS) <= set(extract_texts(render_chart_markup(page)))
    assert f"<title>{html.escape(CELLS[0])}</title>" in browser.dump_dom(page)
