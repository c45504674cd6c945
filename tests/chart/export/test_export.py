import base64
import csv
import io
import json
import os
import re
import stat

import pytest
from PIL import Image

from chartchat.chart import export, render
from chartchat.chart.scene import parse_scenegraph
from chartchat.data.dataset import Dataset
from chartchat.errors import RenderError
from support.charts import build_chart, build_layered_spec, build_unit_spec, encode_field, encode_measure
from support.tables import create_snapshot

HOSTILE = ["=1+1", "@A1", " -2+3", "</script><!--", "$spec"]


@pytest.fixture(scope="module")
def bars(data):
    return build_chart(
        build_unit_spec() | {"title": "Sales", "usermeta": {"theme": "dark", "internal": "kept back"}}, data
    )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    select = f"SELECT unnest({HOSTILE}) AS label, unnest([-1.5, 2, 3, 4, 0.1::DOUBLE + 0.2]) AS n"
    data = Dataset([create_snapshot(tmp_path_factory.mktemp("hostile"), "cells", select)])
    return build_chart(
        build_unit_spec(table="cells", x=encode_field("label"), y=encode_measure("n", title="=n"))
        | {"title": "</title>"},
        data,
    )


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.png", b"\x89PNG"), ("a.SVG", b"<svg"), ("a.pdf", b"%PDF"), ("a.json", b"{"), ("new/a.csv", b"\xef\xbb\xbf")],
)
def test_the_suffix_names_the_format(bars, tmp_path, name, start):
    content = bars.save(str(tmp_path / name)).read_bytes()
    assert content.startswith(start)
    assert b"kept back" not in content


def test_cairo_draws_eps_and_png_or_says_what_to_install(bars, tmp_path):
    try:
        import cairosvg  # noqa: F401
    except OSError:
        with pytest.raises(RenderError, match="libcairo2"):
            bars.save(tmp_path / "a.eps")
        return
    assert bars.save(tmp_path / "a.eps").read_bytes().startswith(b"%!PS-Adobe-3.0 EPSF")
    assert b"%%BoundingBox: 0 0 960 540" in bars.save(tmp_path / "a.eps", size="slide").read_bytes()
    picture = Image.open(bars.save(tmp_path / "a.png", rasterizer="cairo", scale=1))
    assert picture.size == render.get_svg_size(bars.svg())


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        ("a.jpg", {}, "cannot be saved as .jpg"),
        ("a", {}, "End the name with .png"),
        ("a.png", {"size": "slid"}, "'slide'"),
        ("a.png", {"rasterizer": "x"}, "cairo"),
    ],
)
def test_a_wrong_choice_writes_nothing(bars, tmp_path, name, options, expected_message):
    with pytest.raises(RenderError, match=expected_message):
        bars.save(tmp_path / "out" / name, **options)
    assert not (tmp_path / "out").exists()


def test_the_spec_stands_alone_with_only_what_it_draws(bars, tmp_path):
    spec = json.loads(bars.save(tmp_path / "a.json").read_text(encoding="utf-8"))
    assert render.render_svg(spec) == bars.svg()
    assert "Customer" not in json.dumps(spec)
    bars.to_dict()["config"].clear()
    assert bars.to_dict()["config"]


def test_csv_runs_no_formula_and_keeps_numbers(hostile, tmp_path):
    header, *rows = csv.reader(io.StringIO(hostile.save(tmp_path / "a.csv").read_text(encoding="utf-8-sig")))
    assert header[1] == "'=n"
    assert dict(rows) == {"'=1+1": "-1.5", "'@A1": "2", "' -2+3": "3", "</script><!--": "4", "$spec": "0.3"}


@pytest.mark.parametrize(
    ("text", "written"),
    [
        *((text, f"'{text}") for text in ("00501", "4111111111111111", "1E5", "10-19", "3/4", "\tx", "＝1")),
        *((text, text) for text in ("0", "2024", "2024-03", "2024-03-01", "100-199", "a; b", "a-b", "")),
        ("a;=1+1", "a;'=1+1"),
        ("a\n@x", "a\n'@x"),
    ],
)
def test_csv_marks_only_text_that_a_spreadsheet_would_change(text, written):
    assert list(csv.reader(io.StringIO(export.format_csv(["h", "n"], [(text, -5)]))))[1] == [written, "-5"]


