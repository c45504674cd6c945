"""Numbers that are easy to get wrong: over gaps and part periods, of shares, means and distinct counts."""

from datetime import date, timedelta

import pytest

from chartchat.chart import checks
from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError
from support.drawing import BAR, build_dataset, get_marks, get_subtitle, get_texts, make_chart, read_mark_values

LINE = {"pattern": "line", "x": "day", "y": "takings"}
MONTHLY = LINE | {"time_unit": "month"}


def daily(folder, first, last, skip=lambda day: False):
    """Takings of 1 in each of two towns on each day."""
    days = [first + timedelta(step) for step in range((last - first).days + 1)]
    rows = [f"{day},{town},1" for day in days if not skip(day) for town in ("Avon", "Bray")]
    return build_dataset(folder, "\n".join(["Day,Town,Takings", *rows]))


def values(chart):
    return [row[-1] for row in chart.numbers().result.rows]


@pytest.fixture
def gappy(tmp_path):
    return daily(tmp_path, date(2024, 1, 1), date(2024, 12, 31), lambda day: day.month in (5, 6))


@pytest.mark.parametrize("more", [{}, {"labels": True}, {"color": "town"}, {"pattern": "area", "color": "town"}])
def test_a_line_stops_at_a_gap_and_the_chart_names_it(gappy, more):
    chart = make_chart(gappy, MONTHLY | more)
    blanks = {row[0] for row in chart.numbers().result.rows if row[-1] is None}
    assert blanks == {date(2024, 5, 1)} and sum(filter(None, values(chart))) == 2 * 305
    paths = [part.split('"')[0] for part in chart.svg().split(' d="')[1:]]
    assert any(path.count("M") == 2 for path in paths)
    assert get_subtitle(chart) == "No rows for May 2024 to Jun 2024"
    assert checks.check_and_repair_chart(chart).problems == ()


def test_a_broken_line_keeps_raw_edits_and_heals_when_the_gap_is_filtered_out(gappy):
    thick = [{"op": "add", "path": "/mark/strokeWidth", "value": 7}]
    assert None in values(make_chart(gappy, MONTHLY, thick, {"labels": True}, {"clear": ["labels"]}))
    healed = make_chart(gappy, MONTHLY, thick, {"filters": [{"column": "day", "op": ">", "values": ["2024-09"]}]})
    assert (values(healed), healed.spec["mark"]["strokeWidth"]) == ([62, 60, 62], 7)


def test_bars_leave_room_for_a_period_with_no_rows(gappy):
    bars = get_marks(make_chart(gappy, MONTHLY | {"pattern": "bar"}), "rect")
    assert bars[4].x - bars[3].x == pytest.approx(3 * (bars[1].x - bars[0].x))


def test_weekends_and_regular_steps_are_no_gaps(tmp_path):
    weekdays = daily(tmp_path, date(2024, 1, 1), date(2024, 2, 29), lambda day: day.weekday() > 4)
    census = build_dataset(tmp_path, "Year,Homes\n1990,4\n2000,5\n2010,7\n2020,8\n", "census")
    for chart in (make_chart(weekdays, LINE), make_chart(census, {"pattern": "line", "x": "year", "y": "homes"})):
        assert None not in values(chart) and get_subtitle(chart) == ""


def test_a_rolling_mean_spans_days_not_rows(tmp_path):
    rows = ["2024-03-01,2", "2024-03-01,4", "2024-03-02,9", "2024-03-03,3", "2024-03-06,12", "2024-03-07,6"]
    data = build_dataset(tmp_path, "\n".join(["Day,Takings", *rows]))
    totals, means = (make_chart(data, LINE | {"rolling": 3, "aggregate": word}) for word in ("sum", "mean"))
    assert values(totals) == [6, 7.5, 6, 4, 1, 4, 6]
    assert values(means) == [3, 6, 5, 12, 9]


def test_a_rolling_mean_of_weekly_readings_is_not_called_daily(tmp_path):
    data = daily(tmp_path, date(2024, 1, 1), date(2024, 3, 1), lambda day: day.weekday() > 0)
    assert make_chart(data, LINE | {"rolling": 4}).title.startswith("28-day rolling average")


