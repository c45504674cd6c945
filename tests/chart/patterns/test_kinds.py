"""What each kind of chart draws."""

import math

import pytest

from chartchat.chart import checks, patterns, scene
from chartchat.errors import InvalidRequestError
from support.drawing import (
    BAR,
    build_dataset,
    get_marks,
    get_subtitle,
    get_texts,
    make_chart,
    read_description,
    read_mark_values,
)

TOTAL = "Takings"
BY_TOWN = [("Avon", 225), ("Bray", 170), ("Cork", 25), ("Deal", 25)]
SLOTS = {
    "scatter": {"x": "profit"},
    "bubble": {"x": "profit", "size": "rating"},
    "histogram": {"x": "takings", "y": None},
    "density": {"x": "takings", "y": None},
    "line": {"x": "day"},
    "area": {"x": "day"},
    "heatmap": {"color": "line"},
    "bar_line": {"also": ["rating"]},
    "slope": {"color": "day"},
    "dumbbell": {"color": "day"},
    "likert": {"color": "size", "y": None},
    "kpi": {"x": None},
    "sankey": {"color": "line"},
    "bullet": {"also": ["profit"]},
    "gantt": {"y": "min(day)", "also": ["max(day)"]},
    "bump": {"x": "day", "time_unit": "year", "color": "town"},
    "calendar": {"x": "day"},
    "range_band": {"x": "day", "time_unit": "year"},
}


@pytest.mark.parametrize("kind", [kind for kind in patterns.CATALOGUE if kind not in ("choropleth", "point_map")])
def test_every_kind_is_catalogued_and_passes_the_checks(data, kind):
    chart = make_chart(data, BAR | {"pattern": kind} | SLOTS.get(kind, {}))
    checked = checks.check_and_repair_chart(chart)
    assert (checked.repairs, checked.problems) == ((), ())
    assert patterns.CATALOGUE[kind] and chart.numbers().result.rows
    assert patterns.describe_slots(chart.spec, data)["kind"] == kind


def test_a_bar_chart_is_one_plain_view_sorted_by_value(data):
    chart = make_chart(data, BAR)
    assert read_mark_values(chart, "rect", "Town", TOTAL)[:2] == BY_TOWN[:2]
    assert chart.title == "Takings by town"
    assert chart.spec["encoding"]["y"]["aggregate"] == "sum" and "transform" not in chart.spec


def test_sums_are_stacked_and_means_stand_side_by_side(data):
    assert len({bar.x for bar in get_marks(make_chart(data, BAR | {"color": "line"}), "rect")}) == 4
    means = make_chart(data, BAR | {"color": "line", "aggregate": "mean", "stack": "stacked"})
    assert len({bar.x for bar in get_marks(means, "rect")}) == 7
    assert ("Avon", "Tea", 87.5) in read_mark_values(means, "rect", "Town", "Line", "Average takings")
    assert "Side by side" in get_subtitle(means)


@pytest.mark.parametrize("labels", [False, True])
def test_percent_bars_all_reach_the_top(data, labels):
    chart = make_chart(data, BAR | {"color": "line", "stack": "percent", "labels": labels})
    bars = get_marks(chart, "rect")
    heights = {round(sum(other.box.height for other in bars if other.x == bar.x)) for bar in bars}
    assert heights == {400}
    assert ("77.8%" in get_texts(chart)) == labels


def test_a_stack_follows_the_order_of_an_ordered_category(data):
    for labels in (False, True):
        chart = make_chart(data, BAR | {"color": "size", "labels": labels})
        assert [size for town, size in read_mark_values(chart, "rect", "Town", "Size") if town == "Avon"] == [
            "Low",
            "Medium",
            "High",
        ]


