"""What makes a chart fit for a slide: its size, its words and where its labels stand."""

import pytest

from chartchat.chart import checks
from support.drawing import BAR, build_dataset, get_marks, get_subtitle, get_texts, make_chart, read_mark_values

SHUFFLED = "Town,Takings\nTown 10,1.5\nTown 9,9.5\nTown 8,5.5\nTown 10,7.5\n"


def towns(tmp_path, count):
    rows = (f"Town {number},{line},{number + 0.5}" for number in range(count) for line in ("Tea", "Cake"))
    return build_dataset(tmp_path, "Town,Line,Takings\n" + "\n".join(rows))


def names(chart, role="axis-label"):
    found = sorted(chart.scene.get_texts(role), key=lambda item: (round(item.y), item.x))
    return [item.text for item in found if item.text.startswith("Town ")]


def test_a_strip_has_a_tick_for_each_row_and_is_ordered_by_median(data):
    chart = make_chart(data, BAR | {"pattern": "box"}, {"kind": "strip", "top": 2})
    assert read_mark_values(chart, "rect", "Town", "Takings") == [
        ("Bray", 30), ("Avon", 50), ("Avon", 75), ("Avon", 100), ("Bray", 140),
    ]  # fmt: skip
    bray, avon, *_ = get_marks(chart, "rect")
    assert bray.y < avon.y and bray.box.height > bray.box.width


def test_a_new_chart_can_be_flipped(data):
    assert make_chart(data, BAR | {"flip": True}).spec == make_chart(data, BAR | {"horizontal": True}).spec


def test_all_categories_are_named_while_they_can_be(tmp_path):
    checked = checks.check_and_repair_chart(make_chart(towns(tmp_path, 100), BAR, {"show_all": True, "labels": True}))
    assert len(names(checked.chart)) == len(get_texts(checked.chart)) == 100
    assert checked.chart.scene.height < 1400 and not checked.problems


def test_hundreds_of_categories_are_all_drawn_on_a_chart_of_ordinary_shape(tmp_path):
    checked = checks.check_and_repair_chart(make_chart(towns(tmp_path, 400), BAR, {"labels": True}, {"show_all": True}))
    chart = checked.chart
    assert len(get_marks(chart, "rect")) == 400 and not checked.problems
    assert chart.scene.height < chart.scene.width < 1400
    assert get_subtitle(chart) == "400 values of town are drawn, too many to label"


def test_a_result_longer_than_a_query_may_be_is_still_drawn(tmp_path):
    rows = (f"{day},{'A long name ' * 5}{day % 2},{day}.123456,1.123456,2.123456" for day in range(4900))
    data = build_dataset(tmp_path, "\n".join(["Step,Town,Takings,Cost,Profit", *rows]))
    call = {"pattern": "line", "x": "step", "y": "takings", "also": ["cost", "profit"], "facet": "town"}
    assert max(row[-1] for row in make_chart(data, call).numbers().result.rows) == 4899.123456


def test_numbered_names_run_in_the_order_of_their_numbers(tmp_path):
    data, expected = towns(tmp_path, 12), [f"Town {number}" for number in range(12)]
    assert names(make_chart(data, BAR | {"pattern": "heatmap", "x": "line", "color": "town"})) == expected
    assert names(make_chart(data, BAR | {"x": "line", "facet": "town"}), "title-text") == expected
    for more in ({}, {"reference": "mean"}):
        spread = {"pattern": "histogram", "x": "takings", "facet": "town", "bin": 4} | more
        assert names(make_chart(build_dataset(tmp_path, SHUFFLED), spread), "title-text") == [
            "Town 8",
            "Town 9",
            "Town 10",
        ]


def test_the_total_of_a_negative_stack_stands_under_it(data):
    chart = make_chart(data, BAR | {"y": "profit", "color": "line", "labels": True})
    total = next(item for item in chart.scene.get_texts("mark") if item.text == "−30")
    assert total.box.top >= max(bar.box.bottom for bar in get_marks(chart, "rect"))


def test_close_points_are_labelled_above_and_below(tmp_path):
    data = build_dataset(tmp_path, "Town,Cost,Takings\nAvon,10.5,10.5\nBray,10.7,10.6\nCork,90.5,80.5\n")
    chart = make_chart(data, {"pattern": "scatter", "x": "cost", "y": "takings", "detail": "town", "aggregate": "sum"})
    assert get_texts(chart) == ["Avon", "Bray", "Cork"] and not checks.check_and_repair_chart(chart).problems


def test_monthly_dates_with_a_gap_are_still_months(tmp_path):
    data = build_dataset(tmp_path, "Day,Takings\n" + "\n".join(f"2024-{month:02}-15,5" for month in (1, 2, 3, 6, 7)))
    chart = make_chart(data, BAR | {"x": "day"})
    assert (chart.title, get_subtitle(chart)) == ("Takings by month", "")
    assert [row[-1] for row in chart.numbers().result.rows] == [5, 5, 5, 0, 0, 5, 5]