@pytest.mark.parametrize(
    ("slots", "note"),
    [
        ({}, "Jun 2025 is incomplete: the rows end on 12 Jun 2025"),
        ({"time_unit": "year"}, "2025 is incomplete: the rows end on 12 Jun 2025"),
        ({"pattern": "slope", "x": "town", "color": "day", "time_unit": "year"}, "2025 is incomplete"),
        ({"time_unit": "week"}, "The last week is incomplete"),
        ({"time_unit": "month_of_year"}, "some months count more years than others"),
        ({"filters": [{"column": "day", "op": "<", "values": ["2024-03-16"]}]}, "the rows end on 15 Mar 2024"),
        ({"filters": [{"column": "day", "values": ["2024"]}]}, None),
        ({"aggregate": "mean"}, None),
    ],
)
def test_the_total_of_a_part_period_is_marked(tmp_path, slots, note):
    said = get_subtitle(make_chart(daily(tmp_path, date(2024, 1, 1), date(2025, 6, 12)), MONTHLY | slots))
    assert note in said if note else said == ""


def test_a_stock_is_taken_at_its_latest_year_and_a_flow_says_that_it_is_summed(tmp_path):
    rows = [
        f"{town},{year},{year - 2000 + extra},2"
        for town, extra in (("Avon", 100), ("Bray", 0))
        for year in (2021, 2022, 2023)
    ]
    data = build_dataset(tmp_path, "\n".join(["Town,Year,Population,Births", *rows]))
    stock, flow = (make_chart(data, BAR | {"y": name}) for name in ("population", "births"))
    assert (values(stock), stock.title) == ([123, 23], "Population by town: 2023")
    assert (values(flow), get_subtitle(flow)) == ([6, 6], "Summed over 2021 to 2023")
    assert values(make_chart(data, BAR | {"y": "population"}, {"filters": [{"column": "year", "values": [2021]}]})) == [
        121,
        21,
    ]


def test_the_long_form_of_a_table_names_no_aggregate_where_each_point_is_one_cell(tmp_path):
    data = build_dataset(tmp_path, "Town,2021,2022,2023\nAvon,3.5,4,5\nBray,1,2.5,3\n", "price_index")
    long = next(table.name for table in data.tables if table.long_of)
    assert make_chart(
        data, {"pattern": "line", "table": long, "x": "year", "y": "value", "color": "town"}
    ).title.startswith("Price index: average value by")


def test_a_total_asked_of_one_measure_is_not_taken_of_a_rate(tmp_path):
    data = build_dataset(tmp_path, "Town,Takings,Uptake\nAvon,5,10%\nAvon,7,30%\nBray,1,50%\nBray,2,70%\n")
    total = BAR | {"aggregate": "sum"}
    assert values(make_chart(data, total, {"y": "uptake"})) == [60, 20]
    assert read_mark_values(
        make_chart(data, total | {"pattern": "bar_line", "also": ["uptake"]}), "symbol", "Average uptake"
    ) == [
        (20,),
        (60,),
    ]
    assert get_texts(make_chart(data, BAR | {"pattern": "pie", "y": "uptake"})) == ["Avon · 20%", "Bray · 60%"]


def test_a_pie_of_percents_shows_them_and_not_their_shares(tmp_path):
    data = build_dataset(tmp_path, "Town,Turnout\nAvon,60%\nBray,20%\n")
    assert sorted(get_texts(make_chart(data, {"pattern": "pie", "x": "town", "y": "turnout"}))) == [
        "Avon · 60%",
        "Bray · 20%",
    ]


@pytest.mark.parametrize(
    ("slots", "label"),
    [
        ({"aggregate": "mean", "reference": "mean"}, "Overall average: 55.6"),  # the mean of the four means is 49.4
        ({"aggregate": "mean", "reference": "mean", "top": 1, "color": "line"}, "Overall average: 55.6"),
        ({"aggregate": "median", "reference": "median"}, "Overall median: 40"),
        ({"y": "profit", "per": "takings", "reference": "mean"}, "Overall: 0.0629"),
        ({"reference": "mean", "top": 2}, "Average of those shown: 198"),
    ],
)
def test_a_mean_line_says_what_it_is_the_mean_of(data, slots, label):
    assert get_texts(make_chart(data, BAR | slots)) == [label]


def test_a_share_is_of_the_whole_after_a_filter_on_groups(data):
    large = [{"column": "takings", "aggregate": "sum", "op": ">", "values": [100]}]
    assert values(make_chart(data, BAR | {"share": True, "filters": large})) == pytest.approx(
        [22500 / 445, 17000 / 445]
    )


@pytest.mark.parametrize("kind", ["bar", "line"])
def test_the_shares_of_a_period_count_the_series_that_are_left_out(data, kind):
    chart = make_chart(
        data, LINE | {"pattern": kind, "time_unit": "year", "color": "town", "stack": "percent", "top": 1}
    )
    assert values(chart) == pytest.approx([15000 / 180, 7500 / 265])


