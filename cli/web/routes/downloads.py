"""Charts and the dashboard as files. The page chooses a format; the server chooses every path."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from starlette.responses import Response

from chartchat.analysis.report import write_report
from chartchat.chart.export import validate_suffix
from chartchat.cli.file_names import make_file_stem
from chartchat.cli.web.dashboard import Dashboard
from chartchat.cli.web.endpoints import (
    PROJECT_PATH,
    VERSION_PATH,
    Context,
    Parameters,
    build_download_response,
    build_route,
)
from chartchat.errors import InvalidRequestError


class ChartDownload(Parameters, frozen=True):
    suffix: str
    size: Literal["slide"] | None = None


class DashboardDownload(Parameters, frozen=True):
    suffix: Literal[".html", ".pptx"]


def download_chart(context: Context) -> Response:
    request, chart = context.parse_parameters(ChartDownload), context.chart
    suffix = validate_suffix(request.suffix)
    return _serve_file(chart.title, suffix, lambda path: context.project.export(path, [chart], size=request.size))


def download_deck(context: Context) -> Response:
    return _serve_file("charts", ".pptx", lambda path: context.project.export(path, context.project.charts))


def download_dashboard(context: Context) -> Response:
    suffix, dashboard = context.parse_parameters(DashboardDownload).suffix, Dashboard.load(context.project)
    if not (charts := dashboard.list_filtered_charts()):
        raise InvalidRequestError("The dashboard shows no chart. Pin one, or clear the filters.")

    def write_file(path: Path) -> None:
        write_report(path, context.project.dataset, charts=charts, title=dashboard.title)

    return _serve_file(dashboard.title, suffix, write_file)


def download_pending_file(context: Context) -> Response:
    if not (file := context.session.pending_files.pop(context.request.path_params["file_id"], None)):
        raise InvalidRequestError("That file has already been downloaded.")
    return build_download_response(*file)


def _serve_file(title: str, suffix: str, write_file: Callable[[Path], object]) -> Response:
    with TemporaryDirectory(prefix="chartchat-") as directory:
        write_file(path := Path(directory) / (make_file_stem(title) + suffix))
        return build_download_response(path.name, path.read_bytes())


ROUTES = [
    build_route("GET", VERSION_PATH + "/download", download_chart),
    build_route("GET", PROJECT_PATH + "/deck", download_deck),
    build_route("GET", PROJECT_PATH + "/dashboard/download", download_dashboard),
    build_route("GET", PROJECT_PATH + "/files/{file_id}", download_pending_file),
]
