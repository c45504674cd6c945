"""Time the first and second open of a file against DuckDB's COPY to Parquet. Each run is a new process."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile

import duckdb
import openpyxl
from measure import CACHE_DIRECTORY, BenchmarkResult, generate_orders_file

RUN_COUNT = 3
_SCRIPT_TEMPLATE = """
import json, sys, time
{setup}
start = time.perf_counter()
{body}
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak.split()[1]) / 1024, rows, progress_count]))
"""
CHARTCHAT_SCRIPT = _SCRIPT_TEMPLATE.format(
    setup="import chartchat.api.project, chartchat.data.reading.importer; from chartchat import events; received = []",
    body="""
with events.listening(received.append):
    rows = chartchat.open(sys.argv[1]).tables[0].row_count
progress_count = len({event.fraction for event in received if isinstance(event, events.Progress)} - {None})""",
)
DUCKDB_SCRIPT = _SCRIPT_TEMPLATE.format(
    setup="import duckdb, os; progress_count = 0; out = os.environ['CHARTCHAT_HOME'] + '/copy.parquet'",
    body="""rows = duckdb.execute(f"COPY (FROM read_csv(?)) TO '{out}'", sys.argv[1:]).fetchall()[0][0]""",
)


def measure_script(script, path, row_count, run_count=RUN_COUNT, reopen=False):
    """Run `script` on `path` with an empty store. Return median seconds, peak megabytes and the progress event count.

    With `reopen`, run it twice per store and measure the second run.
    """
    results = []
    for _ in range(run_count):
        with tempfile.TemporaryDirectory() as store_directory:
            for _ in range(1 + reopen):
                command, env = (
                    [sys.executable, "-c", script, str(path)],
                    os.environ | {"CHARTCHAT_HOME": store_directory},
                )
                stdout = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout
            results.append(json.loads(stdout.splitlines()[-1]))
    seconds, megabytes, row_counts, progress_counts = zip(*results, strict=True)
    assert set(row_counts) == {row_count}, row_counts
    return statistics.median(seconds), max(megabytes), min(progress_counts)


def generate_irregular_csv(row_count):
    """Return the path of `row_count` orders in Windows-1252, with a title row and a total row."""
    clean_path, path = generate_orders_file(row_count), CACHE_DIRECTORY / f"orders-{row_count}-messy.csv"
    if not path.exists():
        units, revenue = duckdb.sql(f"SELECT sum(units), sum(revenue) FROM '{clean_path}'").fetchall()[0]
        with (
            clean_path.open(encoding="utf-8") as source,
            (CACHE_DIRECTORY / "part").open("w", encoding="cp1252") as output,
        ):
            output.write("Orders by region\n\n")
            shutil.copyfileobj(source, output)
            output.write(f"Total,,,,,{units},{revenue:.2f}\n")
        (CACHE_DIRECTORY / "part").rename(path)
    return path


def generate_workbook(row_count):
    path = CACHE_DIRECTORY / f"orders-{row_count}.xlsx"
    if not path.exists():
        table, workbook = duckdb.sql(f"FROM '{generate_orders_file(row_count)}'"), openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet("Orders")
        for row in [table.columns, *table.fetchall()]:
            sheet.append(row)
        workbook.save(CACHE_DIRECTORY / "part")
        (CACHE_DIRECTORY / "part").rename(path)
    return path


def run_benchmarks():
    for row_count in (1_000_000, 10_000_000):
        label, peer_seconds = (
            f"{row_count:,} rows",
            measure_script(DUCKDB_SCRIPT, generate_orders_file(row_count), row_count)[0],
        )
        clean_seconds, megabytes, progress_count = measure_script(
            CHARTCHAT_SCRIPT, generate_orders_file(row_count), row_count
        )
        is_target_met = clean_seconds <= 1.5 * peer_seconds and megabytes < 1000 and progress_count > 1
        target = "1.5 times the peer, 1 GB, with progress"
        yield BenchmarkResult(
            "Open a clean CSV",
            "API",
            label,
            clean_seconds,
            "DuckDB copy",
            peer_seconds,
            target,
            is_target_met,
            megabytes,
        )
        seconds = measure_script(
            CHARTCHAT_SCRIPT, generate_orders_file(row_count), row_count, run_count=1, reopen=True
        )[0]
        yield BenchmarkResult("Open it again", "API", label, seconds, target="0.2 s", is_target_met=seconds < 0.2)
    seconds, megabytes, _ = measure_script(CHARTCHAT_SCRIPT, generate_irregular_csv(row_count), row_count)
    is_target_met, feature = (
        seconds <= 2 * clean_seconds and megabytes < 1000,
        "Open it in Windows-1252, with a title and a total",
    )
    yield BenchmarkResult(
        feature,
        "API",
        label,
        seconds,
        "the clean CSV",
        clean_seconds,
        "2 times the peer, 1 GB",
        is_target_met,
        megabytes,
    )
    small_seconds, megabytes, _ = measure_script(CHARTCHAT_SCRIPT, generate_workbook(20_000), 20_000)
    yield BenchmarkResult("Open a workbook", "API", "20,000 rows", small_seconds, megabytes=megabytes)
    large_seconds, megabytes, _ = measure_script(CHARTCHAT_SCRIPT, generate_workbook(200_000), 200_000)
    is_target_met = large_seconds <= 11 * small_seconds
    yield BenchmarkResult(
        "Open a workbook",
        "API",
        "200,000 rows",
        large_seconds,
        "20,000 rows",
        small_seconds,
        "linear, within 10%",
        is_target_met,
        megabytes,
    )
