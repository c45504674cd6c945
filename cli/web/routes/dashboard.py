"""The dashboard's pins, filters, tiles and KPI cards."""

from typing import Annotated

import msgspec

from chartchat.analysis.report.kpis import build_kpi_cards
from chartchat.cli.web import chips
from chartchat.cli.web.dashboard import Dashboard, DashboardFilter
from chartchat.cli.web.endpoints import PROJECT_PATH, Context, Json, Parameters, build_route
from chartchat.cli.web.payloads import run_project_job, serialize_drawing
from chartchat.errors import ChartChatError
from chartchat.query import nodes
from chartchat.query.labels import capitalize_phrase

MAX_SUGGESTED_VALUES = 50  # a category with more distinct values gets no button of its own in the filter bar


class PinsRequest(Parameters, frozen=True):
    numbers: tuple[int, ...]


class DashboardChanges(Parameters, frozen=True):
    title: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    filters: tuple[DashboardFilter, ...] | None = None


class MarkClick(Parameters, frozen=True):
    chart: int
    datum: dict[str, nodes.Scalar | None]


def set_pins(context: Context) -> Json:
    numbers = context.parse_parameters(PinsRequest).numbers
    return run_project_job(context.session, lambda: context.project.set_pinned_charts(numbers))


def get_dashboard(context: Context) -> Json:
    revision = context.project.revision
    return _serialize_dashboard(Dashboard.load(context.project)) | {"revision": revision}


def update_dashboard(context: Context) -> Json:
    request = context.parse_parameters(DashboardChanges)
    changes = {name: value for name, value in msgspec.structs.asdict(request).items() if value is not None}
    with context.session.dashboard_lock:
        return _save_dashboard(Dashboard.load(context.project, **changes))


def toggle_selection(context: Context) -> Json:
    click = context.parse_parameters(MarkClick)
    with context.session.dashboard_lock:
        return _save_dashboard(Dashboard.load(context.project).toggle_selection(click.chart, click.datum))


def get_tile(context: Context) -> Json:
    """The page fetches each tile separately, so that it draws one while the server computes the next."""
    tile = Dashboard.load(context.project).get_tile(context.request.path_params["number"])
    if isinstance(tile.filtered, ChartChatError):
        return {"title": tile.pinned.title, "error": str(tile.filtered), "note": tile.note}
    return serialize_drawing(tile.filtered) | {"note": tile.note}


def list_kpi_cards(context: Context) -> list[Json]:
    names = ("label", "value", "change", "is_favourable", "period")
    cards = build_kpi_cards(Dashboard.load(context.project).list_filtered_charts())
    return [{name: getattr(card, name) for name in names} for card in cards]


def _save_dashboard(dashboard: Dashboard) -> Json:
    serialized = _serialize_dashboard(dashboard)  # before saving, so that an invalid filter is never stored
    dashboard.save()
    return serialized | {"revision": dashboard.project.revision}


def _serialize_dashboard(dashboard: Dashboard) -> Json:
    return {
        "title": dashboard.title,
        "tiles": [{"number": c.number, "version": c.version, "title": c.title} for c in dashboard.charts],
        "columns": _list_filter_columns(dashboard),
        "filters": [_serialize_filter(item, dashboard) for item in dashboard.settings.filters],
    }


def _serialize_filter(item: DashboardFilter, dashboard: Dashboard) -> Json:
    column_id = chips.get_filter_column_id(item.predicates[0]) if item.chart is None else None
    label = capitalize_phrase(dashboard.describe_filter(item))
    return msgspec.structs.asdict(item) | {"label": label, "column_id": column_id}


def _list_filter_columns(dashboard: Dashboard) -> list[Json]:
    """Return the columns of the charts' sources: dates first, then those that a chart is grouped by."""
    columns: dict[str, Json] = {}
    grouped_ids: set[str] = set()
    for chart in dashboard.charts:
        if chart.query:
            query, table = chips.get_query_and_table(chart)
            grouped_ids.update(*map(nodes.get_column_ids, query.dimensions))
            for entry, column in zip(chips.serialize_filter_columns(chart), table.columns, strict=True):
                is_category = column.kind in chips.CATEGORY_KINDS and 1 < column.distinct <= MAX_SUGGESTED_VALUES
                columns.setdefault(column.id, entry | {"is_suggested": is_category or entry["editor"] == "period"})
    entries = sorted(columns.values(), key=lambda entry: (entry["editor"] != "period", entry["id"] not in grouped_ids))
    for entry in entries[1:]:  # of several dates, only the first gets a button
        entry["is_suggested"] &= entry["editor"] != "period"
    return entries


ROUTES = [
    build_route("POST", PROJECT_PATH + "/pins", set_pins),
    build_route("GET", PROJECT_PATH + "/dashboard", get_dashboard),
    build_route("POST", PROJECT_PATH + "/dashboard", update_dashboard),
    build_route("POST", PROJECT_PATH + "/dashboard/selection", toggle_selection),
    build_route("GET", PROJECT_PATH + "/dashboard/tiles/{number:int}", get_tile),
    build_route("GET", PROJECT_PATH + "/dashboard/kpis", list_kpi_cards),
]
