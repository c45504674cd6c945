"""The web app in Chromium. Each flow asserts the numbers that the page draws or lists."""

import asyncio
import io
import re
import zipfile
from contextlib import closing

import openpyxl
import pytest

import chartchat
from chartchat.chart import export
from chartchat.cli.web.server import WebServer
from chartchat.sample import SALES
from support import browser, shop
from support.chat import open_chat
from support.model_server import ModelServer, RawResponse
from support.shop import BY_TOWN
from support.web_page import WebPage

pytestmark = pytest.mark.live

IN_2024 = {"Avon": 150, "Bray": 30}
BY_LINE = {"Tea": 225, "Cake": 90}


@pytest.fixture
def server():
    with closing(WebServer({})) as running:
        yield running


@pytest.fixture
def app(server):
    """The start page. The test fails on a script error, a policy violation or a request to another origin."""
    with browser.open_page() as page:
        web_page = WebPage(page, server.get_url())
        yield web_page
        assert web_page.problems == []


@pytest.fixture
def project(shop_file):
    opened = chartchat.open(shop_file)
    opened.ask("total takings by town")
    return opened


def test_a_dropped_workbook_shows_how_it_was_read_and_requests_that_fit(app):
    workbook = openpyxl.Workbook()
    rows = [line.split(",") for line in shop.SHOP.splitlines()]
    body = [[*row[:3], int(row[3]), int(row[4])] for row in rows[1:]]
    for row in [["Shop takings"], [], rows[0], *body, ["Total", None, None, 315, 21]]:
        workbook.active.append(row)
    workbook.save(content := io.BytesIO())
    app.drop_file("shop.xlsx", content.getvalue())
    app.expect_text(".introduction", "6 rows, 5 columns")
    app.expect_text(".introduction .notes", "otal")
    app.expect_text(".table-preview tbody tr", "2024-01-15AvonTea1001")
    app.page.locator(".choice").filter(has_text=re.compile("takings by (town|line)$", re.I)).first.click()
    app.expect_text(".reply", "225")


def test_pasted_cells_ask_about_their_dates_and_a_picked_file_is_added(app, shop_file):
    app.click_button("Paste cells")
    app.page.locator("dialog textarea").fill("Day\tVisits\n01/02/2024\t1\n03/02/2024\t2\n")
    app.click_button("Read the cells")
    app.click_button("Day first")
    app.expect_text(".table-preview tbody", "2024-02-03")
    app.page.get_by_role("link", name="Data", exact=True).click()
    with app.page.expect_file_chooser() as chooser:
        app.click_button("Add a file")
    chooser.value.set_files(shop_file)
    app.expect_text(".table-cards", "5 columns, 6 rows")


def test_the_sample_at_phone_width_in_the_dark(app):
    app.page.set_viewport_size({"width": 360, "height": 740})
    app.page.emulate_media(color_scheme="dark")
    app.click_button("Try the sample")
    app.ask("total revenue by region")
    expected = dict(chartchat.open(SALES).sql("SELECT region, sum(revenue) FROM sales GROUP BY 1").rows)
    app.expect_values(expected)
    box = app.page.locator(".chart svg").bounding_box()
    assert box["x"] + box["width"] <= 360 == app.page.evaluate("document.documentElement.scrollWidth")
    assert app.page.locator(".chart .role-mark path").first.get_attribute("fill") == "#56b4e9"


def test_a_conversation_by_keyboard_with_its_tabs_history_and_reload(app, project, server):
    app.page.reload()
    app.page.get_by_role("link", name="shop.csv").press("Enter")
    app.expect_values(BY_TOWN)
    keyboard = app.page.keyboard
    keyboard.type("without co")
    app.expect_text(".completions", "Cork")
    for key in ("Tab", "Enter"):
        keyboard.press(key)
    app.expect_values({"Avon": 225, "Bray": 70})
    app.expect_text(".turn:last-child .steps .ok", "")
    keyboard.press("Control+z")
    app.expect_values(BY_TOWN)
    app.click_button("Redo")
    app.expect_values({"Avon": 225, "Bray": 70})
    app.page.get_by_role("tab", name="Chart").focus()
    for text in ("Avon225Bray70", "'Cork'", '"encoding"', "0 model calls", "without Cork"):
        keyboard.press("ArrowRight")
        app.expect_text(".tab-panel", text)
    app.page.locator(".version .thumbnail svg").first.wait_for()
    app.page.locator(".version").first.press("Enter")
    app.expect_values(BY_TOWN)
    keyboard.type("only 2024")
    app.page.reload()
    app.expect_text("[role=log]", "without Cork")
    app.page.get_by_role("combobox").press("Enter")
    app.expect_values(IN_2024)
    project.ask("total takings by line")  # as the command line would
    app.expect_values(BY_LINE)
    server.close()
    app.expect_text("#offline:visible", "Your work is saved")
    app.problems.clear()


