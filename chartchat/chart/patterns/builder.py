"""From a definition to a spec. The same definition on the same data always gives the same spec."""

import hashlib
import json
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache

import msgspec

from chartchat.chart.definition import ChartDefinition
from chartchat.chart.patterns import encodings, planning, styling, titles
from chartchat.chart.patterns.annotations import add_annotations
from chartchat.chart.patterns.forecast_layers import add_forecast_layers, add_forecast_rows
from chartchat.chart.patterns.kinds import KINDS
from chartchat.chart.patterns.layout import MAIN, Layout, assemble_spec
from chartchat.chart.patterns.overrides import replay_overrides
from chartchat.chart.patterns.plain import rewrite_as_plain
from chartchat.chart.patterns.plot import Plot
from chartchat.chart.patterns.result_table import RESULT_TABLE, build_result_table
from chartchat.chart.patterns.statistic_lines import add_statistic_lines
from chartchat.chart.patterns.wholes import reject_overlapping_parts
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Dataset
from chartchat.data.table import Table

# Each changes the built layout in place and may add notes, before the title is built and the overrides are replayed.
LAYOUT_HOOKS: tuple[Callable[[Plot, Layout], None], ...] = (
    add_statistic_lines,
    add_forecast_layers,
    add_annotations,
    styling.apply_style,
)


@dataclass(frozen=True, eq=False)
class BuiltChart:
    """`spec` is stored and patched. `drawn_spec` has the same marks over `table`, and the automatic labels."""

    plot: Plot
    layout: Layout

    @property
    def definition(self) -> ChartDefinition:
        return self.plot.definition

    @cached_property
    def table(self) -> Table:
        return build_result_table(self.plot)

    @cached_property
    def document(self) -> Spec:
        """`spec` before its overrides, in the form of `Layout.to_document`."""
        document = self.layout.to_document()
        return rewrite_as_plain(self.plot, document) or document

    @property
    def spec(self) -> Spec:
        document = deepcopy(self.document)
        replay_overrides(document, self.definition.overrides)
        spec = assemble_spec(_share_sorts(document))
        definition = json.loads(msgspec.json.encode(self.definition))
        metadata = {"definition": definition, "fingerprint": compute_fingerprint(spec)}
        return spec | {"usermeta": spec.get("usermeta", {}) | metadata}

    @property
    def drawn_spec(self) -> Spec:
        is_redrawn = self.plot.is_listed and all(
            operation.get("data") in (None, RESULT_TABLE) for operation in self.definition.overrides
        )
        document = self.layout.to_document() if is_redrawn else deepcopy(self.document)
        generated = deepcopy(document["layers"][MAIN])
        replay_overrides(document, self.definition.overrides)
        main = document["layers"][MAIN]
        color = main["encoding"].get("color")
        has_own_legend = isinstance(color, dict) and set(color.get("legend") or ()) - {"title", "labelExpr", "format"}
        if is_redrawn and _has_same_positions(main, generated) and not (self.layout.replaces_legend and has_own_legend):
            document["layers"] |= deepcopy(self.layout.automatic_layers)
            if self.layout.replaces_legend and isinstance(color, dict):
                color["legend"] = None
        titles.hide_repeated_axis_titles(self.plot, document, generated["encoding"])
        return assemble_spec(_share_sorts(document)) | {"usermeta": self.spec["usermeta"]}


def build_chart(definition: ChartDefinition, dataset: Dataset) -> BuiltChart:
    """Raise InvalidRequestError or DataError if `definition` does not fit `dataset`, or ClarificationRequired.

    One turn builds a chart several times: to validate, check, draw and describe it. So the result may be shared, and
    must not be changed.
    """
    if any(table.remote for table in dataset.tables):  # a database's rows change under the same table
        return _build_uncached(definition, dataset)
    return _build_cached(
        _CacheKey(msgspec.json.encode(definition), tuple(map(id, dataset.tables)), date.today(), definition, dataset)
    )


@dataclass(frozen=True)
class _CacheKey:
    """The reference to `dataset` keeps its tables alive, so that their `table_ids` are not reused."""

    definition_json: bytes
    table_ids: tuple[int, ...]
    today: date
    definition: ChartDefinition = field(compare=False)
    dataset: Dataset = field(compare=False)


@lru_cache(maxsize=4)
def _build_cached(key: _CacheKey) -> BuiltChart:
    return _build_uncached(key.definition, key.dataset)


def _build_uncached(definition: ChartDefinition, dataset: Dataset) -> BuiltChart:
    plot = planning.plan_plot(planning.normalize_definition(definition, dataset), dataset)
    styling.rename_values(plot)
    add_forecast_rows(plot)
    layout, style = KINDS[plot.kind].build(plot), plot.style
    reject_overlapping_parts(plot, layout.is_stacked)
    shared: Spec = {"data": {"name": RESULT_TABLE}}
    if plot.facet:
        width, height = plot.size
        facet = encodings.encode_facet(plot, plot.facet)
        if layout.main["mark"]["type"] in ("bar", "rect"):  # Vega-Lite leaves a sorted panel's name out of tooltips
            layout.main["encoding"].setdefault("detail", encodings.encode_tooltip(facet))
        shared |= {"facet": facet, "columns": plot.column_count, "width": width, "height": height}
    requested = {side: pixels for side in ("width", "height") if (pixels := getattr(style, side))}
    layout.properties = shared | layout.properties | requested
    if style.theme:
        layout.properties.setdefault("usermeta", {})["theme"] = style.theme
    for hook in LAYOUT_HOOKS:
        hook(plot, layout)
    layout.properties.setdefault("title", titles.build_title(plot, layout.subject))
    styling.rename_fields(plot, layout)
    return BuiltChart(plot, layout)


def compute_fingerprint(spec: Spec) -> str:
    """Return a digest of `spec` without its metadata. It changes with the data where a title or an order does."""
    text = json.dumps({key: value for key, value in spec.items() if key != "usermeta"}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _has_same_positions(layer: Spec, generated: Spec) -> bool:
    """Return whether the overrides leave the marks of `layer` where the automatic labels expect them."""

    def read_positions(view: Spec) -> list[object]:
        channels = [view["encoding"].get(name) or {} for name in ("x", "y", "xOffset", "yOffset", "color")]
        keys = ("field", "type", "stack", "timeUnit")
        return [view["mark"].get("type"), *(channel.get(key, "") for channel in channels for key in keys)]

    return read_positions(layer) == read_positions(generated)


def _share_sorts(document: Spec) -> Spec:
    """Give each layer the main layer's order of a field, since layers that disagree lose theirs. Return `document`."""
    main = document["layers"][MAIN]["encoding"]
    for layer in document["layers"].values():
        for name, channel in layer.get("encoding", {}).items():
            shared = main.get(name)
            is_shared = isinstance(shared, dict) and isinstance(channel, dict) and "sort" in shared
            if is_shared and channel.get("field") == shared.get("field") and "transform" not in layer:
                channel["sort"] = shared["sort"]
    return document
