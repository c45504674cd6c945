import os

import duckdb
import pytest

import chartchat
from chartchat import Correction
from support import shop
from support.shop import plotted

HEADER = "Day,Town,Takings,Items\n"
DAY_FIRST = HEADER + "21/02/2024,Avon,50,1\n13/04/2024,Bray,6,2\n25/06/2024,Avon,17,3\n"
AMBIGUOUS_DATES = HEADER + "01/02/2024,Avon,5,1\n03/04/2024,Bray,6,2\n05/06/2024,Avon,7,3\n"


@pytest.fixture
def project(tmp_path):
    opened = chartchat.open(shop.write(tmp_path, DAY_FIRST, "may.csv"))
    opened.ask("monthly takings")
    return opened


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("21/02/2024,Avon,tbc,1\n13/04/2024,Bray,tbc,2\n", "numbers in 'Takings', which now holds text, such as 'tbc'"),
        ("21/02/2024,Avon,,1\n13/04/2024,Bray,,2\n", "numbers in 'Takings', which now holds nothing"),
        ("soon,Avon,5,1\nlater,Bray,6,2\n", "dates in 'Day'"),
    ],
)
def test_a_drawn_column_that_turned_to_text_is_refused(project, tmp_path, rows, cause):
    before = plotted(project.chart)
    with pytest.raises(chartchat.ChartChatError, match=cause):
        project.refresh(shop.write(tmp_path, HEADER + rows, "june.csv"))
    assert plotted(project.chart) == before


def test_an_unused_column_may_turn_to_text_and_the_message_names_both_files(project, tmp_path):
    newer = shop.write(tmp_path, HEADER + "21/02/2024,Avon,5,few\n13/03/2024,Bray,6,many\n", "june.csv")
    assert project.refresh(newer) == "Read june.csv in place of may.csv: june (the table may) has 2 rows."
    assert list(plotted(project.chart).values()) == [5, 6]


def test_a_question_about_a_changed_file_can_be_answered(project, tmp_path):
    shop.write(tmp_path, AMBIGUOUS_DATES, "may.csv")
    asked = project.ask("only Avon")
    assert (asked.status, "dates are day first" in asked.reply) == ("needs_input", True)
    assert project.ask("dates are day first").status == "done"
    assert {day.month: total for day, total in plotted(project.chart).items() if total} == {2: 5, 6: 7}


def test_a_question_about_a_newer_file_can_be_answered_before_refreshing_again(project, tmp_path):
    newer = shop.write(tmp_path, AMBIGUOUS_DATES, "june.csv")
    with pytest.raises(chartchat.errors.ClarificationRequired, match="dates are day first"):
        project.refresh(newer)
    project.ask("dates are day first")
    project.refresh(newer)
    assert {day.month: total for day, total in plotted(project.chart).items() if total} == {2: 5, 4: 6, 6: 7}


