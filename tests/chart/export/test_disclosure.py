"""An export holds what the chart draws, and no other value of the table."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartchat.chart.pushdown import boxplot_rows
from chartchat.data.dataset import Dataset
from support import scenegraphs
from support.charts import build_chart, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot

# A salary ends in .137 and a bonus in .731, which no sum or mean of several does.
STAFF = """SELECT 'Person ' || i AS name, ['Sales', 'IT', 'Legal'][1 + i % 3] AS team,
    ['F', 'M'][1 + i // 3 % 2] AS sex, 20 + i % 5 AS age, DATE '2023-10-01' + (i * 5)::INT AS hired,
    (CASE i WHEN 7 THEN 900000 ELSE 30000 + i * i * 7 END + 0.137)::DOUBLE AS salary,
    (100 + i * 3.0 + 0.731)::DOUBLE AS bonus
    FROM range(60) AS t(i)"""
TEAM, SALARY, MEAN = encode_field("team"), encode_measure("salary", None), encode_measure("salary", "mean")
YEAR = encode_field("hired", "ordinal", timeUnit="year")
BY_NAME = {"aggregate": [{"op": "sum", "field": "salary", "as": "salary"}], "groupby": ["name", "team"]}
LOOKUP = {"lookup": "name", "from": {"data": {"name": "staff"}, "key": "name", "fields": ["bonus"]}, "as": ["extra"]}
UNPUSHABLE = {"filter": "test(/a|I/, datum.team)"}
PICK = {"name": "pick", "select": {"type": "point", "fields": ["sex"]}}


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    return Dataset([create_snapshot(tmp_path_factory.mktemp("staff"), "staff", STAFF)])


def build_spec(mark="bar", *steps, **encoding):
    return build_unit_spec(mark, steps, "staff", **({"x": TEAM, "y": MEAN} | encoding))


def compose(key, *specs, **shared):
    children = [{name: value for name, value in spec.items() if name != "data"} for spec in specs]
    return {"data": {"name": "staff"}, key: children[0] if key == "spec" else children, **shared}


def find_private_values(text):
    return set(re.findall(r"Person \d+|\d+\.137\b|\d+\.731\b", text))


SUMMARIES = {
    "errorbar": build_spec("errorbar", y=SALARY),
    "errorband by year": build_spec({"type": "errorband", "extent": "stdev"}, x=YEAR, y=SALARY, color=TEAM),
    "loess": build_spec("line", {"loess": "salary", "on": "age"}, x=encode_measure("age", None), y=SALARY),
    "pivot": build_spec("bar", {"pivot": "sex", "value": "salary", "groupby": ["team"]}, y=encode_measure("F")),
    "after an expression": build_spec("bar", UNPUSHABLE),
    "lookup": build_spec("bar", LOOKUP, y=encode_measure("extra")),
    "argmax": build_spec(y={"field": "age", "aggregate": {"argmax": "salary"}, "type": "quantitative"}),
    "nested argmax": build_spec(
        "bar",
        {"aggregate": [{"op": "argmax", "field": "salary", "as": "top"}], "groupby": ["team"]},
        y=encode_measure("top.age"),
    ),
    "layers over a fine aggregate": compose("layer", build_spec(), build_spec("tick"), transform=[BY_NAME]),
    "facet by year": compose(
        "spec",
        build_spec(
            "bar", UNPUSHABLE, {"aggregate": [{"op": "sum", "field": "salary", "as": "salary"}], "groupby": ["team"]}
        ),
        facet=YEAR,
    ),
    "cross filter": compose(
        "hconcat",
        build_spec(x=encode_field("sex")) | {"params": [PICK]},
        build_spec("bar", {"filter": {"param": "pick"}}, y=encode_measure("salary")),
        build_spec("bar", {"filter": {"param": "pick"}}),
    ),
    "sort key": build_spec(
        "point", x=encode_field("team", sort={"field": "bonus", "op": "max"}), y=encode_measure("age", None)
    ),
    "condition": build_spec(
        "point",
        y=encode_measure("age", None),
        color={"condition": {"test": "datum.salary > 4e4", "value": "red"}, "value": "grey"},
    ),
    "label input": build_spec(
        "text",
        {"calculate": "format(datum.bonus, '.1s')", "as": "band"},
        y=encode_measure("age", None),
        text=encode_field("band"),
    ),
}


@pytest.mark.parametrize("spec", SUMMARIES.values(), ids=SUMMARIES)
def test_an_export_draws_the_same_chart_without_the_source_rows(staff, tmp_path, spec):
    chart = build_chart(spec, staff)
    for name in ("a.json", "a.csv"):
        assert find_private_values(chart.save(tmp_path / name).read_text(encoding="utf-8")) == set()
    assert scenegraphs.compare_with_full_rows(spec, staff) is None


def test_a_bootstrapped_interval_is_computed_once(staff):
    chart = build_chart(
        build_spec("rule", y=encode_measure("salary", "ci0"), y2={"field": "salary", "aggregate": "ci1"}), staff
    )
    assert [len(rows) for rows in chart.to_dict()["datasets"].values()] == [3]
    assert json.loads(re.search(r"const spec = (.*);", chart.html())[1]) == chart.to_dict()


def test_a_cross_filtered_sum_stays_interactive(staff):
    spec = build_chart(SUMMARIES["cross filter"], staff).to_dict()
    filtered = spec["hconcat"][1]
    assert filtered["transform"] == [{"filter": {"param": "pick"}}]
    totals = {(row["team"], row["sex"]): row["salary"] for row in spec["datasets"][filtered["data"]["name"]]}
    expected = staff.run_query("SELECT team, sex, sum(salary) FROM staff GROUP BY ALL").rows
    assert totals == pytest.approx({(team, sex): total for team, sex, total in expected})


def test_a_box_plot_names_only_its_outliers(staff):
    spec = build_spec("boxplot", y=SALARY, tooltip=[encode_field("name")])
    chart = build_chart(spec, staff)
    values = find_private_values(json.dumps(chart.to_dict()))
    assert {value for value in values if "Person" in value} == {"Person 7"}
    assert len(values) <= 2 + 3 * 3  # the outlier, and each box's whiskers and at most one quartile
    assert len(chart.numbers().result.rows) == 3
    assert scenegraphs.compare_with_full_rows(spec, staff) is None


@settings(max_examples=200)
@given(st.lists(st.integers(-50, 50) | st.integers(-5000, 5000), min_size=1, max_size=30))
def test_replacing_the_values_inside_a_box_keeps_its_statistics(values):
    def compute_box(numbers):
        return boxplot_rows._compute_statistics([{"n": number} for number in sorted(numbers)], "n", 1.5)

    box = compute_box(values)
    assert compute_box(boxplot_rows._replace_inner_values(sorted(values), box)) == box
