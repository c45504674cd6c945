"""Time world maps, a 10-slide deck and very long labels, with a warm worker and an empty result cache."""

import tempfile
from pathlib import Path

import duckdb
from measure import CACHE_DIRECTORY, BenchmarkResult, disable_result_cache, generate_orders_file, measure_median_seconds

from chartchat.chart import checks, export, patterns, validation
from chartchat.chart.chart import Chart
from chartchat.chart.definition import ChartDefinition, Encoding, ReferenceLine
from chartchat.data import sources
from chartchat.data.dataset import Dataset
from chartchat.data.geography import list_regions
from chartchat.query.nodes import Aggregate, ColumnRef, Query, TimeBucket

REVENUE = Aggregate("sum", ColumnRef("revenue"))
REGION, CHANNEL, PRODUCT = map(ColumnRef, ("region", "channel", "product"))
MONTH = TimeBucket(ColumnRef("date"), "month")
SLIDES = (
    ("bar", (REGION,)),
    ("bar", (REGION, CHANNEL)),
    ("bar", (PRODUCT,)),
    ("line", (MONTH,)),
    ("line", (MONTH, CHANNEL)),
    ("area", (MONTH, REGION)),
    ("donut", (CHANNEL,)),
    ("pareto", (REGION,)),
    ("heatmap", (REGION, CHANNEL)),  # this and the next are pictures
    ("waterfall", (REGION,)),
)


def open_dataset(path):
    return Dataset(sources.read_source(path).tables)


def generate_dataset(name, select):
    CACHE_DIRECTORY.mkdir(exist_ok=True)
    duckdb.sql(f"COPY ({select}) TO '{CACHE_DIRECTORY / name}.parquet'")
    return open_dataset(CACHE_DIRECTORY / f"{name}.parquet")


def build_spec(dataset, kind, dimensions, measure=REVENUE):
    annotations = (ReferenceLine("mean"),) if dimensions == (MONTH,) else ()
    query = Query(dataset.tables[0].name, dimensions, (measure,))
    spec = patterns.build_spec(ChartDefinition(query, Encoding(kind=kind), annotations=annotations), dataset)
    return validation.apply_patch({}, patterns.diff_specs({}, spec), dataset)


def measure_chart(dataset, *arguments):
    @disable_result_cache
    def draw_chart():
        result = checks.check_and_repair_chart(Chart(build_spec(dataset, *arguments), dataset))
        assert not any(problem.fatal for problem in result.problems), result.problems
        result.chart.png()

    draw_chart()
    return measure_median_seconds(draw_chart)


def measure_deck(dataset):
    specs = [build_spec(dataset, *slide) for slide in SLIDES]
    with tempfile.TemporaryDirectory() as directory:

        @disable_result_cache
        def write_deck():
            export.save_charts([Chart(spec, dataset) for spec in specs], Path(directory) / "deck.pptx")

        write_deck()
        return measure_median_seconds(write_deck)


def run_benchmarks():
    codes = [region.alpha3 for region in list_regions("country")]
    for row_count in (100_000, 1_000_000):
        select = f"""SELECT {codes}[1 + (hash(i) % {len(codes)})::INT] AS country,
            (hash(i, 'a') % 1000) / 10 AS revenue,
            (hash(i::TEXT || 'x') % 36000) / 100 - 180 AS longitude,
            (hash(i::TEXT || 'y') % 12000) / 100 - 50 AS latitude
            FROM range({row_count}) AS t(i)"""
        dataset, size = generate_dataset(f"places-{row_count}", select), f"{row_count:,} rows"
        maps = {
            "World choropleth": ("choropleth", (ColumnRef("country"),)),
            "World point map": ("point_map", (), Aggregate("count")),
        }
        for name, arguments in maps.items():
            seconds = measure_chart(dataset, *arguments)
            yield BenchmarkResult(
                name, "Definition to PNG", size, seconds, target="Under 1 s", is_target_met=seconds < 1
            )
        seconds = measure_deck(open_dataset(generate_orders_file(row_count, "parquet")))
        yield BenchmarkResult(
            "10-slide deck", "Stored charts to .pptx", size, seconds, target="Under 3 s", is_target_met=seconds < 3
        )
    durations = {}
    for length in (100, 100_000, 5_000_000):
        select = f"""SELECT CASE i WHEN 0 THEN repeat('x', {length}) ELSE 'Region ' || i END AS region,
            i + 1.5 AS revenue FROM range(5) AS t(i)"""
        durations[length] = seconds = measure_chart(generate_dataset(f"label-{length}", select), "bar", (REGION,))
        if length > 100:
            is_met = seconds < 2 * durations[100]
            yield BenchmarkResult(
                "One long label",
                "Definition to PNG",
                f"{length:,} characters",
                seconds,
                "100 characters",
                durations[100],
                "Within 2 times",
                is_met,
            )
