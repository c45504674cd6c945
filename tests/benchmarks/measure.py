"""Shared benchmark helpers: the result type, timing and generated tables."""

import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

from chartchat.data import dataset
from chartchat.data.result import ResultCache

CACHE_DIRECTORY = Path(tempfile.gettempdir()) / "chartchat-bench"


@dataclass(frozen=True)
class BenchmarkResult:
    """One row of the results table. `is_target_met` is None if `target` is empty."""

    feature: str
    interface: str
    size: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: str = ""
    is_target_met: bool | None = None
    megabytes: float | None = None


def measure_median_seconds(function, run_count=5):
    """Return the median wall time of `run_count` calls of `function`."""
    durations = []
    for _ in range(run_count):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def disable_result_cache(function):
    """Return a wrapper that empties the query result cache before each call of `function`."""

    def call_with_empty_cache():
        dataset._result_cache = ResultCache(64_000_000)
        return function()

    return call_with_empty_cache


def generate_orders_file(row_count, suffix="csv"):
    """Return the path of a deterministic table of `row_count` orders. `suffix` is "csv" or "parquet".

    The file is cached in CACHE_DIRECTORY.
    """
    path = CACHE_DIRECTORY / f"orders-{row_count}.{suffix}"
    if not path.exists():
        CACHE_DIRECTORY.mkdir(exist_ok=True)
        partial_path = path.with_name(f"part-{path.name}")
        duckdb.sql(f"""COPY (SELECT
            i + 1 AS order_id,
            DATE '2022-01-01' + (hash(i, 'a') % 1096)::INT AS date,
            ['North', 'South', 'East', 'West', 'Côte'][1 + (hash(i::TEXT || 'b') % 5)::INT] AS region,
            ['Online', 'Store', 'Wholesale'][1 + (hash(i::TEXT || 'c') % 3)::INT] AS channel,
            'Product ' || (hash(i::TEXT || 'd') % 40) AS product,
            1 + (hash(i::TEXT || 'e') % 9)::INT AS units,
            round(exp((hash(i::TEXT || 'f') % 100000) / 16000), 2) AS revenue
            FROM range({row_count}) AS t(i)) TO '{partial_path}'""")
        partial_path.rename(path)
    return path
