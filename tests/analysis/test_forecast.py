import sys
from copy import replace
from datetime import date, timedelta

import numpy as np
import pytest

from chartchat.analysis.forecast import forecast_chart
from chartchat.chart import patterns
from chartchat.chart.chart import Chart
from chartchat.chart.definition import ChartDefinition, Encoding, Forecast
from chartchat.chart.forecast import models
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.query.nodes import Aggregate, ColumnRef, Query, TimeBucket

MONTHS = [date(2020 + index // 12, index % 12 + 1, 1) for index in range(60)]
SEASON = [10, 12, 30, 18, 22, 40, 44, 35, 20, 15, 28, 60]


def draw_chart(definition, project):
    return Chart(patterns.build_spec(definition, project.dataset), project.dataset)


def get_rows(definition, project):
    return patterns.build_chart(definition, project.dataset).plot.rows


def test_a_repeating_series_is_continued_and_drawn_dashed_with_an_interval(open_table):
    project = open_table({"Month": MONTHS[:24], "Sales": SEASON * 2})
    analysis = forecast_chart(project.dataset, None, {"horizon": 3, "unit": "month"})
    assert "10 for Jan 2022" in analysis.text and "That makes 52 for Jan 2022 to Mar 2022" in analysis.text
    assert "the seasonal naive method, which was off by 0% on average" in analysis.text
    (definition,) = analysis.definitions
    assert [row["_forecast"] for row in get_rows(definition, project) if row["sum_sales"] is None] == SEASON[:3]
    marks = [layer["mark"] for layer in draw_chart(definition, project).to_dict()["layer"]]
    assert [(mark["type"], "strokeDash" in mark) for mark in marks] == [
        ("line", False),
        ("area", False),
        ("line", True),
    ]


def test_exponential_smoothing_wins_on_a_trend_and_its_interval_holds_the_continuation():
    rng = np.random.default_rng(0)
    values = 100 + 3 * np.arange(54) + np.resize(SEASON, 54) + rng.normal(0, 3, 54)
    forecast = models.forecast_series(values[:48], 6, 12)
    assert forecast.method == "ets"
    assert forecast.backtest.mean_absolute_error < forecast.alternative_backtest.mean_absolute_error / 2
    assert np.abs(values[48:] - forecast.values).mean() < 12  # the seasonal naive forecast is 36 too low
    assert ((forecast.lower <= values[48:]) & (values[48:] <= forecast.upper)).sum() >= 3


def test_intervals_cover_about_four_fifths_of_noisy_continuations():
    series = 50 + np.random.default_rng(1).normal(0, 5, (8, 24))
    forecasts = [(models.forecast_series(values[:18], 6, 1), values[18:]) for values in series]
    assert 0.65 <= np.mean([(f.lower <= actual) & (actual <= f.upper) for f, actual in forecasts]) <= 0.95


def test_a_partial_last_month_is_left_out_and_forecast(open_table):
    days = [date(2023, 1, 1) + timedelta(index) for index in range(370)]  # to 5 January 2024
    project = open_table({"Day": days, "Sales": [10] * 370})
    analysis = forecast_chart(project.dataset, None, {"horizon": 2, "unit": "month"})
    assert "Jan 2024 is incomplete, so it is left out" in analysis.text
    (january,) = (row for row in get_rows(analysis.definitions[0], project) if row["month"] == date(2024, 1, 1))
    assert january["sum_sales"] is None and 280 <= january["_forecast"] <= 320


def test_a_forecast_follows_a_refresh(open_table):
    project = open_table({"Month": MONTHS[:24], "Sales": SEASON * 2})
    project.ask("sales by month")
    assert project.ask("forecast the next 2 months").status == "done"
    open_table({"Month": MONTHS[:26], "Sales": (SEASON * 3)[:26]})
    project.refresh()
    rows = get_rows(project.get().definition, project)
    assert {row["month"]: row["_forecast"] for row in rows[-2:]} == {MONTHS[26]: 30, MONTHS[27]: 18}


def test_each_line_gets_its_own_forecast(open_table):
    columns = {"Year": [*range(2010, 2020)] * 2, "Site": ["Quay"] * 10 + ["Mall"] * 10, "Sales": [5] * 10 + [9] * 10}
    project = open_table(columns)
    query = Query(
        project.tables[0].name, (ColumnRef("year"), ColumnRef("site")), (Aggregate("sum", ColumnRef("sales")),)
    )
    (definition,) = forecast_chart(project.dataset, ChartDefinition(query), {"until": "2021"}).definitions
    future = {(row["year"], row["site"]): row["_forecast"] for row in get_rows(definition, project)[-4:]}
    assert future == {(2020, "Quay"): 5, (2021, "Quay"): 5, (2020, "Mall"): 9, (2021, "Mall"): 9}


def test_a_short_history_is_declined_and_a_long_horizon_gets_a_choice(open_table):
    with pytest.raises(InvalidRequestError, match="it has 7 whole months, and I need at least 8"):
        forecast_chart(open_table({"Month": MONTHS[:7], "Sales": SEASON[:7]}).dataset, None, {})
    with pytest.raises(ClarificationRequired) as raised:
        forecast_chart(open_table({"Month": MONTHS[:10], "Sales": SEASON[:10]}).dataset, None, {"horizon": 6})
    assert raised.value.choices == ("forecast sales for the next 5 months",)


def test_an_edit_that_rules_out_the_forecast_leaves_a_note(open_table):
    project = open_table({"Month": MONTHS[:24], "Sales": SEASON * 2})
    query = Query(
        project.tables[0].name, (TimeBucket(ColumnRef("month"), "year"),), (Aggregate("sum", ColumnRef("sales")),)
    )
    definition = ChartDefinition(query, Encoding("line"), annotations=(Forecast(2),))
    assert "No forecast. The history is too short" in str(draw_chart(definition, project).spec["title"])
    assert "only on a line" in str(draw_chart(replace(definition, encoding=Encoding("bar")), project).spec["title"])


def test_without_statsmodels_the_error_gives_the_install_line(open_table, monkeypatch):
    monkeypatch.setitem(sys.modules, "statsmodels.tsa.exponential_smoothing.ets", None)
    with pytest.raises(InvalidRequestError, match=r"pip install 'chartchat\[forecast\]'"):
        forecast_chart(open_table({"Month": MONTHS[:12], "Sales": SEASON[::-1]}).dataset, None, {})
