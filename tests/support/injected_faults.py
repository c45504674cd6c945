"""Plant faults in good charts, and count the checks' catches and false alarms.

From the tests folder: `python -m support.injected_faults`. A catch is a repair or a problem from the check that the
fault is for. A false alarm is any repair or problem on a good chart. The charts and the faults are model-written.
"""

import copy
import random
import tempfile
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from chartchat.chart import checks, validation
from chartchat.chart.chart import Chart
from chartchat.chart.patterns.slots import PatternCall
from chartchat.data.dataset import Dataset
from support import drawing
from support.charts import SHOP, build_chart, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot

CLINIC = """SELECT
    90000 + i AS "Visit ID", DATE '2021-03-01' + (i * 11 % 1200)::INT AS "Seen", 2008 + i % 13 AS "Year",
    ['Cardiology', 'Oncology', 'Maternity', 'Ear, nose and throat', 'Urgent care', 'Radiology', 'Dental'][1 + i % 7]
        AS "Ward",
    ['Insured', 'Self-paid'][1 + i // 5 % 2] AS "Payer", 'Dr ' || chr((65 + i * 3 % 26)::INT) || '.' AS "Doctor",
    'Patient ' || (i % 400) AS "Patient", repeat('Referred after a long wait, ', 1 + i % 4) AS "Route",
    (0.02 + i * 31 % 997 / 400)::DOUBLE AS "Cost", (i * 17 % 90 - i % 7 * 14)::DOUBLE * 25000 AS "Balance",
    CASE WHEN i % 23 > 0 THEN 5 + i * 7 % 200 / 3 END::DOUBLE AS "Wait"
    FROM range(2000) AS t(i)"""


@dataclass(frozen=True)
class ColumnRoles:
    """Which column of a table plays each part."""

    table: str
    id: str
    date: str
    group: str
    series: str
    two_dozen: str
    hundreds: str
    long_text: str
    measure: str
    signed: str
    nullable: str
    member: str


TABLES = {
    SHOP: ColumnRoles(
        "shop",
        "order_id",
        "date",
        "region",
        "channel",
        "product",
        "customer",
        "delivery",
        "revenue",
        "profit",
        "rating",
        "North",
    ),
    CLINIC: ColumnRoles(
        "clinic",
        "visit_id",
        "seen",
        "ward",
        "payer",
        "doctor",
        "patient",
        "route",
        "cost",
        "balance",
        "wait",
        "Oncology",
    ),
}


def build_dataset(directory):
    return Dataset([create_snapshot(directory, roles.table, select) for select, roles in TABLES.items()])


def build_plain_specs(roles):
    def build_spec(mark, transform=(), **encoding):
        return build_unit_spec(
            mark,
            transform,
            roles.table,
            **({"x": encode_field(roles.group), "y": encode_measure(roles.measure)} | encoding),
        )

    month, series = encode_field(roles.date, "temporal", timeUnit="yearmonth"), encode_field(roles.series)
    count, mean = {"aggregate": "count", "type": "quantitative"}, encode_measure(roles.measure, "mean")
    raw = {"x": encode_measure(roles.measure, None), "y": encode_measure(roles.signed, None)}
    labels = [
        {"mark": "bar"},
        {"mark": {"type": "text", "dy": -8}, "encoding": {"text": encode_measure(roles.measure, format=",.0f")}},
    ]
    return {
        "bar": build_spec("bar"),
        "sorted bar": build_spec("bar", x=encode_field(roles.two_dozen, sort="-y")),
        "horizontal bar": build_spec("bar", x=encode_measure(roles.measure), y=encode_field(roles.group)),
        "signed bar": build_spec("bar", y=encode_measure(roles.signed)),
        "mean bar": build_spec("bar", y=mean, color=encode_field(roles.group)),
        "stacked bar": build_spec("bar", color=series),
        "grouped means": build_spec("bar", y=mean, color=series, xOffset=series),
        "filtered bar": build_spec("bar", [{"filter": {"field": roles.group, "oneOf": [roles.member]}}], x=series),
        "yearly bar": build_spec("bar", x=encode_field("year", "ordinal")),
        "histogram": build_spec("bar", x=encode_measure(roles.measure, None, bin=True), y=count),
        "line": build_spec("line", x=month),
        "lines": build_spec("line", x=month, y=mean, color=series),
        "yearly line": build_spec("line", x=encode_field("year", "ordinal")),
        "log line": build_spec("line", x=month, y=encode_measure(roles.measure, scale={"type": "log"})),
        "area": build_spec("area", x=month, color=series),
        "scatter": build_spec("point", **raw),
        "coloured scatter": build_spec("circle", **raw, color=encode_field(roles.group)),
        "pie": build_spec("arc", x=None, y=None, theta=encode_measure(roles.measure), color=encode_field(roles.group)),
        "heatmap": build_spec("rect", y=series, color=mean),
        "box": build_spec("boxplot", y=encode_measure(roles.measure, None)),
        "panels": build_spec("bar", column=series) | {"width": 240, "height": 200},
        "labelled bar": {"data": {"name": roles.table}, "encoding": build_spec("bar")["encoding"], "layer": labels},
    }


