"""The `explore`, `decide` and `report` commands."""

from pathlib import Path
from typing import Annotated

import typer

from chartchat.cli import output, serialization
from chartchat.cli.chart_numbers import parse_chart_numbers
from chartchat.cli.commands.conversation import print_turn
from chartchat.cli.commands.options import (
    ChartOutputOption,
    JsonOption,
    ModelOption,
    PrivateOption,
    TargetArgument,
    TemplateOption,
    build_setting_overrides,
    open_project,
    print_refresh_notes,
)

app = typer.Typer()
PANEL = "Analysis"
FocusOption = Annotated[str, typer.Option(help="What you care about, in a few words.")]


@app.command(rich_help_panel=PANEL)
def explore(
    target: TargetArgument,
    focus: FocusOption = "",
    output_path: ChartOutputOption = None,
    model: ModelOption = None,
    private: PrivateOption = False,
    as_json: JsonOption = False,
) -> None:
    """Search all rows for what stands out, and rank the findings."""
    project = open_project(target, warm_renderer=True, **build_setting_overrides(model, private=private))
    output.print_note(f"Project {project.id}")
    with output.show_progress():
        print_refresh_notes(project)
        findings = project.explore(focus)
        charts = [
            finding.chart.bind_to_project(number, 0, project.source_files) for number, finding in enumerate(findings, 1)
        ]
        paths = project.export(output_path, charts) if output_path and charts else []
    if as_json:
        serialized = [serialization.serialize_finding(finding) for finding in findings]
        output.print_json(
            {"project": project.id, "findings": serialized, "dropped": list(findings.dropped), "paths": paths}
        )
        return
    for number, finding in enumerate(findings, 1):
        output.print_line(f"{number}. {finding.text}\n")
        output.print_chart(finding.chart)
    for line in (*findings.dropped, *paths):
        output.print_line(line)


@app.command(rich_help_panel=PANEL)
def decide(
    target: TargetArgument,
    question: str,
    output_path: ChartOutputOption = None,
    model: ModelOption = None,
    private: PrivateOption = False,
    as_json: JsonOption = False,
) -> None:
    """Compute the metric behind a choice, draw it, and recommend."""
    project = open_project(target, warm_renderer=True, **build_setting_overrides(model, private=private))
    output.print_note(f"Project {project.id}")
    with output.show_progress():
        turn = project.decide(question)
        paths = project.export(output_path, turn.charts) if output_path and turn.charts else []
    if as_json:
        output.print_json({"project": project.id, **serialization.serialize_turn(turn), "paths": paths})
    else:
        print_turn(turn)
        for path in paths:
            output.print_line(path)
    raise typer.Exit(output.EXIT_CODE_BY_STATUS[turn.status])


@app.command(rich_help_panel=PANEL)
def report(
    target: TargetArgument,
    output_path: Annotated[Path, typer.Option("--output", "-o", help="The .html or .pptx file to write.")] = Path(
        "report.html"
    ),
    title: Annotated[str | None, typer.Option(help="The report's title. The project remembers it.")] = None,
    charts: Annotated[
        str | None, typer.Option(metavar="N,N,...", help="These charts, in this order, or all. Remembered too.")
    ] = None,
    template: TemplateOption = None,
    focus: FocusOption = "",
    model: ModelOption = None,
    private: PrivateOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write one offline HTML report, or a deck: a project's charts, or a file's findings."""
    numbers = None if charts is None else parse_chart_numbers(charts)
    project = open_project(target, warm_renderer=True, **build_setting_overrides(model, private=private))
    output.print_note(f"Project {project.id}")
    with output.show_progress():
        print_refresh_notes(project)
        for warning in serialization.list_chart_warnings(project.charts):
            output.print_note(warning)
        path = project.report(output_path, focus, title=title, charts=numbers, template=template)
    output.print_json({"project": project.id, "path": path}) if as_json else output.print_line(path)
