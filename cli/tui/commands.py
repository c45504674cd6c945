"""The registry of slash commands, used by completion, the palette and the help."""

from collections.abc import Callable
from dataclasses import dataclass

from chartchat.cli import completion
from chartchat.cli.completion import Completion, CompletionIndex
from chartchat.cli.tui.actions import charts, lookup, projects, turns
from chartchat.cli.tui.outcome import Outcome
from chartchat.cli.tui.session import Session
from chartchat.errors import ChartChatError, format_suggestion


@dataclass(frozen=True)
class Command:
    """`argument_syntax` is in brackets if optional. If `action` is None, the app has an action of this name."""

    name: str
    argument_syntax: str
    description: str
    action: Callable[[Session, str], Outcome] | None = None
    uses_displayed_chart: bool = False  # if True, a previewed chart is made current first

    @property
    def requires_argument(self) -> bool:
        return self.argument_syntax[:1].isalpha()

    @property
    def usage(self) -> str:
        return f"{self.name} {self.argument_syntax}".strip()


COMMANDS = {
    command.name: command
    for command in (
        Command("/explore", "[FOCUS]", "Search all rows for what stands out", turns.explore_data),
        Command("/finding", "[N]", "List the findings again, or pick one up", turns.select_finding),
        Command("/decide", "QUESTION", "Compute the metric behind a choice, and recommend", turns.decide_question),
        Command("/ideas", "", "Offer requests that fit this data", projects.suggest_requests),
        Command("/undo", "", "Go back one version", charts.undo_version),
        Command("/redo", "", "Go forward one version", charts.redo_version),
        Command("/history", "[VERSION]", "Pick any version, and branch from it", charts.select_version),
        Command("/charts", "[N]", "Switch between the project's charts", charts.select_chart),
        Command("/delete", "[N]", "Remove a chart from the project", charts.delete_chart, uses_displayed_chart=True),
        Command("/edit", "", "Change the spec in $EDITOR", charts.open_spec_in_editor, uses_displayed_chart=True),
        Command(
            "/export",
            "[FILE] [--all] [--size slide] [--template FILE]",
            "Write the chart to a file",
            charts.export_charts,
            uses_displayed_chart=True,
        ),
        Command(
            "/report",
            "[FILE] [--title TEXT] [--charts N,N] [--focus WORDS]",
            "Write an offline HTML report",
            turns.write_report,
        ),
        Command("/browser", "", "Open this project in the web app", charts.open_browser),
        Command("/new", "[FILE]", "Start a project from a file or a database", projects.create_project),
        Command("/open", "[PROJECT]", "Reopen a project", projects.reopen_project),
        Command("/sample", "", "Start a project from the sample", projects.open_sample),
        Command("/add", "[FILE]", "Read another file into this project", projects.add_sources),
        Command("/refresh", "[FILE] [--revert]", "Read the data again, or a newer file", projects.refresh_sources),
        Command("/define", "[DEFINITION] [--remove TERM]", "Add to your own terms, or list them", projects.define_term),
        Command("/sql", "QUERY", "Run one read-only SELECT", lookup.run_sql),
        Command(
            "/plan",
            "[REQUEST]",
            "Approve this plan, or every plan, before it runs",
            turns.plan_request,
            uses_displayed_chart=True,
        ),
        Command("/run", "", "Run the plan that is waiting", turns.run_pending_plan),
        Command("/discard", "", "Drop the plan that is waiting", turns.discard_pending_plan),
        Command("/model", "[NAME] [--api-base URL]", "Pick, test and save a model", lookup.select_model),
        Command("/docs", "WORDS", "Search the Vega-Lite docs", lookup.search_docs),
        Command("/help", "", "Show the keys and commands"),
        Command("/quit", "", "Leave; everything is already saved"),
    )
}
REQUEST = Command("", "REQUEST", "", turns.run_request, uses_displayed_chart=True)
PATH_COMMANDS = ("/new", "/add", "/refresh")
TERM_COMMANDS = ("", "/explore", "/decide", "/plan", "/define", "/sql")


def parse_command(line: str) -> tuple[Command, str]:
    """Return the command of `line` and its argument text. A line without a leading slash is a request."""
    if not line.startswith("/"):
        return REQUEST, line
    name, _, rest = line.partition(" ")
    if not (command := COMMANDS.get(name.casefold())):
        raise ChartChatError(f"There is no command {name}. {format_suggestion(name, COMMANDS)} /help lists them all.")
    rest = rest.strip()
    if (command.requires_argument and not rest) or (rest and not command.argument_syntax):
        raise ChartChatError(f"Write it as: {command.usage}")
    return command, rest


def complete_line(typed: str, completion_index: CompletionIndex) -> list[Completion]:
    """Return the completions for the end of `typed`."""
    name, space, rest = typed.partition(" ") if typed.startswith("/") else ("", " ", typed)
    name = name.casefold()
    if not space:
        matches = sorted((c for c in COMMANDS.values() if c.name.startswith(name)), key=lambda c: c.name != name)
        return [
            Completion(0, command.name + " " * bool(command.argument_syntax), command.description)
            for command in matches
        ]
    if name in PATH_COMMANDS:
        return [matches for matches in completion.complete_path(rest, len(name) + 1) if matches.text != rest][
            : completion.MAX_COMPLETIONS
        ]
    return completion_index.complete_phrase(typed, sql=name == "/sql") if name in TERM_COMMANDS else []
