from datetime import date, timedelta

import numpy as np
import pytest

import chartchat
from chartchat.analysis.explanation import explain_difference
from chartchat.chart.definition import ChartDefinition
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query.nodes import Aggregate, ColumnRef, InSet, Query, Rate, TimeBucket
from chartchat.query.resolve import resolve_query
from support.drivers import DRIVER_KINDS, write_driver_table

MONTHS = [date(2024 + index // 12, index % 12 + 1, 1) for index in range(16)]  # to April 2025
SALES = Aggregate("sum", ColumnRef("sales"))


def explain(project, measure=SALES, dimensions=(), **arguments):
    query = Query(project.tables[0].name, dimensions, (measure,))
    return explain_difference(project.dataset, ChartDefinition(query), arguments)


def get_steps(explanation, dataset):
    resolved = resolve_query(explanation.definitions[0].query, dataset)
    return {field.label: value for field, value in zip(resolved.fields, resolved.run().rows[0], strict=True)}


def build_monthly_panel(last_month):
    """Sales of 100, 200 and 300 a month in three regions, with 1% noise, until `last_month`."""
    noise = 1 + np.random.default_rng(0).normal(0, 0.01, (14, 3))
    sales = [*(noise * [100, 200, 300]).round().ravel(), 100, 200, 300, *last_month]
    return {"Month": np.repeat(MONTHS, 3), "Region": ["East", "North", "West"] * 16, "Sales": sales}


@pytest.mark.parametrize(("kind", "seed"), list(zip(DRIVER_KINDS, (3, 1, 2), strict=True)))
def test_a_planted_driver_is_named_first_and_the_steps_add_up(tmp_path, kind, seed):
    case = write_driver_table(tmp_path / "orders.parquet", kind, seed)
    dataset = chartchat.open(case.path).dataset
    explanation = case.explain(dataset)
    assert case.is_named_first(explanation)
    steps = [value for label, value in get_steps(explanation, dataset).items() if not label.endswith("2025")]
    assert sum(steps) == pytest.approx(explanation.totals.difference, rel=1e-12)


def test_no_driver_is_named_where_none_was_planted(tmp_path):
    case = write_driver_table(tmp_path / "orders.parquet", None, 0)
    assert case.explain(chartchat.open(case.path).dataset).drivers == ()


def test_a_drop_in_one_segment_is_stated_with_its_figures_and_drill_downs(open_table):
    project = open_table(build_monthly_panel([101, 199, 180]))
    explanation = explain(project, period="2025-04", direction="down")
    assert explanation.text.startswith("Sales fell by 120 (20%), from 600 in Mar 2025 to 480 in Apr 2025.")
    assert "West accounts for 120 of the fall (100%), though it was 50% of the total before" in explanation.text
    assert get_steps(explanation, project.dataset) == {"Mar 2025": 600, "West": -120, "The rest": 0, "Apr 2025": 480}
    assert explanation.choices == ("sales by month where region is West",)


def test_the_largest_segment_is_no_driver_of_a_proportional_change(open_table):
    explanation = explain(open_table(build_monthly_panel([80, 160, 240])))
    assert explanation.drivers == ()
    assert "The fall is spread evenly" in explanation.text


def test_an_ordinary_change_and_a_false_premise_are_pointed_out(open_table):
    text = explain(open_table(build_monthly_panel([100, 201, 300])), period="2025-04", direction="down").text
    assert text.startswith("Sales did not fall: it rose by 1")
    assert "That is within the usual variation" in text


def test_a_direction_without_a_period_selects_the_largest_such_move(open_table):
    columns = build_monthly_panel([100, 200, 299])
    columns["Sales"][20] = 90  # West in July 2024
    text = explain(open_table(columns), dimensions=(TimeBucket(ColumnRef("month"), "month"),), direction="down").text
    assert "in Jul 2024." in text and "West accounts for" in text


def test_a_partial_period_is_compared_with_the_same_days(open_table):
    days = [date(2025, 1, 1) + timedelta(index) for index in range(100)]  # to 10 April
    text = explain(open_table({"Day": days, "Sales": [10] * 100}), period="2025-04").text
    assert "The apparent fall of 210 comes from the partial period" in text
    assert "from 100 in 1–10 Mar 2025 to 100 in 1–10 Apr 2025" in text


def test_a_short_month_is_compared_per_day(open_table):
    days = [date(2025, 1, 1) + timedelta(index) for index in range(120)]
    text = explain(open_table({"Day": days, "Sales": [10] * 120}), period="2025-02").text
    assert "Feb 2025 has 28 days against 31; per day it went from 10 to 10." in text


def test_a_rate_that_moves_only_by_mix_has_no_effect_within_groups(open_table):
    counts = {(2024, "Basic"): 200, (2024, "Premium"): 800, (2025, "Basic"): 600, (2025, "Premium"): 400}
    rows = [
        (year, plan, "Yes" if index % 10 < (4 if plan == "Basic" else 1) else "No")
        for (year, plan), count in counts.items()
        for index in range(count)
    ]
    project = open_table(dict(zip(("Year", "Plan", "Churn"), zip(*rows, strict=True), strict=True)))
    explanation = explain(project, Rate(InSet(ColumnRef("churn"), ("Yes",))))
    assert "the share of Basic went from 20% to 60%" in explanation.text
    expected = {"2024": 16, "Within Basic": 0, "Within the rest": 0, "Mix: share of Basic": 12, "2025": 28}
    assert get_steps(explanation, project.dataset) == pytest.approx(expected)


def test_revenue_splits_into_volume_price_and_product_mix(open_table):
    columns = {
        "Year": [2024, 2024, 2025, 2025],
        "Product": ["Tea", "Jam"] * 2,
        "Quantity": [10, 10, 10, 30],
        "Sales": [20, 40, 30, 120],
    }
    # 20 more units at the old average of 3; Tea costs 1 more on 10 units; the dearer Jam gained share.
    assert "volume +60, price +10 and product mix +20." in explain(open_table(columns)).text


def test_a_gap_in_a_total_is_measured_against_the_average_other_group(open_table):
    columns = {
        "Region": np.repeat(["East", "North", "West"], 3),
        "Line": ["Tea", "Jam", "Oil"] * 3,
        "Sales": [10, 20, 30, 12, 22, 32, 11, 21, 91],
    }
    project = open_table(columns)
    explanation = explain(project, dimensions=(ColumnRef("region"),))
    assert (
        "higher for West (123) than for the average other region (63). Oil accounts for 60 of the gap"
        in explanation.text
    )
    assert (
        "for East (60) than for North (66)"
        in explain(project, column="region", value="east", baseline_value="North").text
    )


def test_an_even_change_in_a_sum_splits_into_the_number_of_rows_and_their_size(open_table):
    columns = {"Order ID": range(30), "Year": [2024] * 10 + [2025] * 20, "Sales": [5] * 10 + [4] * 20}
    assert "the number of orders +50 and sales per order −20." in explain(open_table(columns)).text


def test_one_large_row_is_named_as_such(open_table):
    columns = {"Order ID": range(120), "Year": [2024] * 60 + [2025] * 60, "Sales": [5] * 119 + [905]}
    assert "One large order in 2025 accounts for more than the whole rise (+905)" in explain(open_table(columns)).text


def test_why_in_chat_draws_a_waterfall_and_its_follow_up_can_be_sent(open_table):
    project = open_table(build_monthly_panel([101, 199, 180]))
    project.ask("sales by month")
    turn = project.ask("why did it drop in April?")
    assert (turn.status, turn.chart.definition.encoding.kind) == ("done", "waterfall")
    assert "West accounts for 120" in turn.reply
    assert project.ask(turn.choices[0]).chart.numbers().result.rows[-1][-1] == 180


def test_a_stock_is_compared_at_the_end_of_each_period(open_table):
    columns = build_monthly_panel([100, 200, 250])
    project = open_table({"Month": columns["Month"], "Region": columns["Region"], "Headcount": columns["Sales"]})
    text = explain(project, Aggregate("sum", ColumnRef("headcount")), period="2025-Q2").text
    assert "from 600 in Q1 2025 to 550 in Q2 2025" in text


@pytest.mark.parametrize(
    ("measure", "arguments", "error", "message"),
    [
        (Aggregate("median", ColumnRef("sales")), {}, ClarificationRequired, "cannot be split into parts"),
        (SALES, {"period": "2031-01"}, InvalidRequestError, "They cover Jan 2024 to Apr 2025"),
        (SALES, {"period": "2024-01"}, InvalidRequestError, "no earlier month"),
        (SALES, {"period": "2024-03-05"}, InvalidRequestError, "The data is by month"),
        (SALES, {"column": "region", "value": "Wset"}, InvalidRequestError, "West"),
        (SALES, {"direction": "sideways"}, InvalidRequestError, "not a valid direction"),
    ],
)
def test_a_request_that_cannot_be_answered_says_why(open_table, measure, arguments, error, message):
    with pytest.raises(error, match=message):
        explain(open_table(build_monthly_panel([1, 2, 3])), measure, **arguments)
