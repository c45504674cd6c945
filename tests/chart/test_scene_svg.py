"""A checked chart's PNG is drawn from its scenegraph, and has the pixels of Vega's own SVG."""

import io

import pytest
from PIL import Image, ImageChops

from chartchat.chart import checks, render
from support.charts import (
    build_chart,
    build_layered_spec,
    build_shop_dataset,
    build_unit_spec,
    encode_field,
    encode_measure,
)

CHANNEL, REVENUE, MONTH = (
    encode_field("channel"),
    encode_measure("revenue"),
    encode_field("date", "temporal", timeUnit="yearmonth"),
)
GAP = {"calculate": "month(datum.date) === 3 ? null : datum.revenue", "as": "revenue"}
SUPPORTED = {
    "rounded stack": build_unit_spec({"type": "bar", "cornerRadiusEnd": 6}, color=CHANNEL)
    | {"title": ["Two <", "lines"]},
    "line with gaps": build_unit_spec(
        {"type": "line", "point": True, "strokeDash": [4, 2]}, [GAP], x=MONTH, color=CHANNEL
    ),
    "clipped area": build_unit_spec(
        {"type": "area", "clip": True}, x=MONTH, y=REVENUE | {"scale": {"domain": [0, 15000]}}
    ),
    "heatmap": build_unit_spec("rect", y=CHANNEL, color=REVENUE) | {"background": "#eee"},
    "donut": build_layered_spec(
        *(
            build_unit_spec(mark, x=None, y=None, theta=REVENUE | {"stack": True}, color=CHANNEL, text=CHANNEL)
            for mark in ({"type": "arc", "innerRadius": 50}, {"type": "text", "radius": 90})
        )
    ),
    "panels": build_unit_spec("boxplot", y=encode_measure("profit", None), column=CHANNEL)
    | {"width": 150, "view": {"stroke": "red"}},
}
UNSUPPORTED = {
    "curve": build_unit_spec({"type": "line", "interpolate": "monotone"}, x=MONTH),
    "truncated label": build_unit_spec(x=encode_field("delivery", axis={"labelLimit": 60})),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return build_shop_dataset(tmp_path_factory.mktemp("shop"))


@pytest.mark.parametrize("name", [*SUPPORTED, *UNSUPPORTED])
def test_the_png_of_a_checked_chart_is_vegas(shop, monkeypatch, name):
    chart = checks.check_and_repair_chart(build_chart((SUPPORTED | UNSUPPORTED)[name], shop)).chart
    expected, calls, render_svg = render.render_png(chart.to_dict(), 1), [], render.render_svg
    monkeypatch.setattr(render, "render_svg", lambda spec: calls.append(spec) or render_svg(spec))
    images = [Image.open(io.BytesIO(png)).convert("RGB") for png in (chart.png(1), expected)]
    assert len(calls) == (name in UNSUPPORTED)
    assert images[0].size == images[1].size
    assert (
        max(high for _, high in ImageChops.difference(*images).getextrema()) <= 32
    )  # antialiasing of rounded coordinates
