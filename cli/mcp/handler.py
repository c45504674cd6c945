"""The MCP tools, with file access restricted to the directories that the server was started with."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import Field, ValidationError

import chartchat
from chartchat.api.project import Project
from chartchat.chart.export import write_atomically
from chartchat.cli.output import format_choices
from chartchat.cli.serialization import list_chart_warnings
from chartchat.data.dataset import Dataset
from chartchat.data.table import Correction, FrozenModel
from chartchat.errors import ChartChatError, InvalidRequestError, format_suggestion
from chartchat.models import prompt_context
from chartchat.models.schemas import format_validation_error
from chartchat.settings import BUILTIN
from chartchat.tools import registry, search_docs
from chartchat.tools.workspace import Workspace, WorkspaceState

type Content = list[str | bytes]  # text, or a PNG


class OpenData(FrozenModel):
    """Start a project from data files (CSV, Excel, JSON, Parquet, SQLite and more). Call this first."""

    paths: list[str] = Field(min_length=1)
    corrections: list[Correction] = []


class Ask(FrozenModel):
    """Send a request in plain English: a chart, a change, a question, "why", a forecast or a definition.

    A question back comes with numbered choices. Send a choice's number as the next request to answer it.
    """

    request: str


class Explore(FrozenModel):
    """Search all rows for trends, shifts, outliers, differences and correlations. Returns verified findings."""

    focus: str = ""


class Export(FrozenModel):
    """Write the current chart. The suffix sets the format: png, svg, pdf, eps, pptx, xlsx, html, json or csv."""

    path: str
    size: Literal["slide"] | None = None
    all_charts: bool = Field(False, description="Write every chart: one deck or workbook, or numbered files.")
    template: str | None = Field(None, description="A .pptx or .potx whose design a deck takes.")


SERVER_TOOLS: dict[str, type[FrozenModel]] = {"open_data": OpenData, "ask": Ask, "explore": Explore, "export": Export}


def list_tool_definitions() -> list[tuple[str, str, dict[str, Any]]]:
    """Return the name, description and argument schema of each tool."""
    server_tools = [(name, model.__doc__ or "", model.model_json_schema()) for name, model in SERVER_TOOLS.items()]
    return server_tools + [
        (name, tool.render_manual(), tool.arguments.model_json_schema()) for name, tool in registry.TOOLS.items()
    ]


class ToolHandler:
    """Runs tool calls on the project that it opened. Other projects in the store are not accessible."""

    def __init__(self, directories: Sequence[Path]) -> None:
        self._allowed_directories = [directory.resolve() for directory in directories]
        self._project: Project | None = None

    def call_tool(self, name: str, arguments: dict[str, Any]) -> Content:
        if name not in (names := [*SERVER_TOOLS, *registry.TOOLS]):
            raise InvalidRequestError(f"There is no tool {name!r}. {format_suggestion(name, names)}")
        try:
            request = SERVER_TOOLS[name].model_validate(arguments) if name in SERVER_TOOLS else None
        except ValidationError as error:
            raise InvalidRequestError(
                f"{name} cannot take these arguments: {format_validation_error(error)}."
            ) from error
        match request:
            case OpenData():
                return self._open_data(request)
            case Ask():
                return self._run_turn(request.request)
            case Explore():
                findings = self._get_open_project().explore(request.focus)
                return [part for finding in findings for part in (finding.text, finding.chart.png(scale=1))]
            case Export():
                return self._export_charts(request)
        if name == search_docs.TOOL.name:  # the one tool that needs no data
            return [registry.call_tool(Workspace(Dataset([]), WorkspaceState()), name, arguments).text]
        output, turn = self._get_open_project().use_tool(name, arguments)
        if turn and turn.chart:
            return [
                turn.reply,
                f"Spec: {prompt_context.describe_spec(turn.chart.spec, private=False)}",
                turn.chart.png(scale=1),
            ]
        return [output.text, *filter(None, [output.png])]

    def _run_turn(self, request: str) -> Content:
        project = self._get_open_project()
        with TemporaryDirectory(prefix="chartchat-") as directory:  # "save it as NAME" must not bypass the path check
            turn = project.ask(request, export_directory=Path(directory))
            for path in turn.paths:
                write_atomically(self._resolve_allowed_path(path.name), path.read_bytes(), project.source_files)
        if turn.status == "failed":
            raise ChartChatError(turn.reply)
        text = f"{turn.reply}\n{format_choices(turn.choices)}".rstrip()
        return [text, *(chart.png(scale=1) for chart in turn.charts)]

    def _export_charts(self, request: Export) -> Content:
        project, path = self._get_open_project(), self._resolve_allowed_path(request.path)
        charts = project.charts if request.all_charts else [project.get()]
        for chart in charts[1:] and charts:  # a numbered name may be a symlink too
            self._resolve_allowed_path(str(path.with_stem(f"{path.stem}-{chart.number}")))
        template = self._resolve_allowed_path(request.template) if request.template else None
        paths = project.export(path, charts, size=request.size, template=template)
        return [*(f"Wrote {written}." for written in paths), *list_chart_warnings(charts)]

    def _open_data(self, request: OpenData) -> Content:
        paths = [self._resolve_allowed_path(path) for path in request.paths]
        if missing := [path for path in paths if not path.exists()]:  # prevents glob expansion
            raise InvalidRequestError(f"There is no file {missing[0]}.")
        project = self._project = chartchat.open(*paths, corrections=request.corrections, model=BUILTIN)
        questions = [column.question for table in project.tables for column in table.columns if column.question]
        notes = [note for table in project.tables for note in table.notes]
        return [
            "\n".join(
                [
                    f"Project {project.id}",
                    prompt_context.describe_tables(project.dataset, private=False),
                    *notes,
                    *questions,
                ]
            )
        ]

    def _get_open_project(self) -> Project:
        if self._project is None:
            raise ChartChatError("No data is open. Call open_data first.")
        for file in self._project.source_files:  # a turn rereads a changed source, which may now be a symlink
            self._resolve_allowed_path(str(file))
        return self._project

    def _resolve_allowed_path(self, name: str) -> Path:
        """Return the real path of `name`. Raise InvalidRequestError if it or a descendant is not allowed."""
        try:
            path = (self._allowed_directories[0] / name).resolve()
            if self._is_allowed(path) and all(self._is_allowed(descendant.resolve()) for descendant in path.rglob("*")):
                return path
        except (OSError, ValueError, RuntimeError) as error:
            raise InvalidRequestError(f"{name!r} is not a usable path.") from error
        raise InvalidRequestError(
            f"{name} is outside the folders that this server may use: {', '.join(map(str, self._allowed_directories))}."
        )

    def _is_allowed(self, path: Path) -> bool:
        return any(path.is_relative_to(directory) for directory in self._allowed_directories)
