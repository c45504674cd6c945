import asyncio
import os
import threading

import jsonpatch
import pytest

import chartchat
from chartchat import cancel, events
from chartchat.chart import theme_store
from chartchat.data.semantics.overrides import SemanticOverride
from support import shop
from support.shop import BY_TOWN, plotted


@pytest.fixture
def project(shop_file):
    opened = chartchat.open(shop_file)
    opened.ask("total takings by town")
    return opened


def overwrite_file(path, text):
    mtime_ns = path.stat().st_mtime_ns + 10**9
    path.write_text(text)
    os.utime(path, ns=(mtime_ns, mtime_ns))


def test_a_conversation_is_stored_and_reopened(project):
    turn = project.ask("only 2024")
    again = chartchat.open(project.id)
    assert (turn.status, turn.usage.calls) == ("done", 0)
    assert plotted(again.chart) == plotted(turn.chart) == {"Avon": 150, "Bray": 30}
    assert [record.request for record in again.turns()] == ["total takings by town", "only 2024"]


def test_each_version_is_its_parent_plus_its_patch(project):
    project.ask("split it by line")
    project.edit([{"op": "add", "path": "/background", "value": "ivory"}])
    spec = {}
    for version in project.history():
        spec = jsonpatch.apply_patch(spec, version.patch)
        assert spec == version.spec
    assert [version.parent for version in project.history()] == [None, 1, 2]


def test_a_refused_edit_changes_nothing(project):
    with pytest.raises(chartchat.ChartChatError, match="takings"):
        project.edit(
            [
                {"op": "add", "path": "/width", "value": 99},
                {"op": "add", "path": "/encoding/size", "value": {"field": "taking"}},
            ]
        )
    assert len(project.history()) == 1


def test_undo_and_redo_follow_the_branch_last_visited(project):
    project.ask("only 2024")
    project.undo()
    project.ask("only 2025")
    project.checkout(2)
    assert plotted(project.undo()) == BY_TOWN
    assert project.redo().version == 2
    with pytest.raises(chartchat.ChartChatError, match="nothing to redo"):
        project.redo()


def test_undoing_a_new_chart_returns_to_the_one_before(project):
    assert project.ask("total items by line").chart.number == 2
    assert plotted(project.ask("undo that").chart) == BY_TOWN
    assert project.ask("undo").status == "failed"
    assert project.redo().number == 2
    assert project.select(1).number == 1
    assert project.ask("make it horizontal").chart.number == 1


def test_questions_and_advice_leave_the_chart_alone(project):
    answer, advice = project.ask("what is the total of takings in Bray?"), project.ask("what should I plot?")
    assert (answer.status, advice.status, answer.charts, advice.charts) == ("answered", "answered", (), ())
    assert "70" in answer.reply
    assert [chart.version for chart in project.charts] == [1]


def test_a_cancelled_turn_keeps_the_last_good_chart(project):
    token = cancel.Token()
    with token.active(), events.listening(lambda event: isinstance(event, events.ChartChanged) and token.cancel()):
        turn = project.ask("only 2024")
    assert (turn.status, turn.reply) == ("failed", "Stopped.")
    assert plotted(project.chart) == BY_TOWN


def test_steps_run_one_at_a_time_from_what_is_stored(project):
    assert chartchat.open(project.id).plan("only 2024").next_step_index == 0
    assert chartchat.open(project.id).replan().next_step_index == 0
    assert chartchat.open(project.id).execute().next_step_index is None
    chartchat.open(project.id).execute("split it by line")
    assert plotted(project.chart) == BY_TOWN
    turn = chartchat.open(project.id).replan()
    assert plotted(turn.chart) == {("Avon", "Tea"): 100, ("Avon", "Cake"): 50, ("Bray", "Tea"): 30}
    assert [call.name for call in project.trace()] == ["apply_pattern"] * 2


def test_a_stored_change_keeps_only_the_slots_that_were_given(project):
    project.ask("make it a pie")
    project.plan("only 2024")
    assert "arc" in str(chartchat.open(project.id).resume().chart.spec)


def test_an_ambiguous_column_is_asked_about_then_remembered(tmp_path):
    path = shop.write(tmp_path, "Day,Visits\n01/02/2024,1\n03/02/2024,2\n02/03/2024,8\n")
    project = chartchat.open(path)
    asked = project.ask("total visits by month")
    assert (asked.status, "Day" in asked.reply) == ("needs_input", True)
    assert sorted(plotted(project.ask("day first").chart).values()) == [3, 8]
    overwrite_file(path, path.read_text() + "04/03/2024,10\n")
    assert sorted(plotted(project.ask("add value labels").chart).values()) == [3, 18]


def test_a_turn_refreshes_a_changed_source_and_says_so(project, shop_file):
    overwrite_file(shop_file, shop.SHOP + "2025-04-17,Deal,Tea,500,1\n")
    turn = project.ask("add value labels")
    assert plotted(turn.chart) == BY_TOWN | {"Deal": 500}
    assert "shop.csv had changed" in turn.reply


