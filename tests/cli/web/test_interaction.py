"""Chips, the mark menu and the dashboard's filters, which all edit a chart's query."""

import html
from contextlib import closing

from chartchat.cli.web.server import WebServer
from support import shop
from support.shop import BY_TOWN
from support.web import ApiClient

BY_LINE = {"Tea": 225, "Cake": 90}


def find_option(options, text):
    return next(option for option in options if text.casefold() in option.get("label", "").casefold())


def filter_by_values(column, *values):
    return {"type": "InSet", "operand": {"type": "ColumnRef", "id": column}, "values": values}


def get_tiles(api):
    return [
        api.get(f"projects/1/dashboard/tiles/{tile['number']}") for tile in api.get("projects/1/dashboard")["tiles"]
    ]


def get_tile_values(api):
    """Return {label: value} for each tile, from the rows in its spec."""
    tables = [next(iter(tile["spec"]["datasets"].values())) for tile in get_tiles(api)]
    return [{row.get("town", row.get("line")): row["sum_takings"] for row in rows} for rows in tables]


def test_each_chip_is_changed_or_removed_by_its_edits(api, project):
    state = api.ask("only 2024")
    measure, dimension, year = state["chart"]["chips"]
    assert [chip["role"] for chip in (measure, dimension, year)] == ["measure", "dimension", "filter"]
    assert measure["removal"] is None and dimension["label"] == "Town" and "2024" in year["label"]
    stale_state, state = state, api.apply_option(state, year["removal"])
    assert api.get_numbers(state) == BY_TOWN
    state = api.apply_option(
        state, find_option(api.get("projects/1/versions/3/options", role="dimension", index=0), "line")
    )
    assert api.get_numbers(state) == {"Tea": 225, "Cake": 90}
    state = api.apply_option(
        state, find_option(api.get("projects/1/versions/4/options", role="measure", index=0), "average")
    )
    assert api.get_numbers(state) == {"Tea": 56.25, "Cake": 45}
    assert [
        (v["value"], v["count"]) for v in api.get("projects/1/versions/5/values", column="town", search="r")["values"]
    ] == [
        ("Bray", 2),
        ("Cork", 1),
    ]
    stale_edit = {"version": stale_state["chart"]["version"], "edits": year["removal"]["edits"], "summary": ""}
    assert "has changed" in api.post("projects/1/edits", 400, **stale_edit)


def test_the_mark_menu_keeps_excludes_drills_explains_and_lists_rows(api, project):
    state, menu = api.get("projects/1"), api.post("projects/1/versions/1/selection", datum={"town": "Avon"})
    only, exclude, drill_down = menu["options"]
    expectations = [
        (only, {"Avon": 225}),
        (exclude, {"Bray": 70, "Cork": 20}),
        (find_option(drill_down["options"], "line"), {"Tea": 175, "Cake": 50}),
    ]
    for option, expected in expectations:
        assert api.get_numbers(api.apply_option(state, option)) == expected
        api.post("projects/1/undo")
    rows = api.post("projects/1/versions/1/rows", predicates=menu["row_predicates"])
    assert (rows["row_count"], [row[3] for row in rows["rows"]]) == (3, ["100", "50", "75"])
    answer = api.ask(menu["why"])["turns"][-1]
    assert answer["status"] in ("done", "answered") and "Avon" in answer["reply"]
    assert "unavailable" in api.post("projects/1/versions/1/selection", datum={"town": "Narnia"})


def test_a_selection_filters_the_other_tiles_and_survives_a_restart(api, project):
    project.use_tool("apply_pattern", shop.BAR | {"x": "line"})
    assert api.post("projects/1/pins", numbers=[2, 1])["state"]["pins"] == [2, 1]
    for town, expected in [("Bray", {"Tea": 30, "Cake": 40}), ("Bray", BY_LINE), ("Avon", {"Tea": 175, "Cake": 50})]:
        api.post("projects/1/dashboard/selection", chart=1, datum={"town": town})
        assert get_tile_values(api) == [expected, BY_TOWN]
    api.post("projects/1/dashboard/selection", chart=1, datum={"town": "Cork"})
    assert [card["value"] for card in api.get("projects/1/dashboard/kpis")] == ["20"]
    api.post("projects/1/dashboard/selection", chart=1, datum={"town": "Avon"})
    api.post("projects/1/dashboard", title="Avon review")
    report = html.unescape(api.http.get("api/projects/1/dashboard/download", params={"suffix": ".html"}).text)
    assert "<title>Avon review" in report and ">175<" in report
    with closing(WebServer({})) as restarted:
        new_api = ApiClient(restarted.get_url())
        assert new_api.get("projects/1/dashboard")["filters"][0]["label"] == "Town is Avon"
        assert get_tile_values(new_api)[0]["Tea"] == 175
    assert shop.plotted(project.get(2)) == {"Tea": 225, "Cake": 90}
    api.post("projects/1/pins", numbers=[2])
    assert api.get("projects/1/dashboard")["filters"] == []


def test_a_shared_filter_narrows_a_charts_own_and_names_the_charts_that_it_misses(api, project, tmp_path):
    project.ask("only Avon and Bray")
    project.add(shop.write(tmp_path, "Line,Takings\nTea,3\nCake,9\n", "goals.csv"))
    project.use_tool("apply_pattern", shop.BAR | {"table": "goals", "x": "line"})
    project.set_pinned_charts([1, 2])
    api.post("projects/1/dashboard", filters=[{"predicates": [filter_by_values("town", "Bray", "Cork")]}])
    assert get_tile_values(api) == [{"Bray": 70}, {"Tea": 3, "Cake": 9}]
    assert [tile["note"] for tile in get_tiles(api)] == ["", "Not filtered by: town is Bray or Cork"]
    api.post("projects/1/dashboard", filters=[{"predicates": [filter_by_values("town", "Cork")]}])
    assert "no rows" in get_tiles(api)[0]["error"]
