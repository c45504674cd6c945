"""A store that release 0.1 wrote, with growth views, raw patches, branches, an executed draft and settings."""

import json

import pytest

import chartchat
from support import formats

SAVED = formats.FIXTURE_DIRECTORY / "1-charts"
EXPECTED = json.loads((SAVED / "expected.json").read_text(encoding="utf-8"))  # the plotted rows of each version


@pytest.fixture
def project(home):
    formats.restore_store(SAVED, home)
    return chartchat.open(1)


def get_rows(chart):
    return json.loads(json.dumps(sorted(chart.numbers().result.rows, key=str), default=str))


def test_every_version_has_the_same_numbers_and_the_settings_hold(project):
    versions = [version for chart in project.charts for version in project.history(chart.number)]
    assert {str(version.number) for version in versions} == EXPECTED.keys()
    for number, expected in EXPECTED.items():
        chart = project.at(int(number))
        factor = 100 if chart.title.startswith(("Share", "Growth", "Month-over-month")) else 1  # now in percent
        assert chart.query is not None
        assert dict(get_rows(chart)) == pytest.approx({label: value * factor for label, value in expected})
    assert [version.parent for version in project.history(3)] == [None, 5, 6, 6]
    assert (project.settings.private, project.settings.max_calls) == (True, 7)


def test_the_executed_draft_is_committed_with_its_parents_raw_patch(project):
    chart = project.replan().chart
    expected = project.sql("SELECT town, sum(takings) FROM shop WHERE year(day) = 2025 AND line = 'Tea' GROUP BY 1")
    assert (get_rows(chart), chart.spec["background"]) == (sorted(map(list, expected.rows)), "ivory")


@pytest.mark.parametrize(
    ("version", "sql"),
    [
        (7, "SELECT town, sum(takings) FROM shop WHERE year(day) = 2024 AND town = 'Avon' GROUP BY 1"),
        (10, "SELECT line, avg(profit) FROM shop WHERE town = 'Avon' GROUP BY 1"),
        (12, "SELECT town, stddev(profit) FROM shop WHERE town = 'Avon' GROUP BY 1"),
        (15, "SELECT town, sum(takings - profit) FROM shop WHERE town = 'Avon' GROUP BY 1"),
    ],
)
def test_a_version_takes_a_follow_up(project, version, sql):
    project.checkout(version)
    turn = project.ask("only Avon")
    assert turn.status == "done", turn.reply
    assert dict(get_rows(turn.chart)) == pytest.approx(dict(project.sql(sql).rows))


def test_a_growth_chart_takes_a_follow_up_and_gains_the_refreshed_month(project):
    project.checkout(2)
    project.refresh(SAVED / "next.csv")
    turn = project.ask("only Avon")
    assert turn.status == "done", turn.reply
    sql = "SELECT sum(takings) FROM shop WHERE town = 'Avon' AND day >= '2025-08-01'"
    sql += " GROUP BY month(day) ORDER BY month(day)"
    (august,), (september,) = project.sql(sql).rows
    assert dict(get_rows(turn.chart))["2025-09-01"] == pytest.approx(100 * (september / august - 1))
