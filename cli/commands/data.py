"""Commands that inspect, correct, query and refresh a project's tables."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from chartchat.cli import output, serialization
from chartchat.cli.commands.options import (
    JsonOption,
    ProjectIdArgument,
    TargetArgument,
    open_project,
    open_refreshed_project,
    print_refresh_notes,
)

app = typer.Typer()
PANEL = "Data"
KindName = Literal["measure", "category", "ordered category", "time", "identifier", "text"]


@app.command(rich_help_panel=PANEL)
def data(
    target: TargetArgument,
    table: Annotated[str | None, typer.Option(help="The table to show or correct.")] = None,
    column: Annotated[str | None, typer.Option(help="The column to correct.")] = None,
    header_row: Annotated[int | None, typer.Option(min=0, help="The row that holds the column names.")] = None,
    cells: Annotated[str | None, typer.Option("--cells", "--range", help="The table's range, such as B3:F40.")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="The order of a date's parts.")
    ] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    kind: Annotated[KindName | None, typer.Option(help="The kind of --column.")] = None,
    encoding: Annotated[str | None, typer.Option(help="A text file's encoding, such as windows-1250.")] = None,
    sentinel: Annotated[
        Literal["missing", "number"] | None, typer.Option(help="What a value such as -999 or 9999 is.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the tables, columns and kinds, and all that was set aside or assumed. The options correct the reading."""
    from chartchat.cli import views
    from chartchat.data.table import Correction

    correction = Correction(
        table=table,
        column=column,
        header_row=header_row,
        cells=cells,
        date_order=date_order,
        decimal=decimal,
        kind=kind,
        encoding=encoding,
        sentinel=sentinel,
    )
    project = open_refreshed_project(target, corrections=[] if correction == Correction(table=table) else [correction])
    tables = [project.dataset.get_table(table)] if table else project.all_tables
    if as_json:
        output.print_json({"project": project.id, "tables": [serialization.serialize_table(entry) for entry in tables]})
    else:
        output.print_note(f"Project {project.id}")
        output.print_renderable(views.render_tables(tables))


@app.command(rich_help_panel=PANEL)
def sql(
    target: TargetArgument,
    query: Annotated[str, typer.Argument(help="One SELECT over the table names and column ids that `data` shows.")],
    limit: Annotated[int, typer.Option(min=1, help="The most rows to print.")] = 1000,
    as_json: JsonOption = False,
) -> None:
    """Run read-only SQL."""
    from chartchat.cli import views
    from chartchat.data import double_counting

    project = open_project(target)
    with output.show_progress():
        print_refresh_notes(project)
        result = project.sql(query, limit)
    if warning := double_counting.find_double_counting(project.dataset, query):
        output.print_note(warning)
    if as_json:
        output.print_json({"columns": result.columns, "rows": result.rows, "truncated": result.truncated})
    else:
        output.print_renderable(views.render_query_result(result))


@app.command(rich_help_panel=PANEL)
def refresh(
    project_id: ProjectIdArgument,
    newfile: Annotated[str | None, typer.Argument(help="A newer file to read in place of the old one.")] = None,
    revert: Annotated[bool, typer.Option("--revert", help="Restore the data that the last refresh replaced.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Read the data again, keeping the charts and the corrections."""
    project = open_project(project_id, warm_renderer=True)
    with output.show_progress():
        message = project.refresh(newfile, revert=revert)
    if as_json:
        output.print_json(
            {
                "project": project_id,
                "message": message,
                "charts": [serialization.serialize_chart(c) for c in project.charts],
            }
        )
    else:
        output.print_line(message)


@app.command(rich_help_panel=PANEL)
def define(
    project_id: ProjectIdArgument,
    definition: Annotated[str | None, typer.Argument(help='Such as "margin means profit / revenue".')] = None,
    source: Annotated[Path | None, typer.Option("--from", help="Add the definitions in this TOML file.")] = None,
    destination: Annotated[Path | None, typer.Option("--to", help="Write the definitions to this TOML file.")] = None,
    remove: Annotated[str | None, typer.Option(metavar="TERM", help="Remove the definition of this term.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Add to a project's own terms, or list them: a synonym, a named measure or filter, or a column's additivity."""
    project = open_refreshed_project(project_id)
    if remove:
        project.remove_definition(remove)
    if source:
        project.import_definitions(source)
    if definition:
        project.define(definition)
    path = project.export_definitions(destination) if destination else None
    if as_json:
        definitions = [asdict(summary) for summary in project.definitions]
        output.print_json({"project": project_id, "definitions": definitions, "path": path})
    else:
        output.print_line(path or "\n".join(map(str, project.definitions)) or "There are no definitions.")
