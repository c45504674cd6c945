"""The one module that writes to the terminal: results to stdout, progress and errors to stderr."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from chartchat import events
from chartchat.cli.terminal_text import replace_control_characters
from chartchat.redaction import mask_passwords

if TYPE_CHECKING:
    from rich.console import RenderableType

    from chartchat.chart.chart import Chart

EXIT_FAILED, EXIT_NEEDS_INPUT = 1, 3
EXIT_CODE_BY_STATUS = {"done": 0, "answered": 0, "failed": EXIT_FAILED, "needs_input": EXIT_NEEDS_INPUT}
PIPED_WIDTH = 200


def print_line(text: object) -> None:
    print(replace_control_characters(mask_passwords(str(text))), flush=True)


def print_note(text: object) -> None:
    print(replace_control_characters(mask_passwords(str(text))), file=sys.stderr, flush=True)


def print_error(text: str) -> None:
    print_note(f"chart-chat: {text}")


def format_choices(choices: Sequence[str]) -> str:
    return "\n".join(f"  {number}. {choice}" for number, choice in enumerate(choices, 1))


def print_json(value: Any, *, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent, default=_to_json_value), flush=True)


def print_renderable(renderable: RenderableType) -> None:
    from rich.console import Console

    width = None if sys.stdout.isatty() else PIPED_WIDTH
    Console(width=width, highlight=False, markup=False, emoji=False).print(renderable)


def print_chart(chart: Chart) -> None:
    """Draw `chart` in text cells if stdout is a terminal."""
    if sys.stdout.isatty():
        from rich.console import Console

        from chartchat.cli import terminal_renderer

        console = Console()
        width, height = min(console.width, 120), max(12, min(console.height - 6, 28))
        console.print(
            terminal_renderer.render_chart(chart, width, height, textured=console.no_color or not console.color_system)
        )


@contextmanager
def show_progress() -> Iterator[None]:
    """Report progress events on stderr: as a bar on a terminal, otherwise as one line for each new stage."""
    if not sys.stderr.isatty():
        seen_stages: set[str] = set()

        def print_new_stage(event: events.Event) -> None:
            if isinstance(event, events.Progress) and event.stage not in seen_stages:
                seen_stages.add(event.stage)
                print_note(event.stage)

        with events.listening(print_new_stage):
            yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress_bar:
        task = progress_bar.add_task("Working", total=None)

        def update_progress_bar(event: events.Event) -> None:
            if stage := get_stage_label(event):
                fraction = event.fraction if isinstance(event, events.Progress) else None
                progress_bar.tasks[task].total = None if fraction is None else 1
                progress_bar.update(task, description=replace_control_characters(stage), completed=fraction or 0)

        with events.listening(update_progress_bar):
            yield


def get_stage_label(event: events.Event) -> str | None:
    match event:
        case events.Progress(stage) | events.StepStarted(_, stage):
            return stage
        case events.ModelStreaming(role, characters):
            return f"The {role} is {'writing' if characters else 'thinking'}"
    return None


def _to_json_value(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else mask_passwords(str(value))
