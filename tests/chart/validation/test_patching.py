import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartchat.chart import validation
from chartchat.errors import InvalidRequestError
from support.charts import build_layered_spec, build_unit_spec, encode_field, encode_measure


def build_add_operation(path, value):
    return {"op": "add", "path": path, "value": value}


def test_a_patch_gives_a_new_spec_and_touches_neither_argument(data):
    spec, patch = (
        build_unit_spec(),
        [build_add_operation("/title", {"text": "Sales"}), build_add_operation("/title/subtitle", "All years")],
    )
    before = copy.deepcopy((spec, patch))
    assert validation.apply_patch(spec, patch, data) == spec | {"title": {"text": "Sales", "subtitle": "All years"}}
    assert (spec, patch) == before


def test_every_operation_works(data):
    patch = [
        {"op": "test", "path": "/mark", "value": "bar"},
        {"op": "copy", "from": "/encoding/x", "path": "/encoding/color"},
        {"op": "move", "from": "/encoding/y", "path": "/encoding/theta"},
        {"op": "remove", "path": "/encoding/x"},
        {"op": "replace", "path": "/mark", "value": "arc"},
    ]
    assert validation.apply_patch(build_unit_spec(), patch, data) == build_unit_spec(
        "arc", x=None, y=None, color=encode_field("region"), theta=encode_measure("revenue")
    )


def build_nested_list(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("patch", "expected_message"),
    [
        (None, "list of"),
        ({"op": "add", "path": "/title", "value": "x"}, "list of"),
        (["add"], "not an object"),
        ([{"op": "ad", "path": "/title", "value": "x"}], "Did you mean 'add'"),
        ([{"op": ["add"]}], 'no valid "op"'),
        ([{"op": "add", "path": "/title"}], 'lacks "value"'),
        ([build_add_operation("title", "x")], "JSON Pointer"),
        ([build_add_operation("/a~2", "x")], "/a~2"),
        ([build_add_operation("/width", float("nan"))], "not plain JSON"),
        ([build_add_operation("/title", {1, 2})], "not plain JSON"),
        ([build_add_operation("/title", "\ud800")], "not plain JSON"),
        ([build_add_operation("/title", "x" * 300_000)], "over 200,000"),
        ([build_add_operation("/usermeta", {"a": build_nested_list(100)})], "levels deep"),
        ([build_add_operation("/usermeta", build_nested_list(5000))], "levels deep"),
        ([build_add_operation("", [])], "JSON object"),
        ([build_add_operation("/mark/color", "red")], '/mark is "bar", not an object'),
        ([build_add_operation("/encoding/x/axis/title", "x")], "Add 'axis' whole"),
        ([{"op": "replace", "path": "/encodng/x", "value": 1}], "Did you mean 'encoding'"),
        ([{"op": "move", "from": "/encoding", "path": "/encoding/x"}], "cannot move"),
        ([{"op": "test", "path": "/mark", "value": "line"}], "test failed"),
        (
            [build_add_operation("/usermeta", {})]
            + [{"op": "copy", "from": "", "path": f"/usermeta/{n}"} for n in range(60)],
            "over",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_patch_is_refused_with_its_cause(data, patch, expected_message):
    with pytest.raises(InvalidRequestError) as refusal:
        validation.apply_patch(build_unit_spec(), patch, data)
    assert expected_message in str(refusal.value)


@pytest.mark.parametrize(
    ("path", "value", "expected_message"),
    [
        ("/mark", "barr", "At /mark: \"barr\" is not allowed. Did you mean 'bar'"),
        (
            "/mark",
            {"type": "bar", "colour": "red"},
            "At /mark/colour: there is no property 'colour' here. Did you mean 'color'",
        ),
        (
            "/mark",
            {"type": "bar", "opacity": 3},
            "At /mark/opacity: 3 is not allowed: 3 is greater than the maximum of 1",
        ),
        ("/encoding/x/labelAngle", 45, "It belongs inside 'axis'"),
        (
            "/encoding/x/axis",
            {"labelAngle": "45"},
            'At /encoding/x/axis/labelAngle: "45" is not allowed. Give a number',
        ),
        ("/encoding/y/type", "quant", "At /encoding/y/type: \"quant\" is not allowed. Did you mean 'quantitative'"),
        ("/encoding/y/scale", {"type": "logarithmic"}, "Did you mean 'log'"),
        ("/encoding/x/value", 3, "'value' is not allowed beside 'field'"),
        ("/transform", [{"calculate": "1"}], "At /transform/0: this needs 'as'"),
        ("/transform", [{"filter": {"field": "region", "equals": "x"}}], "Did you mean 'equal'"),
        ("/layer", [], "not allowed beside 'mark'"),
        ("", {"data": {"name": "shop"}}, 'needs a "mark"'),
        ("/encoding/y/axis", {"format": "dollars"}, "invalid format: dollars"),
        ("/encoding/color", encode_field("region", scale={"scheme": "viridas"}), "viridis"),
    ],
)
def test_a_schema_fault_is_one_cause_with_the_nearest_choice(data, path, value, expected_message):
    with pytest.raises(InvalidRequestError) as refusal:
        validation.apply_patch(build_unit_spec(), [build_add_operation(path, value)], data)
    assert expected_message in str(refusal.value)
    assert len(str(refusal.value)) < 300


def iter_pointers(value, path=""):
    yield path
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from iter_pointers(child, f"{path}/{key}")


RICH = build_layered_spec(
    build_unit_spec(
        transform=[{"filter": {"field": "year", "gt": 2020}}, {"calculate": "datum.units * 2", "as": "twice"}]
    ),
    build_unit_spec({"type": "text", "dy": -4}, text=encode_measure("revenue"), tooltip=[encode_field("region")]),
    title="Sales",
)
KEYS = ["field", "data", "name", "mark", "type", "sort", "condition", "test", "expr", "value", "datum", "repeat", "-"]
WORDS = st.sampled_from([*KEYS, "", "revenue", "shop", "bar", "datum.", "a[", "*"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)
PATHS = st.builds(
    str.__add__, st.sampled_from(list(iter_pointers(RICH))), st.sampled_from(["", *(f"/{key}" for key in KEYS)])
)
OPS = st.sampled_from(["add", "add", "add", "remove", "replace", "move", "copy"])


@settings(max_examples=150)
@given(patch=st.lists(st.fixed_dictionaries({"op": OPS, "path": PATHS, "from": PATHS, "value": VALUES}), max_size=2))
def test_any_patch_is_applied_or_refused(data, patch):
    before = copy.deepcopy(RICH)
    try:
        result = validation.apply_patch(RICH, patch, data)
    except InvalidRequestError:
        result = RICH
    assert before == RICH
    assert validation.apply_patch(result, [], data) == result
