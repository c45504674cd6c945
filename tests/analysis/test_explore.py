from datetime import date, timedelta

import numpy as np
import pytest

import chartchat
from chartchat import events
from chartchat.analysis import charts
from chartchat.analysis.explore import search_tables
from chartchat.analysis.search import random_walk
from chartchat.analysis.table import build_analysis_tables
from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError
from chartchat.sample import SALES
from support import findings, shop

MONTHS = [date(2020 + index // 12, index % 12 + 1, 1) for index in range(36)]


def search_project(project):
    """The claims, before any is drawn."""
    return search_tables(build_analysis_tables(Dataset(project.tables))[0])


def generate_noise(count, seed=0):
    return np.random.default_rng(seed).normal(0, 1, count).round(2)


@pytest.mark.parametrize(("kind", "seed"), [(kind, index % 4) for index, kind in enumerate(findings.KINDS)])
def test_a_planted_pattern_is_found_drawn_and_stated_with_its_own_figures(tmp_path, kind, seed):
    path, plant = findings.write_planted_table(tmp_path / "planted.csv", kind, seed)
    project = chartchat.open(path)
    exploration = project.explore()
    assert plant.is_among(exploration)
    assert exploration.dropped == ()
    for finding in exploration:  # the key figures are those of the chart, or stated with their SQL
        assert finding.kind == "change" or finding.facts.verify(finding.sentences.fact) == []
    assert all(len(finding.sentences) == 5 and all(finding.sentences) for finding in exploration)


@pytest.mark.parametrize("family", [findings.write_noise_table, findings.write_autocorrelated_table])
@pytest.mark.parametrize("seed", [1, 23, 57])
def test_noise_gets_no_claim(tmp_path, family, seed):
    assert search_project(chartchat.open(family(tmp_path / "noise.csv", seed))) == []


def test_a_random_walk_is_described_and_gets_no_claim(open_table):
    steps = np.random.default_rng(4).normal(0, 3, 36)
    project = open_table({"Month": MONTHS, "Price": (100 + np.cumsum(steps)).round(1)})
    exploration = project.explore()
    assert {finding.kind for finding in exploration} == {"overview"}
    assert exploration[0].headline.startswith("Price went from 98 in Jan 2020 to")


def test_few_random_walks_pass_as_trends_and_real_trends_do():
    rng, weights = np.random.default_rng(1), np.ones(60)
    walks, trends = rng.normal(size=(200, 60)).cumsum(axis=1), rng.normal(size=(200, 60)) + np.arange(60) / 20
    assert sum(not random_walk.can_explain_trend(walk, weights) for walk in walks) <= 10
    assert not any(random_walk.can_explain_trend(trend, weights) for trend in trends)


def build_orders(row_count=1800):
    """Orders over 12 months in which each of three categorical columns has one value on half of the rows."""
    rng = np.random.default_rng(0)
    columns = {"Date": np.array([date(2024, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 366, row_count)])}
    for name in ("Region", "Channel", "Team"):
        columns[name] = rng.choice([f"{name} {letter}" for letter in "ABCD"], row_count, p=[0.5, 0.2, 0.15, 0.15])
    return columns | {"Sales": rng.uniform(50, 150, row_count).round(2)}


def test_at_most_one_finding_is_about_row_shares(open_table):
    columns = build_orders()
    del columns["Sales"]
    (claim,) = search_project(open_table(columns))
    assert all(f"{name} A" in claim.headline + claim.sentences.implication for name in ("Region", "Channel", "Team"))


def test_a_loss_comes_first_and_states_what_is_at_stake(open_table):
    columns = build_orders()
    profit = np.where(columns["Team"] == "Team D", -10, 10)
    (finding, *_) = open_table(columns | {"Profit": profit + np.resize([1, -1], 1800)}).explore()
    loss = -shop.plotted(finding.chart)["Team D"]
    assert (finding.kind, finding.headline) == ("loss", "Total profit is negative for Team D.")
    assert f"total profit would be {loss:,} (" in finding.sentences.implication


def test_the_driver_of_the_latest_change_is_a_finding(open_table):
    columns = build_orders(6000)
    is_hit = (columns["Date"] >= date(2024, 12, 1)) & (columns["Channel"] == "Channel B")
    claims = search_project(open_table(columns | {"Sales": np.where(is_hit, 5, columns["Sales"])}))
    assert "The fall in sales in Dec 2024 comes mainly from Channel B." in [claim.headline for claim in claims[:3]]


def test_a_few_customers_with_most_of_the_sales_are_a_concentration(open_table):
    customers = [f"Firm {a}{b}" for a in "ABCDEFGH" for b in "vwxyz"]
    rows = customers * 5 + customers[:4] * 45
    sales = np.repeat([9, 11] * 5, 38)
    share = sales[np.isin(rows, customers[:4])].sum() / sales.sum()
    claims = search_project(open_table({"Customer": rows, "Sales": sales}))
    assert claims[0].headline == f"4 of 40 customers account for {share:.1%} of sales."


def test_the_worst_group_of_an_outcome_rate_comes_first_with_its_excess_cases(open_table):
    columns = {
        "Plan": ["Monthly"] * 200 + ["Yearly"] * 200,
        "Fee": [80.5, 81.5] * 100 + [20.5, 21.5] * 100,
        "Churn": np.where(np.arange(400) % 10 < np.repeat([4, 1], 200), "Yes", "No"),
    }
    claim = search_project(open_table(columns))[0]
    assert claim.headline == "The churn rate is 30 points higher for Monthly than for Yearly."
    assert claim.sentences.implication.endswith(
        "80% of the cases. At the rate of the rest, there would be about 60 fewer."
    )


def test_a_running_total_is_described_at_its_latest_value(open_table):
    columns = {"Month": MONTHS[:12] * 2, "Team": ["Red"] * 12 + ["Blue"] * 12, "Hires to date": [*range(1, 13)] * 2}
    exploration = open_table(columns).explore()
    assert {finding.kind for finding in exploration} == {"overview"}
    assert shop.plotted(exploration[1].chart) == {"Red": 12, "Blue": 12}


def test_two_random_walks_are_not_reported_as_correlated(open_table):
    walks = {
        name: (500 + np.cumsum(generate_noise(400, seed))).round(2) for name, seed in (("height", 0), ("score", 9))
    }
    assert abs(np.corrcoef(*walks.values())[0, 1]) > 0.3
    days = [date(2020, 1, 1) + timedelta(index) for index in range(400)]
    assert "correlation" not in [claim.kind for claim in search_project(open_table({"day": days, **walks}))]


def test_a_difference_gives_the_two_averages(open_table):
    teams, level = ["Red", "Blue", "Green"] * 20, np.array([30, 10, 10] * 20)
    (finding, *_) = open_table({"Team": teams, "Score": level + np.repeat([-1.5, 1.5], 30)}).explore()
    assert finding.headline == "Average score is 3× as high for Red as for other teams."
    assert finding.sentences.fact == "It is 30 for Red, against 10 for other teams."
    assert shop.plotted(finding.chart) == {"Red": 30, "Blue": 10, "Green": 10}


def test_a_difference_names_the_group_at_the_end_of_its_chart(open_table):
    levels = {"Alder": (70, 200), "Birch": (60, 30), "Cedar": (50, 30)} | {f"Plot {n}": (100, 150) for n in "ABCDEFG"}
    plots = [name for name, (_, rows) in levels.items() for _ in range(rows)]
    scores = [levels[name][0] for name in plots] + 3 * generate_noise(len(plots))
    claims = search_project(open_table({"Plot": plots, "Score": scores.round(1)}))
    assert [claim.definition.style.highlight for claim in claims if claim.kind == "difference"] == [("Cedar",)]


def test_a_month_in_which_a_group_has_no_rows_counts_as_zero(open_table):
    days = [date(2020, 1, 1) + timedelta(index) for index in range(1096)]
    wet = {1: 25, 2: 20, 3: 15, 4: 10, 5: 6, 6: 5, 7: 3, 8: 5, 9: 8, 10: 12, 11: 18, 12: 22}
    sky = [
        "rain" if d.day <= wet[d.month] and (d.year, d.month) != (2021, 7) else ("sun", "fog")[d.day % 2] for d in days
    ]
    facts = {claim.headline: claim.sentences.fact for claim in search_project(open_table({"Day": days, "Sky": sky}))}
    headline = "The number of days for rain follows a yearly cycle, high in January and low in July."
    assert facts[headline] == "It averages 25 in January and 2 in July."


def test_two_associated_flags_are_one_finding(open_table):
    claims = search_project(open_table({"Swims": ["yes", "no"] * 50, "Sails": ["yes", "no"] * 40 + ["no", "yes"] * 10}))
    assert [claim.kind for claim in claims] == ["difference"]


@pytest.mark.parametrize(("extra", "is_a_mix"), [(0, True), (40, False)])
def test_a_confounded_difference_names_the_confounder(open_table, extra, is_a_mix):
    shops, goods = np.repeat(["Quay", "Mall"], 100), np.repeat(["Sofa", "Lamp", "Sofa", "Lamp"], [80, 20, 20, 80])
    price = np.where(goods == "Sofa", 100, 20) + extra * (shops == "Quay") + generate_noise(200)
    claims = search_project(open_table({"Shop": shops, "Goods": goods, "Price": price.round(2)}))
    (claim,) = (claim for claim in claims if claim.group_by[0].name == "Shop")
    assert ("with the same goods" in claim.sentences.implication) == is_a_mix


def test_one_of_many_groups_dominates_with_a_small_share(open_table):
    owners = [f"Owner {a}{b}" for a in "ABCDEFGH" for b in "vwxyz"] * 11 + ["Owner Av"] * 45
    assert [claim.definition.style.highlight for claim in search_project(open_table({"Owner": owners}))] == [
        ("Owner Av",)
    ]


def test_a_group_that_is_not_the_highest_says_which_is(open_table):
    plots = np.repeat(["Alder", "Birch", "Cedar", "Damson", "Elder"], [100, 4, 100, 100, 100])
    scores = np.select([plots == "Alder", plots == "Birch"], [20, 25], 10) + np.tile([-0.5, 0.5], 202)
    (finding, *_) = open_table({"Plot": plots, "Score": scores}).explore()
    assert finding.headline == "Average score is 96.1% higher for Alder than elsewhere, by plot."
    assert finding.sentences.fact.endswith("Birch is highest, at 25.")


def test_a_duplicate_column_an_id_and_a_partial_month_are_no_findings(open_table):
    days = [date(2022, 1, 1) + timedelta(index // 4) for index in range(4 * 368)]
    price = 50 + 5 * generate_noise(len(days))
    columns = {"Order ID": range(len(days)), "Day": days, "Sales": price.round(2), "Cents": (100 * price).round()}
    exploration = open_table(columns).explore()
    assert {finding.kind for finding in exploration} == {"overview"}
    assert "Jan 2023" not in exploration[0].text


def test_weekly_figures_are_not_totalled_by_month(open_table):
    weeks = [date(2021, 1, 4) + timedelta(7 * index) for index in range(150)]
    claims = search_project(open_table({"Week": weeks, "Sales": (100 + np.arange(150) + generate_noise(150)).round(2)}))
    assert [(claim.kind, claim.definition.query.measures[0].function) for claim in claims] == [("trend", "mean")]


@pytest.mark.parametrize("months", [24, 36])
def test_a_step_in_monthly_figures_is_dated(open_table, months):
    sales = 100 + 30 * (np.arange(months) >= 14) + 5 * generate_noise(months)
    (claim,) = search_project(open_table({"Month": MONTHS[:months], "Sales": sales.round(2)}))
    assert claim.headline == "Sales moved to a higher level around Mar 2021."


def test_an_outlier_row_is_not_attributed_to_its_group(open_table):
    weights = np.append(50 + generate_noise(59), 500).round(2)
    (finding, *_) = open_table({"Crew": ["Day", "Night", "Relief"] * 20, "Weight": weights}).explore()
    assert finding.headline.startswith("A row for Relief stands alone")
    assert finding.sentences.fact.startswith("That row has 500;")


def test_aggregate_members_are_excluded(open_table):
    countries = ["France", "Spain", "Italy", "Japan", "Kenya", "Peru", "India", "Chile", "Canada", "Ghana", "World"]
    exploration = open_table({"Country": countries, "Sales": [5, 9, 7, 3, 8, 6, 4, 2, 1, 10, 900]}).explore()
    assert set(shop.plotted(exploration[0].chart)) == set(countries) - {"World"}
    assert "such as World" in exploration.dropped[0]


def test_a_trend_over_two_digit_years_is_kept(open_table):
    years = np.repeat(np.arange(70, 83), 10)
    exploration = open_table({"Year": years, "Rating": (years - 60 + generate_noise(130)).round(1)}).explore()
    assert (exploration[0].kind, exploration.dropped) == ("trend", ())


def test_parent_rows_are_not_counted_with_their_children(tmp_path):
    lines = ["Item,Amount"]
    for parent, children in {"North": (10, 20, 35), "South": (1, 2, 4), "East": (5, 6, 9)}.items():
        lines += [f"{parent},{sum(children)}", *(f"  {parent} {n},{n}" for n in children)]
    project = chartchat.open(shop.write(tmp_path, "\n".join(lines)))
    assert project.tables[0].level
    assert shop.plotted(project.explore()[0].chart) == {"North": 65, "South": 7, "East": 20}
    assert "South" in project.decide("Which item has the lowest amount?").reply.partition(":")[0]


@pytest.mark.parametrize(
    "text",
    [
        "Town,Takings\nAvon,5\nBray,7\n",
        "Takings\n1\n5\n2.5\n",
        "Colour,Size\nred,big\nred,small\nblue,big\nred,big\n",
        "Orchard,2019,2020,2021\nHill,4,5,6\nVale,9,3,4\n",
    ],
)
def test_a_tiny_table_is_described_and_nothing_is_claimed(tmp_path, text):
    exploration = chartchat.open(shop.write(tmp_path, text)).explore()
    assert {finding.kind for finding in exploration} == {"overview"}


@pytest.mark.parametrize(
    "columns",
    [
        {"Note": [f"A remark of some length that is number {index} of its kind" for index in range(30)]},
        {"Town": ["Avon"], "Takings": [5]},
    ],
)
def test_free_text_or_a_single_row_is_said_to_hold_nothing_to_chart(open_table, columns):
    exploration = open_table(columns).explore()
    assert list(exploration) == []
    assert exploration.dropped[0].startswith("No chart was drawn")


def test_a_log_of_one_day_is_drawn_by_the_hour(open_table):
    times = [f"2024-03-13 {index // 6:02}:{index % 6}0" for index in range(144)]
    assert len(shop.plotted(open_table({"Time": times, "Load": 50 + generate_noise(144)}).explore()[0].chart)) == 24


def test_values_too_large_to_square_are_excluded(open_table):
    exploration = open_table({"Team": ["Red", "Blue"] * 10, "Size": ["1e308", "-1e308", "5", "7"] * 5}).explore()
    assert "Size was not searched: its values are too large to compute with." in exploration.dropped


def test_a_focus_puts_its_column_first():
    assert "Discount" in chartchat.open(SALES).explore("discounts")[0].columns


def test_a_focus_that_names_nothing_says_so(shop_file):
    assert any("morale" in note for note in chartchat.open(shop_file).explore("morale").dropped)


def test_a_chart_that_cannot_be_drawn_is_accounted_for_and_progress_names_each_stage(open_table, monkeypatch):
    def refuse(definition, dataset):
        raise InvalidRequestError("it is too wide.")

    monkeypatch.setattr(charts, "build_chart", refuse)
    received = []
    with events.listening(received.append):
        exploration = open_table({"Month": MONTHS, "Sales": 100 + 5 * np.arange(36) + generate_noise(36)}).explore()
    assert "The trend chart of month and sales was dropped: it is too wide." in exploration.dropped
    assert all(stage in str(received) for stage in ("Comparing groups", "Following time", "Drawing findings"))


def test_a_rate_finding_can_be_adopted_and_edited(tmp_path):
    project = chartchat.open(findings.write_planted_table(tmp_path / "claims.csv", "difference", 2)[0])
    finding = next(finding for finding in project.explore() if "status" in finding.columns)
    project.adopt(finding)
    turn = chartchat.open(project.id).ask("make it green")
    assert turn.status == "done"
    assert shop.plotted(turn.chart) == pytest.approx(shop.plotted(finding.chart))
