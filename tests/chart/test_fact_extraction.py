"""The plain summary of each kind of chart whose table holds more than it draws."""

import pytest

import chartchat
from chartchat.chart.fact_extraction import extract_chart_facts
from support.shop import BAR, SHOP, write

SUMMARIES = [
    (BAR | {"color": "line", "stack": "percent"}, "Cork / Tea is highest, at 100%"),
    ({"pattern": "box", "x": "town", "y": "takings"}, "By median, Avon is highest, at 75, followed by Bray (35)"),
    ({"pattern": "density", "x": "takings"}, "Median takings is 45, and the middle half is between 32.5 and 68.75."),
    (
        {"pattern": "density", "x": "takings", "facet": "line"},
        "By median, Tea is highest, at 52.5, followed by Cake (45).",
    ),
    ({"pattern": "strip", "x": "town", "y": "takings", "color": "line"}, "Across 6 points, takings ranges from 20 to"),
    (BAR | {"x": "day", "time_unit": "month_of_year"}, "January is highest, at 140"),
    (BAR | {"color": "line", "stack": "percent", "highlight": ["Cake"]}, "Bray / Cake is highest, at 57.1%"),
    (BAR | {"bottom": 2}, "Cork is lowest, at 20, followed by Bray (70)."),
    (
        BAR | {"x": "day", "time_unit": "month", "sort": "value_asc"},
        "Several tie for lowest, at 0; Jan 2024 is highest",
    ),
    (BAR | {"x": "items", "bottom": 5}, "Items 5 is lowest, at 20; Items 6 is highest shown, at 75."),
    (BAR | {"x": "day", "time_unit": "month", "top": 2}, "Jan 2024 is highest, at 100, followed by Mar 2025 (75)."),
    (BAR | {"pattern": "waterfall"}, "Avon is highest, at 225, followed by Bray (70)"),
    (BAR | {"color": "line", "stack": "diverging"}, "Avon is highest overall, at 225."),
]


@pytest.mark.parametrize(("slots", "opening"), SUMMARIES)
def test_a_summary_tells_what_is_drawn(shop_file, slots, opening):
    project = chartchat.open(shop_file)
    chart = project.use_tool("apply_pattern", slots)[1].chart
    assert extract_chart_facts(chart).summary().startswith(opening)


def test_points_that_are_not_drawn_are_not_counted(tmp_path):
    project = chartchat.open(write(tmp_path, SHOP + "2025-04-01,Cork,Tea,900,\n2025-04-02,Cork,Tea,,9\n"))
    project.use_tool("apply_pattern", {"pattern": "scatter", "x": "items", "y": "takings"})
    listing = extract_chart_facts(project.chart).listing()
    assert "rows of the result: 6" in listing
    assert "900" not in listing


def test_a_density_plot_tells_of_its_rows_and_not_its_cells(tmp_path):
    rows = "".join(f"{n % 977 + 0.5},${n % 1013}\n" for n in range(21_000))
    project = chartchat.open(write(tmp_path, f"Weight,Cost\n{rows}5000,\n"))
    _, turn = project.use_tool("apply_pattern", {"pattern": "scatter", "x": "weight", "y": "cost"})
    assert "Across 21,000 points, weight ranges from 0.5 to 976.5 and cost ranges from $0 to $1,012." in turn.reply


def test_a_group_that_is_a_percent_keeps_its_sign(tmp_path):
    project = chartchat.open(write(tmp_path, "Cut,Takings\n5%,10\n20%,90\n5%,30\n10%,7\n"))
    project.use_tool("apply_pattern", BAR | {"x": "cut"})
    found = extract_chart_facts(project.chart)
    assert found.summary().startswith("Cut 20% is highest, at 90")
    assert not found.verify(found.summary())
