from itertools import islice

import pytest

from chartchat.chart import checks, validation
from chartchat.chart.chart import Chart
from chartchat.chart.checks.registry import CHECKS
from chartchat.data.dataset import Dataset
from support import drawing, injected_faults
from support.charts import build_chart, build_layered_spec, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot

NESTED = """SELECT * FROM (VALUES
    ('World', 1, 100), ('Europe', 2, 60), ('France', 3, 25), ('Spain', 3, 35), ('Asia', 2, 40), ('Nepal', 3, 40)
    ) AS t("Place", "Level", "Sales")"""


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    table = create_snapshot(tmp_path_factory.mktemp("nested"), "nested", NESTED, sales={"kind": "measure"})
    return Dataset([table.model_copy(update={"level": "level"})])


def run_checks(spec, data):
    """Also holds every result to the promises of `settle`."""
    original = build_chart(spec, data)
    checked = checks.check_and_repair_chart(original)
    replayed = original.spec
    for repair in checked.repairs:
        replayed = validation.apply_patch(replayed, repair.patch, data)
    assert replayed == checked.chart.spec
    assert checks.check_and_repair_chart(checked.chart) == checks.CheckResult(checked.chart, (), checked.problems)
    return checked


def patch_and_check(checked, path, value):
    data = checked.chart.dataset
    return run_checks(
        validation.apply_patch(checked.chart.spec, [{"op": "add", "path": path, "value": value}], data), data
    )


def get_codes(checked):
    return [repair.code for repair in checked.repairs], [problem.code for problem in checked.problems]


def get_texts(checked, *roles):
    return [item.text for item in checked.chart.scene.get_texts(*roles)]


def get_plotted_values(checked):
    return dict(checked.chart.numbers().result.rows)


def test_one_fault_of_each_kind_is_caught_and_good_charts_pass(tmp_path):
    data = injected_faults.build_dataset(tmp_path)
    assert (
        list(
            injected_faults.iter_missed_faults(
                data, len(injected_faults.build_faults(next(iter(injected_faults.TABLES.values()))))
            )
        )
        == []
    )
    assert injected_faults.find_false_positives(islice(injected_faults.iter_valid_charts(data), 0, None, 4)) == []


@pytest.mark.parametrize(("aggregate", "is_stacked"), [("sum", True), ("mean", False)])
def test_a_rolling_mean_stacks_if_what_it_smooths_does(data, aggregate, is_stacked):
    slots = {"pattern": "area", "x": "date", "y": "revenue", "color": "channel", "rolling": 3, "aggregate": aggregate}
    stack = [{"op": "add", "path": "/encoding/y/stack", "value": "zero"}]
    checked = checks.check_and_repair_chart(drawing.make_chart(data, slots, stack))
    assert checked.problems == ()
    assert (checked.chart.spec["encoding"]["y"].get("stack", "zero") == "zero") == is_stacked


def test_the_manual_lists_every_check(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "checks.md").read_text(encoding="utf-8")
    assert [check.code for check in CHECKS if f"`{check.code}`" not in manual] == []


@pytest.mark.parametrize("mark", ["bar", "line"])
def test_years_typed_as_dates_become_years(data, mark):
    checked = run_checks(
        build_unit_spec(mark, x=encode_field("year", "temporal", timeUnit="year", axis={"format": "%Y"})), data
    )
    assert {"2019", "2024"} <= set(get_texts(checked, "axis-label"))
    assert not checked.problems


def test_bars_on_a_log_scale_are_drawn(data):
    checked = run_checks(build_unit_spec(y=encode_measure("revenue", scale={"type": "log"})), data)
    assert [item.box.height > 100 for item in checked.chart.scene.marks] == [True] * 5


def test_a_log_scale_stays_where_the_totals_are_positive(data):
    spec = build_unit_spec(
        "point", [{"filter": "datum.region == 'North'"}], y=encode_measure("profit", scale={"type": "log"})
    )
    assert get_codes(run_checks(spec, data)) == ([], [])


def test_a_filter_is_respelt_only_when_that_is_sure(data):
    respelt = run_checks(
        build_unit_spec(transform=[{"filter": {"field": "customer", "oneOf": ["customer 149 "]}}]), data
    )
    assert respelt.chart.spec["transform"] == [{"filter": {"field": "customer", "oneOf": ["Customer 149"]}}]
    (problem,) = run_checks(build_unit_spec(transform=[{"filter": "datum.region === 'Cote'"}]), data).problems
    assert problem.fatal
    assert "Did you mean 'Côte'" in problem.message


