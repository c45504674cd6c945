"""Commands that set chartchat up, check it and serve it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from chartchat.cli import output
from chartchat.cli.commands.options import JsonOption
from chartchat.redaction import mask_passwords

app = typer.Typer()
PANEL = "Help and set-up"


@app.command(rich_help_panel=PANEL)
def model(
    name: Annotated[str | None, typer.Argument(help="builtin, or PROVIDER/MODEL as LiteLLM names it.")] = None,
    role: Annotated[str | None, typer.Option(help="Set it for one role, such as planner, replanner or writer.")] = None,
    api_base: Annotated[
        str | None, typer.Option(help="Your own server or proxy; with --role, for that role only.")
    ] = None,
    test: Annotated[bool | None, typer.Option(help="Call the model to test it. On when a NAME is given.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the model, or test one and save it. Keys come from the environment and are never saved.

    Examples: anthropic/claude-sonnet-5-6, ollama_chat/qwen3:8b, openai/NAME --api-base http://localhost:8080/v1
    """
    from chartchat import settings
    from chartchat.models import selection

    if name is None and (role or api_base):
        raise typer.BadParameter("--role and --api-base need a model's NAME.")
    if name and mask_passwords(name) != name:
        raise typer.BadParameter(f"{name} is an address, not a model's name. A password is never saved.")
    with output.show_progress():
        probe = selection.select_model(name, role=role, api_base=api_base, test=test is not False) if name else None
        configured = settings.load_settings()
        if test and not name and configured.has_model:
            probe = selection.probe_model(configured)
    if as_json:
        output.print_json(
            configured.model_dump(exclude={"api_base", "role_api_bases"}) | {"tested": probe and asdict(probe)}
        )
        return
    output.print_line(
        "\n".join(
            [
                f"Model: {configured.model}",
                *(f"  {role_name}: {role_model}" for role_name, role_model in configured.roles.items()),
            ]
        )
    )
    if name and not role and configured.model != name:
        output.print_line(f"{name} is saved, but CHARTCHAT_MODEL overrides it.")
    if probe:
        output.print_line(f"{probe}.")
    if configured.has_model:
        output.print_line(selection.DATA_DISCLOSURE)
    else:
        output.print_line("builtin needs no key and sends nothing. `chart-chat model NAME` connects a model.")
        for available_model in selection.list_available_models():
            output.print_line(f"A key is set for {available_model}.")


@app.command(rich_help_panel=PANEL)
def theme(
    name: Annotated[str | None, typer.Argument(help="light, dark, print, or a name for your own.")] = None,
    source: Annotated[Path | None, typer.Option("--from", help="A TOML file to save as NAME.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the themes, or make one the default for every chart and export."""
    from chartchat.chart import theme_store

    if name is not None:
        theme_store.save_default_theme(name, source)
    elif source:
        raise typer.BadParameter("--from needs a NAME to save the theme under.")
    default, names = theme_store.get_default_theme_name(), theme_store.list_theme_names()
    if as_json:
        output.print_json({"default": default, "themes": names})
    elif name is not None:
        output.print_line(f"The default theme is now {default}.")
    else:
        output.print_line("\n".join(f"{'*' if entry == default else ' '} {entry}" for entry in names))


@app.command(rich_help_panel=PANEL)
def doctor(as_json: JsonOption = False) -> None:
    """Check the store, the renderer, the fonts, the terminal and the model."""
    from chartchat.cli.commands import diagnostics

    with output.show_progress():
        results = diagnostics.run_checks()
    if as_json:
        output.print_json([asdict(result) for result in results])
    else:
        output.print_line("\n".join(f"{'ok  ' if r.ok else 'FAIL'} {r.part:9}{r.detail}" for r in results))
    raise typer.Exit(0 if all(result.ok for result in results) else output.EXIT_FAILED)


@app.command(rich_help_panel=PANEL)
def mcp(
    directories: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, file_okay=False, metavar="[FOLDER]...", help="Where it may read and write."),
    ] = None,
) -> None:
    """Serve the tools to an assistant over MCP on stdio, confined to these folders (default: the current one)."""
    from chartchat.cli.mcp.server import serve_stdio

    serve_stdio(directories or [Path.cwd()])
