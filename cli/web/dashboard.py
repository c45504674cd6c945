"""A project's dashboard: its stored filters, and the pinned charts with those filters added to their queries."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from typing import Any

import msgspec

from chartchat.api.project import Project
from chartchat.chart.chart import Chart
from chartchat.cli.web import chips, selection
from chartchat.data.table import Table
from chartchat.errors import ChartChatError, InvalidRequestError
from chartchat.query import nodes
from chartchat.query.edits import AddFilter
from chartchat.query.labels import capitalize_phrase, describe_predicate, join_phrases
from chartchat.query.nodes import InSet, Predicate, Scalar

VIEW_STATE_KEY = "dashboard"
NO_ROWS_MESSAGE = "This chart has no rows under these filters."


class DashboardFilter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Set in the filter bar, or by a click on the mark of `chart` whose datum has the fields in `selection`."""

    predicates: tuple[Predicate, ...]
    chart: int | None = None
    selection: dict[str, Scalar | None] | None = None


class DashboardSettings(msgspec.Struct, frozen=True):
    title: str = ""
    filters: tuple[DashboardFilter, ...] = ()


@dataclass(frozen=True)
class Tile:
    """`filtered` is `pinned` with the filters applied, or their error. `note` names the filters that do not apply."""

    pinned: Chart
    filtered: Chart | ChartChatError
    note: str


@dataclass(frozen=True)
class Dashboard:
    project: Project
    charts: Sequence[Chart]
    settings: DashboardSettings

    @staticmethod
    def load(project: Project, **changes: Any) -> Dashboard:
        """Return the dashboard of `project`, with `changes` to its stored settings.

        A filter is dropped if the chart that it was selected on is no longer pinned, or no chart has its columns.
        """
        stored = msgspec.convert(project.view_state.get(VIEW_STATE_KEY, {}), DashboardSettings)
        settings, charts = replace(stored, **changes), project.pinned_charts
        origins = {None, *(chart.number for chart in charts)}
        filters = tuple(item for item in settings.filters if item.chart in origins and _find_table(item, charts))
        return Dashboard(project, charts, replace(settings, filters=filters))

    @property
    def title(self) -> str:
        table = self.project.tables[0]
        default = capitalize_phrase((table.title or table.name).replace("_", " "))
        return self.settings.title or self.project.layout.report_title or default

    def save(self) -> None:
        self.project.set_view_state(self.project.view_state | {VIEW_STATE_KEY: msgspec.to_builtins(self.settings)})

    def describe_filter(self, item: DashboardFilter) -> str:
        table = _find_table(item, self.charts)
        return " and ".join(describe_predicate(predicate, table) for predicate in item.predicates if table)

    def toggle_selection(self, chart_number: int, datum: selection.Datum) -> Dashboard:
        """Return the dashboard with the mark `datum` as the selection on a chart, or with none if it was that."""
        displayed = self.get_tile(chart_number).filtered
        if not isinstance(displayed, Chart) or not (values := selection.select_mark(displayed, datum)):
            raise InvalidRequestError("This mark stands for no group to filter by.")
        fields = {value.field.id: datum[value.field.id] for value in values}
        selected = DashboardFilter(tuple(value.predicate for value in values), chart_number, fields)
        filters = [item for item in self.settings.filters if item.chart != chart_number]
        filters += [] if selected in self.settings.filters else [selected]
        return replace(self, settings=replace(self.settings, filters=tuple(filters)))

    def get_tile(self, chart_number: int) -> Tile:
        if not (pinned := next((chart for chart in self.charts if chart.number == chart_number), None)):
            raise InvalidRequestError(f"Chart {chart_number} is not on the dashboard.")
        return self._build_tile(pinned)

    def list_filtered_charts(self) -> list[Chart]:
        """Return the charts that have rows under every filter, their own selection included.

        The KPI cards and the downloads use these, since neither can highlight a selection.
        """
        tiles = [self._build_tile(chart, with_own_selection=True) for chart in self.charts]
        return [tile.filtered for tile in tiles if isinstance(tile.filtered, Chart)]

    def _build_tile(self, chart: Chart, *, with_own_selection: bool = False) -> Tile:
        filters = [item for item in self.settings.filters if with_own_selection or item.chart != chart.number]
        applied = [item for item in filters if _find_table(item, [chart])]
        skipped = [self.describe_filter(item) for item in filters if item not in applied]
        note = f"Not filtered by: {join_phrases(skipped)}" if skipped else ""
        try:
            edits = _build_filter_edits(chart, [predicate for item in applied for predicate in item.predicates])
            filtered = self.project.preview_edits(edits, chart.number) if edits else chart
            if edits and (result := filtered.drawing.query_result) and not result.rows:
                raise InvalidRequestError(NO_ROWS_MESSAGE)
        except ChartChatError as error:
            return Tile(chart, error, note)
        return Tile(chart, filtered, note)


def _build_filter_edits(chart: Chart, predicates: Sequence[Predicate]) -> list[AddFilter]:
    """Return the edits that narrow `chart` by all `predicates`.

    AddFilter replaces an earlier filter on the same column. Two lists of values are therefore intersected first, and
    any other predicate is wrapped in a conjunction, which replaces nothing.
    """
    edits, where = [], list(chart.query.where if chart.query else ())
    for predicate in predicates:
        column_ids = set(nodes.get_column_ids(predicate))
        match predicate, [earlier for earlier in where if column_ids.intersection(nodes.get_column_ids(earlier))]:
            case _, []:
                pass
            case InSet(operand, values), [InSet(earlier_operand, earlier_values) as earlier] if (
                operand == earlier_operand
            ):
                predicate = InSet(operand, tuple(value for value in values if value in earlier_values))
                if not predicate.values:
                    raise InvalidRequestError(NO_ROWS_MESSAGE)
                where.remove(earlier)
            case _:
                predicate = nodes.And((predicate,))
        edits.append(AddFilter(predicate))
        where.append(predicate)
    return edits


def _find_table(item: DashboardFilter, charts: Sequence[Chart]) -> Table | None:
    """Return the source of the first of `charts` that has every column of the filter `item`."""
    column_ids = {column_id for predicate in item.predicates for column_id in nodes.get_column_ids(predicate)}
    tables = (chips.get_query_and_table(chart)[1] for chart in charts if chart.query)
    return next((table for table in tables if column_ids and column_ids <= {c.id for c in table.columns}), None)
