"""A report in Chromium, with no network."""

import re

import pytest

import chartchat
from chartchat.sample import SALES
from support import browser, findings

pytestmark = pytest.mark.live


def test_every_chart_renders_at_the_page_width(tmp_path):
    page = browser.dump_dom(chartchat.open(SALES).report(tmp_path / "report.html")).partition("<script>")[0]
    widths = re.findall(r'<svg [^>]*class="marks" width="(\d+)"', page)
    assert page.count('<figure class="drawn">') == page.count("<figure") == len(widths) > 4
    assert len(set(widths)) == 1


def test_markup_in_a_cell_is_drawn_as_text(tmp_path):
    teams = ["</script><b id=bold>Red", "Blue", "<!--"] * 20
    table = findings.write_table(tmp_path / "teams.csv", {"Team": teams, "Score": [30.5, 10, 11, 31, 9, 10] * 10})
    page = browser.dump_dom(chartchat.open(table).report(tmp_path / "report.html")).partition("<script>")[0]
    assert "&lt;/script&gt;&lt;b id=bold&gt;Red</text>" in page
    assert 'id="bold"' not in page