def test_an_empty_range_says_what_there_is(data):
    steps = [{"filter": "datum.units > 2"}, {"filter": {"field": "year", "gt": 2030}}]
    (problem,) = run_checks(
        build_layered_spec(build_unit_spec(transform=steps), build_unit_spec("rule", x=None, y={"datum": 5})), data
    ).problems
    assert "Year runs from 2019 to 2024" in problem.message


def test_averages_are_unstacked_only_if_they_are_stacked(data):
    checked = run_checks(build_unit_spec(y=encode_measure("revenue", "mean"), color=encode_field("channel")), data)
    assert len({round(item.y2) for item in checked.chart.scene.marks}) == 1
    assert get_codes(
        run_checks(build_unit_spec(y=encode_measure("revenue", "mean"), color=encode_field("region")), data)
    ) == ([], [])


def test_a_stack_on_a_log_scale_is_reported(data):
    spec = build_unit_spec(y=encode_measure("revenue", scale={"type": "symlog"}), color=encode_field("channel"))
    assert get_codes(run_checks(spec, data)) == ([], ["stacked_on_log"])


def test_negative_rows_are_fine_in_a_pie_of_positive_totals(data):
    pie = build_unit_spec("arc", x=None, y=None, theta=encode_measure("profit"), color=encode_field("channel"))
    assert get_codes(run_checks(pie, data)) == ([], [])


def test_missing_rows_are_counted_after_the_filters(data):
    def get_messages(predicate):
        return [
            problem.message
            for problem in run_checks(
                build_unit_spec(transform=[{"filter": predicate}], y=encode_measure("rating", "mean")), data
            ).problems
        ]

    assert get_messages("datum.order_id < 1100") == ["10 rows with no Rating are left out."]
    assert get_messages("isValid(datum.rating)") == ["60 rows with no Rating are left out."]
    assert get_messages("datum.region == 'South'") == []


@pytest.mark.parametrize(
    ("spec", "code", "fatal"),
    [
        (build_unit_spec({"type": "line", "color": "light blue"}), "invisible_marks", True),
        (
            build_unit_spec(
                transform=[{"calculate": "datum.units - floor(datum.units)", "as": "v"}], y=encode_measure("v")
            ),
            "invisible_marks",
            False,
        ),
        (build_unit_spec(x=encode_field("region", scale={"domain": ["North", "South"]})), "outside_axes", False),
        (build_unit_spec(transform=[{"sample": 50}]), "sampled", True),
        (build_unit_spec("line", x=encode_field("units", "temporal")), "wrong_type", True),
        (
            build_unit_spec(
                transform=[{"timeUnit": "year", "field": "year", "as": "y"}], x=encode_field("y", "temporal")
            ),
            "wrong_type",
            True,
        ),
        (build_unit_spec(transform=[{"filter": "datum.region.a.b"}]), "undrawable", True),
    ],
)
def test_other_faults(data, spec, code, fatal):
    assert [(problem.code, problem.fatal) for problem in run_checks(spec, data).problems] == [(code, fatal)]


def test_a_measure_with_no_type_is_an_amount(data):
    checked = run_checks(build_unit_spec("point", y={"field": "revenue"}), data)
    assert checked.chart.spec["encoding"]["y"]["type"] == "quantitative"


def test_the_top_categories_follow_later_changes(data):
    def query_top_customers(where):
        sql = f"SELECT customer, sum(revenue) FROM shop WHERE {where} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 60"
        return dict(data.run_query(sql).rows)

    capped = run_checks(
        build_unit_spec(x=encode_measure("revenue"), y=encode_field("customer")) | {"title": "Sales"}, data
    )
    assert get_plotted_values(capped) == query_top_customers("true")
    assert "Showing the top 60 of 150 values of Customer" in get_texts(capped, "title-subtitle")
    assert not capped.problems
    narrowed = patch_and_check(capped, "/transform/-", {"filter": "datum.units > 3"})
    assert get_plotted_values(narrowed) == query_top_customers("units > 3") != query_top_customers("true")
    regrouped = patch_and_check(narrowed, "/encoding/y/field", "region")
    assert regrouped.chart.spec == build_unit_spec(
        transform=[{"filter": "datum.units > 3"}], x=encode_measure("revenue"), y=encode_field("region")
    ) | {"title": "Sales"}


