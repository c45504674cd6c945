"""Charts as files, in the format that the suffix names."""

import json
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path

from chartchat.chart import render
from chartchat.chart.export.csv_format import format_csv
from chartchat.chart.export.exportable import DeckSlide, Exportable, KeyFigure
from chartchat.chart.export.files import is_same_file, write_atomically
from chartchat.chart.export.html_page import embed_json, load_vega_bundle, render_page
from chartchat.chart.export.slide import Slide, lay_out_slides
from chartchat.chart.spec import Spec
from chartchat.errors import RenderError, format_suggestion

__all__ = [
    "SUFFIXES",
    "DeckSlide",
    "KeyFigure",
    "embed_json",
    "encode_chart",
    "format_csv",
    "load_vega_bundle",
    "render_page",
    "save_charts",
    "validate_suffix",
    "write_atomically",
    "write_deck",
]

SUFFIXES = (".png", ".svg", ".pdf", ".eps", ".html", ".json", ".csv", ".pptx", ".xlsx")


def save_charts(
    charts: Sequence[Exportable],
    path: str | Path,
    *,
    size: str | None = None,
    scale: float = 2,
    rasterizer: str | None = None,
    template: str | Path | None = None,
    protect: Collection[Path] = (),
) -> list[Path]:
    """Write `charts` to `path`: as one .pptx or .xlsx file, or else one file each, numbered if there are several."""
    path = Path(path)
    suffix = validate_suffix(path.suffix)
    _validate_choice("size", size, ("slide",))
    _validate_choice("rasterizer", rasterizer, ("resvg", "cairo"))
    if not charts:
        raise RenderError("There is no chart to write yet. Ask for one first.")
    protect = (*protect, *(source for chart in charts for source in chart.protect))
    if suffix == ".pptx":
        return [write_deck(path, [DeckSlide(chart) for chart in charts], template=template, protect=protect)]
    if template:
        raise RenderError(f"A template applies only to a PowerPoint file. End the name with .pptx, not {suffix}.")
    _emit_warnings(charts)
    if suffix == ".xlsx":
        from chartchat.chart.export.workbook import build_workbook

        return [write_atomically(path, build_workbook(charts), protect)]
    paths = [path.with_stem(f"{path.stem}-{chart.number}") for chart in charts] if charts[1:] else [path]
    has_slides = size and suffix != ".csv"
    slides = lay_out_slides([chart.to_dict() for chart in charts]) if has_slides else [None] * len(charts)
    return [
        write_atomically(target, encode_chart(chart, suffix, slide=slide, scale=scale, rasterizer=rasterizer), protect)
        for chart, slide, target in zip(charts, slides, paths, strict=True)
    ]


def write_deck(
    path: str | Path,
    slides: Sequence[DeckSlide],
    *,
    title: str = "",
    subtitle: str = "",
    key_figures: Sequence[KeyFigure] = (),
    template: str | Path | None = None,
    protect: Collection[Path] = (),
) -> Path:
    """Write `slides` as a .pptx file. A `title` adds a title slide, and `key_figures` a slide of them."""
    from chartchat.chart.export.deck import build_deck

    if not slides:
        raise RenderError("There is no chart to put on a slide yet. Ask for one first.")
    if template and is_same_file(Path(path).expanduser().resolve(), Path(template).expanduser()):
        raise RenderError(f"{path} is the template, and is never overwritten. Choose another name.")
    _emit_warnings([slide.chart for slide in slides])
    content = build_deck(slides, title=title, subtitle=subtitle, key_figures=key_figures, template=template)
    return write_atomically(path, content, protect)


def encode_chart(
    chart: Exportable, suffix: str, *, slide: Slide | None = None, scale: float = 2, rasterizer: str | None = None
) -> bytes:
    """Return `chart`, or its layout `slide`, in the single-chart format `suffix`."""
    if suffix == ".csv":
        table = chart.full_table.result
        return format_csv(table.columns, table.rows).encode("utf-8-sig", "replace")  # Excel needs the BOM
    if suffix in (".html", ".json"):
        spec = slide.spec if slide else chart.to_dict()
        text = render_page(spec, chart.title, fill=bool(slide)) if suffix == ".html" else _dump_json(spec)
        return text.encode(errors="replace")
    if suffix == ".png" and not slide and rasterizer != "cairo":
        return chart.png(scale)
    svg = slide.svg if slide else chart.svg()
    if suffix == ".svg":
        return svg.encode()
    if suffix == ".eps" or rasterizer == "cairo":
        return _convert_with_cairo(svg, suffix, scale)
    return render.svg_to_png(svg, scale) if suffix == ".png" else render.svg_to_pdf(svg)


def validate_suffix(suffix: str) -> str:
    if suffix.lower() not in SUFFIXES:
        cause = f"A chart cannot be saved as {suffix}" if suffix else "The suffix of the file's name sets the format"
        raise RenderError(f"{cause}. End the name with {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.")
    return suffix.lower()


def _emit_warnings(charts: Sequence[Exportable]) -> None:
    for message in (message for chart in charts for message in chart.warnings):
        warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parents[2]),))


def _dump_json(spec: Spec) -> str:
    return json.dumps(spec, ensure_ascii=False, indent=2) + "\n"


def _validate_choice(option: str, choice: str | None, choices: tuple[str, ...]) -> None:
    if choice is not None and choice not in choices:
        raise RenderError(
            f"There is no {option} {choice!r} to save a chart with. {format_suggestion(str(choice), choices)}"
        )


def _convert_with_cairo(svg: str, suffix: str, scale: float) -> bytes:
    try:
        import cairosvg
    except OSError as error:
        raise RenderError(
            "EPS and the cairo rasterizer need the system's Cairo library. "
            "Install it (apt install libcairo2, brew install cairo), or save as PDF, SVG or PNG."
        ) from error
    if suffix == ".png":
        render.validate_scale(svg, scale)
        return bytes(cairosvg.svg2png(svg.encode(), scale=scale))
    convert = cairosvg.svg2eps if suffix == ".eps" else cairosvg.svg2pdf
    return bytes(convert(svg.encode(), dpi=72))  # a point for each pixel, as in the default PDF