def test_a_plan_ticks_off_stop_works_and_choices_are_buttons(app, project, monkeypatch):
    by_line = shop.plan(shop.step("apply_pattern", "Draw the lines", **shop.BAR | {"x": "line"}))
    question = shop.plan(intent="ask", reply="Which grouping?") | {"choices": ["By product line", "By day"]}
    replies = {"word": "ready"}, {"word": "grey"}, by_line, RawResponse(delay=600), question, by_line, shop.verdict()
    with ModelServer(monkeypatch, *replies) as model:
        monkeypatch.setenv("OLLAMA_API_BASE", model.url.removesuffix("/v1"))
        app.open_view(project, "chat")
        app.click_button("Model: builtin")
        app.page.get_by_role("radio", name="Another model").check()
        app.expect_text("dialog .notice", "never the whole table")
        app.page.get_by_label("LiteLLM name", exact=True).fill(model.model)
        app.click_button("Test and use")
        app.expect_text(".model-name", model.model)
        app.page.get_by_role("combobox").fill("by line instead")
        app.click_button("Send")
        app.expect_text(".turn.running .steps .ok", "")
        app.page.reload()
        app.expect_values(BY_LINE)
        app.expect_text(".chart-heading .badge", "Draft")
        app.click_button("Stop")
        app.expect_values(BY_TOWN)
        app.ask("group it differently")
        app.click_button("By product line")
        app.expect_text(".turn:last-child .reply", "Here it is.")
        app.expect_values(BY_LINE)


def test_chips_change_the_measure_the_grouping_and_the_filters(app, project):
    app.open_view(project, "chat")
    app.click_button("Add filter")
    app.click_menu_item("Day")
    app.click_button("2024", ".popover")
    app.expect_values(IN_2024)
    app.page.locator(".chip-group.filter .chip-label").click()
    app.page.get_by_label("To", exact=True).fill("2025-01-31")
    app.click_button("Apply")
    app.expect_values({"Avon": 150, "Bray": 70})
    app.page.locator(".chip-group.filter").get_by_role("button", name="Remove").click()
    app.expect_values(BY_TOWN)
    app.page.locator(".chip-group.dimension .chip-label").click()
    app.click_menu_item("Line")
    app.expect_values(BY_LINE)
    app.page.locator(".chip-group.measure .chip-label").click()
    app.click_menu_item("items")
    app.expect_values({"Tea": 15, "Cake": 6})


def test_the_menu_of_a_mark(app, project):
    app.open_view(project, "chat")
    for items, expected in [
        (["Only Bray"], {"Bray": 70}),
        (["Exclude Bray"], {"Avon": 225, "Cork": 20}),
        (["Drill down", "By line"], {"Cake": 40, "Tea": 30}),
    ]:
        app.expect_values(BY_TOWN)
        app.click_mark("Bray")
        for item in items:
            app.click_menu_item(item)
        app.expect_values(expected)
        app.click_button("Undo")
    app.expect_values(BY_TOWN)
    for key in ("ArrowRight", "Enter"):
        app.page.locator(".chart").press(key)
    app.click_menu_item("Show the rows")
    app.expect_text("dialog", "3 rows")
    app.expect_text("dialog tbody", "2025-03-19AvonTea756")
    app.page.keyboard.press("Escape")
    app.click_mark("Avon")
    app.click_menu_item("Why?")
    app.expect_text("[role=log] .turn:nth-child(5) .reply:not(.failed, .needs_input)", "Avon")


def test_a_chart_downloads_in_every_format(app, project):
    app.open_view(project, "chat")
    files = {suffix: app.download_file(suffix) for suffix in export.SUFFIXES}
    assert all(len(content) > 20 for content in files.values())
    assert b"Avon,225" in files[".csv"] and files[".pdf"].startswith(b"%PDF") and b"Avon" in files[".svg"]
    assert ("Avon", 225) in [row[:2] for row in openpyxl.load_workbook(io.BytesIO(files[".xlsx"])).active.values]


