"""A small shop table and plain Vega-Lite specs over it, for tests of validation, checks and export."""

from chartchat.chart import validation
from chartchat.chart.chart import Chart
from chartchat.data.dataset import Dataset
from support.tables import create_snapshot

SHOP = """SELECT
    1000 + i AS "Order ID",
    DATE '2023-01-01' + (i * 7 % 730)::INT AS "Date",
    2019 + i % 6 AS "Year",
    ['North', 'South', 'East', 'West', 'Côte'][1 + i % 5] AS "Region",
    ['Online', 'Store', 'Wholesale'][1 + i * 7 // 3 % 3] AS "Channel",
    'Product ' || (i * 5 % 24) AS "Product",
    'Customer ' || (i % 150) AS "Customer",
    ['Ordered on the website and collected in person from the shop on the same day', 'By post', 'By courier'][1 + i % 3]
        AS "Delivery",
    1 + i % 7 AS "Units",
    (50 + i * 37 % 1000 + i % 5 * 90)::DOUBLE AS "Revenue",
    (i * 13 % 100 - i % 5 * 18)::DOUBLE AS "Profit",
    CASE WHEN i % 10 > 0 THEN 1 + i * 3 % 41 / 10 END::DOUBLE AS "Rating"
    FROM range(600) AS t(i)"""


def build_shop_dataset(directory):
    return Dataset([create_snapshot(directory, "shop", SHOP, revenue={"name": "Revenue [$]"})])


def encode_field(name, type="nominal", **properties):
    return {"field": name, "type": type, **properties}


def encode_measure(name, op="sum", **properties):
    return encode_field(name, "quantitative", **({"aggregate": op} if op else {}), **properties)


def build_unit_spec(mark="bar", transform=(), table="shop", **encoding):
    """By default, revenue by region. A channel given as None is left out."""
    channels = {"x": encode_field("region"), "y": encode_measure("revenue")} | encoding
    spec = {
        "data": {"name": table},
        "mark": mark,
        "encoding": {name: definition for name, definition in channels.items() if definition},
    }
    return spec | ({"transform": list(transform)} if transform else {})


def build_layered_spec(*units, **shared):
    layers = [{key: value for key, value in layer.items() if value != {"name": "shop"}} for layer in units]
    return {"data": {"name": "shop"}, "layer": layers, **shared}


def validate_spec(spec, dataset):
    return validation.apply_patch({}, [{"op": "add", "path": "", "value": spec}], dataset)


def build_chart(spec, dataset):
    return Chart(validate_spec(spec, dataset), dataset)
