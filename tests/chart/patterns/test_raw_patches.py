"""Raw patches on a chart that has a definition: overrides, edits and custom charts."""

import pytest

import chartchat
from chartchat.chart import checks, patterns
from chartchat.chart.chart import Chart
from chartchat.errors import InvalidRequestError
from support.drawing import BAR, ORDERS, build_dataset, get_marks, get_subtitle, get_texts, make_chart, read_mark_values

TEA = {"filters": [{"column": "line", "values": ["Tea"]}]}
PLAIN = {"x": {"field": "town", "type": "nominal"}, "y": {"field": "profit", "aggregate": "sum"}}


def put(path, value):
    return [{"op": "add", "path": path, "value": value}]


def list_towns(chart):
    return [town for (town,) in read_mark_values(chart, "rect", "Town")]


@pytest.fixture(params=["edit", "edit_chart"])
def project_and_patcher(request, tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS)
    project = chartchat.open(tmp_path / "orders.csv")
    project.use_tool("apply_pattern", BAR | {"aggregate": "mean", "filters": [{"column": "day", "values": ["2025"]}]})

    def apply_patch(patch):
        project.edit(patch) if request.param == "edit" else project.use_tool("edit_chart", {"patch": patch})
        return project.chart

    return project, apply_patch


def test_titles_follow_a_swapped_field_aggregate_and_year(project_and_patcher):
    project, apply_patch = project_and_patcher
    assert project.chart.title == "Average takings by town: 2025"
    chart = apply_patch([{"op": "replace", "path": "/encoding/y/field", "value": "profit"}])
    assert (chart.title, chart.spec["encoding"]["y"]["title"]) == ("Average profit by town: 2025", "Average profit")
    assert (
        apply_patch([{"op": "replace", "path": "/encoding/y/aggregate", "value": "sum"}]).title
        == "Profit by town: 2025"
    )
    chart = apply_patch([{"op": "replace", "path": "/transform/0/filter/equal", "value": 2024}])
    assert (chart.title, chart.numbers().result.rows) == ("Profit by town: 2024", [("Avon", 30), ("Bray", 6)])
    assert not any(word in chart.svg() for word in ("akings", "Average", "2025"))


def test_a_split_after_a_standard_deviation_keeps_it(data):
    chart = make_chart(data, BAR, put("/encoding/y/aggregate", "stdev"), {"color": "line"})
    assert chart.title == "Standard deviation of takings by town and line"
    assert ("Avon", "Tea", pytest.approx(17.68, abs=0.01)) in chart.numbers().result.rows


@pytest.mark.parametrize(
    "patch",
    [
        put("/encoding/y/aggregate", "ci1"),
        put("/transform/-", {"calculate": "datum.takings * 2", "as": "takings"}),
        put("/encoding/tooltip", [{"field": "rating"}]),
        put("/mark", "arc") + put("/encoding", {"theta": {"field": "profit", "aggregate": "max"}}),
    ],
)
def test_any_other_change_makes_a_custom_chart_that_shows_only_its_filters(data, patch):
    chart = make_chart(data, BAR | TEA, patch)
    assert (chart.query, chart.title.strip(), get_subtitle(chart)) == (None, "", "Where line is Tea")
    assert "title" not in chart.spec["encoding"].get("y", {})
    with pytest.raises(InvalidRequestError, match="custom chart"):
        make_chart(data, BAR | TEA, patch, {"color": "line"})
    assert make_chart(data, BAR | TEA, patch, {"title": "Mine", "theme": "print"}).title == "Mine"
    assert get_subtitle(make_chart(data, BAR | TEA, patch, [{"op": "remove", "path": "/transform"}])) == ""


def test_a_custom_chart_goes_on_reading_the_generated_table(data):
    chart = make_chart(data, BAR | {"top": 2}, put("/transform", [{"filter": "datum.sum_takings > 200"}]))
    assert (chart.query, chart.numbers().result.rows, get_subtitle(chart)) == (
        None,
        [("Avon", 225)],
        "Showing the top 2",
    )


@pytest.mark.parametrize("slots", [{}, {"top": 3}, {"labels": True}, {"labels": True, "facet": "line"}])
def test_the_measure_is_swapped_at_one_path_in_any_layout(data, slots):
    chart = make_chart(data, BAR | slots, put("/encoding/y/field", "profit"))
    assert chart.to_dict() == make_chart(data, BAR | slots | {"y": "profit"}).to_dict()


@pytest.mark.parametrize(
    ("patch", "slots"),
    [
        (put("/encoding/x/field", "line"), {"x": "line"}),
        (put("/encoding/color", {"field": "line", "type": "nominal"}), {"color": "line"}),
        (put("/encoding/column", {"field": "line"}), {"facet": "line"}),
        (put("/transform", [{"filter": "datum.line == 'Tea'"}]), TEA),
        (
            put("/transform", [{"filter": "year(datum.day) === 2024"}]),
            {"filters": [{"column": "day", "values": [2024]}]},
        ),
        (put("/encoding/x/sort", "descending"), {"sort": "label_desc"}),
        (put("/encoding/x/sort", {"field": "profit", "op": "sum"}), {"sort_by": "profit", "sort": "value_asc"}),
        (put("/mark", "line"), {"kind": "line"}),
        (put("/width", 500) + put("/title", "Shops"), {"width": 500, "title": "Shops"}),
    ],
)
def test_a_simple_patch_draws_what_its_slots_do(data, patch, slots):
    assert make_chart(data, BAR, patch).to_dict() == make_chart(data, BAR, slots).to_dict()