def test_html_holds_cells_as_data(hostile):
    page = hostile.html()
    assert page.count("</script") == 2
    assert page.count("</title>") == 1
    assert json.loads(re.search(r"const spec = (.*);", page)[1]) == hostile.to_dict()


@pytest.mark.parametrize(
    "spec",
    [
        build_unit_spec(color=encode_field("channel"))
        | {"title": "A title that is much too long for one line of a slide, " * 2},
        build_layered_spec(
            build_unit_spec(), build_unit_spec({"type": "text", "dy": -8}, text=encode_measure("revenue"))
        ),
        build_unit_spec("line", x=encode_field("year", "ordinal"), column=encode_field("channel")),
    ],
    ids=["unit", "layered", "faceted"],
)
def test_a_slide_is_16_by_9_and_filled_with_large_type(data, tmp_path, spec):
    drawn = build_chart(spec, data)
    assert Image.open(drawn.save(tmp_path / "a.png", size="slide")).size == (1920, 1080)
    scene = parse_scenegraph(
        render.render_scenegraph(json.loads(drawn.save(tmp_path / "a.json", size="slide").read_bytes()))
    )
    assert scene.width * 9 == scene.height * 16
    assert min(item.raw["fontSize"] for item in scene.get_texts()) * 540 / scene.height >= 16
    assert max(item.panel.box.right for item in scene.marks) > 0.75 * scene.width


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_a_source_is_never_replaced(bars, tmp_path, link):
    source = target = tmp_path / "source.csv"
    source.write_text("a,b")
    if link:
        link(source, target := tmp_path / "other.csv")
    with pytest.raises(RenderError, match="source of this project"):
        bars.bind_to_project(1, 1, [source]).save(target)
    assert source.read_text() == "a,b"


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    target = tmp_path / "out" / "a.txt"
    export.write_atomically(target, b"first").chmod(0o600)
    export.write_atomically(target, b"second")
    assert stat.S_IMODE(target.stat().st_mode) == 0o600

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(RenderError, match="No space left"):
        export.write_atomically(target, b"third")
    assert [(path.name, path.read_bytes()) for path in target.parent.iterdir()] == [("a.txt", b"second")]
    with pytest.raises(RenderError, match="not a plain file"):
        export.write_atomically(target.parent, b"")


def test_a_notebook_shows_the_picture_at_its_own_size(bars):
    shown, about = bars._repr_mimebundle_()
    picture = Image.open(io.BytesIO(base64.b64decode(shown["image/png"])))
    assert picture.size == (2 * about["image/png"]["width"], 2 * about["image/png"]["height"])
    assert shown["text/plain"] == "Sales"


def test_slides_that_are_saved_together_share_one_type_size(data, tmp_path):
    crowded = build_unit_spec(
        "bar", [{"filter": "datum.order_id < 1032"}], x=encode_measure("units"), y=encode_field("customer")
    )
    charts = [build_chart(spec, data).bind_to_project(n, n) for n, spec in enumerate((build_unit_spec(), crowded), 1)]

    def measure_canvas(path):
        return render.render_scenegraph(json.loads(path.read_bytes()))["width"]

    together = [measure_canvas(path) for path in export.save_charts(charts, tmp_path / "a.json", size="slide")]
    assert together[0] == together[1] > measure_canvas(charts[0].save(tmp_path / "b.json", size="slide"))


def test_a_title_that_the_data_contradicts_is_reported_on_export(data, tmp_path):
    chart = build_chart(build_unit_spec() | {"usermeta": {"warnings": ["The title says 5, but it is 6."]}}, data)
    with pytest.warns(UserWarning, match="The title says 5"):
        chart.save(tmp_path / "a.csv")
    assert chart.notes == ("The title says 5, but it is 6.",)
