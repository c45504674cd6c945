import pytest

from chartchat.chart.chart import Chart
from chartchat.chart.pushdown import inline_data
from chartchat.chart.pushdown.downsampling import MAX_MARKS
from chartchat.data.dataset import Dataset
from support.charts import build_unit_spec, encode_field, encode_measure
from support.drawing import get_subtitle
from support.tables import create_snapshot

ROWS = 30_000
SIGNAL = f"""SELECT i AS step, ['a', 'b'][1 + i % 2] AS series,
    CASE i WHEN 12345 THEN 900 WHEN 23456 THEN -700 WHEN 5001 THEN NULL ELSE i * 7919 % 1009 / 10 END::DOUBLE AS level
    FROM range({ROWS}) AS t(i)"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return Dataset([create_snapshot(tmp_path_factory.mktemp("signal"), "shop", SIGNAL)])


def build_signal_spec(mark, transform=(), **encoding):
    return build_unit_spec(
        mark, transform, **({"x": encode_measure("step", None), "y": encode_measure("level", None)} | encoding)
    ) | {"width": 200}


def get_inlined_rows(reduced):
    (rows,) = reduced.spec["datasets"].values()
    return rows


@pytest.mark.parametrize("mark", ["point", "line"])
def test_every_mark_is_drawn_up_to_the_limit(data, mark):
    whole, thinned = (
        inline_data(build_signal_spec(mark, [{"filter": f"datum.step < {n}"}]), data)
        for n in (MAX_MARKS, MAX_MARKS + 1)
    )
    assert (len(get_inlined_rows(whole)), whole.notes) == (MAX_MARKS, ())
    assert thinned.notes


@pytest.mark.parametrize("colour", [None, encode_field("series")])
def test_a_scatter_becomes_cells_that_count_every_point(data, colour):
    chart = Chart(build_signal_spec("point", color=colour), data)
    cells = get_inlined_rows(chart.inlined)
    assert sum(cell["points"] for cell in cells) == ROWS - 1
    (lone,) = (cell for cell in cells if cell["y_from"] > 500)
    assert lone["points"] == 1
    assert lone["x_from"] <= 12345 <= lone["x_to"]
    assert sum(item.type == "rect" for item in chart.scene.marks) == len(cells)
    assert "Too many points" in get_subtitle(chart)


def test_a_line_keeps_each_pixels_extremes_with_its_ends_and_gaps(data):
    chart = Chart(build_signal_spec("line", color=encode_field("series")), data)
    kept = {(row["series"], row["step"], row["level"]) for row in get_inlined_rows(chart.inlined)}
    sql = "SELECT series, step // 150, min(level), max(level) FROM shop GROUP BY series, step // 150"
    pixels = {(series, step // 150, level) for series, step, level in kept}
    for series, pixel, *ends in data.run_query(sql).rows:
        assert {(series, pixel, end) for end in ends} <= pixels
    assert len(kept) <= 2 * 2 * 200 + 5
    assert {("b", 12345, 900), ("a", 23456, -700), ("b", 5001, None)} <= kept
    assert {0, ROWS - 1} <= {step for _, step, _ in kept}
    assert "highest and lowest" in get_subtitle(chart)


def test_a_large_box_plot_has_exact_quartiles_and_its_outliers(data):
    chart = Chart(build_signal_spec("boxplot", x=None), data)
    (quartiles,) = data.run_query("SELECT median(level), quantile_cont(level, 0.25), count(level) FROM shop").rows
    ((median, _, lower, _, _, count),) = chart.numbers().result.rows
    assert (median, lower, count) == quartiles
    levels = [row["level"] for row in get_inlined_rows(chart.inlined)]
    assert (min(levels), max(levels)) == (-700, 900)
    assert len(levels) < 20