def test_formulas_with_no_stored_result_are_explained_and_not_drawn(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [
        ["Town", "Items", "Takings"],
        ["Avon", 2, "=VLOOKUP(A2,Prices,2)"],
        ["Bray", 4, "=VLOOKUP(A3,Prices,2)"],
    ]:
        book.active.append(row)
    book.save(tmp_path / "script.xlsx")
    project = chartchat.open(tmp_path / "script.xlsx")
    assert "Takings has formulas with no stored result" in project.tables[0].column("Takings").question
    with pytest.raises(chartchat.ChartChatError, match="no stored result"):
        project.use_tool("apply_pattern", {"pattern": "bar", "x": "takings"})


def test_a_file_is_added_once_and_refreshed_by_its_own_path(project, tmp_path):
    (tmp_path / "west").mkdir()
    twin = shop.write(tmp_path / "west", DAY_FIRST, "may.csv")
    project.add(twin)
    with pytest.raises(chartchat.ChartChatError, match="already"):
        project.add(twin)
    twin.write_text(DAY_FIRST + "26/06/2024,Cork,1,1\n")
    project.refresh(twin)
    assert [table.row_count for table in project.tables] == [3, 4]


def test_an_unreadable_source_leaves_the_project_working(project, tmp_path, monkeypatch):
    stat = os.stat

    def deny_stat(path, **options):
        if str(path).endswith("may.csv"):
            raise PermissionError(13, "Permission denied")
        return stat(path, **options)

    (tmp_path / "out.csv").touch()
    monkeypatch.setattr(os, "stat", deny_stat)
    assert "2024-02-01,50" in project.ask("only Avon").chart.save(tmp_path / "out.csv").read_text()


TOWNS = "Town,Takings,Items\nAvon,1,1\nBray,2,1\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Error 503\nService unavailable\nPlease try again later\n", "no longer has 'Town', 'Takings', 'Items'"),
        ("Town,Takings\nAvon,7\nBray,8\n", "no longer has 'Items'"),
        (TOWNS + "East,3", "partial row"),
    ],
)
def test_an_automatic_refresh_keeps_the_stored_table_when_the_file_looks_damaged(tmp_path, content, cause):
    path = shop.write(tmp_path, TOWNS)
    project = chartchat.open(path)
    stored = project.tables
    path.write_text(content)
    assert cause in project.catch_up()[0]
    for call in (lambda: project.report(tmp_path / "r.html"), lambda: project.correct(Correction(decimal="."))):
        with pytest.raises(chartchat.ChartChatError, match=cause):
            call()
    turn = project.ask("total takings by town") if cause == "partial row" else None
    assert turn is None or (plotted(turn.chart), cause in turn.reply) == ({"Avon": 1, "Bray": 2}, True)
    assert project.tables == stored
    assert "--revert" in project.refresh()
    assert project.tables != stored


def test_revert_restores_the_previous_snapshot_until_the_file_changes_again(tmp_path):
    path = shop.write(tmp_path, TOWNS)
    project = chartchat.open(path)
    project.ask("total takings by town")
    with pytest.raises(chartchat.ChartChatError, match="no earlier data"):
        project.refresh(revert=True)
    path.write_text(TOWNS + "Cork,30,1\n")
    project.catch_up()
    project.refresh()  # reads the same data, so it does not replace the previous snapshot
    chartchat.open(shop.write(tmp_path, TOWNS, "other.csv")).delete()  # frees unused snapshots
    assert project.refresh(revert=True) == "Restored the earlier data of shop.csv: shop has 2 rows."
    assert project.catch_up() == []
    assert plotted(chartchat.open(project.id).chart) == {"Avon": 1, "Bray": 2}
    assert "3 rows" in project.refresh(revert=True)
    assert "2 rows" in project.refresh(revert=True)
    path.write_text(TOWNS + "Deal,400,1\n")
    assert plotted(project.ask("add value labels").chart) == {"Avon": 1, "Bray": 2, "Deal": 400}


def test_revert_returns_to_the_file_that_was_replaced(project, tmp_path):
    before = plotted(project.chart)
    project.refresh(shop.write(tmp_path, HEADER + "21/02/2024,Avon,5,1\n13/03/2024,Bray,6,2\n", "june.csv"))
    project.refresh(revert=True)
    assert (plotted(project.chart), project.source_files) == (before, (tmp_path / "may.csv",))


@pytest.mark.parametrize("name", ["shop.csv", "shop.duckdb"])
def test_an_explicit_refresh_reads_a_file_with_the_same_size_and_mtime(tmp_path, name):
    path = tmp_path / name

    def write_takings(value):
        if path.suffix == ".csv":
            return path.write_text(f"takings\n{value}\n1\n")
        path.unlink(missing_ok=True)
        with duckdb.connect(path) as database:
            return database.execute(f"CREATE TABLE shop AS SELECT unnest([{value}, 1]) AS takings")

    write_takings(5)
    project, before = chartchat.open(path), path.stat()
    assert project.sql("SELECT sum(takings) FROM shop").rows == [(6,)]
    write_takings(7)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    project.refresh()
    assert project.sql("SELECT sum(takings) FROM shop").rows == [(8,)]
