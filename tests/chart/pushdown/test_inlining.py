import json

import pytest

from chartchat.chart import checks, pushdown
from chartchat.chart.chart import Chart
from chartchat.chart.pushdown import tables
from chartchat.data import engine
from chartchat.errors import InvalidRequestError
from support import drawing, scenegraphs
from support.charts import build_layered_spec, build_unit_spec, encode_field, encode_measure

COUNT = {"aggregate": "count", "type": "quantitative"}
MONTH = encode_field("order_date", "temporal", timeUnit="yearmonth")


def build_bar_spec(*transform, mark="bar", **encoding):
    return build_unit_spec(mark, transform, **({"y": encode_measure("revenue_usd")} | encoding))


def build_filtered_spec(test):
    return build_bar_spec({"filter": test}, y=COUNT)


IN_SQL = {
    **{
        op: build_bar_spec(y=encode_measure("revenue_usd", op))
        for op in ("median", "q3", "stdev", "distinct", "missing")
    },
    "sorted stack": build_bar_spec(x=encode_field("region", sort="-y"), color=encode_field("priority")),
    "sorted by another mean": build_bar_spec(
        x=encode_field("region", sort={"field": "units", "op": "mean"}), color=encode_field("returned")
    ),
    "histogram": build_bar_spec(x=encode_measure("revenue_usd", None, bin=True), y=COUNT),
    "months": build_bar_spec(mark="line", x=MONTH),
    "weekdays by hour": build_bar_spec(
        mark="rect",
        x=encode_field("shipped_at", "ordinal", timeUnit="hours"),
        y=encode_field("order_date", "ordinal", timeUnit="day"),
        color=COUNT,
    ),
    "missing compares as zero": build_filtered_spec("datum.revenue_usd < 5"),
    "missing is not equal": build_filtered_spec("datum.region != 'North'"),
    "a year": build_filtered_spec({"field": "order_date", "timeUnit": "year", "equal": 2024}),
    "quotes": build_filtered_spec({"field": "region", "oneOf": ["Côte", "x' OR '1' = '1"]}),
    "ratio": build_bar_spec(
        {"calculate": "datum.units ? datum.revenue_usd / datum.units : null", "as": "per"}, y=encode_measure("per")
    ),
    "fold": build_bar_spec({"fold": ["units", "revenue_usd"]}, y=encode_measure("value"), color=encode_field("key")),
    "top two": build_bar_spec(
        {"aggregate": [{"op": "sum", "field": "revenue_usd", "as": "revenue_usd"}], "groupby": ["region"]},
        {"window": [{"op": "rank", "as": "rank"}], "sort": [{"field": "revenue_usd", "order": "descending"}]},
        {"filter": "datum.rank <= 2"},
    ),
    "box": build_bar_spec(mark="boxplot", y=encode_measure("revenue_usd", None)),
    "layers": build_layered_spec(
        build_bar_spec(), build_bar_spec(mark="rule", x=None, y=encode_measure("revenue_usd", "mean"))
    ),
    "panels": build_bar_spec(column=encode_field("priority")),
    "faceted layers": {
        "data": {"name": "shop"},
        "facet": {"row": encode_field("priority")},
        "spec": {"layer": [{"mark": mark, "encoding": build_bar_spec()["encoding"]} for mark in ("bar", "tick")]},
    },
}
PIVOTED = build_bar_spec({"pivot": "priority", "value": "units", "groupby": ["region"]}, y=encode_measure("Low"))


def get_inlined_columns(spec):
    return {name for rows in spec["datasets"].values() for row in rows for name in row}


@pytest.mark.parametrize("spec", IN_SQL.values(), ids=IN_SQL)
def test_the_database_does_the_work_and_the_picture_is_the_same(orders, spec):
    reduced = pushdown.inline_data(spec, orders)
    assert reduced.in_sql
    assert sum(map(len, reduced.spec["datasets"].values())) < 200
    assert scenegraphs.compare_with_full_rows(spec, orders) is None


@pytest.mark.parametrize("op", [None, "max"])
def test_a_layer_left_to_vega_keeps_the_sort_that_it_shares(orders, op):
    x = encode_field("region", sort={"field": "order_id", "op": "max", "order": "descending"})
    shown, label = (
        {"x": x, "y": encode_measure("units", op)},
        {"calculate": "format(datum.units, '.1f')", "as": "label"},
    )
    spec = build_layered_spec(
        build_bar_spec(**shown), build_bar_spec(label, mark="text", text=encode_field("label"), **shown)
    )
    spec["transform"] = [{"filter": "datum.order_id < 5"}]
    assert scenegraphs.compare_with_full_rows(spec, orders) is None
    assert drawing.get_texts(Chart(spec, orders), "axis-label")[-4:] == ["null", "Côte", "East", "South"]


def test_the_comparison_sees_a_changed_number(orders):
    ours = pushdown.inline_data(build_bar_spec(), orders).spec
    next(iter(ours["datasets"].values()))[0]["revenue_usd"] += 10
    assert scenegraphs.find_difference(
        scenegraphs.render_items(ours), scenegraphs.render_items(scenegraphs.inline_all_rows(build_bar_spec(), orders))
    )


def test_any_other_step_is_evaluated_in_vega_and_only_its_result_is_inlined(orders):
    reduced = pushdown.inline_data(PIVOTED, orders)
    assert not reduced.in_sql
    assert get_inlined_columns(reduced.spec) == {"Low", "region"}
    assert scenegraphs.compare_with_full_rows(PIVOTED, orders) is None


def test_too_many_rows_for_vega_are_refused_and_never_sampled(orders, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 599)
    with pytest.raises(InvalidRequestError, match='cannot run its "pivot" step'):
        pushdown.inline_data(PIVOTED, orders)


def test_an_export_carries_neither_filtered_rows_nor_the_column_that_filtered_them(orders, tmp_path):
    keep = {"filter": "datum.priority == 'Low'"}
    chart = Chart(
        build_bar_spec(keep, mark="point", x=encode_measure("units", None), y=encode_measure("order_id", None)), orders
    )
    spec = json.loads(chart.save(tmp_path / "a.json").read_text(encoding="utf-8"))
    assert get_inlined_columns(spec) == {"units", "order_id"}
    assert [len(rows) for rows in spec["datasets"].values()] == [200]


@pytest.mark.parametrize("kind", ["bar", "line", "histogram", "box"])
def test_a_restyle_reads_no_source_row(tmp_path, monkeypatch, kind):
    data, queries, run = drawing.build_dataset(tmp_path), [], engine.execute_select
    monkeypatch.setattr(engine, "execute_select", lambda *given: queries.append(given[2]) or run(*given))
    first = {"pattern": kind, "x": {"line": "day", "histogram": "profit"}.get(kind, "town")}
    first |= {} if kind == "histogram" else {"y": "takings"}
    before = checks.check_and_repair_chart(drawing.make_chart(data, first)).chart.svg()
    assert queries
    queries.clear()
    style = {"mark_color": "red", "title": "New", "theme": "dark", "number_format": "currency", "width": 700}
    assert checks.check_and_repair_chart(drawing.make_chart(data, first, style)).chart.svg() != before
    # New value labels change the generated table, which is a list of literals.
    assert [sql for sql in queries if "FROM _result" not in sql] == []
