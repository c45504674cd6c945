"""Time explore (with rendering), decide and report, with an empty result cache."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
from bench_commands import run_command
from measure import CACHE_DIRECTORY, BenchmarkResult, disable_result_cache, measure_median_seconds

import chartchat

SIZES = [(10_000, 20, 3), (1_000_000, 20, 15), (10_000, 400, 60)]  # rows, columns, and the target in seconds


def generate_cases_file(row_count, column_count):
    """Return the path of a cached Parquet table with a planted trend, seasonality, group difference and correlation."""
    path = CACHE_DIRECTORY / f"cases-{row_count}x{column_count}.parquet"
    if path.exists():
        return path

    def hash_to_unit(salt):
        return f"((hash(i::TEXT || '{salt}') % 100000) / 100000)"

    groups = [
        f"'Kind ' || floor({hash_to_unit(f'g{n}')} * {3 + 4 * (n % 5)})::INT AS group_{n}"
        for n in range(column_count // 5)
    ]
    measures = [
        f"round(exp(3 * {hash_to_unit(f'm{n}')}), 2) AS measure_{n}" for n in range(column_count - len(groups) - 7)
    ]
    CACHE_DIRECTORY.mkdir(exist_ok=True)
    partial_path = path.with_name(f"part-{path.name}")
    duckdb.sql(f"""COPY (SELECT
        i + 1 AS case_id,
        DATE '2022-01-01' + floor(1096 * {hash_to_unit("a")})::INT AS opened,
        ['North', 'South', 'East', 'West'][1 + floor(4 * {hash_to_unit("b")} ** 2)::INT] AS site,
        opened + ({hash_to_unit("c")} * if(site = 'East', 30, 10))::INT AS closed,
        if({hash_to_unit("d")} < if(site = 'West', 0.4, 0.1), 'Refused', 'Granted') AS status,
        round((50 + 50 * {hash_to_unit("e")}) * (year(opened) - 2018)
            * (4 + sin(month(opened) * pi() / 6)), 2) AS revenue,
        round(40 * {hash_to_unit("f")} - revenue / 50, 1) AS rating,
        {", ".join([*groups, *measures])}
        FROM range({row_count}) AS t(i)) TO '{partial_path}'""")
    partial_path.rename(path)
    return path


def explore_and_render(path):
    """Explore `path`, which must already be imported, and render each finding."""
    findings = chartchat.open(path).explore()
    assert len(findings) >= 5 and all(finding.chart.png() for finding in findings)


def run_benchmarks():
    for row_count, column_count, target_seconds in SIZES:
        path, size = generate_cases_file(row_count, column_count), f"{row_count:,} rows, {column_count} columns"
        chartchat.open(path)
        seconds = measure_median_seconds(disable_result_cache(partial(explore_and_render, path)), 3)
        yield BenchmarkResult(
            "Explore, with PNGs",
            "API",
            size,
            seconds,
            target=f"{target_seconds} s",
            is_target_met=seconds < target_seconds,
        )
        if column_count > 20:
            continue
        seconds = measure_median_seconds(partial(run_command, "explore", path), 3)
        yield BenchmarkResult(
            "Explore", "CLI", size, seconds, target=f"{target_seconds} s", is_target_met=seconds < target_seconds
        )
        project, question = chartchat.open(path), "Which site is best?"
        with tempfile.TemporaryDirectory() as output_directory:
            report_path = Path(output_directory, "report.html")
            yield BenchmarkResult(
                "Report",
                "API",
                size,
                measure_median_seconds(disable_result_cache(partial(project.report, report_path)), 3),
            )
            yield BenchmarkResult(
                "Report",
                "CLI",
                size,
                measure_median_seconds(partial(run_command, "report", path, "-o", report_path), 3),
            )
        yield BenchmarkResult(
            "Decide", "API", size, measure_median_seconds(disable_result_cache(partial(project.decide, question)), 3)
        )
        yield BenchmarkResult(
            "Decide", "CLI", size, measure_median_seconds(partial(run_command, "decide", path, question), 3)
        )
