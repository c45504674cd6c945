import pytest

from chartchat.errors import InvalidRequestError
from support.charts import build_layered_spec, build_unit_spec, encode_field, encode_measure, validate_spec

TOTALS = {"aggregate": [{"op": "sum", "field": "revenue", "as": "total"}], "groupby": ["region"]}
LOOKUP = {"lookup": "region", "from": {"data": {"name": "shop"}, "key": "region", "fields": ["units"]}, "as": ["other"]}
PIVOT = {"pivot": "channel", "value": "revenue", "groupby": ["region"]}
BEST = {"aggregate": [{"op": "argmax", "field": "revenue", "as": "best"}], "groupby": ["region"]}
BRUSH = [{"name": "brush", "select": {"type": "point", "fields": ["region"]}}]


def build_red_condition(test):
    return {"condition": {"test": test, "value": "red"}, "value": "grey"}


def build_inner_spec(**encoding):
    return {key: value for key, value in build_unit_spec(**encoding).items() if key != "data"}


def build_repeat_spec(*fields):
    return {
        "data": {"name": "shop"},
        "repeat": list(fields),
        "spec": build_inner_spec(y=encode_measure({"repeat": "repeat"})),
    }


VALID_SPECS = {
    "aggregate": build_unit_spec(transform=[TOTALS], y=encode_measure("total", None)),
    "lookup": build_unit_spec(transform=[LOOKUP], y=encode_measure("other")),
    "pivot": build_unit_spec(transform=[PIVOT], y=encode_measure("Online")),
    "argmax": build_unit_spec(transform=[BEST], y=encode_measure("best.units")),
    "fold": build_unit_spec(
        transform=[{"fold": ["revenue", "profit"]}], y=encode_measure("value"), color=encode_field("key")
    ),
    "bin": build_unit_spec(
        transform=[{"bin": True, "field": "units", "as": "b"}], x=encode_field("b"), x2={"field": "b_end"}
    ),
    "density": build_unit_spec(
        "area",
        [{"density": "units", "extent": [0, 9]}],
        x=encode_measure("value", None),
        y=encode_measure("density", None),
    ),
    "escaped dot": build_unit_spec(transform=[{"calculate": "datum.units", "as": "a.b"}], y=encode_measure("a\\.b")),
    "aggregated name": build_unit_spec(
        color=build_red_condition("datum.sum_revenue > 5 && datum['region'] == 'North'")
    ),
    "repeat": build_repeat_spec("revenue", "profit"),
    "param": build_unit_spec(transform=[{"filter": "datum.units > least"}])
    | {"params": [{"name": "least", "value": 2}]},
    "selection": build_unit_spec(opacity={"condition": {"param": "brush", "value": 1}, "value": 0.3})
    | {"params": BRUSH},
    "regex": build_unit_spec(transform=[{"filter": "test(/^[N\\/]/i, datum.region)"}]),
    "text that looks like a field": build_unit_spec(transform=[{"filter": "datum.region != 'datum.nothing'"}]),
    "shared encoding": build_layered_spec({"mark": "bar"}, {"mark": "tick"}, encoding=build_unit_spec()["encoding"]),
    "facet field inside": {
        "data": {"name": "shop"},
        "facet": encode_field("channel"),
        "spec": build_inner_spec(transform=[TOTALS], y=encode_measure("total"), color=encode_field("channel")),
    },
}


@pytest.mark.parametrize("name", VALID_SPECS)
def test_fields_are_followed(data, name):
    assert validate_spec(VALID_SPECS[name], data) == VALID_SPECS[name]


@pytest.mark.parametrize(
    ("spec", "expected_message"),
    [
        (
            build_unit_spec(x=encode_field("regoin")),
            "At /encoding/x/field: there is no field 'regoin'. Did you mean 'region'",
        ),
        (build_unit_spec(y=encode_measure("Revenue [$]")), "Use 'revenue'"),
        (build_unit_spec(table="shops"), "At /data/name: there is no table 'shops'. Did you mean 'shop'"),
        ({"layer": [build_inner_spec()]}, "At /layer/0: this mark has no data"),
        (build_unit_spec(x=encode_field("region", sort={"field": "unit", "op": "sum"})), "/encoding/x/sort/field"),
        (build_unit_spec(tooltip=[encode_field("region"), encode_field("chanel")]), "/encoding/tooltip/1/field"),
        (build_unit_spec(y={"aggregate": "sum", "type": "quantitative"}), "sum needs a 'field'"),
        (build_unit_spec(transform=[TOTALS]), "'revenue' is gone once the rows are aggregated. Use 'total'"),
        (build_unit_spec(transform=[TOTALS | {"groupby": ["area"]}]), "/transform/0/groupby/0"),
        (build_unit_spec(color=build_red_condition("datum.revenue > 5")), "Use 'sum_revenue'"),
        (
            build_unit_spec(color=build_red_condition({"not": {"field": "regin", "equal": "x"}})),
            "/encoding/color/condition/test/not/field",
        ),
        (build_unit_spec({"type": "bar", "color": {"expr": "datum.prof < 0 ? 'red' : 'blue'"}}), "/mark/color/expr"),
        (
            build_unit_spec(transform=[{"filter": {"and": ["datum.units > 1", "datum['yaer'] > 1"]}}]),
            "/transform/0/filter/and/1",
        ),
        (build_unit_spec(transform=[{"filter": "datum.region = 'North'"}]), "goes wrong at \"= 'North'\""),
        (build_unit_spec(transform=[{"filter": "datum.region.startsWith('N')"}]), "Vega has no methods"),
        (build_unit_spec(transform=[{"filter": "units > 1"}]), "At /transform/0/filter: there is no parameter 'units'"),
        (build_unit_spec(transform=[{"filter": "startswith(datum.region, 'N')"}]), "there is no function 'startswith'"),
        (build_unit_spec(transform=[{"filter": {"param": "brsh"}}]) | {"params": BRUSH}, "Did you mean 'brush'"),
        (
            build_unit_spec() | {"params": [{"name": "p", "select": {"type": "point", "fields": ["z"]}}]},
            "/params/0/select/fields/0",
        ),
        (build_unit_spec(transform=[{"calculate": "datum.units", "as": "a.b"}], y=encode_measure("a.b")), "as a path"),
        (build_unit_spec(transform=[PIVOT], y=encode_measure("Onlin")), "Did you mean 'Online'"),
        (build_unit_spec(transform=[LOOKUP | {"from": LOOKUP["from"] | {"key": "nope"}}]), "/transform/0/from/key"),
        (
            build_layered_spec(build_unit_spec(transform=[LOOKUP]), build_unit_spec(y=encode_measure("other"))),
            "/layer/1/encoding/y/field",
        ),
        (build_repeat_spec("revenue", "proft"), "Did you mean 'profit'"),
        (build_repeat_spec(*["units"] * 300), "from 1 to 200"),
        (build_unit_spec(y=encode_measure({"repeat": "row"})), "no enclosing chart repeats"),
        (
            {"data": {"name": "shop"}, "facet": {"row": encode_field("chanel")}, "spec": build_inner_spec()},
            "/facet/row/field",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reference_to_nothing_is_refused(data, spec, expected_message):
    with pytest.raises(InvalidRequestError) as refusal:
        validate_spec(spec, data)
    assert expected_message in str(refusal.value)


def test_layers_of_which_one_configures_the_shared_axis_are_valid(data):
    spec = build_layered_spec(
        build_unit_spec(y=encode_measure("revenue", axis={"format": "~s"})),
        build_unit_spec("tick", y=encode_measure("profit")),
    )
    assert validate_spec(spec, data) == spec
