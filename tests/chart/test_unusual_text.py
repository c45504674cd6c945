import io

import pytest
from PIL import Image

from chartchat.chart import checks
from chartchat.data.dataset import Dataset
from support import drawing
from support.charts import build_chart, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot

RESERVED = ["__proto__", "constructor", "hasOwnProperty", "toString", "valueOf"]


def build_dataset(directory, select):
    return Dataset([create_snapshot(directory, "shop", select)])


@pytest.mark.parametrize("channel", ["color", "column"])
def test_values_and_fields_named_after_object_properties_are_drawn(tmp_path, channel):
    dataset = build_dataset(tmp_path, f"SELECT unnest({RESERVED}) AS label, unnest([1.5, 2, 3, 4, 5])::DOUBLE AS n")
    steps = [
        {"calculate": "datum.label", "as": "constructor"},
        {"calculate": "datum.n", "as": "__proto__"},
        {"filter": "test(/./, datum.constructor) && datum.constructor != 'valueOf'"},
    ]
    label = encode_field("constructor")
    highlight = {
        "condition": {"test": "datum.constructor === 'toString' && datum.sum___proto__ > 3", "value": 1},
        "value": 0.5,
    }
    spec = build_unit_spec("bar", steps, x=label, y=encode_measure("__proto__"), opacity=highlight, **{channel: label})
    result = checks.check_and_repair_chart(build_chart(spec, dataset))
    assert not any(problem.fatal for problem in result.problems)
    assert set(RESERVED[:4]) <= set(drawing.get_texts(result.chart, "axis-label"))
    assert [item.raw["opacity"] for item in drawing.get_marks(result.chart, "rect")] == [0.5, 0.5, 0.5, 1]
    assert result.chart.numbers().result.rows == list(zip(RESERVED, [1.5, 2, 3, 4], strict=False))


def test_long_labels_are_cut_and_stay_distinct(tmp_path):
    select = "SELECT repeat('x', 100000) || i AS region, (i + 1.5)::DOUBLE AS revenue FROM range(2) AS t(i)"
    chart = build_chart(build_unit_spec(color=encode_field("region")), build_dataset(tmp_path, select))
    assert [item.text for item in chart.scene.get_axis_labels()[0]] == ["x" * 199 + "…", "x" * 199 + "… (2)"]
    assert len(drawing.get_marks(chart, "rect")) == 2
    assert [len(label) for label, _ in chart.numbers().result.rows] == [100_001, 100_001]


@pytest.mark.parametrize("font", ["No Such Font", '"No Such Font"'])
def test_a_missing_font_falls_back_and_is_reported(tmp_path, font):
    dataset = build_dataset(tmp_path, "SELECT 'North' AS region, 2.5::DOUBLE AS revenue")
    plain = build_unit_spec() | {"title": "Sales"}
    styled = plain | {"title": {"text": "Sales", "font": font}, "config": {"font": font}}
    result = checks.check_and_repair_chart(build_chart(styled, dataset))
    images = [Image.open(io.BytesIO(chart.png(1))).tobytes() for chart in (result.chart, build_chart(plain, dataset))]
    assert images[0] == images[1]
    assert [problem.code for problem in result.problems] == ["no_font"]
