"""Whole turns with `builtin`: the numbers that are drawn, and what the reply says."""

import openpyxl
import pytest

import chartchat
from support import shop

WIDE = "Town,2023,2024,2025\nAvon,1,2,4\nBray,10,20,40\n"
MANAGERS = "Town,Manager\nAvon,Ida\nBray,Ida\nCork,Max\n"
NESTED = (
    "Item,Planned,Actual\nRunning,50,56\n  Rent,30,31\n  Power,20,25\nPeople,90,85\n  Wages,80,79\n  Courses,10,6\n"
)


def ask_all(project, *requests):
    return [project.ask(request) for request in requests][-1]


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        (["takings by town"], shop.BY_TOWN),
        (["average takngs of tea per town"], {"Avon": 87.5, "Bray": 30, "Cork": 20}),
        (["takings by town for Feb-Mar 2024"], {"Avon": 50, "Bray": 30}),
        (["towns with takings above 60"], {"Avon": 225, "Bray": 70}),
        (["takings minus items by line"], {"Tea": 210, "Cake": 84}),
        (["takings by town", "only 2025", "items instead", "not Cork"], {"Avon": 6, "Bray": 4}),
        (["takings by town", "only Avon", "all towns"], shop.BY_TOWN),
        (["takings by district", "town"], shop.BY_TOWN),
    ],
)
def test_the_numbers_drawn(shop_file, requests, expected):
    assert shop.plotted(ask_all(chartchat.open(shop_file), *requests).chart) == expected


def test_a_word_that_matches_nothing_is_asked_about_and_the_chart_stays(shop_file):
    project = chartchat.open(shop_file)
    turn = ask_all(project, "takings by town", "only Atlantis")
    assert (turn.status, "Atlantis" in turn.reply) == ("needs_input", True)
    assert shop.plotted(project.chart) == shop.BY_TOWN


def test_a_question_about_the_chart_keeps_its_filter_and_leaves_it_alone(shop_file):
    project = chartchat.open(shop_file)
    turn = ask_all(project, "takings by town for Tea", "what's the total?")
    assert (turn.status, "225" in turn.reply) == ("answered", True)
    assert shop.plotted(project.chart) == {"Avon": 175, "Bray": 30, "Cork": 20}
    assert "all rows" in project.ask("how many rows?").reply


def test_a_small_word_is_a_code_only_in_capitals(tmp_path):
    project = chartchat.open(shop.write(tmp_path, "Geo,Tonnes\nBY,1\nNO,2\nFR,5\n", "crops.csv"))
    assert shop.plotted(project.ask("top 2 geo by tonnes").chart) == {"FR": 5, "NO": 2}
    assert shop.plotted(project.ask("tonnes by geo for BY and NO").chart) == {"BY": 1, "NO": 2}


def test_a_change_of_style_is_acknowledged(shop_file):
    turn = ask_all(chartchat.open(shop_file), "takings by town", "make it green and add labels")
    assert "Changed the labels and the mark colour." in turn.reply


def test_a_follow_up_stays_on_the_table_of_the_chart(shop_file, tmp_path):
    project = chartchat.open(shop_file, shop.write(tmp_path, WIDE, "targets.csv"))
    assert shop.plotted(ask_all(project, "takings by town", "only 2025").chart) == {"Avon": 75, "Bray": 40, "Cork": 20}


def test_two_tables_are_joined_on_their_key(shop_file, tmp_path):
    project = chartchat.open(shop_file, shop.write(tmp_path, MANAGERS, "managers.csv"))
    assert shop.plotted(ask_all(project, "takings by line", "only Ida").chart) == {"Tea": 205, "Cake": 90}
    assert shop.plotted(project.ask("takings by manager").chart) == {"Ida": 295, "Max": 20}


