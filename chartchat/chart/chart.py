"""`Chart`: a stored Vega-Lite spec bound to its dataset."""

import base64
import copy
import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from chartchat.chart import captions, export, patterns, pushdown, render, scene, scene_svg, schema, theme_store
from chartchat.chart.definition import ChartDefinition
from chartchat.chart.materialize import materialize_spec
from chartchat.chart.pushdown.presentation import format_query_table
from chartchat.chart.spec import Spec
from chartchat.chart.theme import Theme
from chartchat.data.dataset import Dataset
from chartchat.query.nodes import Query


@dataclass(frozen=True, eq=False)
class Chart:
    """An immutable chart that caches its queries and renders. `save` never replaces a file in `protect`."""

    spec: Spec = field(repr=False)
    dataset: Dataset = field(repr=False)
    number: int = 0
    version: int = 0
    protect: Collection[Path] = field(default=(), repr=False)
    reply: str = field(default="", repr=False)  # of the turn that made this version, for a slide's notes

    @property
    def title(self) -> str:
        title = self.spec.get("title", "")
        text = title.get("text", "") if isinstance(title, dict) else title
        return " ".join(text) if isinstance(text, list) else text if isinstance(text, str) else ""

    @property
    def notes(self) -> tuple[str, ...]:
        """How a large table was downsampled, the places that a map omits, and the `warnings`."""
        return (*self.inlined.notes, *self.warnings)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Claims in a dictated title that today's data contradicts. An export emits each as a Python warning."""
        messages = self.spec.get("usermeta", {}).get("warnings")
        return tuple(map(str, messages)) if isinstance(messages, list) else ()

    @property
    def sql(self) -> str:
        """The query behind the main layer; empty if the chart plots no table."""
        return self._numbers.result.sql if self.inlined.results else ""

    @cached_property
    def theme(self) -> Theme:
        """The theme that the spec names, or else the user's default."""
        return theme_store.load_theme(self.spec.get("usermeta", {}).get("theme"))

    @property
    def footer_lines(self) -> list[str]:
        return captions.get_footer_lines(self.spec, self.theme)

    @cached_property
    def definition(self) -> ChartDefinition | None:
        """The query and style that the spec is built from, or None for a custom chart."""
        return patterns.read_definition(self.spec)

    @property
    def query(self) -> Query | None:
        return self.definition.query if self.definition else None

    @cached_property
    def drawing(self) -> patterns.Drawing:
        """The spec that is drawn on today's data, and the dataset with its generated table."""
        return patterns.prepare_drawing(self.spec, self.dataset)

    @cached_property
    def inlined(self) -> pushdown.InlinedSpec:
        inlined, result = (
            materialize_spec(self.drawing.spec, self.drawing.dataset, self.theme),
            self.drawing.query_result,
        )
        return replace(inlined, results=(result,), in_sql=True) if result else inlined

    def bind_to_project(self, number: int, version: int, protect: Collection[Path] = (), reply: str = "") -> Chart:
        """Return a copy with `number`, `version`, `protect` and `reply` set, which shares the cached results."""
        bound_chart = copy.copy(self)
        bound_chart.__dict__.update(number=number, version=version, protect=protect or self.protect, reply=reply)
        return bound_chart

    def to_dict(self) -> Spec:
        """Return a self-contained Vega-Lite spec, with its rows and theme, that is independent of the time zone."""
        return dict(json.loads(json.dumps(self._renderable_spec)))

    def svg(self) -> str:
        return self._svg

    def png(self, scale: float = 2) -> bytes:
        if scale not in self._pngs:
            self._pngs[scale] = render.svg_to_png(self._raster_svg, scale)
        return self._pngs[scale]

    def get_scenegraph(self) -> dict[str, Any]:
        return self._scenegraph

    @cached_property
    def scene(self) -> scene.Scene:
        """The scenegraph as a flat list of positioned items."""
        return scene.parse_scenegraph(self._scenegraph)

    def numbers(self) -> pushdown.PlottedTable:
        """Return the table that the main layer plots."""
        return self._numbers

    @cached_property
    def full_table(self) -> pushdown.PlottedTable:
        """The table of `numbers`, with the measures of other layers that have the same labels."""
        return self._query_plotted_table(every_layer=True)

    @cached_property
    def layer_tables(self) -> list[pushdown.PlottedTable]:
        """A table for each layer or panel that plots measures, the main one first."""
        return pushdown.list_layer_tables(self.drawing.spec, self.drawing.dataset)

    def html(self) -> str:
        """Return an interactive HTML page that loads nothing from the network."""
        return export.render_page(self._renderable_spec, self.title)

    def save(
        self,
        path: str | Path,
        *,
        size: Literal["slide"] | None = None,
        scale: float = 2,
        rasterizer: str | None = None,
        template: str | Path | None = None,
        protect: Collection[Path] = (),
    ) -> Path:
        """Write the format that the suffix of `path` names. `template` is a PowerPoint file, for .pptx."""
        options: dict[str, Any] = {"size": size, "scale": scale, "rasterizer": rasterizer, "template": template}
        return export.save_charts([self], path, protect=protect, **options)[0]

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> tuple[Spec, Spec]:
        """Return a PNG at scale 2, displayed at the chart's own size, for Jupyter."""
        width, height = render.get_svg_size(self._raster_svg)
        bundle = {"image/png": base64.b64encode(self.png()).decode(), "text/plain": self.title or repr(self)}
        return bundle, {"image/png": {"width": round(width), "height": round(height)}}

    @cached_property
    def _renderable_spec(self) -> Spec:
        spec = {"$schema": schema.URL} | {key: value for key, value in self.inlined.spec.items() if key != "usermeta"}
        return captions.add_footer(spec, self.footer_lines, self.theme)

    @cached_property
    def _raster_svg(self) -> str:
        """The SVG to rasterize: written from the scenegraph if the checks have computed it, to spare an evaluation."""
        if "_scenegraph" not in self.__dict__ or "_svg" in self.__dict__:
            return self._svg
        spec = self._renderable_spec
        return (
            scene_svg.convert_to_svg(self._scenegraph, spec.get("background", spec["config"]["background"]))
            or self._svg
        )

    @cached_property
    def _numbers(self) -> pushdown.PlottedTable:
        return self._query_plotted_table(every_layer=False)

    def _query_plotted_table(self, *, every_layer: bool) -> pushdown.PlottedTable:
        drawing, query_result = self.drawing, self.drawing.query_result
        if drawing.listed_query:
            return format_query_table(drawing.listed_query)
        table = pushdown.query_plotted_table(drawing.spec, drawing.dataset, every_layer=every_layer)
        return replace(table, result=replace(table.result, sql=query_result.sql)) if query_result else table

    @cached_property
    def _svg(self) -> str:
        return render.render_svg(self._renderable_spec)

    @cached_property
    def _scenegraph(self) -> dict[str, Any]:
        return render.render_scenegraph(self._renderable_spec)

    @cached_property
    def _pngs(self) -> dict[float, bytes]:
        return {}
