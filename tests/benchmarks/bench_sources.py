"""Time database and Parquet sources against the same query on their own engine, and time the docs search.

Each `create_*_source` returns the source's path and a callable that runs REVENUE_BY_REGION_SQL on a new connection.
"""

import sqlite3
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path

import duckdb
from bench_commands import RUN_COUNT, run_command, send_request
from measure import BenchmarkResult, generate_orders_file, measure_median_seconds

import chartchat
from chartchat.docs_index.search import search_sections

QUERY_DIRECTORY = Path(__file__).parents[1] / "docs_index"
REVENUE_BY_REGION_SQL = "SELECT region, sum(revenue) FROM {} WHERE units > 1 GROUP BY 1"


def create_duckdb_source(orders_path, directory):
    path = directory / "shop.duckdb"
    with duckdb.connect(path) as database:
        database.execute(f"CREATE TABLE orders AS FROM '{orders_path}'")

    def run_query():
        with duckdb.connect(path, read_only=True) as database:
            database.execute(REVENUE_BY_REGION_SQL.format("orders")).fetchall()

    return path, run_query


def create_parquet_source(orders_path, directory):
    path = directory / "orders"
    duckdb.sql(f"COPY (FROM '{orders_path}') TO '{path}' (FORMAT parquet, PARTITION_BY (product))")
    return path, lambda: duckdb.connect().execute(REVENUE_BY_REGION_SQL.format(f"'{path}/*/*.parquet'")).fetchall()


def create_sqlite_source(orders_path, directory):
    path, table = directory / "shop.db", duckdb.sql(f"SELECT * REPLACE (date::TEXT AS date) FROM '{orders_path}'")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE orders ({', '.join(table.columns)})")
        database.executemany(f"INSERT INTO orders VALUES ({', '.join('?' * len(table.columns))})", table.fetchall())

    def run_query():
        with closing(sqlite3.connect(path)) as database:
            database.execute(REVENUE_BY_REGION_SQL.format("orders")).fetchall()

    return path, run_query


def benchmark_source(name, size, path, run_query):
    """Yield the times to open `path` and chart it. Requests vary between runs to bypass the result cache."""
    projects, requests = [], (f"total revenue by region where revenue is over {minimum}" for minimum in count(1))
    yield BenchmarkResult(
        f"Open {name}", "API", size, measure_median_seconds(lambda: projects.append(chartchat.open(path)), 1)
    )
    project = projects[0]
    send_request(project, next(requests))
    seconds = measure_median_seconds(lambda: send_request(project, next(requests)), RUN_COUNT)
    yield BenchmarkResult(
        f"New chart from {name}", "API", size, seconds, "its query alone", measure_median_seconds(run_query, RUN_COUNT)
    )
    yield BenchmarkResult(
        f"New chart from {name}",
        "CLI",
        size,
        measure_median_seconds(lambda: run_command("ask", project.id, next(requests)), RUN_COUNT),
    )


def benchmark_docs_search():
    for file in sorted(QUERY_DIRECTORY.glob("*.tsv")):
        cases = [line.split("\t") for line in file.read_text("utf-8").splitlines()]
        hit_count = sum(
            title in [section.title for section in search_sections(query, limit=3)] for query, title in cases
        )
        seconds = measure_median_seconds(lambda cases=cases: [search_sections(query) for query, _ in cases]) / len(
            cases
        )
        size = f"{file.name}: {hit_count} of {len(cases)} in the top 3"
        yield BenchmarkResult(
            "Search the docs", "API", size, seconds, target="90%", is_target_met=hit_count >= 0.9 * len(cases)
        )
    yield BenchmarkResult(
        "Search the docs",
        "CLI",
        "",
        measure_median_seconds(lambda: run_command("search-docs", "put bars side by side"), RUN_COUNT),
    )


def run_benchmarks():
    yield from benchmark_docs_search()
    factories = {
        "a DuckDB file": create_duckdb_source,
        "a Parquet folder": create_parquet_source,
        "a SQLite file": create_sqlite_source,
    }
    chartchat.open(generate_orders_file(100))  # so that the first row does not time the imports
    for row_count in (5_000, 2_000_000):
        for name, create_source in factories.items():
            with tempfile.TemporaryDirectory() as directory:
                yield from benchmark_source(
                    name,
                    f"{row_count:,} rows",
                    *create_source(generate_orders_file(row_count, "parquet"), Path(directory)),
                )