def test_the_dashboard_is_pinned_ordered_filtered_and_downloaded(app, project):
    app.open_view(project, "chat")
    app.click_button("Pin to dashboard")
    app.ask("total takings by line")
    app.page.get_by_role("link", name="Dashboard").click()
    app.click_button("Add chart")
    app.click_menu_item("line")
    towns, lines = "[data-chart='1']", "[data-chart='2']"
    app.expect_values(BY_LINE, lines)
    app.expect_text(".kpi", "Takings")
    app.click_mark("Avon", towns)
    app.expect_values({"Tea": 175, "Cake": 50}, lines)
    app.expect_values(BY_TOWN, towns)
    assert app.page.locator(f"{towns} path.dimmed").count() == 2
    app.click_button("Day")
    app.click_button("2024", ".popover")
    app.page.wait_for_selector(".dashboard-view[aria-busy=false] .chip:has-text('2024')")
    app.page.reload()
    app.expect_values({"Tea": 100, "Cake": 50}, lines)
    app.expect_values(IN_2024, towns)
    app.expect_text(".kpi strong", "150")

    assert b"Avon" in app.download_file(".html")
    deck = zipfile.ZipFile(io.BytesIO(app.download_file(".pptx")))
    charts = [deck.read(name).decode() for name in deck.namelist() if name.startswith("ppt/charts/chart")]
    assert sorted(sorted(map(float, re.findall(r"<c:v>([\d.]+)<", xml))) for xml in charts) == [[50, 100], [150]]

    app.click_button("Clear all")
    app.page.locator(".filter-bar").get_by_role("button", name="Line", exact=True).click()
    app.page.get_by_role("checkbox", name="Cake").check()
    app.click_button("Apply")
    app.expect_values({"Avon": 50, "Bray": 40}, towns)
    app.page.locator(lines).get_by_role("button", name="Move earlier").click()
    app.page.wait_for_selector(f".tile:first-child{lines}")
    app.page.locator(f"{towns} header").drag_to(app.page.locator(lines))
    app.page.wait_for_selector(f".tile:first-child{towns}")
    app.page.locator(towns).get_by_role("button", name="Remove from the dashboard").click()
    app.page.locator(towns).wait_for(state="detached")
    assert [chart.number for chart in project.pinned_charts] == [2]


@pytest.mark.parametrize(
    "slots",
    [
        {"x": "region", "color": "channel"},
        {"pattern": "line", "x": "date", "time_unit": "month", "color": "channel"},
        {"pattern": "area", "x": "date", "time_unit": "quarter"},
        {"x": "date", "time_unit": "year"},
        {"x": "date", "time_unit": "weekday"},
        {"pattern": "pie", "x": "category"},
        {"pattern": "heatmap", "x": "region", "color": "category"},
        {"pattern": "treemap", "x": "category"},
        {"x": "region", "facet": "channel"},
        {"pattern": "histogram", "x": "revenue", "y": None, "aggregate": None},
    ],
    ids=lambda slots: "-".join(filter(None, slots.values())),
)
def test_keeping_only_a_mark_leaves_its_value(app, slots):
    project = chartchat.open(SALES)
    project.use_tool("apply_pattern", {"pattern": "bar", "y": "revenue", "aggregate": "sum"} | slots)
    app.open_view(project, "chat")
    app.page.locator(".chart svg").wait_for()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        app.page.locator(".chart").press(key)
    tooltip = app.page.locator("#tooltip strong").all_text_contents()
    app.click_menu_item("Only")
    app.page.wait_for_selector(".chip-group.filter .chip")
    total = sum(row[-1] for row in project.chart.numbers().result.rows)
    numbers = [float(re.sub(r"[$,]", "", text)) for text in tooltip if re.fullmatch(r"\$?[\d,.]+", text)]
    assert any(number == pytest.approx(total, abs=1) for number in numbers), (tooltip, total)


def test_markup_in_cells_names_and_replies_stays_text(app):
    cell = "<img src=x onerror=alert(1)>"
    app.drop_file("<b>.csv", shop.SHOP.replace("Avon", cell).replace("Line", "<i>Line").encode())
    app.expect_text(".table-preview tbody", cell)
    app.ask("total takings by town")
    app.expect_text(".reply", cell)
    app.expect_values({cell: 225, "Bray": 70, "Cork": 20})
    app.click_mark(cell)
    app.expect_text(".popover", f"Only {cell}")
    assert app.page.locator("body :is(img, b, i)").count() == 0


async def test_the_terminal_chats_browser_command_opens_a_page_that_follows_it(shop_file, monkeypatch):
    monkeypatch.setattr(WebServer, "open_browser", lambda *_: None)
    loop = asyncio.get_running_loop()

    def follow_conversation(url):
        with browser.open_page() as page:
            app = WebPage(page, url)
            app.expect_values(BY_TOWN)
            asyncio.run_coroutine_threadsafe(user.run_lines("only 2024"), loop).result()
            app.expect_values(IN_2024)

    async with open_chat(shop_file) as user:
        reply = await user.run_lines("total takings by town", "/browser")
        await asyncio.to_thread(follow_conversation, reply.splitlines()[-1])