def test_running_shares_are_shares_of_running_totals(data):
    chart = make_chart(data, LINE | {"time_unit": "year", "color": "line", "share": True, "running_total": True})
    assert values(chart) == pytest.approx([5000 / 180, 13000 / 180, 19500 / 445, 25000 / 445])


def test_a_running_total_runs_in_the_order_drawn(data):
    chart = make_chart(data, BAR | {"y": "profit", "running_total": True, "sort": "value_desc"})
    assert read_mark_values(chart, "rect", "Town", "Cumulative profit") == [
        ("Avon", 50),
        ("Cork", 56),
        ("Deal", 58),
        ("Bray", 28),
    ]


VISITS = (
    "Town,Line,Guest,Takings\nAvon,Tea,Ann,1\nAvon,Tea,Bo,1\nAvon,Tea,,1\nAvon,Cake,Ann,90\nAvon,Cake,Bo,1.5\n"
    "Avon,Bun,Ann,80\nBray,Tea,Cy,5\nBray,Tea,Di,6\nBray,Tea,Ann,7"
)
GUESTS = BAR | {"y": "guest", "aggregate": "distinct"}


def test_a_blank_is_no_distinct_value(tmp_path):
    assert values(make_chart(build_dataset(tmp_path, VISITS), GUESTS)) == [3, 2]


@pytest.mark.parametrize("slots", [GUESTS, BAR | {"aggregate": "median"}])
def test_a_split_chart_ranks_by_the_median_or_distinct_count_of_all_the_rows(tmp_path, slots):
    assert read_mark_values(
        make_chart(build_dataset(tmp_path, VISITS), slots | {"color": "line", "top": 1}), "rect", "Town"
    ) == [("Bray",)]


def test_distinct_counts_are_stacked_to_100_percent_only_if_no_value_is_in_two_segments(tmp_path):
    data, stacked = build_dataset(tmp_path, VISITS), GUESTS | {"color": "line", "stack": "percent"}
    with pytest.raises(InvalidRequestError, match="several groups"):
        make_chart(data, stacked)
    assert values(make_chart(data, stacked | {"filters": [{"column": "line", "values": ["Tea"]}]})) == [1, 1]


@pytest.mark.parametrize(
    ("slots", "said"),
    [
        ({"aggregate": "mean", "running_total": True}, "no running total"),
        ({"y": "profit", "color": "line", "stack": "percent", "labels": True}, "negative"),
        ({"y": "profit", "share": True, "filters": [{"column": "line", "values": ["Cake"]}]}, "not above zero"),
        ({"also": ["profit"], "reference": "mean"}, "no one mean"),
    ],
)
def test_a_number_with_no_meaning_is_refused(data, slots, said):
    with pytest.raises(InvalidRequestError, match=said):
        make_chart(data, BAR | slots)


def test_a_kpi_keeps_the_digits_of_a_large_sum_of_small_cells(tmp_path):
    data = build_dataset(tmp_path, "\n".join(["Town,Takings", *["Avon,0.75"] * 1646]))
    assert get_texts(make_chart(data, {"pattern": "kpi", "y": "takings"})) == ["1,234.5"]


def test_a_waterfall_does_not_add_a_subtotal_again(tmp_path):
    data = build_dataset(tmp_path, "Step,Amount\nSales,500\nGoods,-200\nGross profit,300\nWages,-160\nNet profit,140\n")
    chart = make_chart(data, {"pattern": "waterfall", "x": "step", "y": "amount"})
    assert read_mark_values(chart, "rect", "Running total") == [(500,), (300,), (300,), (140,), (140,)]
    assert len(get_marks(chart, "rule")) == 4


def test_single_rows_that_share_a_label_are_said_to_be_stacked(data):
    assert get_subtitle(make_chart(data, BAR | {"aggregate": "none"})) == "Rows with the same town are stacked"


def test_a_filter_stays_on_its_column_when_others_are_swapped(data):
    large = {"filters": [{"column": "takings", "op": ">", "values": [60]}]}
    chart = make_chart(data, BAR, large, {"y": "profit"}, {"x": "line"})
    assert (values(chart), get_subtitle(chart)) == ([60, -36], "Where takings is over 60")


def test_one_level_of_parent_rows_is_sized_for_the_rows_that_it_has(tmp_path):
    rows = [f"A place with a long name {number},{number}.5,{1 if number < 3 else 2}" for number in range(300)]
    table = build_dataset(tmp_path, "\n".join(["Town,Takings,Depth", *rows])).get_table()
    chart = make_chart(
        Dataset([table.model_copy(update={"level": "depth"})]), BAR | {"show_all": True, "horizontal": True}
    )
    assert len(values(chart)) == 3 and chart.spec["height"] < 400