def test_diverging_bars_are_coloured_by_sign_or_set_back_to_back(data):
    bars = get_marks(make_chart(data, BAR | {"y": "profit", "stack": "diverging"}), "rect")
    assert [bar.color == bars[0].color for bar in bars] == [True, True, True, False]
    sides = get_marks(make_chart(data, BAR | {"color": "line", "stack": "diverging"}), "rect")
    cake = [bar for bar in sides if read_description(bar, "Line") == ("Cake",)]
    assert {round(bar.box.right) for bar in cake} == {round(bar.box.left) for bar in sides if bar not in cake}


def test_a_line_shows_each_period_in_the_data_and_no_other(data):
    chart = make_chart(data, {"pattern": "line", "x": "day", "y": "takings", "time_unit": "year"})
    assert read_mark_values(chart, "symbol", TOTAL) == [(180,), (265,)]
    assert get_texts(chart, "axis-label")[-2:] == ["2024", "2025"]


@pytest.mark.parametrize("kind", ["line", "bar", "scatter"])
def test_whole_number_years_are_written_as_years(tmp_path, kind):
    years = build_dataset(tmp_path, "Year,Members\n2016,40\n2017,55\n2018,52\n")
    labels = [
        item.text
        for item in make_chart(years, {"pattern": kind, "x": "year", "y": "members"}).scene.get_texts("axis-label")
    ]
    assert [label for label in labels if len(label) > 3] == ["2016", "2017", "2018"]


def test_areas_are_stacked_unless_one_goes_negative(data):
    area = {"pattern": "area", "x": "day", "time_unit": "year", "color": "line"}
    assert "stack" not in make_chart(data, area | {"y": "takings"}).spec["encoding"]["y"]
    assert make_chart(data, area | {"y": "profit"}).spec["encoding"]["y"]["stack"] is None


def test_a_scatter_draws_rows_or_named_groups(data):
    rows = make_chart(data, {"pattern": "scatter", "x": "takings", "y": "profit"})
    assert read_mark_values(rows, "symbol", "Takings", "Profit")[-2:] == [(100, 40), (140, -36)]
    groups = make_chart(
        data, {"pattern": "bubble", "x": "takings", "y": "profit", "detail": "town", "aggregate": "sum"}
    )
    assert read_mark_values(groups, "symbol", "Town", TOTAL, "Profit", "Orders")[-1] == ("Avon", 225, 50, 3)
    assert {"Avon", "Bray"} <= set(get_texts(groups))


@pytest.mark.parametrize("labels", [False, True])
def test_a_histogram_counts_rows_in_ranges_and_marks_their_mean(data, labels):
    chart = make_chart(data, {"pattern": "histogram", "x": "takings", "bin": 50, "reference": "mean", "labels": labels})
    assert read_mark_values(chart, "rect", "Orders") == [(4,), (2,), (2,)]
    assert "Average: 55.6" in get_texts(chart)


def test_a_bubble_is_sized_by_the_column_on_its_axis(data):
    chart = make_chart(data, {"pattern": "bubble", "x": "takings", "y": "profit", "size": "takings"})
    sizes = [point.raw["size"] for point in get_marks(chart, "symbol")]
    assert sizes == sorted(set(sizes))


def test_a_density_peaks_where_the_rows_gather(data):
    curve = get_marks(make_chart(data, {"pattern": "density", "x": "takings"}), "area")
    peak = min(curve, key=lambda point: point.y)
    assert 15 < 5 + 135 * (peak.x - curve[0].x) / (curve[-1].x - curve[0].x) < 45


def test_a_box_plot_draws_its_medians_in_the_order_asked(data):
    chart = make_chart(data, BAR | {"pattern": "box", "labels": True, "sort": "value_desc", "top": 3})
    assert get_texts(chart) == ["85", "75", "25"]
    assert [label for label in get_texts(chart, "axis-label") if label.isalpha()] == ["Bray", "Avon", "Deal"]


def test_a_heatmap_shades_each_pair(data):
    chart = make_chart(data, BAR | {"pattern": "heatmap", "color": "line", "labels": True})
    assert read_mark_values(chart, "rect", "Town", "Line", TOTAL)[:2] == [("Avon", "Cake", 50), ("Avon", "Tea", 175)]
    assert get_texts(chart) == ["50", "175", "140", "30", "5", "20", "25"]


