"""SQL, style and annotation slots, and edits of a definition, through the tools that models call."""

import pytest

import chartchat
from chartchat.chart import patterns
from chartchat.chart.definition import ChartDefinition
from chartchat.errors import InvalidRequestError
from chartchat.query.nodes import Query
from chartchat.query.sql_parsing import parse_expression
from support.drawing import BAR, ORDERS, get_subtitle, get_texts, make_chart

MONTHLY = {"pattern": "line", "x": "day", "y": "takings", "time_unit": "month"}


def test_a_chart_of_sql_slots_shows_its_filter_and_takes_changes(data):
    call = {
        "pattern": "bar",
        "x": "bands(rating, 3)",
        "y": "sum(takings - profit) AS cost",
        "filters": ["takings > 20"],
    }
    chart = make_chart(data, call, {"filters": [{"column": "line", "values": ["Tea"]}]}, {"x": "town"})
    assert (chart.title, get_subtitle(chart)) == ("Cost by town", "Where takings is over 20 and line is Tea")
    assert chart.numbers().result.rows == [("Avon", 115), ("Bray", 24), ("Deal", 23)]


def test_a_change_moves_to_a_table_with_other_columns(data):
    dataset = data.with_view("costs", "SELECT line AS item, takings - profit AS cost FROM orders")
    chart = make_chart(
        dataset, BAR | {"theme": "dark"}, {"table": "costs", "x": "item", "y": "cost", "aggregate": "sum"}
    )
    assert (chart.numbers().result.rows, chart.definition.style.theme) == ([("Cake", 240), ("Tea", 177)], "dark")


def test_a_bullet_chart_is_sorted_by_a_formula(data):
    call = BAR | {"pattern": "bullet", "also": ["profit"], "sort_by": "sum(profit) / sum(takings)"}
    assert [row[0] for row in make_chart(data, call).numbers().result.rows] == ["Cork", "Avon", "Deal", "Bray"]


def test_a_new_column_keeps_the_growth_around_it(data):
    growth = {"pattern": "bar", "x": "year(day)", "y": "growth(sum(takings))"}
    assert make_chart(data, growth, {"y": "profit"}).numbers().result.rows == [(2025, pytest.approx(-4400 / 36))]


@pytest.mark.parametrize(
    "measure",
    [
        "(500)",
        "max(500)",
        "0 * sum(takings) + 500",
        "max(CASE WHEN town = 'Avon' THEN 500 ELSE 70 END)",
        'sum(takings) AS "Takings rose by 45% this year"',
    ],
)
def test_a_model_cannot_type_numbers_or_claims_into_a_measure(tmp_path, measure):
    (tmp_path / "orders.csv").write_text(ORDERS)
    project = chartchat.open(tmp_path / "orders.csv")
    with pytest.raises(InvalidRequestError):
        project.use_tool("apply_pattern", BAR | {"y": measure})
    assert project.charts == []


@pytest.mark.parametrize(
    "measure",
    [
        "100 * sum(profit) / sum(takings)",
        "sum(takings) / 12",
        "rate(profit > 0)",
        "avg(CASE WHEN profit > 0 THEN 1 ELSE 0 END)",
        "count(*) FILTER (WHERE line = 'Tea')",
        "share(sum(takings * 1.2))",
    ],
)
def test_a_model_may_use_constants_in_a_formula(tmp_path, measure):
    (tmp_path / "orders.csv").write_text(ORDERS)
    _, turn = chartchat.open(tmp_path / "orders.csv").use_tool("apply_pattern", BAR | {"y": measure})
    assert len(turn.chart.numbers().result.rows) == 4


def test_annotations_are_added_and_cleared_and_style_slots_keep_the_numbers(data):
    annotations = [{"type": "callout", "at": "max"}, {"type": "event", "at": "2024-06", "label": "Launch"}]
    chart = make_chart(data, MONTHLY, {"annotations": annotations}, {"line_width": 5, "footnote": "Source: till"})
    assert "Launch" in get_texts(chart) and any("150" in text for text in get_texts(chart))
    assert (chart.footer_lines, chart.numbers().result.rows) == (
        ["Source: till"],
        make_chart(data, MONTHLY).numbers().result.rows,
    )
    assert (
        make_chart(data, MONTHLY, {"annotations": annotations}, {"clear": ["annotations"]}).definition.annotations == ()
    )


@pytest.mark.parametrize(
    "call",
    [
        BAR | {"color": "line", "share": True, "top": 2, "sort": "value_asc", "reference": "mean"},
        MONTHLY | {"rolling": 3, "also": ["profit"], "filters": [{"column": "day", "part": "month", "values": [1, 3]}]},
        {"pattern": "bubble", "x": "takings", "y": "profit", "size": "rating", "color": "line"},
        {"pattern": "histogram", "x": "takings", "bin": 50, "facet": "line"},
    ],
)
def test_the_described_slots_draw_the_same_chart(data, call):
    chart = make_chart(data, call)
    slots = patterns.describe_slots(chart.spec, data)
    assert make_chart(data, {"pattern": slots.pop("kind")} | slots).to_dict() == chart.to_dict()


@pytest.mark.parametrize(
    ("dimensions", "measures", "kind"),
    [
        ([], ["sum(takings)"], "kpi"),
        ([], ["takings"], "histogram"),
        ([], ["takings", "profit"], "scatter"),
        (["town"], ["sum(takings)"], "bar"),
        (["town", "date_trunc('month', day)"], ["sum(takings)"], "line"),
        (["year(day)"], ["sum(takings)"], "bar"),  # two periods are a comparison
        (["town"], ["sum(takings)", "rate(profit > 0)"], "bar_line"),
    ],
)
def test_the_kind_is_chosen_from_the_query(data, dimensions, measures, kind):
    table = data.get_table()
    parts = (tuple(parse_expression(sql, table) for sql in texts) for texts in (dimensions, measures))
    assert patterns.build_chart(ChartDefinition(Query(table.name, *parts)), data).plot.kind == kind


def test_default_labels_replace_what_they_repeat(data):
    bars, lines = make_chart(data, BAR), make_chart(data, MONTHLY | {"color": "line"})
    assert (get_texts(bars), get_texts(bars, "axis-title")) == (["225", "170", "25", "25"], [])
    assert (sorted(get_texts(lines)), get_texts(lines, "legend-label")) == (["Cake", "Tea"], [])
    assert get_texts(make_chart(data, BAR, {"labels": False})) == []
    assert sorted(get_texts(make_chart(data, BAR | {"title": "Results"}), "axis-title")) == ["Takings", "Town"]
