"""Growth, averages of totals and the top few of each group, against the same sums in plain Python."""

import random
from collections import Counter
from datetime import date, timedelta
from statistics import mean, median

import pytest

import chartchat
from support import shop

TOWNS = ("Avon", "Bray", "Cork")


def _generate_rows():
    """From 1 January 2023 to 10 March 2025, with nothing in May 2024 and nothing for Cork in August 2024."""
    rng = random.Random(1)
    for day in (date(2023, 1, 1) + timedelta(n) for n in range(800)):
        for town in rng.sample(TOWNS, 2):
            if str(day)[:7] != "2024-05" and (town, str(day)[:7]) != ("Cork", "2024-08"):
                yield day, town, rng.choice(["Tea", "Cake", "Soup", "Jam"]), rng.randint(1, 99)


ROWS = list(_generate_rows())


def sum_takings(key, keep=lambda day, town, line: True):
    sums = Counter()
    for *row, takings in ROWS:
        if keep(*row):
            sums[key(*row)] += takings
    return sums


def sum_by_town(first, last, lines=None):
    return sum_takings(lambda d, t, _: t, lambda d, _, line: first <= str(d) <= last and line in (lines or [line]))


@pytest.fixture
def project(tmp_path):
    text = "Date,Town,Dish,Takings\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS)
    return chartchat.open(shop.write(tmp_path, text))


@pytest.mark.parametrize(
    ("request_text", "before", "now"),
    [
        ("takings growth by town", ("2023", "2023-12-31"), ("2024", "2024-12-31")),
        ("which towns grew the most in 2025", ("2024", "2024-03-10"), ("2025", "2025-03-10")),
        ("growth by town in Q3 2024", ("2024-04", "2024-06-30"), ("2024-07", "2024-09-30")),
        ("growth by town from March 2024 to July 2024", ("2024-03", "2024-03-31"), ("2024-07", "2024-07-31")),
        ("year over year growth by town in July 2024", ("2023-07", "2023-07-31"), ("2024-07", "2024-07-31")),
        ("which towns grew most month over month", ("2025-01", "2025-01-31"), ("2025-02", "2025-02-28")),
        ("takings growth by town for Tea", ("2023", "2023-12-31", ["Tea"]), ("2024", "2024-12-31", ["Tea"])),
    ],
)
def test_growth_between_two_like_periods(project, request_text, before, now):
    before, now = sum_by_town(*before), sum_by_town(*now)
    assert shop.plotted(project.ask(request_text).chart) == pytest.approx(
        {t: 100 * (now[t] / before[t] - 1) for t in TOWNS}
    )


@pytest.mark.parametrize(
    "request_text",
    [
        ["month over month change in takings for Cork in 2024"],
        ["monthly takings for Cork in 2024", "change from last month"],
    ],
)
def test_a_month_is_compared_with_the_calendar_month_before_and_an_empty_one_is_zero(project, request_text):
    sums = sum_takings(lambda d, *_: d.year * 12 + d.month, lambda d, town, _: town == "Cork")
    months = range(2024 * 12 + 1, 2025 * 12 + 1)
    drawn = shop.plotted([project.ask(request) for request in request_text][-1].chart)
    assert [drawn[month] for month in sorted(drawn)] == [sums[m] - sums[m - 1] for m in months]


def test_growth_of_whole_years(tmp_path):
    text = "Town,2023,2024,2025\nAvon,1,2,5\nBray,10,0,40\nCork,4,8,6\n"
    turn = chartchat.open(shop.write(tmp_path, text, "harvest.csv")).ask("which towns grew the most")
    assert shop.plotted(turn.chart) == {"Avon": 150, "Bray": None, "Cork": -25}


@pytest.mark.parametrize(("word", "order"), [("top", 1), ("bottom", -1)])
def test_the_ends_of_each_group(project, word, order):
    expected = {}
    for town in TOWNS:
        sums = sum_takings(lambda d, t, line: line, lambda d, t, _, town=town: t == town and d.year == 2023)
        expected |= {(town, dish): total for dish, total in sums.most_common()[::order][:2]}
    assert shop.plotted(project.ask(f"{word} 2 dishes in each town by takings in 2023").chart) == expected


def test_a_tie_for_the_last_place_keeps_both(tmp_path):
    text = "Town,Dish,Takings\nAvon,Tea,5\nAvon,Jam,2\nAvon,Jam,3\nAvon,Pie,1\nBray,Pie,9\nBray,Tea,1\n"
    turn = chartchat.open(shop.write(tmp_path, text)).ask("best dish in each town")
    assert shop.plotted(turn.chart) == {("Avon", "Jam"): 5, ("Avon", "Tea"): 5, ("Bray", "Pie"): 9}


def test_a_growth_chart_takes_follow_ups(project):
    project.ask("takings growth by town")
    filtered = shop.plotted(project.ask("only Tea").chart)
    regrouped = shop.plotted(project.ask("by dish instead").chart)
    assert filtered == shop.plotted(project.ask("takings growth by town for Tea").chart)
    assert regrouped == shop.plotted(project.ask("takings growth by dish for Tea").chart)


def test_growth_of_several_times_is_still_a_percentage(tmp_path):
    text = "Town,2024,2025\nAvon,2,15\nBray,10,11\n"
    turn = chartchat.open(shop.write(tmp_path, text, "harvest.csv")).ask("growth by town")
    assert "Avon is highest, at 650%" in turn.reply


def test_the_one_that_fell_most_comes_first(project):
    turn = project.ask("which town declined the most from July 2024 to August 2024")
    assert turn.reply.startswith("Cork") and "-100%" in turn.reply


def test_an_average_day_counts_a_town_without_rows_as_zero_and_skips_closed_days(project):
    days = {day for day, *_ in ROWS if day.year == 2024}
    expected = {town: total / len(days) for town, total in sum_by_town("2024", "2024-12-31", ["Tea"]).items()}
    assert shop.plotted(project.ask("average daily takings by town for Tea in 2024").chart) == pytest.approx(expected)


@pytest.mark.parametrize(("word", "statistic"), [("average", mean), ("median", median), ("max", max)])
def test_monthly_totals_leave_out_the_unfinished_month(project, word, statistic):
    months = {(day.year, day.month) for day, *_ in ROWS} - {(2025, 3)}
    sums = sum_takings(lambda d, town, _: (town, d.year, d.month))
    expected = {town: statistic(sums[town, *month] for month in months) for town in TOWNS}
    assert shop.plotted(project.ask(f"{word} monthly takings by town").chart) == pytest.approx(expected)


def test_an_average_count_of_rows_a_week(project):
    weeks = Counter((day - date(2023, 1, 1)).days // 7 for day, *_ in ROWS if day < date(2025, 3, 9))
    assert f"{mean(weeks.values()):.2f}" in project.ask("average number of rows per week").reply
