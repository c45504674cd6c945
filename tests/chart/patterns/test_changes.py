"""Each change, and how changes compose."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartchat.chart import checks, patterns, theme
from chartchat.chart.patterns.colors import NAMED_COLORS
from chartchat.errors import DataError, InvalidRequestError
from support.drawing import BAR, build_dataset, get_marks, get_subtitle, get_texts, make_chart, read_mark_values

TOTAL = "Takings"
MONTHLY = {"pattern": "line", "x": "day", "y": "takings", "time_unit": "month"}
TEA = {"filters": [{"column": "Line", "values": ["tea"]}]}


def towns(chart):
    bars = sorted(get_marks(chart, "rect"), key=lambda bar: (round(bar.box.left), bar.y))
    return list(dict.fromkeys(bar.raw["description"].split("Town: ")[1][:4] for bar in bars))


def test_a_filter_shows_in_the_title_replaces_its_like_and_can_be_cleared(data):
    cake = {"filters": [{"column": "line", "values": ["Cake"]}]}
    chart = make_chart(data, BAR, TEA, cake, {"filters": [{"column": "takings", "op": ">", "values": ["10"]}]})
    assert read_mark_values(chart, "rect", "Town", TOTAL) == [("Bray", 140), ("Avon", 50)]
    assert (chart.title, get_subtitle(chart)) == ("Takings by town: Cake", "Where takings is over 10")
    assert (
        make_chart(data, BAR, TEA, {"clear": ["filters"]}).spec == make_chart(data, BAR, TEA, {"clear": ["line"]}).spec
    )
    assert make_chart(data, BAR, TEA, {"clear": ["filters"]}).spec == make_chart(data, BAR).spec


def test_a_filter_keeps_the_time_unit_that_was_asked_for(data):
    chart = make_chart(data, MONTHLY, {"filters": [{"column": "day", "values": ["2025-03"]}]})
    assert read_mark_values(chart, "symbol", "Month", TOTAL) == [("Mar 2025", 105)]


def test_a_filter_on_groups_judges_the_whole_group_of_a_split_chart(data):
    high = {"filters": [{"column": "takings", "aggregate": "mean", "op": ">", "values": [80]}]}
    assert towns(make_chart(data, BAR, high)) == towns(make_chart(data, BAR, high, {"color": "size"})) == ["Bray"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"top": 3}, ["Avon", "Bray", "Cork", "Deal"]),  # Cork and Deal tie, so both stay
        ({"bottom": 1}, ["Cork", "Deal"]),
        ({"top": 1, "bottom": 1}, ["Avon", "Cork", "Deal"]),
        ({"top": 1, "color": "size"}, ["Avon"]),  # the largest single segment is Bray's
        ({"top": 1, "color": "line", "aggregate": "mean"}, ["Bray"]),
        ({"sort_by": "Profit"}, ["Avon", "Cork", "Deal", "Bray"]),
        ({"sort_by": "rating", "sort": "value_asc", "color": "line", "labels": True}, ["Cork", "Avon", "Bray", "Deal"]),
        ({"sort_by": "day", "aggregate": "none"}, ["Deal", "Cork", "Avon", "Bray"]),
        ({"sort_by": "profit", "top": 2, "sort": "value_asc"}, ["Bray", "Avon"]),
        ({"sort": "label_desc"}, ["Deal", "Cork", "Bray", "Avon"]),
        ({"y": "profit", "sort": "value_asc", "color": "line", "labels": True}, ["Bray", "Deal", "Cork", "Avon"]),
    ],
)
def test_ranking_and_sorting(data, change, expected):
    assert towns(make_chart(data, BAR, change)) == expected


def test_an_order_by_another_column_is_stated_and_gives_way_to_a_later_sort(data):
    assert get_subtitle(make_chart(data, BAR, {"sort_by": "rating"})) == "In order of average rating, highest first"
    assert (
        make_chart(data, BAR, {"sort_by": "rating"}, {"sort": "label_asc"}).spec
        == make_chart(data, BAR, {"sort": "label_asc"}).spec
    )


def test_a_highlighted_bar_takes_the_colour_last_named_for_it(data):
    named = {"highlight": ["Avon"], "colors": [["Avon", "red"]]}
    assert get_marks(make_chart(data, BAR, named), "rect")[0].color == NAMED_COLORS["red"]
    assert get_marks(make_chart(data, BAR, named, {"mark_color": "green"}), "rect")[0].color == NAMED_COLORS["green"]


def test_a_few_periods_stand_side_by_side_unless_a_stack_is_asked_for(data):
    def places(change):
        return len({round(bar.box.left) for bar in get_marks(make_chart(data, BAR, change), "rect")})

    assert (places({"color": "day"}), places({"color": "day", "stack": "stacked"})) == (6, 4)


def test_top_picks_the_series_of_a_chart_over_time(data):
    assert get_texts(make_chart(data, MONTHLY, {"color": "town", "top": 2, "legend": "top"}), "legend-label") == [
        "Avon",
        "Bray",
    ]


def test_ordered_categories_keep_their_order(data):
    assert read_mark_values(make_chart(data, BAR | {"x": "size", "labels": True}), "rect", "Size") == [
        ("Low",),
        ("Medium",),
        ("High",),
    ]


def test_a_new_measure_renames_the_axis_and_title(data):
    chart = make_chart(data, BAR, {"y": "Rating"})
    assert read_mark_values(chart, "rect", "Town", "Average rating")[0] == ("Deal", 5)
    assert chart.title == "Average rating by town" and "Takings" not in chart.svg()


@pytest.mark.parametrize(
    ("asked", "measure", "label"),
    [(",.1f", "profit", "50.0"), ("currency", "profit", "50"), ("integer", "rating", "5")],
)
def test_a_number_format_stays_for_a_new_measure_that_it_suits(data, asked, measure, label):
    chart = make_chart(data, BAR | {"labels": True}, {"number_format": asked}, {"y": measure})
    assert get_texts(chart)[0] == label and (chart.definition.style.number_format == asked) == (asked == ",.1f")


def test_a_new_measure_replaces_the_one_number_of_a_density(data):
    assert make_chart(data, {"pattern": "density", "x": "takings"}, {"y": "profit"}).title == "Distribution of profit"


def test_a_dictated_title_stays_until_it_would_be_false(data):
    assert make_chart(data, BAR, {"title": "Where we sell"}, {"y": "profit"}).title == "Where we sell"
    assert get_subtitle(make_chart(data, BAR, {"title": "Takings"}, TEA)) == "Where line is Tea"
    assert make_chart(data, BAR, {"title": "Takings, by place"}, {"y": "profit"}).title == "Profit by town"
    assert make_chart(data, BAR, TEA, {"title": "Tea towns"}, {"clear": ["filters"]}).title == "Takings by town"


def test_flip_turns_a_chart_whichever_way_it_lies(data):
    flat = get_marks(make_chart(data, BAR, {"flip": True}), "rect")
    assert len({bar.x for bar in flat}) == 1 and flat[0].box.width > flat[1].box.width
    assert (
        make_chart(data, BAR, {"flip": True}, {"flip": True}).spec["encoding"] == make_chart(data, BAR).spec["encoding"]
    )
    assert (
        make_chart(data, {"pattern": "scatter", "x": "takings", "y": "profit"}, {"flip": True}).title
        == "Takings against profit"
    )


def test_a_change_of_type_keeps_the_filter_and_comes_back_whole(data):
    assert read_mark_values(make_chart(data, BAR, TEA, {"kind": "pie"}), "arc", "Town", TOTAL).count(("Avon", 175)) == 1
    assert make_chart(data, BAR, {"kind": "histogram"}).title == "Distribution of takings"
    there_and_back = make_chart(data, BAR, {"reference": 50}, {"kind": "pie"}, {"kind": "bar"})
    assert there_and_back.to_dict() == make_chart(data, BAR).to_dict()  # a pie has no axis for the line


def test_a_share_is_of_the_whole_even_after_a_cut(data):
    assert get_texts(make_chart(data, BAR, {"top": 2}, {"share": True, "labels": True})) == ["50.6%", "38.2%"]


def test_a_ratio_divides_totals(data):
    assert read_mark_values(
        make_chart(data, BAR, {"y": "profit", "per": "takings"}), "rect", "Town", "Profit per takings"
    )[0] == (
        "Cork",
        0.24,
    )


def test_running_totals_and_trailing_means_count_an_empty_month_as_zero(data):
    def list_values(change):
        return [row[-1] for row in make_chart(data, MONTHLY, change).numbers().result.rows]

    assert list_values({"running_total": True}) == [150, 150, *[180] * 10, 320, 340, 445]
    assert list_values({"rolling": 2}) == [150, 75, 15, 15, *[0] * 8, 70, 80, 62.5]


def test_a_stacked_running_total_carries_a_series_through_its_gaps(data):
    chart = make_chart(data, MONTHLY | {"pattern": "bar", "color": "line", "running_total": True})
    totals = [value for line, value in read_mark_values(chart, "rect", "Line", "Cumulative takings") if line == "Cake"]
    assert totals == [*[50] * 12, 190, 190, 195]


def test_more_measures_become_named_series(data):
    chart = make_chart(data, MONTHLY | {"time_unit": "year"}, {"also": ["profit"]})
    assert get_texts(chart) == ["Takings", "Profit"]
    assert read_mark_values(chart, "symbol", "Takings and profit") == [(180,), (36,), (265,), (-8,)]


def test_labels_on_a_stack_give_parts_and_totals(data):
    assert get_texts(make_chart(data, BAR, {"color": "line", "labels": True, "top": 2})) == [
        "225",
        "50",
        "175",
        "170",
        "140",
        "30",
    ]


def test_a_reference_line_is_at_a_number_or_at_the_mean_of_whole_bars(data):
    chart = make_chart(data, BAR, {"reference": 170, "reference_label": 'Bray\'s "goal"'})
    assert get_marks(chart, "rule")[0].y == pytest.approx(get_marks(chart, "rect")[1].y)
    assert get_texts(chart) == ['Bray\'s "goal": 170']
    assert get_texts(make_chart(data, BAR, {"color": "line", "reference": "mean"})) == ["Average: 111"]


def test_a_trend_line_fits_the_points(tmp_path):
    straight = build_dataset(tmp_path, "Dose,Effect\n1.5,3\n2.5,5\n4.5,9\n")
    chart = make_chart(straight, {"pattern": "scatter", "x": "dose", "y": "effect"}, {"trend": True})
    points = get_marks(chart, "symbol")
    assert [end.y for end in get_marks(chart, "line")] == pytest.approx([points[0].y, points[-1].y])


@pytest.mark.parametrize(
    ("change", "red"),
    [
        ({"mark_color": "red"}, ["Avon", "Cork", "Deal", "Bray"]),
        ({"highlight": ["cork"], "mark_color": "red"}, ["Cork"]),
        ({"highlight": ["max"], "mark_color": "red"}, ["Avon"]),
        ({"colors": [["Deal", "red"]]}, ["Deal"]),
        ({"colors": [["positive", "green"], ["negative", "red"]]}, ["Bray"]),
        ({"color": "town", "colors": [["avon", "red"]]}, ["Avon"]),
    ],
)
def test_colours(data, change, red):
    chart = make_chart(data, BAR | {"y": "profit"}, change)
    assert [
        town
        for town, bar in zip(towns(chart), get_marks(chart, "rect"), strict=True)
        if bar.color == NAMED_COLORS["red"]
    ] == red


@pytest.mark.parametrize("name", NAMED_COLORS)
def test_a_named_color_is_not_a_palette_color_that_a_theme_would_replace(name):
    assert all(NAMED_COLORS[name] not in built_in.palette for built_in in theme.THEMES.values())


def test_colours_by_meaning(tmp_path):
    runs = build_dataset(tmp_path, "Result\nPassed\nPassed\nPassed\nNot passed\nNot passed\nSkipped\n")
    bars = get_marks(make_chart(runs, {"pattern": "bar", "x": "result"}, {"color_by_meaning": True}), "rect")
    assert [bar.color for bar in bars] == ["#0f9468", "#c9372c", "#c3cad2"]


def test_a_highlight_goes_when_its_column_does(data):
    assert make_chart(data, BAR, {"highlight": ["Avon"]}, {"x": "line"}).definition.style.highlight == ()


def test_number_format_log_scale_size_and_theme(data):
    assert get_texts(make_chart(data, BAR, {"number_format": "$.1f", "labels": True}))[0] == "$225.0"
    bars = get_marks(make_chart(data, BAR, {"log": True}), "rect")
    assert bars[2].box.height > bars[0].box.height / 2
    assert get_marks(make_chart(data, BAR, {"width": 300, "height": 200}), "rect")[0].panel.box.width == 300
    assert 'fill="#171b22"' in make_chart(data, BAR, {"theme": "dark"}, {"top": 2}).svg()


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([BAR | {"y": "town", "aggregate": "sum"}], "Count it with"),
        ([BAR | {"y": "takngs"}], "Did you mean 'takings'"),
        ([BAR | {"highlight": ["Avn"]}], "Did you mean 'Avon'"),
        ([BAR | {"mark_color": "gren"}], "Did you mean 'green'"),
        ([BAR | {"number_format": "'+alert(1)+'"}], "not a number format"),
        ([BAR | {"top": 0}], "from 1 to"),
        ([BAR | {"aggregate": "mean", "share": True}], "has no shares"),
        ([BAR | {"pattern": "pie"}, {"trend": True}], "no use for trend"),
        ([BAR, {"time_unit": "month"}], "no date"),
        ([BAR, {"stack": "percent"}], "one series"),
        ([BAR | {"color": "line"}, {"mark_color": "red"}], "tell its series apart"),
        ([BAR, {"clear": ["colour"]}], "Did you mean 'color'"),
        ([BAR | {"pattern": "box"}, {"aggregate": "mean"}], "rows as they are"),
        ([{"pattern": "histogram", "x": "takings"}, {"sort": "value_desc"}], "cannot be sorted"),
        ([MONTHLY | {"color": "line"}, {"stack": "stacked"}], "Lines do not stack"),
        ([{"pattern": "kpi", "y": "takings"}, {"kind": "bar"}], "needs x"),
        ([{"pattern": "likert", "color": "size", "x": "town", "y": "profit"}], "negative for some groups"),
        ([{"pattern": "likert", "color": "size", "y": "rating"}], "does not add up"),
        ([{"pattern": "likert", "color": "size"}, {"colors": [["Hihg", "red"]]}], "Did you mean 'High'"),
        ([{"top": 3}], "no chart to change"),
    ],
)
def test_nonsense_is_refused_with_a_way_forward(data, steps, said):
    with pytest.raises((InvalidRequestError, DataError), match=said):
        make_chart(data, *steps)


def test_a_small_change_is_a_small_patch(data):
    patch = patterns.diff_specs(make_chart(data, BAR).spec, make_chart(data, BAR, {"sort": "value_asc"}).spec)
    assert [op["path"] for op in patch if not op["path"].startswith("/usermeta")] == ["/encoding/x/sort"]


CHANGES = [
    TEA,
    {"y": "profit"},
    {"aggregate": "sum"},
    {"color": "size"},
    {"facet": "line"},
    {"top": 3},
    {"sort": "label_desc"},
    {"horizontal": True},
    {"labels": True},
    {"reference": "mean"},
    {"highlight": ["Bray"]},
    {"title": "Shops"},
    {"theme": "dark"},
    {"width": 500},
    [{"op": "add", "path": "/description", "value": "Kept"}],
]


def test_changes_give_the_same_chart_in_any_order(data):
    chart = partial(make_chart, data, BAR)

    @settings(max_examples=15)
    @given(st.lists(st.sampled_from(CHANGES), min_size=2, max_size=6, unique_by=str), st.randoms())
    def commute(changes, random):
        at_once = {slot: value for change in changes if isinstance(change, dict) for slot, value in change.items()}
        expected = make_chart(data, BAR | at_once, *(change for change in changes if isinstance(change, list)))
        assert chart(*changes).spec == chart(*random.sample(changes, len(changes))).spec == expected.spec
        assert not [problem for problem in checks.check_and_repair_chart(expected).problems if problem.fatal]

    commute()
