"""The Starlette application: the page, its static files, the Vega bundle and the API."""

from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.responses import FileResponse, Response
from starlette.routing import Mount

from chartchat.chart.export.html_page import load_vega_bundle
from chartchat.cli.web.endpoints import Context, build_error_response, build_route
from chartchat.cli.web.routes import charts, conversation, dashboard, data, downloads, projects, setup, status
from chartchat.cli.web.sessions import SessionRegistry

STATIC_DIRECTORY = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}  # Windows may register others


def build_app(sessions: SessionRegistry) -> Starlette:
    modules = (setup, projects, status, data, conversation, charts, dashboard, downloads)
    app = Starlette(
        routes=[
            build_route("GET", "/", _get_static_file),
            build_route("GET", "/static/{name}", _get_static_file),
            build_route("GET", "/vega.js", lambda _: Response(load_vega_bundle(), media_type=MEDIA_TYPES[".js"])),
            Mount("/api", routes=[route for module in modules for route in module.ROUTES]),
        ]
    )
    app.state.sessions = sessions
    return app


def _get_static_file(context: Context) -> Response:
    name = context.request.path_params.get("name", "index.html")
    path = next((path for path in STATIC_DIRECTORY.iterdir() if path.name == name), None)
    if path is None:
        return build_error_response("There is no such file.", HTTPStatus.NOT_FOUND)
    return FileResponse(path, media_type=MEDIA_TYPES[path.suffix])
