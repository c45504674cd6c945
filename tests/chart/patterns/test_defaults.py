"""The choices that patterns make when a slot is left open."""

from datetime import date, timedelta

import pytest

from chartchat.chart import checks
from chartchat.data.dataset import Dataset
from chartchat.errors import ClarificationRequired
from support.drawing import BAR, build_dataset, get_marks, get_subtitle, get_texts, make_chart, read_mark_values

MANY = "Town,Line,Takings\n" + "\n".join(f"T{n},{'AB'[n > 29]},{n + 0.5}" for n in range(100) for _ in range(2))


@pytest.mark.parametrize(
    ("name", "cell", "function"),
    [("Revenue", "$5", "sum"), ("UnitPrice", "$5", "mean"), ("customer_age", "35", "mean"), ("Uptake", "5%", "mean")],
)
def test_amounts_add_up_and_readings_average(tmp_path, name, cell, function):
    data = build_dataset(tmp_path, f"Town,{name}\nAvon,{cell}\nAvon,{cell.replace('5', '7')}\nBray,{cell}\n")
    assert make_chart(data, BAR | {"y": name}).query.measures[0].function == function


@pytest.mark.parametrize(
    ("days", "line", "bar"),
    [(40, "Day", "Day"), (700, "Month", "Month"), (3000, "Month", "Quarter"), (9000, "Year", "Year")],
)
def test_the_time_unit_suits_the_span(tmp_path, days, line, bar):
    rows = [f"{date(2000, 1, 1) + timedelta(step * days // 39)},{step}.5" for step in range(40)] * 2
    data = build_dataset(tmp_path, "\n".join(["When,Sales", *rows]))
    for kind, unit in (("line", line), ("bar", bar)):
        assert make_chart(data, {"pattern": kind, "x": "when", "y": "sales"}).title == f"Sales by {unit.lower()}"


def test_past_sixty_categories_the_top_ones_are_shown_and_the_chart_says_so(tmp_path):
    data = build_dataset(tmp_path, MANY)
    capped = make_chart(data, BAR)
    assert {town for (town,) in read_mark_values(capped, "rect", "Town")} == {f"T{n}" for n in range(40, 100)}
    assert get_subtitle(capped) == "Showing the top 60 of 100 values of town"
    assert len(get_marks(make_chart(data, BAR, {"show_all": True}), "rect")) == 100
    assert "of 70 values" in get_subtitle(make_chart(data, BAR, {"filters": [{"column": "line", "values": ["B"]}]}))
    assert "Showing" not in get_subtitle(make_chart(data, BAR, {"filters": [{"column": "line", "values": ["A"]}]}))


def test_past_twenty_colours_the_rest_are_lumped_so_that_totals_stay_true(tmp_path):
    data = build_dataset(tmp_path, MANY)
    stacks = make_chart(data, BAR | {"x": "line", "color": "town"})
    assert sum(value for (value,) in read_mark_values(stacks, "rect", "Takings")) == 10_000
    assert get_texts(stacks, "legend-label") == [*(f"T{n}" for n in range(99, 90, -1)), "All others"]
    assert ("All others", 8281) in read_mark_values(
        make_chart(data, BAR | {"pattern": "pie"}), "arc", "Town", "Takings"
    )


@pytest.mark.parametrize("kind", ["bar", "box", "pareto", "waterfall"])
def test_long_labels_stay_whole_and_level(tmp_path, kind):
    rows = [f"The Department of Regional Affairs Number {number % 6},{number}.5" for number in range(18)]
    chart = make_chart(build_dataset(tmp_path, "\n".join(["Town,Takings", *rows])), BAR | {"pattern": kind})
    checked = checks.check_and_repair_chart(chart)
    assert (checked.repairs, checked.problems) == ((), ())
    assert {label.angle for label in chart.scene.get_texts("axis-label")} == {0}


def test_a_missing_label_is_drawn_and_named(tmp_path):
    chart = make_chart(build_dataset(tmp_path, "Town,Takings\nAvon,1\nAvon,2\n,5\n"), BAR)
    assert get_texts(chart, "axis-label")[-2:] == ["(blank)", "Avon"]


def test_a_column_named_like_a_computed_field_is_not_hidden(tmp_path):
    data = build_dataset(tmp_path, "Label,Share,Value\nA,1,3\nA,1,3\nB,2,2\n")
    assert get_texts(
        make_chart(data, {"pattern": "bar", "x": "label", "y": "value", "share": True, "labels": True})
    ) == ["75%", "25%"]


def test_parent_rows_are_never_added_to_their_parts(tmp_path):
    table = build_dataset(tmp_path, "Town,Takings,Depth\nAll,30.5,1\nAvon,20,2\nBray,10.5,2\n").get_table()
    data = Dataset([table.model_copy(update={"level": "depth"})])
    assert read_mark_values(make_chart(data, BAR), "rect", "Town") == [("Avon",), ("Bray",)]
    assert get_texts(make_chart(data, {"pattern": "kpi", "y": "takings"})) == ["30.5"]


def test_a_column_with_an_open_question_is_asked_about(tmp_path):
    data = build_dataset(tmp_path, "Day,Takings\n01/02/2024,1\n03/04/2024,2\n")
    with pytest.raises(ClarificationRequired):
        make_chart(data, BAR | {"x": "day"})
