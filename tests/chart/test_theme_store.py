import pytest
from pptx import Presentation

from chartchat.chart import checks, theme_store
from chartchat.chart.theme import THEMES
from chartchat.errors import InvalidRequestError
from support import drawing
from support.charts import build_chart, build_shop_dataset, build_unit_spec, encode_field, encode_measure

BRAND = """inherits = "dark"
palette = ["#7a1f5c", "orange"]
font = "Source Sans 3"
footer = "Source: <accounts>"
[colors]
wholesale = "#010203"
"""
CHANNEL = encode_field("channel")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return build_shop_dataset(tmp_path_factory.mktemp("shop"))


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("CHARTCHAT_HOME", str(tmp_path / "store"))


def save_theme(directory, text, name="brand"):
    (directory / "theme.toml").write_text(text, encoding="utf-8-sig")
    theme_store.save_default_theme(name, directory / "theme.toml")


def get_legend(chart):
    labels, symbols = (chart.scene.get_items(role) for role in ("legend-label", "legend-symbol"))
    return {label.text: symbol.color for label, symbol in zip(labels, symbols, strict=True)}


def test_the_default_theme_restyles_stored_charts_and_their_exports(shop, tmp_path):
    accent = build_unit_spec({"type": "bar", "color": THEMES["light"].palette[0]})
    save_theme(tmp_path, BRAND)
    (tmp_path / "theme.toml").unlink()
    assert {item.color for item in build_chart(accent, shop).scene.marks} == {"#7a1f5c"}
    chart = build_chart(build_unit_spec(color=CHANNEL) | {"title": "Sales"}, shop)
    assert get_legend(chart) == {"Online": "#7a1f5c", "Store": "#ffa500", "Wholesale": "#010203"}
    assert chart.to_dict()["config"]["background"] == THEMES["dark"].background
    footer = next(item for item in chart.scene.get_texts() if item.text == "Source: <accounts>")
    assert footer.y > max(item.y for item in chart.scene.get_texts("axis-title"))
    assert footer.raw["font"].startswith("'Source Sans 3', Liberation Sans")
    assert {problem.code for problem in checks.check_and_repair_chart(chart).problems} <= {"no_font"}
    (slide,) = Presentation(chart.save(tmp_path / "a.pptx")).slides
    assert "Source: <accounts>" in [shape.text for shape in slide.shapes if shape.has_text_frame]
    assert [str(item.format.fill.fore_color.rgb) for item in slide.shapes[-1].chart.series] == [
        "7A1F5C",
        "FFA500",
        "010203",
    ]
    theme_store.save_default_theme("light")
    assert theme_store.list_theme_names() == ["light", "dark", "print", "brand"]
    assert get_legend(build_chart(chart.spec, shop))["Online"] == THEMES["light"].palette[0]


def test_a_named_theme_and_a_chosen_color_win_over_the_default(shop, tmp_path):
    save_theme(tmp_path, BRAND)
    named = build_chart(build_unit_spec() | {"usermeta": {"theme": "print"}}, shop)
    assert named.scene.marks[0].color == THEMES["print"].palette[0]
    scale = {"domain": ["Online", "Store", "Wholesale"], "range": ["red", "green", "blue"]}
    assert get_legend(build_chart(build_unit_spec(color=CHANNEL | {"scale": scale}), shop))["Wholesale"] == "blue"
    missing = checks.check_and_repair_chart(build_chart(build_unit_spec() | {"usermeta": {"theme": "gone"}}, shop))
    assert "unknown_theme" in [problem.code for problem in missing.problems]


def test_a_value_keeps_its_color_after_a_filter_or_a_sort_and_in_another_type(shop):
    region = encode_field("region")
    expected = get_legend(build_chart(build_unit_spec(x=CHANNEL, color=region), shop))
    by_revenue = region | {"sort": {"field": "revenue", "op": "sum", "order": "descending"}}
    pie = build_chart(build_unit_spec("arc", x=None, y=None, theta=encode_measure("revenue"), color=by_revenue), shop)
    assert get_legend(pie) == expected
    assert list(get_legend(pie)) == [name for name, _ in pie.numbers().result.rows] != list(expected)
    keep = [{"filter": {"field": "region", "oneOf": ["South", "West"]}}]
    filtered = build_chart(build_unit_spec("line", keep, x=CHANNEL, color=region), shop)
    assert get_legend(filtered) == {name: expected[name] for name in ("South", "West")}
    assert {item.color for item in drawing.get_marks(filtered, "line")} == {expected["South"], expected["West"]}


@pytest.mark.parametrize(
    ("name", "text", "expected_message"),
    [
        ("brand", "palete = []", "Did you mean 'palette'"),
        ("brand", 'palette = ["#12"]', "not a colour"),
        ("brand", "palette = [", "not a valid theme"),
        ("brand", 'inherits = "drak"', "Did you mean 'dark'"),
        ("brand", 'font = "a;}</style>"', "name of a font"),
        ("brand", "colors = 3", "must be a table"),
        ("dark", "", "built-in theme"),
        ("../brand", "", "cannot name a theme"),
    ],
)
def test_an_invalid_theme_is_refused_and_changes_nothing(tmp_path, name, text, expected_message):
    with pytest.raises(InvalidRequestError, match=expected_message):
        save_theme(tmp_path, text, name)
    assert (theme_store.list_theme_names(), theme_store.get_default_theme_name()) == (list(THEMES), "light")


def test_a_value_whose_palette_color_is_fixed_to_another_keeps_its_substitute(shop, tmp_path):
    save_theme(tmp_path, f'[colors]\nWest = "{THEMES["light"].palette[2]}"\nSouth = "{THEMES["light"].palette[1]}"')
    region, keep = encode_field("region"), [{"filter": {"field": "region", "equal": "North"}}]
    full, filtered = (
        get_legend(build_chart(build_unit_spec("bar", steps, color=region), shop)) for steps in ([], keep)
    )
    assert filtered == {"North": full["North"]}
    assert len(set(full.values())) == 5
