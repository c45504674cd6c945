"""Commands on the Vega-Lite documentation."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from chartchat.cli import output
from chartchat.cli.commands.options import JsonOption

app = typer.Typer()
docs_app = typer.Typer(help="Manage the Vega-Lite documentation that is searched.", no_args_is_help=True)
app.add_typer(docs_app, name="docs", rich_help_panel="Help and set-up")


@app.command("search-docs", rich_help_panel="Help and set-up")
def search_docs(
    query: Annotated[list[str], typer.Argument(metavar="QUERY...", help="Everyday words or a Vega-Lite name.")],
    limit: Annotated[int, typer.Option(min=1, help="The most sections to print.")] = 5,
    as_json: JsonOption = False,
) -> None:
    """Search the Vega-Lite documentation, offline."""
    from chartchat.cli import views
    from chartchat.docs_index.search import search_sections

    sections = search_sections(" ".join(query), limit=limit)
    output.print_json([asdict(section) for section in sections]) if as_json else output.print_renderable(
        views.render_sections(sections)
    )


@docs_app.command()
def sync(
    directory: Annotated[Path | None, typer.Option("--from", help="A copy of the Vega-Lite repository.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Add the official Vega-Lite docs: downloaded, or from a folder."""
    from chartchat.docs_index.sync import sync_docs as add_docs

    with output.show_progress():
        section_count = add_docs(directory)
    output.print_json({"sections": section_count}) if as_json else output.print_line(
        f"Added {section_count:,} section{'s' * (section_count != 1)}."
    )
