"""Explain a change and a gap, and forecast, each with no result cached."""

from functools import partial

from bench_explore import generate_cases_file
from measure import BenchmarkResult, disable_result_cache, measure_median_seconds

import chartchat

ROW_COUNT, COLUMN_COUNT, TARGET_SECONDS = 1_000_000, 20, 2
REQUESTS = {
    "Explain a change": "why did revenue change in September 2024?",
    "Explain a gap": "why is revenue highest for North?",
    "Forecast": "forecast revenue for the next 6 months",
}


def ask_request(project, request):
    turn = project.ask(request)
    assert turn.status == "done", turn.reply


def run_benchmarks():
    project, size = (
        chartchat.open(generate_cases_file(ROW_COUNT, COLUMN_COUNT)),
        f"{ROW_COUNT:,} rows, {COLUMN_COUNT} columns",
    )
    for feature, request in REQUESTS.items():
        ask_request(project, request)  # loads the libraries and starts the renderer
        seconds = measure_median_seconds(disable_result_cache(partial(ask_request, project, request)), 3)
        target = (
            {"target": f"{TARGET_SECONDS} s", "is_target_met": seconds < TARGET_SECONDS} if "Explain" in feature else {}
        )
        yield BenchmarkResult(feature, "API", size, seconds, **target)
