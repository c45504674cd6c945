"""The marks of a chart equal its query's result, for random queries and edits, and after a refresh."""

import random
from collections import Counter
from datetime import date, timedelta

import pytest

import chartchat
from chartchat.chart import patterns, validation
from chartchat.chart.chart import Chart
from chartchat.chart.definition import ChartDefinition, Encoding, Style
from chartchat.chart.patterns.result_table import RESULT_TABLE
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query import nodes
from chartchat.query.edits import AddFilter
from chartchat.query.resolve import resolve_query
from support import random_queries
from support.drawing import build_dataset

QUERY_COUNT = 30
PERIOD_FILTERS = ["in_last(day, 6, 'month')", "in_last(day, 2, 'quarter')", "to_date(day, 'year')"]
WINDOWS = [
    "share(sum(takings))",
    "cumulative(sum(takings))",
    "rolling(sum(takings), 3)",
    "previous(sum(takings))",
    "difference(sum(takings))",
    "growth(sum(takings), 1, 'year')",
    "indexed(sum(takings))",
    "rank(sum(takings))",
    "avg(sum(takings)) OVER ()",
]


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    directory = tmp_path_factory.mktemp("random")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHARTCHAT_HOME", str(directory / "home"))
        return build_dataset(directory, random_queries.make_order_frame(1).to_csv(index=False))


def count_numbers(values):
    return Counter(float(f"{value * (1 + 1e-9):.6g}") for value in values if value)


def list_bar_heights(chart):
    bars = [item for item in chart.scene.marks if item.type == "rect" and item.visible and item.box.height > 1e-6]
    return sorted(bar.box.height for bar in bars)


def assert_marks_equal_result(spec, dataset):
    chart = Chart(validation.apply_patch({}, patterns.diff_specs({}, spec), dataset), dataset)
    resolved = resolve_query(chart.query, dataset)
    dimension_count = sum(field.role == "dimension" for field in resolved.fields)
    values = [value for row in resolved.run().rows for value in row[dimension_count:] if value]
    table = chart.numbers()
    assert count_numbers(row[len(table.labels)] for row in table.result.rows) == count_numbers(values)
    heights, magnitudes = list_bar_heights(chart), sorted(map(abs, values))
    magnitudes = [magnitude for magnitude in magnitudes if magnitude > 1e-8 * magnitudes[-1]]
    assert [h / heights[-1] for h in heights] == pytest.approx([m / magnitudes[-1] for m in magnitudes], abs=1e-6)
    if spec["data"]["name"] != RESULT_TABLE:  # the stored spec, on its own, has the same numbers through pushdown
        plain = Chart({key: value for key, value in spec.items() if key != "usermeta"}, dataset).numbers()
        assert count_numbers(row[-1] for row in plain.result.rows) == count_numbers(values)


def make_bar_definition(query):
    return ChartDefinition(query, Encoding("bar", horizontal=False), Style(show_all=True, labels=False))


def test_random_queries_and_edits_draw_their_result(orders):
    drawn_count = 0
    for seed in range(QUERY_COUNT):
        rng, query = random.Random(seed), random_queries.make_query(seed)
        try:
            spec = patterns.build_spec(make_bar_definition(query), orders)
            for _ in range(seed % 3):
                edit = random_queries.make_edit(rng, patterns.read_definition(spec).query)
                spec = patterns.edit_spec(spec, [edit], orders)
        except InvalidRequestError, ClarificationRequired:
            continue
        assert_marks_equal_result(spec, orders)
        drawn_count += 1
    assert drawn_count >= QUERY_COUNT * 0.7


def test_simple_queries_are_plain_and_agree_with_pushdown(orders):
    plain_count = 0
    for seed in range(QUERY_COUNT // 2):
        rng = random.Random(seed)
        where = (random_queries.make_predicate(rng),) * (seed % 2)
        query = nodes.Query("orders", (random_queries.make_dimension(rng),), (random_queries.make_total(rng),), where)
        spec = patterns.build_spec(make_bar_definition(query), orders)
        assert_marks_equal_result(spec, orders)
        plain_count += spec["data"]["name"] != RESULT_TABLE
    assert plain_count >= 3


def write_months(path, last_day):
    days = [date(2024, 1, 1) + timedelta(step) for step in range((last_day - date(2024, 1, 1)).days + 1)]
    rows = (f"{day},{('Avon', 'Bray')[index % 2]},{index * 37 % 101}" for index, day in enumerate(days))
    path.write_text("\n".join(["Day,Town,Takings", *rows]))
    return path


def test_a_refreshed_chart_equals_one_made_on_the_new_data(tmp_path):
    monthly = {"pattern": "line", "x": "day", "time_unit": "month"}
    calls = [monthly | {"y": "takings", "filters": [condition]} for condition in PERIOD_FILTERS]
    calls += [monthly | {"y": window} for window in WINDOWS]
    calls.append({"pattern": "bar", "x": "town", "y": "growth(sum(takings), 1, 'month')"})
    project = chartchat.open(write_months(tmp_path / "sales.csv", date(2025, 8, 31)))
    for call in calls:
        project.use_tool("apply_pattern", call)
    before = [chart.numbers().result.rows for chart in project.charts]
    write_months(tmp_path / "sales.csv", date(2025, 9, 30))
    project.refresh()
    assert len(project.charts) == len(calls)
    for call, old_rows, chart in zip(calls, before, project.charts, strict=True):
        fresh = Chart(patterns.apply_call(patterns.PatternCall(**call), {}, chart.dataset), chart.dataset)
        assert (chart.title, chart.to_dict()) == (fresh.title, fresh.to_dict())
        assert chart.numbers().result.rows != old_rows


def test_last_month_and_the_same_month_a_year_earlier_follow_a_refresh(tmp_path):
    project = chartchat.open(write_months(tmp_path / "sales.csv", date(2025, 8, 31)))
    for offset in (0, 12):
        project.use_tool("apply_pattern", {"pattern": "bar", "x": "town", "y": "takings"})
        period = nodes.RelativePeriod("month", offset=offset, complete=True)
        project.apply_edits([AddFilter(nodes.InPeriod(nodes.ColumnRef("day"), period))])
    write_months(tmp_path / "sales.csv", date(2025, 9, 30))
    project.refresh()
    fresh = chartchat.open(tmp_path / "sales.csv")
    for chart, month in zip(project.charts, ("2025-09", "2024-09"), strict=True):
        filters = [{"column": "day", "values": [month]}]
        fresh.use_tool("apply_pattern", {"pattern": "bar", "x": "town", "y": "takings", "filters": filters})
        assert (chart.title, chart.numbers().result.rows) == (fresh.chart.title, fresh.chart.numbers().result.rows)
