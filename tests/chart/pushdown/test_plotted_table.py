import pytest

from chartchat.chart import export
from support import drawing
from support.charts import build_chart, build_layered_spec, build_unit_spec, encode_measure
from support.drawing import BAR


@pytest.fixture
def data(tmp_path):
    return drawing.build_dataset(tmp_path)


@pytest.mark.parametrize(
    ("slots", "row"),
    [
        ({"pattern": "waterfall"}, ("Bray", 170, 395)),
        ({"pattern": "wordcloud"}, ("Bray", 170)),
        ({"color": "line", "stack": "diverging"}, ("Bray", "Cake", 140)),
        ({"pattern": "likert", "y": None, "color": "rating"}, ("Bray", "3", 50)),
    ],
)
def test_the_numbers_are_the_datas_and_not_where_the_marks_stand(data, slots, row):
    assert row in drawing.make_chart(data, BAR | slots).numbers().result.rows


def test_a_written_chart_keeps_a_plotted_number_that_its_tooltip_omits(orders):
    double = {"calculate": "datum.units * 2", "as": "double"}
    spec = build_unit_spec("point", [double], y=encode_measure("double", None), tooltip=[encode_measure("units", None)])
    assert build_chart(spec, orders).numbers().measures == ("double", "Units")


def test_the_amounts_of_a_100_percent_stack_are_not_called_shares(data):
    plotted = drawing.make_chart(data, BAR | {"color": "line", "stack": "percent"}).numbers()
    assert plotted.measures == ("Takings", "Share")
    assert ("Cork", "Tea", 20, 0.8) in plotted.result.rows


@pytest.mark.parametrize(
    ("slots", "line"),
    [({"pattern": "bar_line", "also": ["profit"]}, b"Avon,225,50"), ({"labels": True, "reference": 9}, b"Avon,225")],
)
def test_csv_holds_the_measure_of_each_layer_once(data, slots, line):
    assert export.encode_chart(drawing.make_chart(data, BAR | slots), ".csv").splitlines()[1] == line


def test_each_layer_has_a_table_whose_measures_are_named_by_their_own_fields(orders):
    low, high = (encode_measure("units", op) for op in ("min", "max"))
    band = build_unit_spec("area", y=low | {"title": "Forecast"}, y2={"field": "units", "aggregate": "max"})
    label = build_unit_spec("text", y=high, text=encode_measure("units", "mean"))
    tables = build_chart(build_layered_spec(band, label), orders).layer_tables
    assert [table.measures for table in tables] == [("Min of Units", "Max of Units"), ("Mean of Units",)]