def test_years_across_the_columns_are_read_as_time(tmp_path):
    project = chartchat.open(shop.write(tmp_path, WIDE, "harvest.csv"))
    assert shop.plotted(ask_all(project, "harvest by town in 2024", "what about 2025").chart) == {"Avon": 4, "Bray": 40}
    assert sorted(shop.plotted(project.ask("total harvest by year since 2024").chart).values()) == [22, 44]


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("actual minus planned by item", {"Running": 6, "People": -5}),
        ("actual minus planned for Rent and Power", {"Rent": 1, "Power": 5}),
        ("items with actual above the average", {"People": 85}),
    ],
)
def test_a_view_keeps_to_one_level_of_nested_rows(tmp_path, request_text, expected):
    turn = chartchat.open(shop.write(tmp_path, NESTED, "budget.csv")).ask(request_text)
    assert shop.plotted(turn.chart) == expected


def test_a_request_for_every_sheet(tmp_path):
    book = openpyxl.Workbook()
    for sheet, crates in ((book.active, 3), (book.create_sheet("South"), 5)):
        for row in (["Fruit", "Crates"], ["Fig", crates], ["Plum", 1]):
            sheet.append(row)
    book.save(tmp_path / "farms.xlsx")
    turn = chartchat.open(tmp_path / "farms.xlsx").ask("crates by fruit for every sheet")
    assert [shop.plotted(chart) for chart in turn.charts] == [{"Fig": 3, "Plum": 1}, {"Fig": 5, "Plum": 1}]


@pytest.mark.parametrize(("answer", "totals"), [("day first", [3, 4]), ("the dates are month first", [1, 6])])
def test_a_correction_settles_the_dates_and_takes_up_the_request(tmp_path, answer, totals):
    text = "Day,Calls\n01/02/2024,1\n02/02/2024,2\n02/03/2024,4\n"
    project = chartchat.open(shop.write(tmp_path, text, "desk.csv"))
    assert project.ask("calls by month").status == "needs_input"
    assert sorted(shop.plotted(project.ask(answer).chart).values()) == totals


def test_a_choice_is_picked_by_number_and_is_not_asked_again(tmp_path):
    project = chartchat.open(shop.write(tmp_path, "Town,List Price,Sale Price\nAvon,10,8\nAvon,20,12\nBray,7,5\n"))
    question = project.ask("average price by town")
    number = question.choices.index("Average sale price by town") + 1
    assert shop.plotted(project.ask(str(number)).chart) == {"Avon": 10, "Bray": 5}
    assert shop.plotted(project.ask("maximum price by town").chart) == {"Avon": 12, "Bray": 5}


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        (["loot means takings", "loot by town"], shop.BY_TOWN),
        (["loot by town", "loot means takings"], shop.BY_TOWN),
        (["define surplus as takings minus items and show it by line"], {"Tea": 210, "Cake": 84}),
        (["rural means town is Bray or Cork", "rural takings by town"], {"Bray": 70, "Cork": 20}),
    ],
)
def test_a_definition_is_used_by_later_requests(shop_file, requests, expected):
    assert shop.plotted(ask_all(chartchat.open(shop_file), *requests).chart) == expected


def test_a_definition_with_an_unknown_meaning_is_not_stored(shop_file):
    project = chartchat.open(shop_file)
    assert "“bullion”" in project.ask("loot means bullion").reply
    assert project.ask("loot by town").status == "needs_input"


@pytest.mark.parametrize(
    "requests", [["takings by town", "save it as out.svg"], ["takings by town and save it as out.svg"]]
)
def test_a_chart_is_saved_from_chat(shop_file, tmp_path, monkeypatch, requests):
    monkeypatch.chdir(tmp_path)
    ask_all(chartchat.open(shop_file), *requests)
    assert "Avon" in (tmp_path / "out.svg").read_text()


def test_a_value_is_not_swapped_for_a_similar_name(tmp_path):
    turn = chartchat.open(shop.write(tmp_path, "Owner,Hours\nMaria,3\nLee,5\n")).ask("total hours for Mario")
    assert (turn.status, "Mario" in turn.reply, "Maria" in turn.reply) == ("needs_input", True, True)
