import pytest

import chartchat
from support import shop


@pytest.fixture
def project(shop_file):
    opened = chartchat.open(shop_file)
    for title in ("Alpha", "Beta", "Gamma"):
        opened.use_tool("apply_pattern", shop.BAR | {"title": title})
    return opened


def list_numbers(charts):
    return [chart.number for chart in charts]


def test_a_deleted_chart_is_skipped_keeps_its_number_and_can_be_restored(project):
    project.set_pinned_charts([2, 1])
    assert "version 2 restores it" in project.delete_chart(2)
    assert (list_numbers(project.charts), list_numbers(project.pinned_charts)) == ([1, 3], [1])
    assert (project.undo().number, project.redo().number) == (1, 3)
    with pytest.raises(chartchat.ChartChatError, match=r"no chart 2: .* \(numbered 1, 3\)"):
        project.get(2)
    project.delete_chart(3)
    assert project.chart.number == 1
    assert project.ask("total items by line").chart.number == 4
    assert project.checkout(2).title == "Beta"
    assert list_numbers(project.charts) == [1, 2, 4]


def test_pins_and_view_state_survive_reopening_and_change_the_revision(project):
    revision = project.revision
    for number in (3, 1, 2, 3):
        project.pin_chart(number)
    project.unpin_chart(1)
    project.set_view_state({"town": ["Avon"]})
    with pytest.raises(chartchat.ChartChatError, match="no chart 9"):
        project.pin_chart(9)
    reopened = chartchat.open(project.id)
    assert (list_numbers(reopened.pinned_charts), reopened.view_state) == ([3, 2], {"town": ["Avon"]})
    assert reopened.revision == project.revision > revision


def test_a_report_remembers_its_title_and_charts(project, tmp_path):
    project.report(tmp_path / "first.html", title="May review", charts=[3, 1])
    with pytest.raises(chartchat.ChartChatError, match="no chart 9"):
        project.report(tmp_path / "never.html", title="Lost", charts=[9])
    page = chartchat.open(project.id).report(tmp_path / "second.html").read_text()
    assert "May review" in page and ">Beta<" not in page and page.index(">Gamma<") < page.index(">Alpha<")
    assert ">Beta<" in project.report(tmp_path / "all.html", charts=[]).read_text()
