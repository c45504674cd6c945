"""Commands that run a turn, either whole or one stage at a time."""

import re
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chartchat.cli import output, serialization
from chartchat.cli.commands.options import (
    ChartOutputOption,
    FastOption,
    JsonOption,
    ModelOption,
    PrivateOption,
    ProjectIdArgument,
    SizeOption,
    TargetArgument,
    TemplateOption,
    build_setting_overrides,
    open_project,
    open_refreshed_project,
)

if TYPE_CHECKING:
    from chartchat.agent.state import PendingTurn
    from chartchat.api.project import Project
    from chartchat.api.turn import Turn

app = typer.Typer()
PANEL = "Talk"
TargetsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[TARGET]...", help="Data files, or a project number.")
]


@app.command(rich_help_panel=PANEL)
def chat(
    targets: TargetsArgument = None,
    model: ModelOption = None,
    fast: FastOption = False,
    private: PrivateOption = False,
    as_json: JsonOption = False,
) -> None:
    """Open the terminal chat. With piped stdin, take one request a line."""
    options = build_setting_overrides(model, fast, private)
    for target in (targets or [])[1:]:
        if " " in target and not re.search(r"[./\\]", target) and not Path(target).exists():
            raise typer.BadParameter(f'There is no file {target!r}. For a request, use chart-chat ask FILE "REQUEST".')
    if sys.stdin.isatty():
        from chartchat.cli import tui

        tui.run_chat(targets or [], **options)
        return
    if not targets or "-" in targets:
        raise typer.BadParameter("stdin holds the requests here, so name a data file or a project number.")
    project, status = open_project(*targets, warm_renderer=True, **options), 0
    output.print_note(f"Project {project.id}")
    for request in filter(str.strip, sys.stdin):
        turn = _run_turn(project, request, as_json)
        status = output.EXIT_FAILED if status == output.EXIT_FAILED else output.EXIT_CODE_BY_STATUS[turn.status]
        if as_json:
            output.print_json({"project": project.id, **serialization.serialize_turn(turn)}, indent=None)
    raise typer.Exit(status)