def build_pattern_calls(roles):
    by_group, over_time = {"x": roles.group, "y": roles.measure}, {"x": roles.date, "y": roles.measure}
    return [
        *({"pattern": kind, **by_group} for kind in ("bar", "pie", "donut", "box", "pareto", "funnel", "waterfall")),
        *({"pattern": kind, **by_group, "color": roles.series} for kind in ("bar", "heatmap")),
        *({"pattern": kind, **over_time, "color": roles.series} for kind in ("line", "area")),
        *({"pattern": kind, "x": roles.measure} for kind in ("histogram", "density")),
        {"pattern": "bar", **by_group, "labels": True, "reference": "mean"},
        {"pattern": "bar", **by_group, "facet": roles.series, "highlight": [roles.member]},
        {"pattern": "bar", **by_group, "color": roles.series, "aggregate": "mean"},
        {"pattern": "bar", **by_group, "log": True},
        {"pattern": "bar", "x": roles.hundreds, "y": roles.measure},
        {"pattern": "line", "x": "year", "y": roles.measure, "trend": True},
        {"pattern": "line", **over_time, "running_total": True, "theme": "dark"},
        {"pattern": "area", **over_time, "color": roles.series, "rolling": 3},
        {"pattern": "scatter", "x": roles.measure, "y": roles.signed, "color": roles.series},
        {"pattern": "bar_line", **by_group, "also": [roles.signed]},
        {"pattern": "kpi", "y": roles.measure},
    ]


def iter_valid_charts(dataset):
    for roles in TABLES.values():
        for name, spec in build_plain_specs(roles).items():
            yield f"{roles.table}: {name}", build_chart(spec, dataset)
        for call in build_pattern_calls(roles):
            patch = drawing.build_call_patch(PatternCall(table=roles.table, **call), {}, dataset)
            yield f"{roles.table}: {call}", Chart(validation.apply_patch({}, patch, dataset), dataset)


