import json

import pytest

from chartchat.chart import checks, patterns
from chartchat.chart.definition import ChartDefinition, Encoding
from chartchat.chart.maps import shapes
from chartchat.chart.theme import THEMES
from chartchat.data import sources
from chartchat.data.dataset import Dataset
from chartchat.data.geography import list_regions
from chartchat.errors import InvalidRequestError
from chartchat.query.nodes import Aggregate, ColumnRef, Limit, Query
from support import drawing
from support.charts import build_chart, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot

SALES = ColumnRef("sales")


def draw_map(dataset, *dimensions, kind="choropleth", measure=None, limits=()):
    query = Query(
        dataset.tables[0].name, tuple(map(ColumnRef, dimensions)), (measure or Aggregate("sum", SALES),), limits=limits
    )
    result = checks.check_and_repair_chart(
        build_chart(patterns.build_spec(ChartDefinition(query, Encoding(kind=kind)), dataset), dataset)
    )
    assert not any(problem.fatal for problem in result.problems), result.problems
    return result


def build_dataset(directory, header, *rows):
    return drawing.build_dataset(directory, "\n".join([header, *rows]), "shop")


def get_region_values(chart):
    """Return the exported sum of sales for the id of each shaded geometry."""
    rows = [row for rows in chart.to_dict()["datasets"].values() for row in rows if "__region" in row]
    assert len([item for item in chart.scene.marks if item.type == "shape" and item.name != "outline_marks"]) == len(
        rows
    )
    return {row["__region"]: row["sum_sales"] for row in rows}


def get_dots(chart):
    return drawing.get_marks(chart, "symbol")


def test_countries_match_by_name_alias_or_code_and_the_rest_are_listed(tmp_path):
    rows = [
        "Niger,1",
        "nigeria,2",
        "DEU,3",
        "UK,4",
        "Cote d'Ivoire,5",
        "Singapore,6",
        "Brazil,7",
        "Frnace,900",
        "Atlantis,8",
    ]
    chart = draw_map(build_dataset(tmp_path, "Country,Sales", *rows), "country").chart
    assert get_region_values(chart) == {"NER": 1, "NGA": 2, "DEU": 3, "GBR": 4, "CIV": 5, "SGP": 6, "BRA": 7}
    assert "Not on the map: Frnace, Atlantis" in drawing.get_subtitle(chart)
    assert "Singapore" in " ".join(dot.raw["description"] for dot in get_dots(chart))
    assert dict(chart.numbers().result.rows)["Frnace"] == 900


def test_spellings_of_one_country_are_merged_before_the_aggregate_and_the_limit(tmp_path):
    dataset = build_dataset(tmp_path, "Country,Sales", "USA,10", "USA,20", "United States,60", "Peru,35", "Chile,25")
    chart = draw_map(dataset, "country", measure=Aggregate("mean", SALES), limits=(Limit(top=2),)).chart
    assert sorted(chart.numbers().result.rows) == [("Peru", 35), ("United States", 30)]
    assert patterns.rebuild_spec(chart.spec, dataset) == chart.spec


def test_every_country_and_state_has_a_shape():
    countries = {region.alpha3 for region in list_regions("country")}
    assert {code for code in countries if not shapes.find_country_shape(code, is_detailed=False)} == {"UMI"}
    assert {region.numeric for region in list_regions("us_state")} == set(shapes.load_atlas("us-states-10m"))


@pytest.mark.parametrize(
    ("header", "values", "expected"),
    [
        ("Place", ["CA", "DE", "TX"], {"06", "10", "48"}),
        ("Place", ["CA", "DE", "FR"], {"CAN", "DEU", "FRA"}),
        ("State", ["CA", "DE"], {"06", "10"}),
        ("FIPS", ["6", "48"], {"06", "48"}),
    ],
)
def test_the_values_and_the_name_tell_states_from_countries(tmp_path, header, values, expected):
    dataset = build_dataset(tmp_path, f"{header},Sales", *(f"{value},1.5" for value in values))
    assert set(get_region_values(draw_map(dataset, header.lower()).chart)) == expected