@app.command(rich_help_panel=PANEL)
def web(
    targets: TargetsArgument = None,
    port: Annotated[int, typer.Option(min=0, max=65535, show_default=False, help="By default, any free port.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    model: ModelOption = None,
    fast: FastOption = False,
    private: PrivateOption = False,
) -> None:
    """Open the chat and the dashboard in a browser, and print the address. It serves this computer only."""
    from chartchat import settings
    from chartchat.cli.web.server import WebServer

    options = build_setting_overrides(model, fast, private)
    settings.load_settings(**options)  # rejects an invalid setting before the page needs it
    with closing(WebServer(options, port)) as server:
        project_id = open_refreshed_project(*targets, warm_renderer=True, **options).id if targets else None
        with suppress(KeyboardInterrupt):
            output.print_line(server.get_url(project_id))
            output.print_note("Press Ctrl-C to stop. Everything is saved as you go.")
            if not no_browser:
                server.open_browser(project_id)
            server.wait_until_closed()


@app.command(rich_help_panel=PANEL)
def ask(
    target: TargetArgument,
    requests: Annotated[list[str], typer.Argument(metavar="REQUEST...", help="One turn for each.")],
    output_path: ChartOutputOption = None,
    size: SizeOption = None,
    template: TemplateOption = None,
    model: ModelOption = None,
    fast: FastOption = False,
    private: PrivateOption = False,
    as_json: JsonOption = False,
) -> None:
    """Take one turn for each request. It stops at the first that fails or needs input.

    A question comes with numbered choices. On a terminal, press a number; otherwise give it as the next request.
    """
    project = open_project(target, warm_renderer=True, **build_setting_overrides(model, fast, private))
    output.print_note(f"Project {project.id}")
    turns = _run_requests(project, requests, as_json)
    status = output.EXIT_CODE_BY_STATUS[turns[-1].status]
    charts = list({chart.number: chart for turn in turns for chart in turn.charts}.values())
    paths = (
        project.export(output_path, charts, size="slide" if size else None, template=template)
        if output_path and charts and not status
        else []
    )
    if output_path and not paths:
        output.print_note(f"Nothing was written to {output_path}.")
    if as_json:
        output.print_json(
            {"project": project.id, "turns": [serialization.serialize_turn(turn) for turn in turns], "paths": paths}
        )
    else:
        for path in paths:
            output.print_line(path)
    raise typer.Exit(status)


@app.command(rich_help_panel="Step by step")
def plan(
    project_id: ProjectIdArgument,
    request: str,
    model: ModelOption = None,
    fast: FastOption = False,
    private: PrivateOption = False,
    as_json: JsonOption = False,
) -> None:
    """Plan a request and store it as the draft turn, replacing any other."""
    project = open_project(project_id, **build_setting_overrides(model, fast, private))
    with output.show_progress():
        state = project.plan(request)
    raise typer.Exit(_print_draft_or_turn(state, as_json))


@app.command(rich_help_panel="Step by step")
def execute(
    project_id: ProjectIdArgument,
    step: Annotated[
        str | None, typer.Argument(help="A step's number, or a step in words, which needs no plan.")
    ] = None,
    model: ModelOption = None,
    private: PrivateOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run one step of the draft: by default, the next."""
    project = open_project(project_id, warm_renderer=True, **build_setting_overrides(model, private=private))
    with output.show_progress():
        state = project.execute(int(step) if step and step.isdecimal() else step)
    status = _print_draft_or_turn(state, as_json)
    raise typer.Exit(output.EXIT_FAILED if getattr(state, "failure", None) else status)


@app.command(rich_help_panel="Step by step")
def replan(
    project_id: ProjectIdArgument,
    model: ModelOption = None,
    private: PrivateOption = False,
    as_json: JsonOption = False,
) -> None:
    """Judge the draft: commit it, or plan on."""
    project = open_project(project_id, warm_renderer=True, **build_setting_overrides(model, private=private))
    with output.show_progress():
        state = project.replan()
    raise typer.Exit(_print_draft_or_turn(state, as_json))


@app.command(rich_help_panel="Step by step")
def trace(
    project_id: ProjectIdArgument,
    turn: Annotated[int | None, typer.Option(help="A turn's number; by default the draft or the last turn.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Print each exact request and reply.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a turn's model and tool calls, with tokens, cost and time."""
    from chartchat.cli import views

    project = open_project(project_id)
    calls = project.trace(turn)
    if as_json:
        output.print_json(calls)
        return
    output.print_renderable(views.render_trace(calls, full=full))
    output.print_line(f"The whole project: {project.usage}")


def print_turn(turn: Turn) -> None:
    """Print the charts and the reply of `turn`. The reply of a failed turn goes to stderr."""
    for chart in turn.charts:
        output.print_chart(chart)
    (output.print_error if turn.status == "failed" else output.print_line)(turn.reply)
    if turn.choices:
        output.print_line(output.format_choices(turn.choices))


def _run_requests(project: Project, requests: Sequence[str], as_json: bool) -> list[Turn]:
    """Run `requests` until one fails, or asks a question that is not answered: the rest would build on its chart."""
    turns: list[Turn] = []
    pending = deque(requests)
    while pending:
        turns.append(turn := _run_turn(project, pending.popleft(), as_json))
        if not output.EXIT_CODE_BY_STATUS[turn.status]:
            continue
        numbers = [str(number) for number in range(1, len(turn.choices) + 1)]
        if pending and pending[0] in numbers:
            continue
        if numbers and not as_json and sys.stdin.isatty() and sys.stdout.isatty():
            output.print_note("Press a number to choose, or any other key to stop.")
            if (key := typer.getchar()) in numbers:
                pending.appendleft(key)
                continue
        if numbers:
            output.print_note(f"`chart-chat ask {project.id} 1` takes the first choice.")
        break
    return turns


def _run_turn(project: Project, request: str, as_json: bool) -> Turn:
    with output.show_progress():
        turn = project.ask(request)
    if not as_json:
        print_turn(turn)
    return turn


def _print_draft_or_turn(state: PendingTurn | Turn, as_json: bool) -> int:
    from chartchat.api.turn import Turn
    from chartchat.cli import views

    serialize: Any = serialization.serialize_turn if isinstance(state, Turn) else serialization.serialize_draft
    if as_json:
        output.print_json(serialize(state))
    elif isinstance(state, Turn):
        print_turn(state)
    else:
        output.print_renderable(views.render_draft(state))
    return output.EXIT_CODE_BY_STATUS[state.status] if isinstance(state, Turn) else 0
