"""Opening a SQLite file, and refreshing a project that has a long history, each at two sizes."""

import tempfile
from functools import partial
from pathlib import Path

from bench_sources import create_sqlite_source
from measure import BenchmarkResult, generate_orders_file, measure_median_seconds

import chartchat

SQLITE_TARGET_SECONDS = 2.5
VERSION_COUNT = 21


def open_and_delete(path):
    """Deleting the project frees its snapshot, so that the next run copies the table again."""
    chartchat.open(path).delete()


def benchmark_sqlite(row_count, directory):
    path, _ = create_sqlite_source(generate_orders_file(row_count, "parquet"), directory)
    seconds = measure_median_seconds(partial(open_and_delete, path), 3)
    target = {"target": f"{SQLITE_TARGET_SECONDS} s", "is_target_met": seconds <= SQLITE_TARGET_SECONDS}
    return BenchmarkResult("Open a SQLite file", "API", f"{row_count:,} rows", seconds, **target)


def benchmark_refresh(row_count, directory):
    path = directory / "orders.csv"
    path.write_bytes(generate_orders_file(row_count).read_bytes())
    project = chartchat.open(path)
    for minimum in range(VERSION_COUNT):
        turn = project.ask(f"only revenue over {minimum}" if minimum else "total revenue by region")
        assert turn.status == "done", turn.reply
    assert len(project.history()) == VERSION_COUNT

    def append_and_refresh():
        with path.open("a", encoding="utf-8") as file:
            file.write("0,2024-01-01,North,Online,Product 1,1,99.5\n")
        project.refresh()

    seconds = measure_median_seconds(append_and_refresh, 3)
    return BenchmarkResult(f"Refresh a chart with {VERSION_COUNT} versions", "API", f"{row_count:,} rows", seconds)


def run_benchmarks():
    chartchat.open(generate_orders_file(100))  # so that the first result does not include the imports
    for benchmark, row_count in ((benchmark_sqlite, 2_000_000), (benchmark_refresh, 1_000_000)):
        for size in (row_count // 10, row_count):
            with tempfile.TemporaryDirectory() as directory:
                yield benchmark(size, Path(directory))
