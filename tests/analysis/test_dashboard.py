from datetime import date, timedelta

import numpy as np
import pytest

import chartchat
from chartchat.analysis.charts import build_chart
from chartchat.analysis.dashboard import build_dashboard
from chartchat.analysis.report.kpis import build_kpi_cards
from chartchat.chart.definition import ChartDefinition
from chartchat.errors import InvalidRequestError
from chartchat.query.nodes import AbsolutePeriod, Aggregate, ColumnRef, InPeriod, InSet, Query, Rate, TimeBucket
from chartchat.query.resolve import resolve_query
from chartchat.sample import SALES

DAYS = [date(2024, 11, 1) + timedelta(index) for index in range(160)]  # to 9 April 2025
ORDERS = {
    "Day": DAYS,
    "Region": ["East", "West"] * 80,
    "Sales": [day.month for day in DAYS],
    "Cost": [day.month for day in DAYS],
    "Late": ["Yes" if day.month == 3 else "No" for day in DAYS],
}
TOTAL_SALES = Aggregate("sum", ColumnRef("sales"))


def list_subjects(project):
    definitions = build_dashboard(project.dataset).definitions
    return [resolve_query(definition.query, project.dataset).description.subject for definition in definitions]


def build_cards(project, *parts):
    """Return the cards of a chart for each (dimensions, measure, filters)."""
    queries = (Query(project.tables[0].name, dimensions, (measure,), where) for dimensions, measure, where in parts)
    cards = build_kpi_cards([build_chart(ChartDefinition(query), project.dataset) for query in queries])
    return [(card.label, card.period, card.value, card.change, card.is_favourable) for card in cards]


def test_a_sales_dashboard_has_trends_and_breakdowns():
    subjects = list_subjects(chartchat.open(SALES))
    assert subjects[:2] == ["revenue by month", "profit by month"]
    assert len(set(subjects)) == 6 and "revenue by region" in subjects


def test_a_customer_dashboard_leads_with_the_dimension_that_separates_its_outcome(open_table):
    columns = {
        "Customer ID": range(200),
        "Region": ["East", "West"] * 100,
        "Plan": ["Monthly"] * 100 + ["Yearly"] * 100,
        "Churn": np.where(np.arange(200) // 2 % 10 < np.repeat([4, 1], 100), "Yes", "No"),
    }
    assert list_subjects(open_table(columns))[0] == "churn rate by plan"


def test_a_dashboard_from_chat_is_pinned_and_reported_with_its_cards(open_table, tmp_path):
    project = open_table(ORDERS)
    turn = project.ask("make a dashboard")
    page = project.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert turn.status == "done" and page.count("<figure") == len(turn.charts) == len(project.pinned_charts) > 3
    assert '<dd class="change good">+66% on Feb 2025</dd>' in page


def test_a_summary_table_is_broken_down_by_its_row_labels(open_table):
    assert list_subjects(open_table({"Town": ["Avon", "Bray", "Cork"], "Sales": [5, 9, 7]})) == ["sales by town"]


def test_a_table_with_nothing_to_draw_gets_no_dashboard(open_table):
    with pytest.raises(InvalidRequestError, match="nothing to put on a dashboard"):
        build_dashboard(open_table({"Town": ["Avon"], "Sales": [5]}).dataset)


def test_cards_compare_the_latest_whole_period_with_the_one_before(open_table):
    region, month = (ColumnRef("region"),), (TimeBucket(ColumnRef("day"), "month"),)
    late_rate = Rate(InSet(ColumnRef("late"), ("Yes",)))
    parts = [
        (region, TOTAL_SALES, ()),
        (month, TOTAL_SALES, ()),
        (month, Aggregate("sum", ColumnRef("cost")), ()),
        (month, late_rate, ()),
    ]
    assert build_cards(open_table(ORDERS), *parts) == [  # 31 days of 3 against 28 days of 2; April is partial
        ("Sales", "Mar 2025", "93", "+66% on Feb 2025", True),
        ("Cost", "Mar 2025", "93", "+66% on Feb 2025", False),
        ("Late rate", "Mar 2025", "100%", "+100 points on Feb 2025", False),
    ]


def test_a_card_keeps_the_filters_of_its_chart(open_table):
    where = (InSet(ColumnRef("region"), ("East",)), InPeriod(ColumnRef("day"), AbsolutePeriod("2024-12", "2024-12")))
    ((label, period, value, change, _),) = build_cards(open_table(ORDERS), ((ColumnRef("late"),), TOTAL_SALES, where))
    assert (label, period, value, change) == ("Sales (East)", "Dec 2024", "192", "+16% on Nov 2024")


def test_a_card_without_dates_has_the_overall_value(open_table):
    project = open_table({"Region": ["East", "West"], "Sales": [3, 4]})
    assert build_cards(project, ((ColumnRef("region"),), TOTAL_SALES, ())) == [("Total sales", "", "7", "", None)]
