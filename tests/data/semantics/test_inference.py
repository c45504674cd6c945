from datetime import date, timedelta

import numpy as np
import pytest

import chartchat
from chartchat.data.dataset import Dataset
from chartchat.data.semantics.inference import infer_semantics
from chartchat.data.semantics.overrides import SemanticOverride, apply_overrides
from chartchat.data.table import Table
from support.findings import write_table

MONTHS = [date(2021 + index // 12, index % 12 + 1, 1) for index in range(36)]
DAYS = [date(2023, 1, 1) + timedelta(index) for index in range(120)]


def infer_table(table):
    dataset = Dataset([table])
    return infer_semantics(table, lambda sql: dataset.run_query(sql, limit=None).rows, table.name)


@pytest.fixture
def read_table(tmp_path):
    def read_columns(columns, name="table"):
        return chartchat.open(write_table(tmp_path / f"{name}.csv", columns)).tables[0]

    return read_columns


def get_semantics(table):
    return {column.name: column.semantics for column in table.columns}


def test_the_head_noun_and_the_unit_decide_the_quantity(read_table):
    expected = {
        "Net Sales": ("money", "additive"),
        "Total Price": ("money", "additive"),
        "UnitPrice": ("unit_price", "non_additive"),
        "Unit Cost": ("unit_price", "non_additive"),
        "Cost per Click": ("unit_price", "non_additive"),
        "Average Revenue": ("money", "non_additive"),
        "Number of Ratings": ("count", "additive"),
        "Rating Count": ("count", "additive"),
        "Sales Growth": ("rate", "non_additive"),
        "taxrate": ("rate", "non_additive"),
        "Fill (%)": ("rate", "non_additive"),
        "Hours Worked": ("duration", "additive"),
        "Days to Close": ("duration", "non_additive"),
        "Duration (min)": ("duration", "non_additive"),
        "Water Temp": ("reading", "non_additive"),
        "Review Score": ("score", "non_additive"),
        "Salary": ("money", "non_additive"),
        "Parcels": ("count", "additive"),
    }
    semantics = get_semantics(read_table({name: [12, 340, 56, 7] for name in expected}))
    assert {name: (item.quantity, item.additivity) for name, item in semantics.items()} == expected
    assert semantics["Salary"].is_summable and not semantics["UnitPrice"].is_summable


def test_values_decide_where_the_name_is_unknown(read_table):
    rng = np.random.default_rng(0)
    table = read_table({
        "Day": DAYS,
        "Foo": rng.random(120).round(3),
        "Bar": rng.choice([1, 2, 3, 4, 5], 120, p=[0.1, 0.15, 0.4, 0.25, 0.1]),
        "Baz": rng.lognormal(3, 1, 120).round(2),
        "Qux": np.repeat([0.75, 1.5, 4.25, 9.5], 30),
    })  # fmt: skip
    additivities = [column.semantics.additivity for column in table.columns]
    assert additivities == [None, "non_additive", "non_additive", "additive", "non_additive"]


def test_whole_numbers_under_an_entity_noun_are_ids(read_table):
    table = read_table({"Patient": [7104, 7311, 7560, 7002], "Patients": [3, 9, 4, 1]})
    assert [(c.semantics.entity, c.semantics.additivity) for c in table.columns] == [
        ("patient", None),
        (None, "additive"),
    ]
    assert (table.semantics.entity, table.semantics.main_measure) == ("patient", "patients")


def test_a_stock_is_semi_additive_only_in_a_periodic_table(read_table):
    counts = np.random.default_rng(0).integers(20, 90, 72)
    panel = read_table(
        {"Month": MONTHS * 2, "Team": ["A"] * 36 + ["B"] * 36, "Headcount": counts, "New Staff": counts // 9}
    )
    assert panel.semantics.key == ("team", "month")
    assert [column.semantics.additivity for column in panel.columns[2:]] == ["semi_additive", "additive"]
    shops = read_table({"Shop ID": range(36), "Opened": MONTHS, "Headcount": counts[:36]}, "shops")
    assert get_semantics(shops)["Headcount"].additivity == "additive"


def test_a_ledger_balance_is_not_additive(read_table):
    amounts = [500, -20.5, -13.25, 80, -7.75, -41]
    days = [DAYS[index] for index in (0, 0, 3, 9, 9, 20)]
    semantics = get_semantics(read_table({"Date": days, "Amount": amounts, "Balance": np.cumsum(amounts)}))
    assert (semantics["Amount"].additivity, semantics["Balance"].additivity) == ("additive", "non_additive")


@pytest.mark.parametrize("seed", range(3))
def test_a_running_total_is_detected_in_shuffled_rows_and_steady_growth_is_not(read_table, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "Day": np.array(DAYS * 2),
        "Site": np.repeat(["Quay", "Mall"], 120),
        "Cases": rng.poisson(rng.exponential(9, (2, 120))).cumsum(axis=1).ravel(),
        "Visits": np.tile(1000 + 20 * np.arange(120), 2) + rng.integers(0, 5, 240),
        "Spend YTD": rng.integers(1, 99, 240),
    }
    order = rng.permutation(240)
    table = read_table({name: values[order] for name, values in columns.items()})
    assert [column.semantics.additivity for column in table.columns[2:]] == ["cumulative", "additive", "cumulative"]


def test_a_short_monotonic_series_is_uncertain_unless_it_sums_another_column(read_table):
    flow = [2, 9, 1, 30, 4, 11, 3, 25, 6, 2, 19, 8]
    alone = read_table({"Month": MONTHS[:12], "Signups": np.cumsum(flow)}, "alone")
    assert alone.columns[1].semantics.confidence < 0.6
    beside = read_table({"Month": MONTHS[:12], "Signups": np.cumsum(flow), "Added": flow}, "beside")
    assert (beside.columns[1].semantics.additivity, beside.columns[1].semantics.confidence > 0.6) == (
        "cumulative",
        True,
    )


def test_a_header_amount_repeats_per_order_but_a_recurring_fee_adds_up(read_table):
    rng = np.random.default_rng(0)
    orders = np.repeat(np.arange(40), 3)
    lines = read_table({
        "Invoice No": 1000 + orders,
        "Date": [DAYS[order] for order in orders],
        "Item": ["Tea", "Jam", "Oil"] * 40,
        "Amount": rng.uniform(1, 90, 120).round(2),
        "Handling Fee": rng.uniform(1, 9, 40).round(2)[orders],
    })  # fmt: skip
    assert (lines.semantics.entity, lines.semantics.key) == ("invoice line", ("invoice_no", "item"))
    assert [(c.semantics.additivity, c.semantics.repeated_per) for c in lines.columns[3:]] == [
        ("additive", None),
        ("repeated", "invoice_no"),
    ]
    fees = read_table({"Customer ID": orders, "Month": MONTHS[:3] * 40, "Fee": rng.integers(5, 90, 40)[orders]}, "fees")
    assert get_semantics(fees)["Fee"].additivity == "additive"


def test_amounts_are_additive_only_within_their_currency_or_indicator(read_table):
    numbers = [5, 900, 70, 12]
    table = read_table({"Paid in": ["GBP", "JPY"] * 2, "Cost": numbers, "Cost EUR": numbers, "Guests": numbers})
    assert [column.semantics.additive_within for column in table.columns[1:]] == [("paid_in",), (), ()]
    assert table.semantics.main_measure == "cost_eur"
    mixed = read_table(
        {"Metric": ["Births", "Birth rate"] * 2, "Business Unit": list("AABB"), "Value": numbers}, "mixed"
    )
    assert (mixed.columns[2].semantics.additive_within, mixed.columns[2].semantics.additivity) == (
        ("metric",),
        "non_additive",
    )


def test_a_generic_value_takes_the_name_of_its_only_indicator(read_table):
    table = read_table({"Indicator": ["Literacy rate"] * 3, "Town": ["Avon", "Bray", "Cork"], "Value": [91, 85, 99]})
    assert (table.columns[2].semantics.label, table.columns[2].semantics.quantity) == ("Literacy rate", "rate")


def test_flags_and_statuses_have_a_positive_side(read_table):
    columns = {
        "Insured": ["Yes", "No", "No cover offered", "Yes"],
        "Returned": [1, 0, 0, 1],
        "Defects": [1, 0, 0, 1],
        "Status": ["Active", "Churned", "Active", "Active"],
        "Invoice State": ["Paid", "Unpaid", "Paid", "Paid"],
        "Side": ["North", "South", "North", "South"],
    }
    table = read_table(columns)
    assert [c.semantics.positive_values for c in table.columns] == [("Yes",), (1,), (), ("Churned",), ("Paid",), ()]
    assert get_semantics(table)["Status"].polarity == "lower_is_better"


def test_hierarchy_geography_and_the_main_date(read_table):
    rng = np.random.default_rng(0)
    indices = rng.integers(0, 6, 120)
    table = read_table(
        {
            "Updated": DAYS,
            "Due": DAYS,
            "Created": [DAYS[index] for index in rng.integers(0, 120, 120)],
            "Office": np.array(["TX", "CA", "WA", "NY", "MA", "VT"])[indices],
            "Coast": np.array(["West", "East"])[indices // 3],
            "Origin": rng.choice(["Peru", "Kenya", "Japan"], 120),
            "Lat": rng.uniform(25, 48, 120).round(3),
        },
        "shipments",
    )
    assert (table.semantics.entity, table.semantics.time_column) == ("shipment", "created")
    assert [(c.semantics.parent, c.semantics.geography) for c in table.columns[3:]] == [
        ("coast", "us_state"),
        (None, None),
        (None, "country"),
        (None, "latitude"),
    ]
    assert table.semantics.main_measure is None


def test_a_table_stored_without_semantics_gets_them_from_its_profile_if_unreadable(read_table):
    table = read_table({"Price": [1.5, 2.5], "Sales": [3, 4]})
    stored = table.model_dump(exclude={"semantics": True, "columns": {"__all__": {"semantics"}}})
    old = Table.model_validate(stored | {"path": f"{table.path}.missing"})
    assert (old.semantics.version, table.semantics.version) == (0, 1)
    assert get_semantics(infer_table(old)) == get_semantics(table)


def test_a_users_override_beats_a_models_and_a_stale_one_is_ignored(read_table):
    table = read_table({"Price": [1.5, 2.5], "Sales": [3, 4]})
    overrides = [
        SemanticOverride(table=table.name, column="sales", additivity="semi_additive"),
        SemanticOverride(table=table.name, column="sales", additivity="non_additive", author="model"),
        SemanticOverride(table=table.name, column="price", repeated_per="removed"),
        SemanticOverride(table=table.name, entity="receipt"),
    ]
    corrected = apply_overrides(table, overrides)
    assert [column.semantics.additivity for column in corrected.columns] == ["non_additive", "semi_additive"]
    assert corrected.semantics.entity == "receipt"