def test_refresh_takes_next_months_workbook_with_a_renamed_sheet(tmp_path):
    import openpyxl

    def write_workbook(name, sheet, *rows):
        workbook = openpyxl.Workbook()
        workbook.active.title = sheet
        for row in [["Takings report"], [], ["Town", "Takings"], *rows, ["Total", sum(row[1] for row in rows)]]:
            workbook.active.append(row)
        workbook.save(tmp_path / name)
        return tmp_path / name

    project = chartchat.open(write_workbook("may.xlsx", "May", ["Avon", 5], ["Bray", 7]))
    project.ask("total takings by town")
    project.refresh(write_workbook("june.xlsx", "June", ["Avon", 6], ["Bray", 7], ["Cork", 2]))
    assert plotted(project.chart) == {"Avon": 6, "Bray": 7, "Cork": 2}


def test_refresh_names_the_column_that_has_gone_and_keeps_the_old_data(project, tmp_path):
    newer = shop.write(tmp_path, "Town,Items\nAvon,1\nBray,2\n", "next.csv")
    with pytest.raises(chartchat.ChartChatError, match="'Takings'"):
        project.refresh(newer)
    assert plotted(project.chart) == BY_TOWN


def test_refresh_goes_on_when_only_an_unused_column_has_gone(project, tmp_path):
    project.refresh(shop.write(tmp_path, "Town,Takings\nAvon,1\nBray,2\n", "next.csv"))
    assert plotted(project.chart) == {"Avon": 1, "Bray": 2}


def test_a_project_outlives_its_source_file(project, shop_file):
    shop_file.unlink()
    assert plotted(chartchat.open(project.id).ask("only 2024").chart) == {"Avon": 150, "Bray": 30}


def test_an_export_never_replaces_a_source(project, shop_file):
    for write in (project.export, project.chart.save, project.ask("only 2024").chart.save):
        with pytest.raises(chartchat.ChartChatError, match="source"):
            write(shop_file)
    assert shop_file.read_text() == shop.SHOP


def test_delete_frees_a_snapshot_once_nothing_uses_it(project, shop_file, home):
    other = chartchat.open(shop_file)
    project.delete()
    assert len(other.tables[0].rows()) == 6
    other.delete()
    assert not list(home.rglob("*.parquet"))
    with pytest.raises(chartchat.ChartChatError, match="no project"):
        chartchat.open(project.id)
    assert chartchat.open(shop_file).id == 3


def test_two_writers_on_one_project_lose_nothing(project):
    requests = ["total items by line", "total items by town", "average takings by line"]
    threads = [threading.Thread(target=chartchat.open(project.id).ask, args=[request]) for request in requests]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [chart.number for chart in project.charts] == [1, 2, 3, 4]


def test_the_api_works_inside_a_running_event_loop(project):
    async def run_cell():
        return project.ask("only 2024").chart.png()

    assert asyncio.run(run_cell()).startswith(b"\x89PNG")


@pytest.mark.parametrize(("request_", "words"), [("  ", "empty"), ("x" * 5000, "limit")])
def test_an_empty_or_huge_request_is_refused(project, request_, words):
    with pytest.raises(chartchat.ChartChatError, match=words):
        project.ask(request_)


def test_undo_after_a_refresh_brings_back_no_stale_claim(project, tmp_path):
    project.use_tool("apply_pattern", shop.BAR | {"title": "Avon is highest at 225"})
    project.ask("add value labels")
    assert project.chart.title == "Avon is highest at 225"
    stored = project.history()
    project.refresh(shop.write(tmp_path, shop.SHOP + "2025-04-01,Cork,Tea,900,1\n", "april.csv"))
    assert [project.chart.title, project.undo().title] == ["Takings by town"] * 2
    assert shop.plotted(project.chart) == shop.BY_TOWN | {"Cork": 920}
    assert project.history() == stored
    project.redo()
    project.ask("only Tea")
    _, second, third = project.history()
    assert jsonpatch.apply_patch(second.spec, third.patch) == third.spec


def test_a_password_in_a_request_is_never_stored(shop_file, home):
    project = chartchat.open(shop_file)
    words = "chart postgresql://me:hunter2@127.0.0.1/shop"
    assert "hunter2" not in project.ask(words).reply + project.execute(words).reply
    assert "me:***@" in project.turns()[0].request
    assert b"hunter2" not in (home / "projects.sqlite").read_bytes()


def test_a_semantic_override_is_stored_by_column_id_and_survives_a_refresh(project, shop_file):
    project.override_semantics(SemanticOverride(table="SHOP", column="Takings", repeated_per="Town"))
    with pytest.raises(chartchat.ChartChatError, match="no column 'Taking'"):
        project.override_semantics(SemanticOverride(table="shop", column="Taking", additivity="additive"))
    overwrite_file(shop_file, shop.SHOP + "2025-04-17,Deal,Tea,500,1\n")
    project.refresh()
    semantics = chartchat.open(project.id).tables[0].column("takings").semantics
    assert (semantics.additivity, semantics.repeated_per) == ("repeated", "town")


def test_a_chart_carries_its_reply_only_while_the_numbers_are_current(project, shop_file):
    assert chartchat.open(project.id).chart.reply == project.turns()[0].reply
    overwrite_file(shop_file, shop.SHOP + "2025-04-17,Deal,Tea,500,1\n")
    project.refresh()
    assert project.chart.reply == chartchat.open(project.id).chart.reply == ""


def test_an_open_project_follows_a_new_default_theme(project):
    light = project.chart.svg()
    theme_store.save_default_theme("dark")
    assert project.chart.svg() != light