def test_a_removed_filter_and_exchanged_axes_are_kept(data):
    assert make_chart(data, BAR | TEA, [{"op": "remove", "path": "/transform/0"}]).spec == make_chart(data, BAR).spec
    encoding = make_chart(data, BAR).spec["encoding"]
    flipped = make_chart(
        data, BAR, put("/encoding", {"x": encoding["y"], "y": encoding["x"] | {"sort": "-x"}}), {"top": 2}
    )
    assert flipped.definition.encoding.horizontal and list_towns(flipped) == ["Avon", "Bray"]


def test_overrides_survive_layers_panels_and_a_flip(data):
    patch = put("/mark/opacity", 0.5) + put("/encoding/y/axis/grid", False)
    chart = make_chart(data, BAR, patch, {"labels": True}, {"facet": "line"}, {"flip": True}, {"y": "profit"})
    main = chart.spec["spec"]["layer"][0]
    assert main["mark"]["opacity"] == 0.5 and main["encoding"]["x"]["axis"]["grid"] is False


def test_a_listed_order_stays_until_a_new_sort(data):
    order = ["Cork", "Avon", "Deal", "Bray"]
    steps = BAR, put("/encoding/x/sort", order)
    assert list_towns(make_chart(data, *steps)) == list_towns(make_chart(data, *steps, {"labels": True})) == order
    assert list_towns(make_chart(data, *steps, {"sort": "value_desc"}))[:2] == ["Avon", "Bray"]


def test_a_tooltip_of_another_aggregate_stays_while_the_chart_reads_the_source(data):
    steps = BAR, put("/encoding/tooltip", [{"field": "rating", "aggregate": "max", "title": "Best"}])
    assert read_mark_values(make_chart(data, *steps, {"theme": "dark"}), "rect", "Town", "Best")[0] == ("Avon", 4)
    assert make_chart(data, *steps, {"top": 2}).definition.overrides == ()


@pytest.mark.parametrize("change", [{"highlight": ["Avon"]}, {"color": "size"}, {"x": "day"}, {"flip": True}])
def test_a_legend_and_a_scheme_stay(data, change):
    patch = put("/encoding/color/legend", {"orient": "top"}) + put("/encoding/color/scale", {"scheme": "set2"})
    color = make_chart(data, BAR | {"color": "line"}, patch, change).spec["encoding"]["color"]
    assert (color["legend"], color["scale"]) == ({"orient": "top"}, {"scheme": "set2"})


def test_named_colors_replace_a_scheme(data):
    steps = BAR | {"color": "line"}, put("/encoding/color/scale", {"scheme": "set2"}), {"colors": [["Tea", "#123456"]]}
    assert "#123456" in {bar.color for bar in get_marks(make_chart(data, *steps), "rect")}


def test_a_domain_and_an_axis_title_go_with_their_measure(data):
    steps = BAR, put("/encoding/y/scale", {"domain": [0, 900]}) + put("/encoding/y/title", "Cash")
    kept = make_chart(data, *steps, {"top": 2})
    assert kept.spec["encoding"]["y"]["scale"] == {"domain": [0, 900]} and get_texts(kept, "axis-title") == ["Cash"]
    assert make_chart(data, *steps, {"y": "rating"}).definition.overrides == ()


def test_a_patched_title_counts_as_dictated(data):
    chart = make_chart(data, BAR, put("/title", {"text": "Shops", "color": "red"}), TEA)
    assert chart.spec["title"] == {"text": "Shops", "color": "red", "subtitle": "Where line is Tea"}
    swapped = make_chart(data, BAR, put("/title", "Our takings"), put("/encoding/y/field", "profit"))
    assert swapped.title == "Profit by town"


def test_a_layer_of_constants_is_an_override_and_one_of_fields_is_custom(data):
    spec = make_chart(data, BAR).spec

    def add_layer(layer):
        main = {key: spec[key] for key in ("mark", "encoding")}
        return [*({"op": "remove", "path": f"/{key}"} for key in main), *put("/layer", [main, layer])]

    rule = add_layer({"mark": "rule", "encoding": {"y": {"datum": 100, "type": "quantitative"}}})
    assert len(get_marks(make_chart(data, BAR, rule, {"top": 2}), "rule")) == 1
    assert make_chart(data, BAR, add_layer({"mark": "tick", "encoding": {"y": PLAIN["y"]}})).query is None


def test_a_pasted_spec_keeps_its_definition(data):
    spec = make_chart(data, BAR | {"top": 2}).spec
    assert list_towns(make_chart(data, put("", spec), {"top": 1})) == ["Avon"]


def test_a_rebuild_follows_new_data_and_keeps_overrides(data, tmp_path):
    spec = checks.check_and_repair_chart(make_chart(data, BAR, put("/mark/opacity", 0.5))).chart.spec
    assert patterns.rebuild_spec(spec, data) is spec
    grown = build_dataset(tmp_path, ORDERS + "".join(f"2025-04-01,Town {n},Tea,Low,9,1,3\n" for n in range(70)))
    for chart in (Chart(patterns.rebuild_spec(spec, grown), grown), Chart(spec, grown)):
        assert [bar.raw["opacity"] for bar in get_marks(chart, "rect")] == [0.5] * 60
        assert get_subtitle(chart) == "Showing the top 60 of 74 values of town"