@pytest.mark.parametrize("kind", ["pie", "donut"])
def test_slices_run_clockwise_from_the_largest(data, kind):
    chart = make_chart(data, BAR | {"pattern": kind})
    slices = sorted(get_marks(chart, "arc"), key=lambda arc: min(arc.raw["startAngle"], arc.raw["endAngle"]))
    assert [read_description(arc, "Town", TOTAL) for arc in slices] == BY_TOWN
    assert abs(slices[0].raw["endAngle"] - slices[0].raw["startAngle"]) == pytest.approx(math.tau * 225 / 445)
    assert sorted(get_texts(chart)) == ["Avon · 50.6%", "Bray · 38.2%", "Cork · 5.6%", "Deal · 5.6%"]
    assert bool(slices[0].raw.get("innerRadius")) == (kind == "donut")


def test_a_pie_of_only_some_groups_is_labelled_with_values_not_shares(data):
    assert sorted(get_texts(make_chart(data, BAR | {"pattern": "pie", "top": 2}))) == ["Avon · 225", "Bray · 170"]


@pytest.mark.parametrize("kind", ["pie", "pareto", "funnel", "wordcloud"])
def test_parts_of_a_whole_refuse_a_negative_group_but_not_a_negative_row(data, kind):
    with pytest.raises(InvalidRequestError, match="negative"):
        make_chart(data, BAR | {"pattern": kind, "y": "profit"})
    only_avon = [{"column": "town", "values": ["Avon"]}]
    assert make_chart(data, BAR | {"pattern": kind, "y": "profit", "filters": only_avon}).scene.marks


def test_small_multiples_have_a_panel_for_each_value(data):
    chart = make_chart(data, BAR | {"facet": "line"})
    assert len({bar.panel for bar in get_marks(chart, "rect")}) == 2
    assert ("Tea", "Avon", 175) in read_mark_values(chart, "rect", "Line", "Town", TOTAL)


def test_a_bar_with_a_line_gives_each_measure_its_own_aggregate(data):
    chart = make_chart(data, BAR | {"pattern": "bar_line", "also": ["rating"]})
    assert read_mark_values(chart, "rect", "Town", TOTAL)[:2] == BY_TOWN[:2]
    assert read_mark_values(chart, "symbol", "Average rating")[:2] == [(3,), (4,)]


def test_a_waterfall_keeps_the_order_of_its_rows_and_ends_on_the_total(tmp_path):
    steps = build_dataset(tmp_path, "Step,Amount\nSales,100\nCosts,-60\nGrants,30\nTax,-20\n")
    chart = make_chart(steps, {"pattern": "waterfall", "x": "step", "y": "amount"})
    assert get_texts(chart) == ["100", "−60", "30", "−20", "50"]
    assert [read_description(bar, "Running total")[0] for bar in get_marks(chart, "rect")[:4]] == [100, 40, 70, 50]


def test_a_waterfall_over_time_names_its_periods_and_its_total(data):
    chart = make_chart(data, {"pattern": "waterfall", "x": "day", "y": "profit", "time_unit": "year"})
    assert get_texts(chart, "axis-label")[-3:] == ["2024", "2025", "Total"]
    assert get_texts(chart) == ["36", "−8", "28"]


def test_a_pareto_line_is_a_share_of_all_groups_even_when_cut(data):
    chart = make_chart(data, BAR | {"pattern": "pareto", "top": 2})
    assert read_mark_values(chart, "rect", "Town", TOTAL) == BY_TOWN[:2]
    assert read_mark_values(chart, "symbol", "Cumulative share") == [("51%",), ("89%",)]


def test_a_funnel_is_centred_and_gives_shares_of_its_first_stage(data):
    chart = make_chart(data, BAR | {"pattern": "funnel"})
    assert len({round(bar.box.left + bar.box.right) for bar in get_marks(chart, "rect")}) == 1
    assert get_texts(chart) == ["225 (100%)", "170 (76%)", "25 (11%)", "25 (11%)"]


