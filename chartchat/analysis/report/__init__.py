"""A report: one offline HTML page, or a PowerPoint deck, of key figures, charts and their text."""

from collections.abc import Collection, Sequence
from datetime import date
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from chartchat import events
from chartchat.analysis.explore import Exploration, explore
from chartchat.analysis.report import content, kpis, structure
from chartchat.chart import export, fonts, theme_store
from chartchat.chart.chart import Chart
from chartchat.chart.fact_extraction import extract_chart_facts
from chartchat.data.dataset import Dataset
from chartchat.errors import RenderError


def write_report(
    path: str | Path,
    dataset: Dataset,
    *,
    findings: Exploration | None = None,
    charts: Sequence[Chart] = (),
    title: str = "",
    focus: str = "",
    template: str | Path | None = None,
    protect: Collection[Path] = (),
) -> Path:
    """Write `charts`, `findings`, or given neither what `explore` finds, in the format that `path` names.

    `template` is a PowerPoint file, for a deck. No file in `protect` is replaced, and no model is called.
    """
    is_deck = validate_report_path(Path(path), template)
    if findings is None:
        findings = Exploration(()) if charts else explore(dataset, focus=focus)
    events.emit_event(events.Progress("Writing the report"))
    charts, title = content.sort_by_focus(charts, focus), title or content.derive_title(dataset, list(protect))
    cards = kpis.build_kpi_cards(charts) if charts else kpis.build_file_cards(dataset)
    today = date.today()
    dateline = f"{today.day} {today:%B %Y}"
    if is_deck:
        slides = [export.DeckSlide(chart, notes=extract_chart_facts(chart).summary()) for chart in charts]
        slides += [
            export.DeckSlide(item.chart, item.headline.rstrip("."), " ".join(item.sentences)) for item in findings
        ]
        figures = [export.KeyFigure(", ".join(filter(None, [c.label, c.period])), c.value, c.change) for c in cards]
        return export.write_deck(
            path, slides, title=title, subtitle=dateline, key_figures=figures, template=template, protect=protect
        )
    sections = [*map(content.build_chart_section, charts), *map(content.build_finding_section, findings)]
    specs = [section.spec for section in sections if section.spec]
    themes = {chart.theme for chart in charts}
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"format_sql": content.format_sql, "add_fallback_fonts": fonts.add_fallback_fonts}
    page = templates.get_template("page.html").render(
        title=title,
        theme=themes.pop() if len(themes) == 1 else theme_store.load_theme(),
        about=findings.about,
        focus=focus,
        dateline=dateline,
        cards=cards,
        sections=sections,
        has_findings=bool(findings),
        has_only_overviews=bool(findings) and all(finding.kind == "overview" for finding in findings),
        tables=[table for table in dataset.tables if not table.sql or table.long_of],
        dropped=findings.dropped,
        vega=export.load_vega_bundle(),
        specs=export.embed_json(specs),
    )
    structure.validate_page(page, len(specs))
    return export.write_atomically(path, page.encode(errors="replace"), protect)


def validate_report_path(path: Path, template: str | Path | None) -> bool:
    """Return whether `path` names a deck and not a page. Raise RenderError for any other name or template."""
    suffix = path.suffix.lower()
    if suffix not in (".html", ".htm", ".pptx"):
        raise RenderError(
            f"A report is a web page or a deck, and {path.name} is named as neither. End the name with .html or .pptx."
        )
    if template and suffix != ".pptx":
        raise RenderError("A template applies only to a deck. End the name with .pptx.")
    return suffix == ".pptx"
