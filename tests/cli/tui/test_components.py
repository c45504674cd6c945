"""Completion, argument parsing and images."""

import base64
import io
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from textual.geometry import Size

import chartchat
from chartchat.cli.completion import CompletionIndex
from chartchat.cli.tui import commands, graphics, images
from chartchat.cli.tui.actions import arguments
from chartchat.errors import ChartChatError
from chartchat.sample import SALES
from support import shop
from support.chat import open_chat


@pytest.fixture
def completion_index(tmp_path):
    rows = "".join(f"Town {n:03},{n % 9}.5\n" for n in [*range(100)] * 3)
    return CompletionIndex(chartchat.open(shop.write(tmp_path, f"Home Town,Unit Price\n{rows}")).dataset)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("mean unit pr", "mean Unit Price"),
        ("mean pri", "mean Unit Price"),
        ("only town 09", "only Town 090"),
        ("/sql select unit_", "/sql select unit_price"),
        ("/add sh", "/add shop.csv"),
        ("/HI", "/history "),
        ("mean unit price", None),
        ("/export uni", None),
    ],
)
def test_completion(completion_index, typed, completed):
    matches = commands.complete_line(typed, completion_index)
    assert (typed[: matches[0].start] + matches[0].text if matches else None) == completed


@given(st.sampled_from(["", "/", "/add ", "/new ~", "/sql "]), st.text())
def test_any_line_is_parsed_or_rejected_with_a_message(completion_index, prefix, rest):
    line = prefix + rest
    assert all(0 <= matches.start <= len(line) for matches in commands.complete_line(line, completion_index))
    try:
        assert commands.parse_command(line)[1] in line
        arguments.parse_sources(rest)
    except ChartChatError as error:
        assert str(error)


def test_options_stand_anywhere_and_an_unknown_one_is_refused():
    assert arguments.extract_option("Q3 sales.html --focus late orders", "focus", greedy=True) == (
        "Q3 sales.html",
        "late orders",
    )
    assert arguments.extract_flag("--all a--all.png", "all") == ("a--all.png", True)
    with pytest.raises(ChartChatError, match="--sise"):
        arguments.parse_path("a.png --sise slide")


def test_an_image_keeps_within_the_limits_that_the_terminal_gives(project_id):
    limits = graphics.parse_sixel_limits("\x1b[?1;0;16S\x1b[?2;0;700;600S\x1b[?63;4c")
    chart, size = chartchat.open(project_id).chart, Size(120, 40)
    codes = images.encode_image(images.render_fitted_image(chart, size, limits, 0), size, limits)
    assert '"1;1;700;600' in codes
    defined = re.findall(r"#(\d+);2;\d+;\d+;\d+(#\d+)?", codes)
    assert 2 < len(defined) <= 16 and all(selected == f"#{number}" for number, selected in defined)
    assert graphics.parse_sixel_limits("\x1b[?63;4c") == graphics.GraphicsSupport("Sixel")
    assert images.render_fitted_image(chart, Size(80, 8), limits, 0.7) is None


def test_sixteen_colours_keep_ten_series_apart():
    chart = chartchat.open(SALES).ask("stacked bar of revenue by region and product").chart
    limits, size = graphics.GraphicsSupport("Sixel", colours=16), Size(96, 33)
    image = images.render_fitted_image(chart, size, limits, 0)
    sent = {
        tuple(map(int, rgb)) for rgb in re.findall(r";2;(\d+);(\d+);(\d+)", images.encode_image(image, size, limits))
    }
    fills = {colour for count, colour in image.getcolors(10**6) if count > 1000}
    assert len(fills) > 10 and all(min(math.dist([v / 2.55 for v in f], s) for s in sent) < 10 for f in fills)


async def test_a_kitty_image_is_sent_whole_and_toggles_to_cells(project_id):
    async with open_chat(project_id, graphics=graphics.GraphicsSupport("Kitty")) as user:
        image = user.app.panels.chart_pane
        chunks = re.findall(r"m=(\d);([^\x1b]*)", image.page.image)
        assert "".join(more for more, _ in chunks) == "1" * (len(chunks) - 1) + "0"
        sent = Image.open(io.BytesIO(base64.b64decode("".join(data for _, data in chunks))))
        assert sent.size == (image.size.width * 10, image.size.height * 20)
        await user.press_keys("ctrl+g")
        assert not image.page.image and "█" in user.screen