def test_a_slope_joins_the_first_and_last_period_and_keeps_labels_apart(data):
    chart = make_chart(data, BAR | {"pattern": "slope", "color": "day"})
    assert {"150", "30", "140 · Bray", "75 · Avon", "25 · Cork", "25 · Deal"} < set(get_texts(chart))
    assert scene.count_collisions(chart.scene.get_texts("mark")) == 0


def test_a_dumbbell_compares_two_measures_or_two_values(data):
    chart = make_chart(data, BAR | {"pattern": "dumbbell", "color": "line"})
    assert {("Bray", "Tea", 30), ("Bray", "Cake", 140)} < set(read_mark_values(chart, "symbol", "Town", "Line", TOTAL))
    assert len(get_marks(make_chart(data, BAR | {"pattern": "dumbbell", "also": ["profit"]}), "symbol")) == 8
    with pytest.raises(InvalidRequestError, match="Filter it to the two"):
        make_chart(data, {"pattern": "dumbbell", "x": "line", "y": "takings", "color": "town"})


def test_likert_answers_lie_either_side_of_the_middle_of_neutral(tmp_path):
    rows = ["Agree,Disagree", "Agree,Neutral", "Neutral,Disagree", "Disagree,Agree", "Agree,"]
    survey = build_dataset(tmp_path, "\n".join(["Pay,Hours", *rows]))
    chart = make_chart(survey, {"pattern": "likert", "color": "pay", "also": ["hours"]})
    shares = {row[:2]: row[2] for row in read_mark_values(chart, "rect", "Question", "Answer", "Share (%)")}
    assert (shares["Pay", "Agree"], shares["Hours", "Disagree"]) == (60, 50)
    neutral = [bar.box for bar in get_marks(chart, "rect") if read_description(bar, "Answer") == ("Neutral",)]
    assert len(neutral) == 2 and len({round(box.left + box.right) for box in neutral}) == 1


def test_a_kpi_writes_its_numbers_in_full(data):
    assert get_texts(make_chart(data, {"pattern": "kpi", "y": "takings"})) == ["445"]
    both = make_chart(data, {"pattern": "kpi", "y": "takings", "also": ["rating"]})
    assert get_texts(both) == ["445", TOTAL, "3.38", "Average rating"]


def test_a_word_cloud_counts_words_and_none_overlap(tmp_path):
    lines = [f"The Coffee was warm and item{number % 70} mwmwm{'w' * (number % 9)}" for number in range(200)]
    notes = build_dataset(tmp_path, "\n".join(["Note", *lines, "Coffee! coffee?"]))
    chart = make_chart(notes, {"pattern": "wordcloud", "x": "note"})
    words = sorted(chart.scene.get_texts("mark"), key=lambda word: -word.raw["fontSize"])
    assert read_description(words[0], "Note", "Orders") == ("coffee", 202)
    assert len(words) == 60 and "the" not in get_texts(chart)
    assert scene.count_collisions(words) == 0


def test_a_pie_of_percents_says_that_its_labels_are_not_shares(tmp_path):
    pie = {"pattern": "pie", "x": "town", "y": "reach"}
    assert "not the slice's share" in get_subtitle(
        make_chart(build_dataset(tmp_path, "Town,Reach\nAvon,3%\nBray,1%\n"), pie)
    )
    assert not get_subtitle(make_chart(build_dataset(tmp_path, "Town,Reach\nAvon,75%\nBray,25%\n", "whole"), pie))


def test_years_in_a_column_of_another_name_take_no_commas(tmp_path):
    data = build_dataset(tmp_path, "Made,Cost\n" + "".join(f"{1790 + 13 * n},{n}\n" for n in range(16)))
    assert "1900" in get_texts(make_chart(data, {"pattern": "line", "x": "made", "y": "cost"}), "axis-label")