def test_a_swapped_field_does_not_keep_a_repairs_filter(data):
    capped = run_checks(build_unit_spec(x=encode_field("customer")), data).chart.spec
    patch = [{"op": "replace", "path": "/encoding/x/field", "value": "region"}]
    checked = checks.check_and_repair_chart(Chart(validation.apply_patch(capped, patch, data), data))
    assert len(get_plotted_values(checked)) == 5
    assert sum(get_plotted_values(checked).values()) == data.run_query("SELECT sum(revenue) FROM shop").rows[0][0]


def test_an_axis_is_lengthened_unless_its_length_was_set(data):
    steps = [{"filter": "datum.order_id < 1055"}]
    spec = build_unit_spec(transform=steps, x=encode_measure("revenue"), y=encode_field("customer"))
    assert get_codes(run_checks(spec, data)) == (["labels_overlap"], [])
    assert get_codes(run_checks(spec | {"height": 300}, data)) == ([], ["labels_overlap"])


def build_place_spec(*steps, mark="bar", **encoding):
    return build_unit_spec(
        mark, steps, "nested", **({"x": encode_field("place"), "y": encode_measure("sales")} | encoding)
    )


def build_place_filter(*places):
    return {"filter": {"field": "place", "oneOf": list(places)}}


TOTALS = {"aggregate": [{"op": "sum", "field": "sales", "as": "sales"}], "groupby": ["place"]}


@pytest.mark.parametrize(
    ("spec", "numbers", "expected_note"),
    [
        (build_place_spec(), [40, 60], True),
        (build_place_spec(x=None), [100], True),
        (build_place_spec(TOTALS), [40, 60], True),
        (build_place_spec(build_place_filter("France", "Spain"), x=None), [60], False),
        (build_place_spec(TOTALS, build_place_filter("France", "Spain")), [25, 35], False),
        (build_place_spec(build_place_filter("Europe", "France")), [25, 60], False),
        (build_place_spec(build_place_filter("Europe", "France"), x=None), [60], True),
        (build_place_spec(x=encode_field("level", "ordinal")), [100, 100, 100], False),
    ],
)
def test_parent_rows_are_not_counted_twice(nested, spec, numbers, expected_note):
    checked = run_checks(spec, nested)
    assert sorted(row[-1] for row in checked.chart.numbers().result.rows) == numbers
    assert any("rows only" in text for text in get_texts(checked)) == expected_note
    assert not checked.problems


def test_the_level_follows_a_later_filter(nested):
    assert get_plotted_values(
        patch_and_check(run_checks(build_place_spec(), nested), "/transform/-", build_place_filter("Nepal"))
    ) == {"Nepal": 40}


@pytest.mark.parametrize(
    "record", [3, [3], [{"path": []}], [{"path": ["mark", 0], "is": "b"}], [{"path": [["x"]], "item": 1}]]
)
def test_a_corrupt_undo_log_is_ignored(data, record):
    checked = run_checks(build_unit_spec() | {"usermeta": {"repairs": record, "recipe": 3}}, data)
    assert len(checked.chart.scene.marks) == 5


@pytest.mark.parametrize(
    ("x", "y", "expected_reason"),
    [
        ("store", "closing_balance", "over time"),
        ("date", "closing_balance", None),
        ("store", "conversion_rate", "mean or median"),
        ("store", "revenue", None),
    ],
)
def test_a_custom_sum_is_held_to_the_columns_semantics(tmp_path, x, y, expected_reason):
    rows = (
        f"2024-0{month}-01,{store},{90 + month * 7 % 5},{month}.5%,{month}0" for month in range(1, 7) for store in "AB"
    )
    text = "\n".join(["Date,Store,Closing balance,Conversion rate,Revenue", *rows])
    spec = build_unit_spec(x=encode_field(x), y=encode_measure(y))
    problems = run_checks(spec, drawing.build_dataset(tmp_path, text, "shop")).problems
    assert [expected_reason in item.message for item in problems if item.code == "non_additive_sum"] == [True] * bool(
        expected_reason
    )
