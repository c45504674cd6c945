"""The web app in Chromium, timed in the page from an input event to the frame after the last chart is drawn."""

import statistics
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from measure import BenchmarkResult, generate_orders_file

import chartchat

sys.path.append(str(Path(__file__).parents[1]))
from support import browser
from support.web_page import WebPage

COMMAND = Path(sys.executable).with_name("chart-chat")
DASHBOARD_REQUESTS = (
    "total revenue by product",
    "total revenue by region",
    "monthly revenue",
    "total units by channel",
    "average revenue by region and channel",
    "number of rows by quarter",
)
# Resolves when `count` charts have been replaced, with the seconds since the next `type` event.
START_STOPWATCH = """([type, count]) => {
  window.stopwatch = new Promise(resolve => addEventListener(type, ({timeStamp}) => {
    const selector = ".chart .drawing:not(.pending)";
    const before = new Set(document.querySelectorAll(selector));
    const observer = new MutationObserver(() => {
      if ([...document.querySelectorAll(selector)].filter(drawing => !before.has(drawing)).length < count) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - timeStamp) / 1000)));
    });
    observer.observe(document.body, {childList: true, subtree: true});
  }, {once: true, capture: true}));
}"""
IDLE_MS = 700


@contextmanager
def open_web_app(project, view):
    command = [COMMAND, "web", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            with browser.open_page() as page:
                app = WebPage(page, process.stdout.readline().strip())
                app.open_view(project, view)
                yield app
        finally:
            process.terminate()


def measure_seconds(app, event_type, chart_count, send_input):
    app.page.wait_for_timeout(IDLE_MS)
    app.page.evaluate(START_STOPWATCH, [event_type, chart_count])
    send_input()
    return app.page.evaluate("window.stopwatch")


def measure_follow_ups(project):
    """No two requests share a query result."""
    with open_web_app(project, "chat") as app:
        app.ask("total revenue by region")
        for number in range(11, 20):
            app.page.get_by_role("combobox").fill(f"only product {number}")
            yield measure_seconds(app, "keydown", 1, lambda: app.page.keyboard.press("Enter"))


def measure_cross_filters(project):
    """A click on a seventh chart filters the other six. Each click selects another product."""
    numbers = [project.ask(request).chart.number for request in (*DASHBOARD_REQUESTS, "total units by region")]
    assert len(set(numbers)) == 7
    project.set_pinned_charts(numbers)
    with open_web_app(project, "dashboard") as app:
        app.page.wait_for_selector(".dashboard-view[aria-busy=false]")
        bars = app.page.locator(".tile:first-child .mark-rect.role-mark path")
        for index in range(9):
            yield measure_seconds(app, "click", len(numbers) - 1, bars.nth(index).click)
            app.page.wait_for_selector(".dashboard-view[aria-busy=false]")


def build_result(feature, row_count, durations, target_seconds=None):
    seconds = statistics.median(durations)
    target = {"target": f"{target_seconds} s", "is_target_met": seconds <= target_seconds} if target_seconds else {}
    return BenchmarkResult(feature, "Web app", f"{row_count:,} rows", seconds, **target)


def run_benchmarks():
    for row_count, follow_up_target, filter_target in ((1_000_000, 0.25, 0.3), (10_000_000, None, 1)):
        project = chartchat.open(generate_orders_file(row_count, "parquet"))
        yield build_result(
            "Follow-up, Enter to the new chart", row_count, measure_follow_ups(project), follow_up_target
        )
        yield build_result("Cross-filter of six charts", row_count, measure_cross_filters(project), filter_target)
