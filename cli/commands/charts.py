"""Commands on a project's charts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chartchat.cli import output, serialization
from chartchat.cli.commands.options import (
    ChartNumberOption,
    JsonOption,
    ProjectIdArgument,
    SizeOption,
    TemplateOption,
    open_project,
    open_refreshed_project,
)

if TYPE_CHECKING:
    from chartchat.chart.chart import Chart

app = typer.Typer()
PANEL = "Charts"


@app.command(rich_help_panel=PANEL)
def show(project_id: ProjectIdArgument, chart: ChartNumberOption = None, as_json: JsonOption = False) -> None:
    """List a project's charts and show one with its numbers; --json gives its spec."""
    from chartchat.cli import views

    project = open_refreshed_project(project_id)
    selected = project.chart if chart is None else project.get(chart)
    if as_json:
        tables = [table.name for table in project.tables]
        summaries = [{"number": item.number, "title": item.title} for item in project.charts]
        output.print_json(
            {
                "project": project_id,
                "tables": tables,
                "charts": summaries,
                "chart": selected and serialization.serialize_chart(selected),
            }
        )
    elif selected is None:
        output.print_line(
            f"Project {project_id} has no chart yet. Its tables: {', '.join(t.name for t in project.tables)}."
        )
    else:
        output.print_renderable(views.render_charts(project.charts, project.chart))
        output.print_line("")
        output.print_chart(selected)
        output.print_renderable(views.render_query_result(selected.numbers().result, limit=30))


@app.command(rich_help_panel=PANEL)
def export(
    project_id: ProjectIdArgument,
    output_path: Annotated[
        Path, typer.Option("--output", "-o", help="Ends in .png, .svg, .pdf, .eps, .pptx, .xlsx, .html, .json or .csv.")
    ],
    chart: ChartNumberOption = None,
    export_all: Annotated[
        bool, typer.Option("--all", help="Write every chart: one deck or workbook, or numbered files.")
    ] = False,
    size: SizeOption = None,
    template: TemplateOption = None,
    scale: Annotated[float, typer.Option(help="Pixels for each unit of a PNG.")] = 2,
    rasterizer: Annotated[str | None, typer.Option(help="cairo: draw a PNG or PDF with CairoSVG.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a chart to a file, and print the path."""
    if export_all and chart is not None:
        raise typer.BadParameter("Give --chart or --all, not both.")
    project = open_refreshed_project(project_id, warm_renderer=True)
    charts = project.charts if export_all else [project.get(chart)]
    for warning in serialization.list_chart_warnings(charts):
        output.print_note(warning)
    paths = project.export(
        output_path, charts, size="slide" if size else None, scale=scale, rasterizer=rasterizer, template=template
    )
    output.print_json(paths) if as_json else output.print_line("\n".join(map(str, paths)))


@app.command(rich_help_panel=PANEL)
def history(
    project_id: ProjectIdArgument,
    chart: ChartNumberOption = None,
    go: Annotated[
        int | None, typer.Option(help="First make this version current; the next change branches from it.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List a chart's versions; --json gives each patch."""
    from chartchat.cli import views

    project = open_project(project_id)
    if go is not None:
        project.checkout(go)
    versions = project.history(chart)
    output.print_json(versions) if as_json else output.print_renderable(
        views.render_history(versions, project.head(chart).number)
    )


@app.command(rich_help_panel=PANEL)
def undo(project_id: ProjectIdArgument, as_json: JsonOption = False) -> None:
    """Go back one version."""
    _print_current_version(open_project(project_id).undo(), as_json)


@app.command(rich_help_panel=PANEL)
def redo(project_id: ProjectIdArgument, as_json: JsonOption = False) -> None:
    """Go forward one version."""
    _print_current_version(open_project(project_id).redo(), as_json)


def _print_current_version(chart: Chart, as_json: bool) -> None:
    if as_json:
        output.print_json(serialization.serialize_chart(chart))
    else:
        output.print_chart(chart)
        output.print_line(f"Chart {chart.number}, version {chart.version}: {chart.title}")
