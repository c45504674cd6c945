import html
import re

import pytest
from pptx import Presentation

import chartchat
from chartchat.analysis.report import structure
from chartchat.data.dataset import Dataset
from support import shop

MARKUP = "</script><img src=x onerror=alert(1)>"


def render_report(project, directory, focus=""):
    """The page without its scripts."""
    return project.report(directory / "report.html", focus).read_text(encoding="utf-8").partition("<script>")[0]


def extract_texts(page, tag):
    return [html.unescape(text) for text in re.findall(rf"<{tag}(?: [^>]*)?>([^<]*)</{tag}>", page)]


def test_a_files_report_has_key_figures_findings_and_sql_that_runs(shop_file, tmp_path):
    project = chartchat.open(shop_file)
    page = render_report(project, tmp_path)
    assert dict(zip(extract_texts(page, "dt"), extract_texts(page, "dd"), strict=False))["Total takings"] == "315"
    assert "Total takings by town" in extract_texts(page, "h2")
    results = [Dataset(project.tables).run_query(sql).rows for sql in extract_texts(page, "pre")]
    assert [(315,)] in results
    assert any([set(row) for row in rows] == list(map(set, shop.BY_TOWN.items())) for rows in results)


def test_a_projects_report_has_its_charts_and_repeats_on_new_data_with_the_same_focus(shop_file, tmp_path):
    project = chartchat.open(shop_file)
    for request in ("total takings by town", "new chart of total items by line"):
        project.ask(request)
    page = render_report(project, tmp_path, "items")
    assert page.index("by line") < page.index("Avon is highest, at 225")
    shop.write(tmp_path, shop.SHOP + "2025-04-20,Cork,Tea,900,1\n")
    project.refresh()
    page = render_report(chartchat.open(project.id), tmp_path)
    assert page.index("by line") < page.index("Cork is highest, at 920")


def test_cell_text_stays_text(open_table, tmp_path):
    project = open_table({"<b>Team</b>": [MARKUP, "{{ 7 * 7 }}", "<!--"] * 20, "Score": [30.5, 10, 11, 31, 9, 10] * 10})
    path = project.report(tmp_path / "report.html", focus="<i>score</i>")
    page = path.read_text(encoding="utf-8")
    assert not any(raw in page for raw in (MARKUP, "<b>Team", "<i>score"))
    assert MARKUP in extract_texts(page, "td")
    assert "{{ 7 * 7 }}" in extract_texts(page, "td")


def test_a_deck_has_the_title_the_key_figures_and_a_slide_for_each_chart(shop_file, tmp_path):
    project = chartchat.open(shop_file)
    project.ask("total takings by town")
    slides = Presentation(project.report(tmp_path / "report.pptx", title="Spring review")).slides
    texts = [" ".join(shape.text_frame.text for shape in slide.shapes if shape.has_text_frame) for slide in slides]
    assert len(texts) == 3 and "Spring review" in texts[0] and "akings" in texts[1] and "by town" in texts[2]


def test_a_page_takes_its_charts_theme_and_shows_a_table_chart_as_a_table(shop_file, tmp_path):
    project = chartchat.open(shop_file)
    for request in ("total takings by town as a table", "use the dark theme"):
        assert project.ask(request).status == "done"
    page = render_report(project, tmp_path)
    assert f"--surface: {project.get().theme.background}" in page and project.get().theme.background != "#ffffff"
    assert "<figure" not in page and {"Avon", "225"} <= set(extract_texts(page, "td"))


def test_notes_on_the_reading_are_reported(tmp_path):
    project = chartchat.open(shop.write(tmp_path, "Town,Takings\nAvon,5\nBray,7\nCork,9\nTotal,21\n"))
    page = render_report(project, tmp_path)
    assert set(project.tables[0].notes) <= set(extract_texts(page, "li"))
    assert extract_texts(page, "dd")[0] == "21"


def test_a_report_is_only_written_as_a_page_or_a_deck(shop_file):
    with pytest.raises(chartchat.ChartChatError, match=r"End the name with \.html"):
        chartchat.open(shop_file).report(shop_file)
    assert shop_file.read_text() == shop.SHOP


@pytest.mark.parametrize(
    ("extra", "fault"),
    [
        ("<div>", "never closed"),
        ('<img src="picture.png">', "needs the network"),
        ('<a href="#nowhere"></a>', "leads nowhere"),
        ('<p onclick="x"></p>', "carries a script"),
        ("<figure></figure>", "1 <figure>, not 0"),
    ],
)
def test_a_broken_page_is_refused(extra, fault):
    valid_page = '<h1>A</h1><script></script><script id="specs">[]</script><script></script>'
    structure.validate_page(valid_page, 0)
    with pytest.raises(chartchat.ChartChatError, match=fault):
        structure.validate_page(valid_page + extra, 0)
