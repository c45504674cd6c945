"""Drives the web app's page through Playwright."""

import time

import pytest

TIMEOUT_SECONDS = 60
# Vega keeps each mark's scenegraph item, and so its tooltip, on the SVG node.
_LIST_TOOLTIPS = "nodes => nodes.map(node => Object.values(node.__data__.tooltip ?? {}))"
_DROP_FILE = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.querySelector(".drop-zone").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


class WebPage:
    """`problems` collects script errors, policy violations and requests that leave the app."""

    def __init__(self, page, url):
        self.page, self.base_url, self.problems = page, url.partition("#")[0], []
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        page.on("request", lambda request: self._check_url(request.url))
        page.goto(url)

    def open_view(self, project, name):
        self.page.goto(f"{self.base_url}#/{project.id}/{name}")

    def drop_file(self, name, content):
        self.page.wait_for_selector(".drop-zone")
        self.page.evaluate(_DROP_FILE, [name, list(content)])

    def ask(self, request):
        self.page.get_by_role("combobox", name="Request").fill(request)
        self.page.keyboard.press("Enter")
        self.expect_text("[role=log] .turn:last-child .request", request)

    def click_button(self, name, scope="body"):
        self.page.locator(scope).get_by_role("button", name=name).first.click()

    def click_menu_item(self, name):
        self.page.get_by_role("menuitem", name=name).first.click()

    def click_mark(self, label, scope=".chart-panel"):
        marks = self._locate_bars(scope)
        marks.nth([tooltip[0] for tooltip in marks.evaluate_all(_LIST_TOOLTIPS)].index(label)).click()

    def download_file(self, suffix):
        self.click_button("Download")
        with self.page.expect_download() as download:
            self.click_menu_item(suffix)
        assert download.value.suggested_filename.endswith(suffix)
        return download.value.path().read_bytes()

    def expect_text(self, selector, text):
        self.page.locator(selector).filter(has_text=text).first.wait_for()

    def expect_values(self, expected, scope=".chart-panel"):
        """Wait until the bars of the chart in `scope` have the {label: value} of `expected`."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (actual := self._get_values(scope)) != pytest.approx(expected, abs=0.51):
            assert time.monotonic() < deadline, (actual, self.problems, self.page.locator("body").inner_text())
            self.page.wait_for_timeout(50)

    def _locate_bars(self, scope):
        return self.page.locator(f"{scope} .chart .drawing:not(.pending) .mark-rect.role-mark path")

    def _get_values(self, scope):
        tooltips = self._locate_bars(scope).evaluate_all(_LIST_TOOLTIPS)
        return {tooltip[0]: float(tooltip[-1].lstrip("$").replace(",", "")) for tooltip in tooltips}

    def _check_url(self, url):
        if not url.startswith((self.base_url, "blob:", "data:")):
            self.problems.append(f"Requested {url}")