def build_faults(roles):
    """(the check that should catch it, the good charts to plant it in, the properties to set)."""
    bars, lines, dots = (
        ["bar", "stacked bar", "panels", "labelled bar"],
        ["line", "lines"],
        ["scatter", "coloured scatter"],
    )
    marks = ["bar", "line", "scatter", "area", "pie"]

    def build_filter(predicate):
        return {"transform": [{"filter": predicate}]}

    return [
        (
            "nothing_drawn",
            dots,
            build_filter(f"!isValid(datum.{roles.nullable})") | {"encoding/y/field": roles.nullable},
        ),
        ("empty_filter", marks, build_filter({"field": roles.group, "equal": roles.member[:-1]})),
        ("empty_filter", marks, build_filter("datum.year > 2030")),
        ("empty_filter", marks, build_filter({"field": roles.date, "timeUnit": "year", "equal": 1999})),
        ("unknown_value", marks, build_filter(f"datum.{roles.group} == '{roles.member.upper()}'")),
        ("unknown_value", marks, build_filter({"field": roles.group, "oneOf": [roles.member, "Nowhere"]})),
        ("invisible_marks", marks, {"encoding/opacity": {"value": 0}}),
        ("invisible_marks", ["bar", "line", "scatter"], {"encoding/color": {"value": "white"}}),
        ("invisible_marks", dots, {"encoding/size": {"value": 0}}),
        (
            "invisible_marks",
            ["mean bar", "pie"],
            {"encoding/color/scale": {"domain": [roles.member], "range": ["red"]}},
        ),
        ("summed_ids_or_years", bars + lines[:1], {"encoding/y/field": roles.id}),
        ("summed_ids_or_years", ["bar", "area"], {"encoding/y/field": "year"}),
        ("stacked_averages", ["stacked bar", "area"], {"encoding/y/aggregate": "mean"}),
        (
            "stacked_averages",
            ["yearly bar", "signed bar"],
            {"encoding/y/aggregate": "median", "encoding/color": encode_field(roles.series)},
        ),
        ("negative_parts", ["pie"], {"encoding/theta/field": roles.signed}),
        ("negative_parts", ["stacked bar"], {"encoding/y/field": roles.signed, "encoding/y/stack": "normalize"}),
        ("bars_cut_from_zero", bars, {"encoding/y/scale": {"domainMin": 50}}),
        (
            "bars_cut_from_zero",
            ["mean bar", "grouped means"],
            {"encoding/y/scale": {"zero": False}, "encoding/y/stack": None},
        ),
        ("missing_rows", dots + lines + ["mean bar", "box"], {"encoding/y/field": roles.nullable}),
        ("missing_rows", ["histogram"], {"encoding/x/field": roles.nullable}),
        ("labels_overlap", ["sorted bar"], {"encoding/x/axis": {"labelAngle": 0}, "width": 300}),
        ("labels_overlap", ["horizontal bar"], {"encoding/y/field": roles.two_dozen, "height": 120}),
        ("labels_overlap", ["labelled bar"], {"encoding/x/field": roles.two_dozen, "layer/1/mark/fontSize": 30}),
        ("labels_clipped", ["bar", "heatmap", "box"], {"encoding/x/field": roles.long_text}),
        ("labels_clipped", ["pie", "lines"], {"encoding/color/field": roles.long_text}),
        ("labels_clipped", ["bar", "line"], {"autosize": "none", "padding": 0}),
        (
            "too_many_colours",
            ["stacked bar", "area", "pie", "coloured scatter"],
            {"encoding/color/field": roles.two_dozen},
        ),
        ("no_font", marks, {"title": "Unassigned \u0378 letter"}),
        ("year_as_date", ["yearly bar", "yearly line"], {"encoding/x/type": "temporal"}),
        ("year_as_date", lines, {"encoding/x/field": "year"}),
        ("broken_log_scale", bars, {"encoding/y/scale": {"type": "log"}}),
        ("broken_log_scale", dots, {"encoding/y/scale": {"type": "log"}}),
        ("too_many_categories", [*bars, "heatmap"], {"encoding/x/field": roles.hundreds}),
        ("wrong_type", ["bar", "line", "scatter"], {"encoding/y/field": roles.series}),
        ("outside_axes", dots + lines, {"encoding/y/scale": {"domain": [0, 0.01]}}),
        (
            "lone_points",
            lines,
            build_filter({"field": roles.date, "timeUnit": "yearmonth", "equal": {"year": 2023, "month": 5}}),
        ),
        ("zigzag_line", ["line", "yearly line"], {"encoding/y": encode_measure(roles.measure, None)}),
    ]


def iter_faulty_charts(dataset, seed=0):
    """Each kind of fault in turn, so that any first few are varied."""
    kinds = {}
    for roles in TABLES.values():
        good = build_plain_specs(roles)
        for number, (code, names, changes) in enumerate(build_faults(roles)):
            kinds.setdefault(number, []).extend((code, f"{roles.table}: {name}", good[name], changes) for name in names)
    shuffled = [random.Random(seed + number).sample(cases, len(cases)) for number, cases in kinds.items()]
    for code, name, spec, changes in (case for cases in zip_longest(*shuffled) for case in cases if case):
        patch = [{"op": "add", "path": f"/{path}", "value": value} for path, value in changes.items()]
        yield (
            code,
            f"{name} with {changes}",
            Chart(validation.apply_patch(copy.deepcopy(spec), patch, dataset), dataset),
        )


def collect_diagnostics(checked_chart):
    checked = checks.check_and_repair_chart(checked_chart)
    return {finding.code: finding.message for finding in (*checked.repairs, *checked.problems)}


def iter_missed_faults(dataset, count):
    for code, name, faulty in islice(iter_faulty_charts(dataset), count):
        if code not in (findings := collect_diagnostics(faulty)):
            yield f"missed {code} in {name}: {findings}"


def find_false_positives(charts):
    return [f"false alarm on {name}: {findings}" for name, good in charts if (findings := collect_diagnostics(good))]


def main(count=100):
    with tempfile.TemporaryDirectory() as directory:
        dataset = build_dataset(Path(directory))
        good = list(iter_valid_charts(dataset))
        missed, alarms = list(iter_missed_faults(dataset, count)), find_false_positives(good)
    print(*missed, *alarms, sep="\n")
    print(f"Caught {count - len(missed)} of {count} faults; false alarms on {len(alarms)} of {len(good)} good charts.")


if __name__ == "__main__":
    main()
