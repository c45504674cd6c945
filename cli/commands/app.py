"""The root of the `chart-chat` command. It turns errors into messages and exit codes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup

from chartchat.cli import output
from chartchat.cli.commands import analysis, charts, conversation, data, docs, evals, projects, system
from chartchat.errors import ChartChatError, ClarificationRequired
from chartchat.redaction import mask_passwords, register_secrets

GLOBAL_OPTIONS = ("-h", "--help", "--install-completion", "--show-completion")


class RedactingGroup(TyperGroup):
    """Masks passwords in usage errors, which quote the offending argument."""

    def make_context(self, *args: Any, **kwargs: Any) -> Any:
        with _mask_usage_errors():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: Any) -> Any:
        with _mask_usage_errors():
            return super().invoke(ctx)


app = typer.Typer(
    cls=RedactingGroup,
    help="Charts from a spreadsheet and a sentence. `chart-chat FILE` opens the terminal chat.\n\n"
    "TARGET is a data file or database address, which starts a project, or a project number.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (conversation, charts, data, analysis, projects, docs, system, evals):
    app.add_typer(group.app)


def run_command(argv: list[str]) -> None:
    """Run the command that `argv` names, or `chat` if it starts with a TARGET."""
    command: Any = typer.main.get_command(app)
    if argv == ["--version"]:
        from importlib.metadata import version

        output.print_line(version("chartchat"))
        return
    for argument in argv:
        register_secrets(argument.partition("=")[2] if argument.startswith("--") else argument)
    names_command = bool(argv) and (argv[0] in (*command.commands, *GLOBAL_OPTIONS) or not _is_target(argv[0]))
    if not names_command and "_CHART_CHAT_COMPLETE" not in os.environ:
        argv = ["chat", *argv]
    try:
        command(argv, prog_name="chart-chat")
    except ChartChatError as error:
        choices = error.choices if isinstance(error, ClarificationRequired) else ()
        output.print_error(f"{error}\n{output.format_choices(choices)}".rstrip())
        sys.exit(output.EXIT_NEEDS_INPUT if isinstance(error, ClarificationRequired) else output.EXIT_FAILED)
    except OSError as error:
        output.print_error(f"Cannot use {error.filename or 'a file or the output'}: {error.strerror or error}.")
        sys.exit(output.EXIT_FAILED)


@contextmanager
def _mask_usage_errors() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        error.message = mask_passwords(error.message)
        raise


def _is_target(argument: str) -> bool:
    """Return whether `argument` is a TARGET. An alphabetic word that is not a path is treated as a mistyped command."""
    return not argument.replace("-", "").isalpha() or argument.startswith("-") or Path(argument).exists()
