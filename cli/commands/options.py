"""Arguments and options that several commands share, and opening a project from them."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import chartchat
from chartchat.cli import output
from chartchat.errors import DataError

if TYPE_CHECKING:
    from chartchat.api.project import Project


class Size(StrEnum):
    slide = "slide"


def _validate_chart_suffix(path: Path | None) -> Path | None:
    """Reject an unsupported suffix of `path` while parsing, before any data is read or a model is called."""
    if path:
        from chartchat.chart.export import validate_suffix

        validate_suffix(path.suffix)
    return path


TargetArgument = Annotated[
    str, typer.Argument(metavar="TARGET", help="A data file, a database address, - for stdin, or a project number.")
]
ProjectIdArgument = Annotated[int, typer.Argument(metavar="ID", help="A project number.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ModelOption = Annotated[str | None, typer.Option(help="builtin, or a LiteLLM name such as ollama_chat/qwen3:8b.")]
FastOption = Annotated[bool, typer.Option("--fast", help="Let builtin take each request that it understands fully.")]
PrivateOption = Annotated[bool, typer.Option("--private", help="Send a model column names and kinds only.")]
ChartNumberOption = Annotated[int | None, typer.Option("--chart", help="A chart number; by default the current chart.")]
SizeOption = Annotated[Size | None, typer.Option("--size", help="slide: 16:9, with large type.")]
TemplateOption = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="A .pptx or .potx whose design a deck takes.")
]
ChartOutputOption = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", callback=_validate_chart_suffix, help="Write each chart; the suffix sets the format."
    ),
]


def build_setting_overrides(model: str | None, fast: bool = False, private: bool = False) -> dict[str, Any]:
    """Return the settings given as flags. An absent flag maps to None, which keeps the saved setting."""
    return {"model": model, "fast": fast or None, "private": private or None}


def open_project(*targets: object, warm_renderer: bool = False, **options: Any) -> Project:
    """Open `targets` with a progress display. `warm_renderer` starts the render worker concurrently."""
    if warm_renderer:
        from chartchat.chart import render

        render.start_worker()
    with output.show_progress():
        return chartchat.open(*targets, **options)


def open_refreshed_project(*targets: object, **options: Any) -> Project:
    """Open `targets` and reread changed sources. If one is incompatible, warn and keep the stored table."""
    project = open_project(*targets, **options)
    try:
        with output.show_progress():
            print_refresh_notes(project)
    except DataError as error:
        output.print_note(error)
    return project


def print_refresh_notes(project: Project) -> None:
    """Reread the changed sources of `project`, and report that on stderr."""
    for note in project.catch_up():
        output.print_note(note)
