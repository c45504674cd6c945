import pytest

import chartchat
from support import shop

PLACES = "Place,People\nNorland,912\n  Coast,512\n    Ayr,301\n    Ely,211\n  Hills,400\n    Rye,150\n    Usk,250\n"


@pytest.fixture
def project(tmp_path):
    return chartchat.open(shop.write(tmp_path, PLACES, "places.csv"))


@pytest.mark.parametrize("sql", ["SELECT sum(people) AS n FROM places", "SELECT place, people, level FROM places"])
def test_a_model_cannot_count_parents_with_their_children(project, sql):
    for tool, arguments in {"query_data": {}, "create_view": {"name": "v"}}.items():
        with pytest.raises(chartchat.ChartChatError, match="counts twice"):
            project.use_tool(tool, arguments | {"sql": sql})


def test_one_level_is_allowed(project):
    output, _ = project.use_tool("query_data", {"sql": "SELECT sum(people) AS n FROM places p WHERE p.level = 3"})
    assert output.text == "n\n912"


NATIONS = "Geo,Bloc,Year,Exports\n" + "".join(
    f"{geo},{bloc},{year},{size * (year - 2021)}\n"
    for year in (2022, 2023, 2024)
    for geo, bloc, size in [("DE", "Core", 8), ("EU27", "Union", 45), ("FR", "Core", 7), ("IT", "South", 6)]
)
BY_YEAR = {"pattern": "line", "x": "year", "y": "exports", "aggregate": "sum"}


@pytest.fixture
def nations(tmp_path):
    return chartchat.open(shop.write(tmp_path, NATIONS, "trade.csv"))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("apply_pattern", BY_YEAR),
        ("apply_pattern", BY_YEAR | {"pattern": "bar", "color": "geo"}),
        ("apply_pattern", BY_YEAR | {"pattern": "pie", "x": "geo"}),
        ("query_data", {"sql": "SELECT sum(exports) FROM trade"}),
    ],
)
def test_a_group_of_countries_is_never_added_to_its_members(nations, tool, arguments):
    with pytest.raises(chartchat.ChartChatError, match=r"EU27 .* counts twice"):
        nations.use_tool(tool, arguments)


@pytest.mark.parametrize(
    ("slots", "last"),
    [
        ({"color": "geo"}, 135),
        ({"filters": [{"column": "geo", "op": "not_in", "values": ["EU27"]}]}, 63),
        ({"filters": [{"column": "bloc", "values": ["Core"]}]}, 45),
    ],
)
def test_countries_drawn_apart_or_chosen_are_allowed(nations, slots, last):
    _, turn = nations.use_tool("apply_pattern", BY_YEAR | slots)
    assert max(shop.plotted(turn.chart).values()) == last


def test_the_question_about_groups_can_be_answered(nations):
    assert nations.ask("total exports by year").status == "needs_input"
    assert max(shop.plotted(nations.ask("only EU27").chart).values()) == 135
