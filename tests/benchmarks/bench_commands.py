"""Time the common features through the API (warm) and the CLI (a new process per run), at two table sizes."""

import os
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from measure import BenchmarkResult, generate_orders_file, measure_median_seconds

import chartchat
from chartchat.models import provider
from chartchat.sample import SALES

COMMAND = Path(sys.executable).with_name("chart-chat")
RUN_COUNT = 3


def run_command(*arguments):
    subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True)


def send_request(project, request, expected_status="done"):
    turn = project.ask(request)
    assert turn.status == expected_status, turn.reply


def generate_feature_cases(project, output_directory):
    """Yield (feature name, API callable, CLI callable). Requests vary between runs to bypass the result cache."""
    project_id = project.id
    new_requests = (f"total revenue by region where units is over {minimum}" for minimum in range(1, 9))
    filter_requests = (f"only product Product {product}" for product in range(10, 40))
    questions = (f"which region has the highest revenue where units is under {maximum}?" for maximum in range(2, 10))
    style_requests = (f"make it {name}" for name in cycle(["red", "green"]))
    yield (
        "New chart",
        lambda: send_request(project, next(new_requests)),
        lambda: run_command("ask", project_id, next(new_requests)),
    )
    yield (
        "Change the data",
        lambda: send_request(project, next(filter_requests)),
        lambda: run_command("ask", project_id, next(filter_requests)),
    )
    yield (
        "Change the style",
        lambda: send_request(project, next(style_requests)),
        lambda: run_command("ask", project_id, next(style_requests)),
    )
    yield (
        "Answer",
        lambda: send_request(project, next(questions), "answered"),
        lambda: run_command("ask", project_id, next(questions)),
    )
    yield (
        "Plan, execute and replan",
        lambda: (project.plan(next(style_requests)), project.execute(), project.replan()),
        lambda: (
            run_command("plan", project_id, next(style_requests)),
            run_command("execute", project_id),
            run_command("replan", project_id),
        ),
    )
    yield (
        "Undo and redo",
        lambda: (project.undo(), project.redo()),
        lambda: (run_command("undo", project_id), run_command("redo", project_id)),
    )
    yield "History", project.history, lambda: run_command("history", project_id)
    yield "Trace", project.trace, lambda: run_command("trace", project_id)
    yield "Show the data", lambda: chartchat.open(project_id).tables, lambda: run_command("data", project_id)
    for suffix in ("png", "pdf", "html", "csv"):
        path = output_directory / f"chart.{suffix}"
        yield (
            f"Export {suffix.upper()}",
            lambda path=path: chartchat.open(project_id).export(path),
            lambda path=path: run_command("export", project_id, "-o", path),
        )
    yield "Refresh, file unchanged", project.refresh, lambda: run_command("refresh", project_id)


def run_benchmarks():
    yield BenchmarkResult("Help", "CLI", "", measure_median_seconds(lambda: run_command("--help"), RUN_COUNT))
    env = os.environ | provider.OFFLINE_ENVIRONMENT
    peer_seconds = measure_median_seconds(
        lambda: subprocess.run([sys.executable, "-c", "import litellm"], env=env, check=True), RUN_COUNT
    )
    with tempfile.TemporaryDirectory() as output_directory:
        cold_seconds = measure_median_seconds(
            lambda: run_command("ask", SALES, "revenue by region", "-o", f"{output_directory}/chart.png"), RUN_COUNT
        )
    yield BenchmarkResult(
        "Cold ask to PNG",
        "CLI",
        "the sample",
        cold_seconds,
        "import litellm",
        peer_seconds,
        "1×",
        cold_seconds < peer_seconds,
    )
    for row_count in (5_000, 2_000_000):
        project = chartchat.open(generate_orders_file(row_count))
        send_request(project, "total units by channel")
        with tempfile.TemporaryDirectory() as output_directory:
            for feature, call, command in generate_feature_cases(project, Path(output_directory)):
                yield BenchmarkResult(feature, "API", f"{row_count:,} rows", measure_median_seconds(call, RUN_COUNT))
                yield BenchmarkResult(feature, "CLI", f"{row_count:,} rows", measure_median_seconds(command, RUN_COUNT))
