import pytest
from PIL import ImageColor

from chartchat.chart import schema, theme
from support.drawing import BAR, build_dataset, get_texts, make_chart


def compute_luminance(color):
    linear = [(part / 255) ** 2.2 for part in ImageColor.getrgb(color)]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_a_specs_own_config_wins_and_the_spec_is_left_alone():
    spec = {"mark": "bar", "config": {"axis": {"labelFontSize": 30}}, "usermeta": {"theme": "dark"}}
    config = theme.apply_theme(spec)["config"]
    assert (config["axis"]["labelFontSize"], config["background"]) == (30, theme.THEMES["dark"].background)
    assert config["axis"]["gridColor"] and spec["config"] == {"axis": {"labelFontSize": 30}}


@pytest.mark.parametrize("name", theme.THEMES)
def test_each_theme_is_valid_vega_lite_with_text_that_reads(name):
    from jsonschema import Draft7Validator

    config = theme.apply_theme({"usermeta": {"theme": name}})["config"]
    Draft7Validator({"$ref": "#/definitions/Config", "definitions": schema.load_schema()["definitions"]}).validate(
        config
    )
    dark, light = sorted(
        map(compute_luminance, (theme.THEMES[name].secondary_text_color, theme.THEMES[name].background))
    )
    assert (light + 0.05) / (dark + 0.05) > 4.5


@pytest.mark.parametrize(
    ("amount", "tick"), [("$1500000000", "$1B"), ("1500000", "1M"), ("15000", "10k"), ("0.15", "0.1")]
)
def test_numbers_are_short_and_never_in_giga_or_milli(tmp_path, amount, tick):
    data = build_dataset(tmp_path, f"Town,Takings\nAvon,{amount}\nAvon,{amount}\n")
    chart = make_chart(data, BAR | {"labels": True})
    assert tick in get_texts(chart, "axis-label")
    assert not any(text.endswith(("G", "m")) for text in get_texts(chart, "axis-label") + get_texts(chart))
