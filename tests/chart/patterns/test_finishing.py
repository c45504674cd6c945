"""Style and annotations by request. Each shows on the picture, changes no number, and follows the data."""

import pytest

import chartchat

MONTHS = [(1, 40, 10), (2, 25, 20), (3, 90, 30), (4, 60, 45)]
SALES = "Day,Channel,Revenue,Budget\n" + "".join(
    f"2024-{month:02}-{day},{channel},{amount / 2},30\n"
    for month, online, store in MONTHS
    for channel, amount in (("Online", online), ("Store", store))
    for day in ("01", "28")
)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "sales.csv").write_text(SALES)
    return chartchat.open(tmp_path / "sales.csv")


def finish_chart(project, start, request):
    before = project.ask(start).chart
    turn = project.ask(request)
    assert turn.status == "done", turn.reply
    assert turn.chart.query == before.query
    assert [row[-1] for row in turn.chart.numbers().result.rows] == [row[-1] for row in before.numbers().result.rows]
    return turn.chart


def list_texts(chart):
    return [item.text for item in chart.scene.items if item.type == "text"]


def find_items(chart, role):
    return [item for item in chart.scene.items if item.role == role]


LINE, LINES, BARS = "total revenue by month", "total revenue by month and channel", "total revenue by channel"


@pytest.mark.parametrize(
    ("start", "request_text", "expected"),
    [
        (LINE, "annotate the peak and the low", ["Peak: 120 (Mar 2024)", "Low: 45 (Feb 2024)"]),
        (LINES, 'call out the last point of Store as "Record"', ["Record: 45 (Store, Apr 2024)"]),
        (LINE, "add a vertical line at 15 March 2024 labelled Launch", ["Launch"]),
        (LINE, 'shade February to March 2024 and label it "Strike"', ["Strike"]),
        (LINE, "shade the band between 50 and 80", ["50 to 80"]),
        (LINE, "mark the difference between January 2024 and April 2024", ["+55 (+110%) vs Jan 2024"]),
        (BARS, "show the gap between Store and Online", ["+110 (+104.8%) vs Store"]),
        (LINES, "show the gap between Store and Online in March 2024", ["+60 (+200%) vs Store, Mar 2024"]),
        (LINE, "we relaunched on 1 March 2024, mark that with a line that says Relaunch", ["Relaunch"]),
        (LINE, "shade 50 to 80 as the Expected range", ["Expected range: 50 to 80"]),
        (BARS, "use budget as the target", ["Ticks mark budget"]),
        (LINES, "rename Online to Web and Store to Retail", ["Web", "Retail"]),
        (BARS, "rename revenue to Turnover, and add a footnote: Unaudited", ["Turnover by channel", "Unaudited"]),
        (LINES, 'title the legend "Sold through" and put the legend on top', ["Sold through"]),
        (BARS, """rename Store to "<b>'+datum.x+'</b>\"""", ["<b>'+datum.x+'</b>"]),
    ],
)
def test_a_finishing_request_writes_its_text(project, start, request_text, expected):
    assert set(expected) <= set(list_texts(finish_chart(project, start, request_text)))


def test_settings_reach_the_picture(project):
    request = (
        "legend at the bottom, no gridlines, y axis from 0 to 200, tilt the labels 30 degrees and make the lines 4px"
    )
    chart = finish_chart(project, LINES, request)
    assert {item.orient for item in find_items(chart, "legend-label")} == {"bottom"}
    assert not find_items(chart, "axis-grid")
    labels = find_items(chart, "axis-label")
    assert "200" in [item.text for item in labels]
    assert {item.raw["angle"] for item in labels if item.orient == "bottom"} == {330}
    assert {item.raw["strokeWidth"] for item in chart.scene.items if item.type == "line"} == {4}


def test_annotations_follow_a_refresh_and_an_edit(project, tmp_path):
    finish_chart(project, LINES, "annotate the peak and rename Store to Retail")
    (tmp_path / "sales.csv").write_text(SALES + "2024-05-01,Store,70,30\n2024-05-28,Store,80,30\n")
    project.refresh()
    assert "Peak: 150 (Retail, May 2024)" in list_texts(project.chart)
    assert "Peak: 90 (Online, Mar 2024)" in list_texts(project.ask("only Online").chart)


@pytest.mark.parametrize(
    ("start", "request_text", "message"),
    [
        (LINE, "shade Q3 2024", "not on this chart"),
        (BARS, "start the y axis at 50", "must start at zero"),
        (BARS, "make the lines thicker", "no lines"),
        (LINES, "rename Online to Store", "same name"),
    ],
)
def test_a_request_that_does_not_fit_says_why_and_changes_nothing(project, start, request_text, message):
    before = project.ask(start).chart
    turn = project.ask(request_text)
    assert turn.status != "done"
    assert message in turn.reply
    assert project.chart.version == before.version


def test_several_colours_beside_a_reason(project):
    chart = finish_chart(
        project, BARS, "this is for a boardroom, so make the text bigger; store = red, online = purple"
    )
    assert [item.raw["fill"] for item in chart.scene.items if item.type == "rect"] == ["#8e44ad", "#d1342f"]
    assert "did not use “boardroom”" in project.turns()[-1].reply


def test_a_condition_beside_a_setting_is_not_swallowed(project):
    project.ask(LINES)
    chart = project.ask("only Online, with no gridlines").chart
    assert [row[-1] for row in chart.numbers().result.rows] == [40, 25, 90, 60]
    assert not find_items(chart, "axis-grid")
