"""Specs of store format 1 that no definition reproduces, or whose raw presentation must carry over."""

import pytest

from chartchat.chart.chart import Chart
from chartchat.chart.format1_specs import convert_format1_spec, describe_fixed_dates
from support.drawing import build_dataset

X = {"field": "town", "type": "nominal", "title": "Town", "sort": "-y"}
Y = {"aggregate": "sum", "field": "takings", "type": "quantitative", "title": "Total Takings"}
SPEC = {
    "title": "Our shops",
    "data": {"name": "orders"},
    "mark": {"type": "bar", "opacity": 0.5},
    "encoding": {"x": X | {"axis": {"domain": False}}, "y": Y | {"scale": {"domain": [0, 900]}}},
    "usermeta": {"recipe": {"kind": "bar", "table": "orders", "x": "town", "y": "takings"}, "checksums": "0 0"},
}


@pytest.fixture
def data(tmp_path):
    return build_dataset(tmp_path)


def test_a_patched_title_mark_domain_and_filter_carry_over(data):
    chart = Chart(convert_format1_spec(SPEC | {"transform": [{"filter": "datum.line == 'Cake'"}]}, data), data)
    assert chart.query is not None and chart.numbers().result.rows == [("Bray", 140), ("Avon", 50), ("Cork", 5)]
    assert chart.spec["title"] == {"text": "Our shops", "subtitle": "Where line is Cake"}
    assert (chart.spec["mark"]["opacity"], chart.spec["encoding"]["y"]["scale"]) == (0.5, {"domain": [0, 900]})


def test_a_spec_with_a_transform_of_its_own_is_left_as_it_is(data):
    spec = SPEC | {"transform": [{"calculate": "datum.takings * 2", "as": "takings"}]}
    assert convert_format1_spec(spec, data) is spec


def test_a_summary_view_with_fixed_dates_is_reported(data):
    dataset = data.with_view("summary_of_orders", "FROM orders WHERE day BETWEEN '2024-01-01' AND '2024-12-31'")
    assert "2024-01-01 to 2024-12-31" in describe_fixed_dates(SPEC | {"data": {"name": "summary_of_orders"}}, dataset)
    assert describe_fixed_dates(SPEC, dataset) is None
