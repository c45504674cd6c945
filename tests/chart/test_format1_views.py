"""The SQL below is as release 0.1 wrote it, apart from its quoting."""

import pytest

import chartchat
from chartchat.chart.format1_views import convert_growth_view
from chartchat.query.resolve import resolve_query
from support import formats

GROWTH = "CASE WHEN __before > 0 THEN __total / __before - 1 END"
SERIES = """SELECT day{key}, {change} AS result FROM (
    SELECT day{key}, __total, MAX(__total) OVER ({partition} ORDER BY day
    RANGE BETWEEN INTERVAL '1' {lag} PRECEDING AND INTERVAL '1' {lag} PRECEDING) AS __before
    FROM (SELECT {period} AS day{key},
    {total} AS __total FROM shop WHERE {filters} CAST(day AS DATE) BETWEEN CAST('2023-12-31' AS DATE)
    AND CAST('2025-08-31' AS DATE) GROUP BY {period}{key}) AS totals) AS pairs WHERE NOT ({change}) IS NULL"""
MONTH = "CAST(DATE_TRUNC('MONTH', CAST(day AS DATE)) AS DATE)"
DEFAULTS = {"key": "", "partition": "", "change": GROWTH, "lag": "MONTH", "period": MONTH, "total": "SUM(takings)"}


@pytest.fixture
def dataset(home):
    formats.restore_store(formats.FIXTURE_DIRECTORY / "1-charts", home)
    return chartchat.open(1).dataset


@pytest.mark.parametrize(
    "parts",
    [
        {"filters": "town = 'Avon' AND profit > 0 AND", "lag": "YEAR"},
        {
            "filters": "NOT (town = 'Cork') AND",
            "key": ", line",
            "partition": "PARTITION BY line",
            "total": "AVG(profit)",
        },
        {"filters": "", "change": "__total - __before", "total": "SUM(profit) / NULLIF(SUM(takings), 0)"},
    ],
)
def test_a_period_series_converts_to_a_query_with_the_same_values(dataset, parts):
    dataset = dataset.with_view("summary_of_test", SERIES.format(**DEFAULTS | parts))
    assert_same_values(dataset, "summary_of_test", scale=1 if "change" in parts else 100)


def test_a_comparison_of_two_periods_converts_and_other_views_do_not(dataset):
    assert_same_values(dataset, "summary_of_shop_2", scale=100)
    assert convert_growth_view(dataset.get_table("shop_view"), dataset) is None


def assert_same_values(dataset, view_name, scale):
    rows = resolve_query(convert_growth_view(dataset.get_table(view_name), dataset), dataset).run().rows
    expected = {row[:-1]: row[-1] * scale for row in dataset.run_query(f"FROM {view_name}").rows}
    assert expected and {row[:-1]: row[-1] for row in rows if row[-1] is not None} == pytest.approx(expected)