WIDE = "Town,{}2021,2022,2023\nAvon,{}1.5,2.5,3.5\nBray,{},4.5,5.5\n"
YEARLY = {"pattern": "line", "x": "year", "y": "value", "aggregate": "mean"}


@pytest.mark.parametrize(
    ("file", "cells", "title"),
    [
        ("download", ("Series Name,", "Rainfall,", "Rainfall,"), "Average rainfall by year"),
        ("river_depth", ("", "", ""), "River depth: average value by year"),
        ("export_2", ("", "", ""), "Average value by year"),
    ],
)
def test_a_bare_value_is_named_from_its_table(tmp_path, file, cells, title):
    assert make_chart(build_dataset(tmp_path, WIDE.format(*cells), file), YEARLY).title == title


def test_a_line_says_when_its_periods_cover_different_rows(tmp_path):
    data = build_dataset(tmp_path, WIDE.format("", "", ""))
    assert (
        get_subtitle(make_chart(data, YEARLY)) == "The years do not all cover the same rows: from 1 to 2 have a value"
    )
    assert get_subtitle(make_chart(data, YEARLY | {"color": "town"})) == ""


@pytest.mark.parametrize(("cells", "tick"), [(["94.69"], "94.69"), (["$0.10", "$0.90"], "$0.40")])
def test_ticks_are_not_rounded_away_and_cents_have_two_digits(tmp_path, cells, tick):
    data = build_dataset(tmp_path, "Town,Price\n" + "\n".join(f"Avon,{cell}" for cell in cells))
    assert tick in get_texts(make_chart(data, {"pattern": "box", "y": "price"}), "axis-label")


def monthly(tmp_path, months):
    rows = (
        f"2024-{month:02}-01,{town},{line},{100 + lead}"
        for month in months
        for lead, town in enumerate(("Avon", "Bray", "Cork"))
        for line in ("Tea", "Cake")
    )
    return build_dataset(tmp_path, "Day,Town,Line,Takings\n" + "\n".join(rows))


LINES = {"pattern": "line", "x": "day", "y": "takings", "labels": True}


def test_lines_that_end_close_together_keep_their_labels_apart_and_in_order(tmp_path):
    checked = checks.check_and_repair_chart(make_chart(monthly(tmp_path, range(1, 7)), LINES | {"color": "town"}))
    assert get_texts(checked.chart) == ["204", "202", "200"] and not checked.problems


def test_panels_of_broken_lines_take_labels_and_a_reference(tmp_path):
    data = monthly(tmp_path, (1, 2, 3, 4, 8, 9))
    chart = make_chart(data, LINES | {"facet": "line", "reference": "mean"})
    assert set(get_texts(chart)) == {"303", "Average: 303"}
    assert [point.raw["defined"] for point in chart.scene.marks if point.type == "line"].count(False) == 2


def test_a_line_runs_along_serial_numbers_and_keeps_them_all(tmp_path):
    data = build_dataset(tmp_path, "Order ID,Takings\n" + "\n".join(f"{1000 + n},{n % 7}.5" for n in range(100)))
    chart = make_chart(data, {"pattern": "line", "x": "order_id", "y": "takings"})
    assert len(get_marks(chart, "line")) == 100 and "1050" in get_texts(chart, "axis-label")


def test_names_in_a_crowded_corner_are_thinned_by_their_distance_on_the_page(tmp_path):
    rows = [f"Upper Town {n},{10 + n / 10},{90 + n / 10}" for n in range(14)] + ["Far,99.5,1.5"]
    data = build_dataset(tmp_path, "Town,Cost,Takings\n" + "\n".join(rows))
    checked = checks.check_and_repair_chart(
        make_chart(data, {"pattern": "scatter", "x": "cost", "y": "takings", "labels": True})
    )
    assert sorted(get_texts(checked.chart)) == ["Far", "Upper Town 12", "Upper Town 13"] and not checked.problems


def test_shares_that_add_up_to_a_hair_over_one_end_at_100_percent(tmp_path):
    data = build_dataset(tmp_path, "Town,Line,Takings\n" + "\n".join(f"Avon,L{n},1" for n in range(9)))
    chart = make_chart(data, BAR | {"color": "line", "stack": "percent", "labels": True})
    assert max(int(text[:-1]) for text in get_texts(chart, "axis-label") if "%" in text) == 100


def test_a_line_over_ranges_passes_through_their_middles(data):
    chart = make_chart(data, {"pattern": "line", "x": "takings", "bin": 100, "labels": True})
    assert read_mark_values(chart, "symbol", "Takings", "Orders") == [(50, 6), (150, 2)]


def test_panels_share_their_ranges_under_a_reference_line(tmp_path):
    rows = (f"{town},{number * scale + 0.5}" for town, scale in (("Avon", 1), ("Bray", 50)) for number in range(20))
    data = build_dataset(tmp_path, "Town,Takings\n" + "\n".join(rows))
    chart = make_chart(data, {"pattern": "histogram", "x": "takings", "facet": "town", "reference": "mean"})
    assert len({round(bar.box.width) for bar in get_marks(chart, "rect")}) == 1
