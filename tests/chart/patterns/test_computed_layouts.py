"""The kinds whose layout is computed from the query's result: what they draw is in proportion to their numbers."""

import re
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chartchat

ORDERS = """Date,Done,Town,Dish,Takings,Budget
2024-01-01,2024-01-10,Avon,Tea,100,80
2024-01-02,2024-01-03,Avon,Cake,50,70
2024-02-06,2024-02-09,Bray,Tea,30,40
2024-02-07,2024-03-01,Avon,Tea,20,10
2024-02-07,2024-02-08,Cork,Cake,60,50
2024-01-09,2024-01-20,Bray,Cake,40,60
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS)
    return chartchat.open(tmp_path / "orders.csv")


def draw_chart(project, request):
    turn = project.ask(request)
    assert turn.status == "done", turn.reply
    return turn.chart


def list_items(chart, layer):
    return [item for item in chart.scene.items if item.role == "mark" and item.name == f"{layer}_marks"]


def measure_size(item):
    return abs(item.x2 - item.x), abs(item.y2 - item.y)


def test_treemap_tiles_fill_the_plot_in_proportion():
    @settings(max_examples=4)
    @given(st.lists(st.integers(1, 10_000), min_size=2, max_size=25))
    def check_tiles(amounts):
        frame = pd.DataFrame(
            {"item": [f"Item {chr(65 + index)}" for index in range(len(amounts))] * 2, "sales": amounts * 2}
        )
        tiles = list_items(draw_chart(chartchat.open(frame), "treemap of total sales by item"), "main")
        areas = sorted(width * height for width, height in map(measure_size, tiles))
        assert areas == pytest.approx([720 * 400 * amount / sum(amounts) for amount in sorted(amounts)], abs=15)

    check_tiles()


def test_sankey_nodes_and_ribbons_share_one_scale(project):
    chart = draw_chart(project, "sankey of total takings by town and dish")
    heights = sorted(measure_size(node)[1] for node in list_items(chart, "main"))
    pixels_per_unit = heights[-1] / 170
    assert [height / pixels_per_unit for height in heights] == pytest.approx([60, 70, 150, 150, 170], abs=0.1)
    ribbons = {item.mark: round(measure_size(item)[1] / pixels_per_unit) for item in list_items(chart, "ribbons")}
    assert Counter(ribbons.values()) == Counter([120, 50, 30, 40, 60])
    assert ("Avon", "Tea", 120) in chart.numbers().result.rows


def test_a_pivot_table_has_the_totals_of_the_rows_and_not_of_its_cells(project):
    chart = draw_chart(project, "average takings by town and dish as a table")
    lines = {}
    for cell in sorted(list_items(chart, "main"), key=lambda item: (item.y, item.x)):
        lines.setdefault(cell.y, []).append(cell.text)
    assert [line for line in lines.values() if line[0] in ("Town", "Avon", "Overall")] == [
        ["Town", "Cake", "Tea", "Overall"],
        ["Avon", "50.00", "60.00", "56.67"],
        ["Overall", "50.00", "50.00", "50.00"],
    ]


def test_a_bullet_chart_states_progress_to_its_target(project):
    chart = draw_chart(project, "bullet chart of total takings and total budget by town")
    assert [label.text for label in list_items(chart, "labels")] == [
        "170 · 106% of target", "70 · 70% of target", "60 · 120% of target",
    ]  # fmt: skip


def test_a_gantt_bar_includes_its_last_day(project):
    bars = [item for item in draw_chart(project, "gantt chart by town").scene.items if item.role == "mark"]
    widths = sorted(measure_size(bar)[0] for bar in bars)
    assert [round(2 * width / widths[0]) for width in widths] == [2, 2, 4, 10, 12, 24]


def test_a_bump_chart_ranks_within_each_period(project):
    rows = draw_chart(project, "bump chart of total takings by month and dish").numbers().result.rows
    assert [row[1:] for row in rows] == [("Cake", 2, 90), ("Tea", 1, 100), ("Cake", 1, 60), ("Tea", 2, 50)]


def test_a_violin_marks_each_median(project):
    chart = draw_chart(project, "violin plot of takings by dish")
    ticks = {item.text: item.x for item in chart.scene.items if item.role == "axis-label"}
    assert [dot.x for dot in list_items(chart, "medians")] == pytest.approx(
        [(ticks["40"] + ticks["60"]) / 2, (ticks["20"] + ticks["40"]) / 2], abs=1
    )


def test_a_calendar_has_a_column_for_each_week_and_a_row_for_each_weekday(project):
    chart = draw_chart(project, "calendar heatmap of total takings by day")
    cells = [item for item in chart.scene.items if item.role == "mark"]
    by_day = {re.search(r"Day: ([^;]+)", cell.raw["description"])[1]: cell for cell in cells}
    monday, tuesday, next_tuesday = (by_day[f"{day} Jan 2024"] for day in (1, 2, 9))
    assert (tuesday.x, next_tuesday.y) == (monday.x, tuesday.y)
    assert (tuesday.y - monday.y, next_tuesday.x - tuesday.x) == pytest.approx((15, 15), abs=0.1)
    assert "Takings: 80" in by_day["7 Feb 2024"].raw["description"]


def test_a_range_band_runs_from_the_minimum_to_the_maximum(project):
    rows = draw_chart(project, "range band of average takings by dish").numbers().result.rows
    assert sorted(rows) == [("Cake", 40, 50, 60), ("Tea", 20, 50, 100)]


def test_radar_points_lie_at_distances_in_proportion(project):
    chart = draw_chart(project, "radar chart of total takings by town")
    points = [item for item in chart.scene.items if item.role == "mark" and item.type == "symbol"]
    box = points[0].panel.box
    center = complex(box.left + box.width / 2, box.top + box.height / 2)
    assert sorted(abs(complex(point.x, point.y) - center) for point in points) == pytest.approx([60, 70, 170], abs=0.6)
