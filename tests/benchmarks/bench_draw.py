"""Time a patch to a checked PNG, with a warm worker and an empty result cache, against two other renderers.

Each implementation runs in its own process, to isolate peak memory. All render the same spec in the same theme,
and the PNGs are checked to have the same size.
"""

import io
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from itertools import count

import duckdb
from measure import BenchmarkResult, disable_result_cache, generate_orders_file, measure_median_seconds
from PIL import Image

from chartchat.chart import checks, render, theme, validation
from chartchat.chart.chart import Chart
from chartchat.data import dataset, sources

ROW_COUNTS = (10_000, 1_000_000, 10_000_000)
VEGAFUSION, INLINED_ROWS = "VegaFusion", "Inlined rows, CairoSVG"
TARGET_SPEEDUPS = {(VEGAFUSION, 10_000): 1.3, (VEGAFUSION, 10_000_000): 6}
SCALE = 2
RUN_COUNT = 9
WARM_UP_COUNT = 10  # the renderer's JavaScript is JIT-compiled
REVENUE = {"field": "revenue", "aggregate": "sum", "type": "quantitative"}
REGION, MONTH = {"field": "region", "type": "nominal"}, {"field": "date", "timeUnit": "yearmonth", "type": "temporal"}
REVENUE_BINS = {"field": "revenue", "bin": {"maxbins": 30}, "type": "quantitative"}
CHARTS = {
    "Stacked bar": ("bar", {"x": REGION, "y": REVENUE, "color": {"field": "channel", "type": "nominal"}}),
    "Monthly line": ("line", {"x": MONTH, "y": REVENUE}),
    "Histogram": ("bar", {"x": REVENUE_BINS, "y": {"aggregate": "count", "type": "quantitative"}}),
    "Heatmap": ("rect", {"x": REGION, "y": {"field": "product", "type": "nominal"}, "color": REVENUE}),
}


def build_spec(chart_name, data):
    mark, encoding = CHARTS[chart_name]
    return {"title": chart_name, "data": data, "mark": mark, "encoding": encoding}


def get_png_size(png):
    return Image.open(io.BytesIO(png)).size


def measure_chartchat(chart_name, table):
    """Return the seconds for a new chart, a restyle and a render alone, the peak megabytes and the PNG's size."""
    chart_dataset, run_counter = dataset.Dataset([table]), count()
    spec = build_spec(chart_name, {"name": table.name})

    def draw_chart(previous_spec, patch):
        # A different background on each run bypasses the validation caches.
        patch = [*patch, {"op": "add", "path": "/background", "value": f"#ffff{255 - next(run_counter):02x}"}]
        checked = checks.check_and_repair_chart(
            Chart(validation.apply_patch(previous_spec, patch, chart_dataset), chart_dataset)
        )
        assert not any(problem.fatal for problem in checked.problems), checked.problems
        checked.chart.png(SCALE)
        return checked.chart

    @disable_result_cache
    def draw_new_chart():
        return draw_chart({}, [{"op": "add", "path": "", "value": spec}])

    for _ in range(WARM_UP_COUNT):
        chart = draw_new_chart()
    inlined_spec = chart.to_dict()
    seconds = [
        measure_median_seconds(function, RUN_COUNT)
        for function in (
            draw_new_chart,
            lambda: draw_chart(chart.spec, []),
            lambda: render.render_png(inlined_spec, SCALE),
        )
    ]
    render.stop_worker()
    peaks = (resource.getrusage(scope).ru_maxrss for scope in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return *seconds, sum(peaks) / 1024, get_png_size(chart.png(SCALE))


def measure_inlined_rows(chart_name, table):
    """Return the seconds to render with every row of `table` inlined in the spec, excluding the time to read them."""
    import cairosvg
    import vl_convert

    result = duckdb.sql(f"SELECT * REPLACE (date::TEXT AS date) FROM '{table.path}'")
    records = [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]

    def draw_chart(values):
        spec = theme.apply_theme(build_spec(chart_name, {"values": values}))
        cairosvg.svg2png(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode(), scale=SCALE)

    measure_median_seconds(lambda: draw_chart(records[:100]), WARM_UP_COUNT)
    return measure_median_seconds(lambda: draw_chart(records), RUN_COUNT if len(records) < 100_000 else 1)


def measure_vegafusion(chart_name, table):
    import vegafusion
    import vl_convert

    spec = theme.apply_theme(build_spec(chart_name, {"url": table.path}))

    def draw_chart():
        vegafusion.runtime.clear_cache()
        transformed_spec, _ = vegafusion.runtime.pre_transform_spec(vl_convert.vegalite_to_vega(spec), local_tz="UTC")
        return transformed_spec, vl_convert.vega_to_png(transformed_spec, scale=SCALE, allowed_base_urls=[])

    transformed_spec, png = draw_chart()
    measure_median_seconds(lambda: vl_convert.vega_to_png(transformed_spec, allowed_base_urls=[]), WARM_UP_COUNT)
    return measure_median_seconds(draw_chart, RUN_COUNT), get_png_size(png)


def run_in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()


def import_orders_table(row_count):
    return sources.read_source(generate_orders_file(row_count, "parquet")).tables[0]


def compare_with_peer(name, row_count, seconds, peer, peer_seconds):
    speedup = TARGET_SPEEDUPS.get((peer, row_count))
    target = (f"{speedup}×", peer_seconds >= speedup * seconds) if speedup else ()
    return BenchmarkResult(name, "Patch to PNG", f"{row_count:,} rows", seconds, peer, peer_seconds, *target)


def run_benchmarks():
    for row_count in ROW_COUNTS:
        table, label = run_in_new_process(import_orders_table, row_count), f"{row_count:,} rows"
        for name in CHARTS:
            seconds, restyle_seconds, render_seconds, megabytes, size = run_in_new_process(
                measure_chartchat, name, table
            )
            peer_seconds, peer_size = run_in_new_process(measure_vegafusion, name, table)
            assert all(abs(ours / theirs - 1) < 0.02 for ours, theirs in zip(size, peer_size, strict=True)), (
                size,
                peer_size,
            )
            yield compare_with_peer(name, row_count, seconds, VEGAFUSION, peer_seconds)
            if row_count == ROW_COUNTS[0]:  # With 1,000,000 inlined rows, this peer exceeds a 4 GB memory limit.
                peer_seconds = run_in_new_process(measure_inlined_rows, name, table)
                yield compare_with_peer(name, row_count, seconds, INLINED_ROWS, peer_seconds)
            if row_count == ROW_COUNTS[-1]:
                yield BenchmarkResult(
                    name,
                    "Patch to PNG",
                    label,
                    seconds,
                    target="Under 1 GB",
                    is_target_met=megabytes < 1000,
                    megabytes=megabytes,
                )
            is_met = restyle_seconds <= 2.5 * render_seconds
            yield BenchmarkResult(
                name, "Restyle", label, restyle_seconds, "Bare render", render_seconds, "Within 2.5 times", is_met
            )
