import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chartchat import cancel
from chartchat.chart import fonts, render, scene
from chartchat.errors import Cancelled, RenderError

SLOW_SPEC = {
    "data": {"sequence": {"start": 0, "stop": 200_000, "as": "n"}},
    "transform": [{"window": [{"op": "median", "field": "n", "as": "m"}], "frame": [None, 0]}],
    "mark": "tick",
    "encoding": {"x": {"field": "m", "type": "quantitative"}},
}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def build_bar_spec(*labels):
    rows = [{"label": label, "n": index + 1} for index, label in enumerate(labels)]
    encoding = {"x": {"field": "label"}, "y": {"field": "n", "type": "quantitative"}}
    return {"data": {"values": rows}, "mark": "bar", "encoding": encoding}


def get_worker_pid():
    return render._worker.start().pid


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


def test_each_format():
    assert ">one<" in render.render_svg(build_bar_spec("one"))
    assert render.render_png(build_bar_spec("one")).startswith(b"\x89PNG")
    assert render.svg_to_pdf(render.render_svg(build_bar_spec("one"))).startswith(b"%PDF")


def test_characters_that_would_abort_the_renderer_stay_apart():
    drawn = scene.parse_scenegraph(
        render.render_scenegraph(build_bar_spec("a\x01", "a\x02", "a\b", "a\\b", "a\uffff", "a\\u0001"))
    )
    assert {item.text for item in drawn.get_axis_labels()[0]} == {"a␁", "a␂", "a␈", "a\\b", "a\ufffd", "a\\u0001"}


def test_an_error_while_drawing_is_not_a_blank_picture():
    with pytest.raises(RenderError, match="Cannot read properties of undefined"):
        render.render_svg(build_bar_spec("one") | {"transform": [{"filter": "datum.a.b.c"}]})
    assert ">two<" in render.render_svg(build_bar_spec("two"))


def test_no_file_is_loaded(tmp_path):
    (tmp_path / "rows.json").write_text('[{"label": "private", "n": 1}]')
    assert "private" not in render.render_svg(build_bar_spec() | {"data": {"url": (tmp_path / "rows.json").as_uri()}})


@pytest.mark.parametrize("scale", [0, -1, float("nan"), 10_000])
def test_an_impossible_bitmap_is_refused(scale):
    with pytest.raises(RenderError, match="pixels"):
        render.render_png(build_bar_spec("one"), scale)


def test_threads_get_their_own_pictures():
    with ThreadPoolExecutor(4) as pool:
        pictures = list(pool.map(lambda n: render.render_svg(build_bar_spec(f"label {n}")), range(8)))
    assert all(f">label {n}<" in picture for n, picture in enumerate(pictures))


def test_a_killed_worker_is_replaced():
    os.kill(killed := get_worker_pid(), signal.SIGKILL)
    assert ">after<" in render.render_svg(build_bar_spec("after"))
    assert get_worker_pid() != killed


def test_cancel_ends_the_drawing_and_the_deadline_another(monkeypatch):
    token, first = cancel.Token(), get_worker_pid()
    threading.Timer(0.2, token.cancel).start()
    with token.active(), pytest.raises(Cancelled):
        render.render_svg(SLOW_SPEC)
    assert render._worker._process.pid != first, "the next worker is already starting"
    with monkeypatch.context() as patched, pytest.raises(RenderError, match=r"within 0\.2 s"):
        patched.setattr(render, "TIMEOUT_SECONDS", 0.2)
        render.render_svg(SLOW_SPEC)
    assert ">after<" in render.render_svg(build_bar_spec("after"))


@on_linux
def test_a_busy_worker_dies_with_its_parent_though_a_fork_lives_on(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(f"""
import os, sys
from chartchat.chart import render
render.render_svg({build_bar_spec("parent")!r})
assert not {{"vl_convert", "duckdb", "pydantic"}} & sys.modules.keys()
parents = render._worker.start().pid
if not os.fork():
    drawn = ">child<" in render.render_svg({build_bar_spec("child")!r})
    print(parents, drawn and render._worker.start().pid != parents, flush=True)
    sys.exit(sys.stdin.read())
render.render_svg({SLOW_SPEC!r})
""")
    with subprocess.Popen(
        [sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        worker, child_has_its_own = parent.stdout.readline().split()
        assert child_has_its_own == b"True"
        assert is_running(int(worker))
        parent.kill()
        deadline = time.monotonic() + 10
        while is_running(int(worker)) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not is_running(int(worker))


def test_installed_fonts_still_serve_other_scripts(monkeypatch):
    """Naming a font configuration makes the worker leave the fonts as vl-convert finds them."""

    def find_missing_glyphs():
        missing = fonts.find_missing_glyphs("日م★हא")
        render.stop_worker()
        fonts._render_glyph.cache_clear()
        return missing

    ours = find_missing_glyphs()
    monkeypatch.setenv("FONTCONFIG_FILE", "/etc/fonts/fonts.conf")
    assert find_missing_glyphs() == ours


def test_the_renderer_says_which_characters_have_no_font():
    assert fonts.find_missing_glyphs("Zoë Ж \u0378\u0378 <&> \uffff") == "\u0378"


@pytest.mark.parametrize("label", ["illicit", "WOMBAT Ltd.", "Zoë's café, 1,250"])
def test_text_widths_match_the_renderers(label):
    def render_width(text):
        spec = {"data": {"values": [{}]}, "width": 1, "mark": {"type": "text", "text": text, "fontSize": 40}}
        return render.render_scenegraph(spec | {"padding": 0, "config": {"font": "Liberation Sans"}})["width"]

    assert fonts.measure_text_width(label, 40) == pytest.approx(render_width(label), rel=0.04)


def test_the_scene_places_items_on_the_page():
    spec = build_bar_spec("a", "b") | {"width": 100, "height": 80, "title": "Panels"}
    spec["encoding"]["column"] = {"field": "label"}
    drawn = scene.parse_scenegraph(render.render_scenegraph(spec))
    short, tall = sorted(drawn.marks, key=lambda item: item.x)
    assert (short.box.height, tall.box.height) == (40, 80)
    assert short.panel.box.right <= tall.panel.box.left < tall.x
    assert short.y2 == tall.y2 == tall.panel.box.bottom
    assert {"Panels", "a", "b"} <= {item.text for item in drawn.get_texts("title-text")}
    boxes = [item.box for item in drawn.get_texts()]
    assert all(0 <= box.left < box.right <= drawn.width and 0 <= box.top < box.bottom <= drawn.height for box in boxes)
