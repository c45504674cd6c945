"""Commands that make, list and remove projects."""

from typing import Annotated

import typer

from chartchat.cli import output, serialization
from chartchat.cli.commands.options import JsonOption, ProjectIdArgument, open_project

app = typer.Typer()
PANEL = "Projects"
FilesArgument = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Data files, folders of Parquet or database addresses.")
]


@app.command(rich_help_panel=PANEL)
def new(files: FilesArgument, as_json: JsonOption = False) -> None:
    """Start a project, and print its number."""
    project = open_project(*(f"./{file}" if file.isdecimal() else file for file in files))
    if as_json:
        output.print_json(
            {"project": project.id, "tables": [serialization.serialize_table(table) for table in project.tables]}
        )
    else:
        output.print_line(project.id)


@app.command(rich_help_panel=PANEL)
def add(project_id: ProjectIdArgument, files: FilesArgument, as_json: JsonOption = False) -> None:
    """Read more files into a project."""
    project = open_project(project_id)
    with output.show_progress():
        tables = project.add(*files)
    if as_json:
        output.print_json({"project": project_id, "tables": [serialization.serialize_table(table) for table in tables]})
    else:
        output.print_line("\n".join(f"{table.name}: {table.row_count:,} rows" for table in tables))


@app.command("list", rich_help_panel=PANEL)
def list_projects(as_json: JsonOption = False) -> None:
    """List the projects, newest first."""
    from chartchat import settings
    from chartchat.cli import views
    from chartchat.projects.store import Store

    summaries = Store(settings.get_store_directory()).list_projects()
    if as_json:
        output.print_json(
            [p.model_dump(exclude={"sources"}) | {"sources": [s.location for s in p.sources]} for p in summaries]
        )
    elif summaries:
        output.print_renderable(views.render_projects(summaries))
    else:
        output.print_line("There are no projects yet. `chart-chat new FILE` starts one.")


@app.command(rich_help_panel=PANEL)
def delete(
    project_id: ProjectIdArgument,
    chart: Annotated[int | None, typer.Option(help="Remove only this chart.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Remove a project and the snapshots that only it uses, or one chart. Source files are never touched."""
    project = open_project(project_id)
    if chart is None:
        from chartchat.cli.web.uploads import delete_unused_uploads

        project.delete()
        delete_unused_uploads()
        result, message = {"deleted": project_id}, f"Deleted project {project_id}."
    else:
        result, message = {"project": project_id, "deleted_chart": chart}, project.delete_chart(chart)
    output.print_json(result) if as_json else output.print_line(message)
