import pytest

from chartchat.data.dataset import Dataset
from support import drawing, scenegraphs
from support.charts import build_chart, build_layered_spec, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot


@pytest.mark.parametrize("title", ["C:\\", 'a\\": 1, "b', "Net\\new", "two\nlines"])
@pytest.mark.parametrize("mark", ["bar", "boxplot"])
def test_a_title_stays_text_in_tooltips_and_on_guides(orders, mark, title):
    y = encode_measure("units", "sum" if mark == "bar" else None, title=title)
    drawn = build_chart(build_unit_spec(mark, y=y, color=encode_field("priority", title=title)), orders)
    assert [text for text in drawing.get_texts(drawn, "axis-title") if text != "region"] == [title]
    assert drawing.get_texts(drawn, "legend-title") == [title]
    assert any(title.replace("\n", " ") in item.raw.get("description", "") for item in drawn.scene.marks)


def test_a_count_takes_its_title_from_the_config(orders):
    spec = build_unit_spec(y={"aggregate": "count"}) | {"config": {"countTitle": "Orders"}}
    assert scenegraphs.compare_with_full_rows(spec, orders) is None


def test_a_table_may_have_one_of_vega_lites_own_names(tmp_path):
    data = Dataset([create_snapshot(tmp_path, "data_1", "SELECT 'North' AS region, 2.5::DOUBLE AS revenue")])
    spec = build_layered_spec(build_unit_spec(), build_unit_spec("rule", x=None)) | {"data": {"name": "data_1"}}
    assert {item.type for item in build_chart(spec, data).scene.marks} == {"rect", "rule"}
