import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import chartchat
from chartchat.cli import terminal_renderer
from chartchat.cli.terminal_renderer import text_fitting
from support import shop


@pytest.fixture
def draw_chart(tmp_path):
    def draw(text=shop.SHOP, size=(70, 16), textured=False, **call):
        project = chartchat.open(shop.write(tmp_path, text))
        project.use_tool("apply_pattern", shop.BAR | call)
        rendered = terminal_renderer.render_chart(project.chart, *size, textured=textured)
        return ["".join(segment.text for segment in line) for line in rendered.lines]

    return draw


def find_row(lines, name):
    return next(line for line in lines if name in line)


def build_towns_csv(names):
    return "Town,Takings\n" + "".join(f"{name},{100 - n}\n" for n, name in enumerate(names))


def test_a_bar_is_as_long_as_its_value(draw_chart):
    lines = draw_chart(horizontal=True)
    unit = find_row(lines, "Avon").count("█") / shop.BY_TOWN["Avon"]
    for town, value in shop.BY_TOWN.items():
        assert find_row(lines, town).count("█") == pytest.approx(value * unit, abs=1)
    assert find_row(lines, " 200 ").index(" 200 ") + 2 == pytest.approx(len("Avon ") + 200 * unit, abs=2)


def test_a_column_stands_over_its_name_and_reaches_its_value(draw_chart):
    lines = draw_chart("Town,Takings\nAvon,200\nBray,100\n")
    for town, value in {"Avon": "200", "Bray": "100"}.items():
        column = find_row(lines, town).index(town) + 1
        top = next(n for n, line in enumerate(lines) if line[column] == "█")
        assert lines[top - 1].split()[0] == value


@pytest.mark.parametrize(
    ("call", "texts"),
    [
        ({"color": "line"}, ["Avon", "Cork", "Tea", "Cake"]),
        ({"pattern": "line", "x": "day", "time_unit": "month"}, ["2024", "80"]),
        ({"pattern": "area", "x": "day", "time_unit": "year"}, ["2024", "2025"]),
        ({"pattern": "scatter", "x": "items", "aggregate": None}, ["Items", "Takings"]),
        ({"pattern": "pie"}, ["Avon", "Bray", "Cork"]),
        ({"pattern": "heatmap", "color": "line"}, ["Avon", "Cake"]),
        ({"pattern": "box", "aggregate": None}, ["Avon", "Bray"]),
        ({"pattern": "kpi", "x": None}, ["315"]),
        ({"facet": "line"}, ["Tea", "Cake", "Avon"]),
    ],
    ids=lambda value: str(value.get("pattern", "bar")) if isinstance(value, dict) else "",
)
def test_every_kind_fills_its_space_with_names_as_text(draw_chart, call, texts):
    lines = draw_chart(**call)
    assert [cell_len(line) for line in lines] == [70] * 16
    assert [text for text in texts if text not in "\n".join(lines[1:])] == []


@pytest.mark.parametrize("call", [{"pattern": "choropleth", "x": "country"}, {"pattern": "radar", "x": "country"}])
def test_a_chart_that_cells_cannot_draw_is_shown_as_its_numbers(draw_chart, call):
    text = "Country,Takings\nFrance,1200\nBrazil,80\nJapan,7\nKenya,5\nFrance,34\n"
    lines = draw_chart(text, size=(70, 6), **call)
    assert [line.split() for line in lines[-4:-2]] == [["France", "1,234"], ["Brazil", "80"]]
    assert lines[-1].startswith("3 of 4 rows.")


def test_a_line_is_drawn_in_braille(draw_chart):
    text = "".join(draw_chart(pattern="line", x="day", time_unit="month"))
    assert sum("⠁" <= letter <= "⣿" for letter in text) > 10


def test_groups_that_do_not_fit_are_counted(draw_chart):
    lines = draw_chart(build_towns_csv(f"Town {n:02}" for n in range(40)), size=(60, 12))
    shown = sum("Town " in line for line in lines[1:])
    assert f"the last {40 - shown} of 40 groups" in lines[-1]


def test_wide_letters_and_escape_codes_keep_the_lines_whole(draw_chart):
    lines = draw_chart(build_towns_csv(["東京都", "[red]x[/]", "a\x1b[2Jb"]), horizontal=True)
    assert {cell_len(line) for line in lines} == {70}
    assert find_row(lines, "東京都")
    assert find_row(lines, "[red]x[/]")
    assert "\x1b" not in "".join(lines)


def test_without_colour_groups_differ_in_texture(draw_chart):
    lines = draw_chart(color="line", horizontal=True, textured=True)
    key = find_row(lines, "Cake").split()
    cake, tea = (key[key.index(name) - 1] for name in ("Cake", "Tea"))
    assert find_row(lines, "Avon").count(tea) / find_row(lines, "Avon").count(cake) == pytest.approx(175 / 50, rel=0.2)


@given(st.lists(st.text("ab 東", min_size=1, max_size=20), min_size=1, max_size=5), st.integers(2, 12))
def test_truncated_names_fit(names, width):
    assert max(map(cell_len, text_fitting.truncate_distinctly(names, width))) <= width


def test_truncated_names_still_differ():
    assert text_fitting.truncate_distinctly(["Department of Health", "Department of Defence"], 10) == [
        "…Health",
        "…Defence",
    ]
