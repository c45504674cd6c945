import pytest

from chartchat.errors import InvalidRequestError
from support.charts import build_layered_spec, build_unit_spec, encode_field, encode_measure, validate_spec

ROWS = [{"region": "North", "revenue": 120}]


def build_calculated_spec(expression, *more, mark="bar"):
    return build_unit_spec(mark, [{"calculate": expression, "as": "v"}, *more], y=encode_measure("v"))


def build_datum_spec(mark, region, value):
    return build_unit_spec(mark, x={"datum": region}, y={"datum": value})


@pytest.mark.parametrize(
    "spec",
    [
        build_unit_spec() | {"data": {"url": "shop.csv"}},
        build_unit_spec() | {"data": {"name": "shop", "url": "shop.csv"}},
        build_unit_spec(transform=[{"lookup": "region", "from": {"data": {"url": "shop.csv"}, "key": "a"}, "as": "b"}]),
        build_unit_spec("image"),
        build_layered_spec(build_unit_spec(), build_unit_spec({"type": "image"})),
        build_unit_spec(href=encode_field("region")),
        build_unit_spec("point", url={"value": "picture.png"}),
        build_unit_spec({"type": "bar", "href": "page.html"}),
        build_unit_spec() | {"config": {"mark": {"href": "page.html"}}},
        build_unit_spec({"type": "bar", "fill": "url(paint.svg#a)"}),
    ],
)
def test_nothing_outside_the_project_is_reached(data, spec):
    with pytest.raises(InvalidRequestError, match=r"URL or a file|image mark|outside the project"):
        validate_spec(spec, data)


HARD_CODED_SPECS = {
    "rows": build_unit_spec() | {"data": {"values": ROWS}},
    "csv text": build_unit_spec() | {"data": {"values": "region,revenue\nNorth,1", "format": {"type": "csv"}}},
    "rows under a table's name": build_unit_spec() | {"data": {"name": "shop", "values": ROWS}},
    "datasets": build_unit_spec() | {"datasets": {"shop": ROWS}},
    "a layer's rows": build_layered_spec(build_unit_spec(), build_unit_spec("point") | {"data": {"values": ROWS}}),
    "a lookup's rows": build_unit_spec(
        transform=[{"lookup": "region", "from": {"data": {"values": ROWS}, "key": "region"}, "as": "b"}]
    ),
    "sequence": build_unit_spec() | {"data": {"sequence": {"start": 0, "stop": 9}}},
    "choice": build_calculated_spec("datum.region == 'North' ? 120 : 340"),
    "if": build_calculated_spec("if(datum.region == 'North', 120, 0)"),
    "one value swapped": build_calculated_spec("datum.region == 'North' ? 999 : datum.revenue"),
    "numbers as text": build_calculated_spec("toNumber(datum.region == 'North' ? '120' : '340')"),
    "object": build_calculated_spec("{'North': 120, 'South': 340}[datum.region]"),
    "array": build_calculated_spec("[120, 340][indexof(['North', 'South'], datum.region)]"),
    "split text": build_calculated_spec("+split('120,340', ',')[datum.units]"),
    "flags": build_calculated_spec("(datum.region == 'North') * 120 + (datum.region == 'South') * 340"),
    "and, or": build_calculated_spec("datum.region == 'North' && 120 || 340"),
    "zeroed column": build_calculated_spec("datum.revenue * 0 + 500"),
    "added on": build_calculated_spec("datum.revenue + (datum.region == 'North' ? 500 : 0)"),
    "gap filled": build_calculated_spec("isValid(datum.rating) ? datum.rating : 5"),
    "constant": build_calculated_spec("500"),
    "random": build_calculated_spec("random() * 100", mark="line"),
    "flattened": build_calculated_spec("[120, 340]", {"flatten": ["v"]}, mark="line"),
    "two steps": build_calculated_spec("datum.units > 2 ? 7 : 9", {"calculate": "datum.v * 2", "as": "v"}),
    "aggregated": build_calculated_spec(
        "datum.units > 2 ? 7 : 9", {"joinaggregate": [{"op": "max", "field": "v", "as": "v"}]}
    ),
    "folded": build_unit_spec(
        "line",
        [{"calculate": "3", "as": "a"}, {"calculate": "4", "as": "b"}, {"fold": ["a", "b"]}],
        y=encode_measure("value"),
    ),
    "param": build_calculated_spec("typed[datum.region]") | {"params": [{"name": "typed", "value": {"North": 120}}]},
    "labels": build_unit_spec(
        "text", [{"calculate": "datum.region == 'North' ? '$1.2M' : '$3M'", "as": "v"}], text=encode_field("v")
    ),
    "datum expression": build_unit_spec(
        y={"datum": {"expr": "datum.region == 'North' ? 120 : 340"}, "type": "quantitative"}
    ),
    "datum bar": build_layered_spec(build_unit_spec(), build_datum_spec("bar", "Mars", 500)),
    "datum points": build_layered_spec(build_unit_spec(), *(build_datum_spec("point", region, 9) for region in "abc")),
    "imputed": build_unit_spec("line", y=encode_measure("revenue", impute={"value": 100})),
}


@pytest.mark.parametrize("name", HARD_CODED_SPECS)
def test_hard_coded_data_is_refused(data, name):
    with pytest.raises(InvalidRequestError, match=r"typed in|where the data has nothing"):
        validate_spec(HARD_CODED_SPECS[name], data)


RANK = {"calculate": "{'North': 2, 'South': 5}[datum.region]", "as": "rank"}
VALID_SPECS = {
    "arithmetic": build_calculated_spec("datum.revenue * 1.2 / 1000 - 5"),
    "conditional sum": build_calculated_spec("datum.channel == 'Online' ? datum.revenue : 0"),
    "conditional count": build_calculated_spec("datum.channel == 'Online' ? 1 : 0"),
    "count": build_calculated_spec("1"),
    "sign": build_calculated_spec("datum.revenue * (datum.channel == 'Online' ? -1 : 1)"),
    "cap": build_calculated_spec("datum.revenue > 900 ? 900 : datum.revenue"),
    "gap as zero": build_calculated_spec("datum.rating || 0"),
    "label mapping": build_unit_spec(
        transform=[{"calculate": "datum.units > 3 ? 'Large' : '1-3'", "as": "v"}], x=encode_field("v")
    ),
    "order": build_unit_spec(transform=[RANK], x=encode_field("region", sort={"field": "rank", "op": "min"})),
    "reference line": build_layered_spec(build_unit_spec(), build_unit_spec("rule", x=None, y={"datum": 5000})),
    "calculated line": build_layered_spec(
        build_unit_spec(),
        build_unit_spec("rule", [{"calculate": "5000", "as": "v"}], x=None, y=encode_measure("v", "max")),
    ),
    "band": build_layered_spec(
        build_unit_spec(), build_unit_spec("rect", x=None, y={"datum": 100}, y2={"datum": 5000})
    ),
    "note": build_layered_spec(
        build_unit_spec(),
        build_datum_spec({"type": "text", "text": "Target"}, "North", 5000) | {"data": {"values": [{}]}},
    ),
    "marker": build_layered_spec(build_unit_spec(), build_datum_spec("point", "North", 5000)),
    "baseline": build_unit_spec(y2={"datum": 100}),
    "a title about urls": build_unit_spec() | {"title": "Clicks by url(s)", "usermeta": {"url": "kept"}},
}


@pytest.mark.parametrize("name", VALID_SPECS)
def test_constants_beside_the_data_pass(data, name):
    assert validate_spec(VALID_SPECS[name], data) == VALID_SPECS[name]