@pytest.mark.parametrize(
    ("values", "expected_message"),
    [
        (["CA", "DE"], "countries or US states, as"),
        (["North", "South"], "add a GeoJSON"),
        (["AL", "AM", "BA", "SP", "RJ"], "which are not countries"),
        (["4", "8"], "which are not countries"),
    ],
)
def test_places_are_never_guessed(tmp_path, values, expected_message):
    with pytest.raises(InvalidRequestError, match=expected_message):
        draw_map(build_dataset(tmp_path, "Area,Sales", *(f"{value},1.5" for value in values)), "area")


def test_a_written_spec_gets_geometry_in_each_panel(tmp_path):
    dataset = build_dataset(tmp_path, "Country,Kind,Sales", "Peru,a,1", "Peru,a,2", "Peru,b,4", "Japan,b,8")
    channels = {"x": None, "y": None, "shape": encode_field("country", "geojson"), "column": encode_field("kind")}
    chart = build_chart(build_unit_spec("geoshape", **channels, color=encode_measure("sales")), dataset)
    regions = [item for item in chart.scene.marks if item.name == "main_marks"]
    assert (len(regions), len({item.panel for item in regions}), len({item.color for item in regions})) == (3, 2, 3)
    unaggregated = build_chart(build_unit_spec("geoshape", **channels, color=encode_measure("sales", None)), dataset)
    (problem,) = checks.check_and_repair_chart(unaggregated).problems
    assert problem.fatal and "'Peru' has several rows" in problem.message


def test_own_geojson_is_joined_on_the_property_that_matches(tmp_path):
    def build_square(x, code):
        ring = [[x, 50], [x + 1, 50], [x + 1, 51], [x, 51], [x, 50]]  # counterclockwise, as RFC 7946 requires
        properties = {"owner": "secret", "code": code}
        return {"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}}

    features = [build_square(x, code) for x, code in enumerate(("N-1", "N-2", "N-3"))]
    (tmp_path / "zones.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    sales = build_dataset(tmp_path, "Zone,Sales", "n-1,1", "N-3,3", "N-9,9")
    chart = draw_map(Dataset([*sales.tables, *sources.read_source(tmp_path / "zones.geojson").tables]), "zone").chart
    assert get_region_values(chart) == {"0": 1, "2": 3}
    assert chart.notes == ("Not on the map: N-9",)
    assert "secret" not in json.dumps(chart.to_dict())
    first = next(item for item in chart.scene.marks if item.name == "main_marks")
    assert first.raw["shape"].count("M") == 1, "a ring with the wrong winding would fill the rest of the world"


def test_points_are_drawn_over_an_outline_and_impossible_ones_are_reported(tmp_path):
    rows = ["Madrid,40.4,-3.7,9", "Berlin,52.5,13.4,1", "Nowhere,999,0,5"]
    result = draw_map(build_dataset(tmp_path, "City,Lat,Lon,Sales", *rows), "city", kind="point_map")
    madrid, berlin = get_dots(result.chart)
    assert madrid.y > berlin.y and madrid.raw["size"] > berlin.raw["size"]
    assert madrid.color == THEMES["light"].palette[0]
    assert sum(item.type == "shape" for item in result.chart.scene.marks) > 10
    assert [problem.message for problem in result.problems] == [
        "1 row with missing or impossible coordinates is left out."
    ]


def test_many_points_become_dots_that_count_them_all(tmp_path):
    select = "SELECT (i % 7 * 20)::DOUBLE AS longitude, (i % 5 * 10)::DOUBLE AS latitude FROM range(30000) AS t(i)"
    chart = draw_map(
        Dataset([create_snapshot(tmp_path, "shop", select)]), kind="point_map", measure=Aggregate("count")
    ).chart
    assert len(get_dots(chart)) == 35
    assert sum(row[-1] for row in chart.numbers().result.rows) == 30_000
