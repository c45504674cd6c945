"""Describes what a chart draws as an Office chart, if Excel and PowerPoint have its type."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import pairwise
from typing import Any, Literal

from chartchat.chart import colors, render, scene
from chartchat.chart.export import cell_formats
from chartchat.chart.export.exportable import Exportable
from chartchat.chart.export.native_chart import PERCENT_FORMAT, Axis, NativeChart, Series, SeriesKind, align_panel
from chartchat.chart.pushdown import PlottedTable, views
from chartchat.chart.scene import Item
from chartchat.chart.spec import Spec
from chartchat.chart.units import Unit, get_at_path, iter_units

MAX_SERIES = 255  # Office's limit
_POINT_MARKS = ("point", "circle", "square")
_SERIES_CHANNELS = frozenset({"color", "fill", "stroke", "xOffset", "yOffset", "detail", "strokeDash", "shape"})


class _NoNativeTypeError(Exception):
    pass


def describe_native_chart(chart: Exportable) -> NativeChart | None:
    """Return the Office equivalent of `chart`; None for a facet, a map or another type that Office lacks."""
    spec, table = chart.inlined.spec, chart.full_table
    if chart.definition and chart.definition.encoding.kind == "radar":
        return _describe_radar(chart)
    units = list(iter_units(spec))
    has_panels = any(unit.facets or unit.frame_path or unit.encoding.keys() & views.FACETS for unit in units)
    if (
        has_panels
        or not table.measures
        or not table.result.rows
        or any("projection" in v for v in views.walk_views(spec))
    ):
        return None
    try:
        return _ChartReader(spec, units, table, chart.theme.background).read_chart()
    except _NoNativeTypeError:
        return None


def _describe_radar(chart: Exportable) -> NativeChart | None:
    """A radar's marks hold coordinates, so its series come from its legend. Several measures may scale apart."""
    table, drawn = chart.full_table, scene.parse_scenegraph(render.render_scenegraph(chart.inlined.spec))
    names = [item.text for item in drawn.get_items("legend-label")]
    paints = [str(item.color) for item in drawn.get_items("legend-symbol")]
    paints = paints or [str(item.color) for item in drawn.marks if item.name == "main_marks"][:1]
    rows, label_indexes = table.result.rows, range(len(table.labels))
    group = next((index for index in reversed(label_indexes) if {row[index] for row in rows} == set(names)), None)
    spokes = [index for index in label_indexes if index != group]
    if len(table.measures) != 1 or len(spokes) != 1 or len(paints) != max(1, len(names)):
        return None
    values = {(row[spokes[0]], table.measures[0] if group is None else row[group]): row[-1] for row in rows}
    header = (table.labels[spokes[0]], *(names or table.measures))
    cells = [
        (spoke, *(values.get((spoke, name)) for name in header[1:]))
        for spoke in dict.fromkeys(key for key, _ in values)
    ]
    series = (
        Series("radar", (-1, column), column, range(len(cells)), colors.mix_colors(paint, paint, 0), has_line=True)
        for column, paint in enumerate(paints, 1)
    )
    axis = Axis(
        number_format="General" if max(filter(None, values.values()), default=0) < 10 else "#,##0", has_grid=True
    )
    return NativeChart(header, cells, tuple(series), value_axis=axis, legend_position="top" if names else None)


class _ChartReader:
    """Reads the values from the plotted table, and the colors, axes and annotations from the scenegraph."""

    def __init__(self, spec: Spec, units: list[Unit], table: PlottedTable, background: str) -> None:
        self.spec, self.units, self.table, self.background = spec, units, table, background
        self.main = units[table.columns[-len(table.measures)].layer_index]
        if self.main.mark not in ("bar", "line", "area", "arc", *_POINT_MARKS):
            raise _NoNativeTypeError
        # Ticks, such as targets, have no series type and are drawn as annotations.
        self.series_layers = {item.layer_index for item in table.columns if units[item.layer_index].mark != "tick"}
        self.scene = scene.parse_scenegraph(render.render_scenegraph(self._add_scale_probes()))

    def read_chart(self) -> NativeChart:
        if self.main.mark == "arc":
            chart = self._read_pie()
        elif self.main.mark in _POINT_MARKS and self._find_column("x", is_measure=True) is not None:
            chart = self._read_scatter()
        else:
            chart = self._read_category_chart()
        if len(chart.series) > MAX_SERIES:
            raise _NoNativeTypeError
        return self._add_annotations(self._read_guides(chart))

    def _read_pie(self) -> NativeChart:
        label, value = self._find_column("color", is_measure=False), self._find_column("theta", is_measure=True)
        if label is None or value is None or self.main.get_channel("radius") or self.main.get_channel("theta2"):
            raise _NoNativeTypeError
        rows = [(row[label], row[value]) for row in self.table.result.rows]
        slices = sorted(self._get_items(self.main), key=lambda item: item.raw.get("startAngle") or 0)
        point_colors = self._get_scale_colors([name for name, _ in rows])
        drawn_order = [item.color for item in slices]
        if len(set(point_colors)) == len(rows) and set(point_colors) <= set(drawn_order):
            pairs = sorted(zip(rows, point_colors, strict=True), key=lambda pair: drawn_order.index(pair[1]))
            rows, point_colors = [row for row, _ in pairs], [color for _, color in pairs]
        kind: SeriesKind = "doughnut" if slices and slices[0].raw.get("innerRadius") else "pie"
        series = Series(
            kind, (-1, 1), 1, range(len(rows)), point_colors[0], tuple(map(self._blend_color, point_colors))
        )
        return NativeChart(self._get_names(label, value), [(_format_label(a), b) for a, b in rows], (series,))

    def _read_scatter(self) -> NativeChart:
        x, y, size = (self._find_column(channel, is_measure=True) for channel in ("x", "y", "size"))
        if x is None or y is None or self._find_column("color", is_measure=True) is not None:
            raise _NoNativeTypeError
        group = self._find_column("color", is_measure=False)
        order = list(
            dict.fromkeys([x, y, *(i for i in (size, group) if i is not None), *range(len(self.table.columns))])
        )
        rows = [
            row
            for row in self.table.result.rows
            if all(row[i] is not None for i in (x, y, x if size is None else size))
        ]
        groups: dict[Any, list[tuple[Any, ...]]] = {}
        for row in rows:
            cells = (_format_label(row[index]) if index == group else row[index] for index in order)
            groups.setdefault(None if group is None else row[group], []).append(tuple(cells))
        if not groups or x == y:
            raise _NoNativeTypeError
        domain = self._get_probe(self.main)[2]
        groups = dict(sorted(groups.items(), key=lambda pair: [*domain, pair[0]].index(pair[0])))
        series, start = [], 0
        for members, color in zip(groups.values(), self._get_series_colors(self.main, list(groups)), strict=True):
            name_cell = (-1, 1) if group is None else (start, order.index(group))
            kind: SeriesKind = "scatter" if size is None else "bubble"
            size_column = None if size is None else order.index(size)
            span = range(start, start := start + len(members))
            series.append(Series(kind, name_cell, 1, span, color, size_column=size_column, has_markers=True))
        rows = [row for members in groups.values() for row in members]
        axes = self._read_axis(self.main, "x"), self._read_axis(self.main, "y")
        return NativeChart(self._get_names(*order), rows, tuple(series), *axes)

    def _read_category_chart(self) -> NativeChart:
        is_horizontal = self._find_column("y", is_measure=True) is None
        category_channel, value_channel = "yx" if is_horizontal else "xy"
        category = self._find_column(category_channel, is_measure=False)
        value = self._find_column(value_channel, is_measure=True)
        is_ranged = self.main.get_channel(f"{value_channel}2") is not None
        if category is None or value is None or is_ranged or (is_horizontal and self.main.mark != "bar"):
            raise _NoNativeTypeError
        bin_end = self._find_column(f"{category_channel}2", is_measure=False)
        labels = self.table.columns[: len(self.table.labels)]
        groups = [i for i, column in enumerate(labels) if column.channels & _SERIES_CHANNELS and i != category]
        categories = {
            row[category]: row[category] if bin_end is None else cell_formats.format_range(row[category], row[bin_end])
            for row in self.table.result.rows
        }
        main_index = self.table.columns[value].layer_index
        measures = [value] + [
            index
            for index, column in enumerate(self.table.columns)
            if column.layer_index != main_index
            and column.layer_index in self.series_layers
            and value_channel in column.channels
        ]
        header = [self.table.result.columns[category].removesuffix("" if bin_end is None else " from")]
        columns: list[list[Any]] = [_format_categories(list(categories.values()), self.main, category_channel)]
        series = []
        for measure in measures:
            unit = self.units[self.table.columns[measure].layer_index]
            cells = self._pivot_series(category, groups, measure)
            for key, color in zip(
                cells, self._get_series_colors(unit, [key[0] if key else None for key in cells]), strict=True
            ):
                header.append(", ".join(map(_format_label, key)) or self.table.result.columns[measure])
                columns.append([cells[key].get(name) for name in categories])
                series.append(self._build_series(unit, len(header) - 1, columns, color, is_horizontal=is_horizontal))
        if self.main.mark == "bar" and not groups:
            series[0] = replace(series[0], point_colors=self._get_bar_colors(columns[1], category_channel))
        secondary = next((self.units[self.table.columns[index].layer_index] for index in measures[1:]), self.main)
        category_axis = self._read_axis(self.main, category_channel)
        if isinstance(columns[0][0], date):
            category_axis = replace(category_axis, number_format=cell_formats.infer_date_format(columns[0]))
        return NativeChart(
            tuple(header),
            list(zip(*columns, strict=True)),
            tuple(series),
            category_axis,
            self._read_axis(self.main, value_channel),
            self._read_axis(secondary, value_channel, orient="right"),
            self._get_stacking(value_channel, is_grouped=bool(groups)),
            is_histogram=bin_end is not None,
        )

    def _build_series(
        self, unit: Unit, column: int, columns: list[list[Any]], color: str, *, is_horizontal: bool
    ) -> Series:
        if unit.mark not in ("bar", "line", "area", *_POINT_MARKS) or (is_horizontal and unit is not self.main):
            raise _NoNativeTypeError
        kinds: dict[str, SeriesKind] = {"bar": "bar" if is_horizontal else "column", "area": "area"}
        kind = kinds.get(unit.mark, "line")
        # Only a scatter chart spaces numbers and times of day in proportion.
        if (
            kind == "line"
            and self.main.mark != "bar"
            and not isinstance(columns[0][0], str)
            and type(columns[0][0]) is not date
        ):
            kind = "scatter"
        is_secondary = self._get_domain(unit, "y") != self._get_domain(self.main, "y")
        has_markers = unit.mark in _POINT_MARKS or unit.style.get("point") not in (None, False, "transparent")
        rows = range(len(columns[0]))
        return Series(kind, (-1, column), column, rows, color, (), None, unit.mark == "line", has_markers, is_secondary)

    def _pivot_series(self, category: int, groups: list[int], measure: int) -> dict[tuple[Any, ...], dict[Any, Any]]:
        """Return the value of `measure` for each series key and category, with the series in legend order."""
        cells: dict[tuple[Any, ...], dict[Any, Any]] = {}
        for row in self.table.result.rows:
            values = cells.setdefault(tuple(row[index] for index in groups), {})
            if row[category] in values:
                raise _NoNativeTypeError
            values[row[category]] = row[measure]
        domain = self._get_probe(self.main)[2]
        return dict(sorted(cells.items(), key=lambda pair: [*domain, *pair[0][:1], None].index((*pair[0], None)[0])))

    def _get_stacking(self, value_channel: str, *, is_grouped: bool) -> Literal["stacked", "percent_stacked"] | None:
        channel = self.main.get_channel(value_channel)
        has_offset = self.main.get_channel("xOffset") or self.main.get_channel("yOffset")
        stack = channel.body.get("stack", self.main.mark in ("bar", "area") and not has_offset) if channel else None
        if stack == "center" or (stack and is_grouped and (has_offset or self.main.mark not in ("bar", "area"))):
            raise _NoNativeTypeError
        return "percent_stacked" if stack == "normalize" else "stacked" if stack and is_grouped else None

    def _add_annotations(self, chart: NativeChart) -> NativeChart:
        """Return `chart` with the text layers that label every value as data labels, and the rest as annotations."""
        represented = self.series_layers
        series_items = [item for index in represented for item in self._get_items(self.units[index])]
        positions = {(round(item.x), round(item.y)) for item in series_items if item.type != "rect"}
        value_count = sum(chart.rows[row][series.column] is not None for series in chart.series for row in series.rows)
        series_names = {chart.get_series_name(series) for series in chart.series}
        annotations: dict[tuple[Any, ...], Item] = {}
        other_layers = defaultdict(list)
        for item in self.scene.marks:
            if item.visible and item.name not in {f"{self.units[index].name}marks" for index in represented}:
                other_layers[item.name].append(item)
        encodes_text = {f"{unit.name}marks" for unit in self.units if unit.get_channel("text")}
        for name, items in other_layers.items():
            texts = [item.text for item in items if item.type == "text"]
            numbers = [text.split()[-1] for text in texts] if chart.kind in ("pie", "doughnut") else texts
            if chart.kind in ("pie", "doughnut") and any("%" in text for text in texts):
                chart = replace(chart, label_format=PERCENT_FORMAT)
            elif name in encodes_text and (chart.kind in ("pie", "doughnut") or _are_value_labels(texts, value_count)):
                chart = replace(
                    chart, label_format=cell_formats.infer_number_format(numbers, _get_largest_value(chart))
                )
            elif texts and len(chart.series) > 1 and all(any(map(text.startswith, series_names)) for text in texts):
                continue  # the legend replaces labels at the ends of lines
            elif (
                not all(
                    item.type in ("symbol", "line") and (round(item.x), round(item.y)) in positions for item in items
                )
                or len(items) == 1
            ):
                annotations |= {(item.type, item.box, item.text): item for item in items}
        if not series_items:
            raise _NoNativeTypeError
        panel = series_items[0].panel.box
        chart = replace(chart, panel=panel, annotations=tuple(annotations.values()))
        return align_panel(chart, series_items) if annotations else chart

    def _read_guides(self, chart: NativeChart) -> NativeChart:
        """Return `chart` with the position of its legend. One that labels replace goes where there is room."""
        is_round = chart.kind in ("pie", "doughnut")
        requested = next((item.orient for item in self.scene.get_texts("legend-label") if item.orient != "right"), None)
        has_names = bool(self.scene.get_texts("legend-label")) or any(unit.mark == "text" for unit in self.units)
        is_needed = (is_round or len(chart.series) > 1) and (has_names or not self.main.get_channel("color"))
        position = requested if requested in ("top", "bottom", "left") else "right" if is_round else "top"
        return replace(chart, legend_position=position if is_needed else None)

    def _read_axis(self, unit: Unit, channel_name: str, orient: str | None = None) -> Axis:
        orients = (orient,) if orient else ("left",) if channel_name == "y" else ("bottom", "top")
        titles, labels = (
            [item.text for item in self.scene.get_texts(role) if item.orient in orients]
            for role in ("axis-title", "axis-label")
        )
        channel = unit.get_channel(channel_name)
        if channel is None or channel.is_discrete:
            return Axis(" ".join(titles))
        domain = self._get_domain(unit, channel_name)
        if channel.scale.get("type") not in (None, "linear", "log", "utc", "time") or channel.scale.get("reverse"):
            raise _NoNativeTypeError
        if domain is None:
            raise _NoNativeTypeError
        number_format = cell_formats.infer_number_format(labels, max(map(abs, domain)), is_axis=True)
        is_fixed = not channel.scale.keys().isdisjoint({"domain", "domainMin", "domainMax"})
        has_grid = any(item.orient in orients and item.visible for item in self.scene.get_items("axis-grid"))
        return Axis(" ".join(titles), number_format, domain, channel.scale.get("type") == "log", is_fixed, has_grid)

    def _get_bar_colors(self, values: list[Any], category_channel: str) -> tuple[str, ...]:
        """Return the color of each bar of the main series, or nothing if they are all alike."""
        bars = sorted(self._get_items(self.main), key=lambda item: item.x if category_channel == "x" else item.y)
        drawn = [self._blend_color(item.color or self.background, item) for item in bars]
        if len(set(drawn)) == 1 or len(drawn) not in (len(values), len(values) - values.count(None)):
            return ()
        remaining = iter(drawn)
        return tuple(drawn[0] if value is None and len(drawn) < len(values) else next(remaining) for value in values)

    def _get_series_colors(self, unit: Unit, names: list[Any]) -> list[str]:
        items = [item for item in self._get_items(unit) if item.color]
        if not items:
            raise _NoNativeTypeError
        if names == [None] or not unit.get_channel("color"):
            return [self._blend_color(str(items[0].color), items[0])] * len(names)
        return list(map(self._blend_color, self._get_scale_colors(names)))

    def _get_scale_colors(self, names: Sequence[Any]) -> list[str]:
        """Return the color scale's color for each of `names`, by value or, for formatted periods, by position."""
        _, _, domain, palette = self._get_probe(self.main)
        if not palette or not all(isinstance(color, str) for color in palette):
            raise _NoNativeTypeError
        indexes = [domain.index(name) if name in domain else index for index, name in enumerate(names)]
        return [palette[index % len(palette)] for index in indexes]

    def _blend_color(self, color: str, item: Item | None = None) -> str:
        """Return `color` as a hex code, blended with the background if a highlight made its marks translucent."""
        items = [item] if item else [other for other in self._get_items(self.main) if other.color == color]
        opacity = max((1 if (value := other.raw.get("opacity")) is None else value for other in items), default=1)
        return colors.mix_colors(color, self.background, 1 - opacity if opacity < 0.5 else 0)

    def _get_domain(self, unit: Unit, channel: str) -> tuple[float, float] | None:
        low, high = self._get_probe(unit)["xy".index(channel)]
        return None if low is None or high is None else (low, high)

    def _get_probe(self, unit: Unit) -> list[Any]:
        probe = next((item.raw["tension"] for item in self._get_items(unit) if "tension" in item.raw), None)
        if not isinstance(probe, list):
            raise _NoNativeTypeError
        return probe

    def _add_scale_probes(self) -> Spec:
        """Return the spec with [x domain, y domain, color domain, color range] in an unused property of each series."""
        spec: Spec = json.loads(json.dumps(self.spec))
        for unit in (self.units[index] for index in self.series_layers):
            # An independent scale takes the name of its layer.
            x, y = (f"(length(domain('{unit.name}{axis}')) ? '{unit.name}{axis}' : '{axis}')" for axis in "xy")
            ends = [f"[toNumber(domain({scale})[0]), toNumber(peek(domain({scale})))]" for scale in (x, y)]
            # An overlay of points would make the unit a layer, and rename its scales.
            overlays = {key: False for key in ("point", "line") if unit.mark in ("line", "area") and key in unit.style}
            probe = {"expr": f"[{', '.join(ends)}, domain('color'), range('color')]"}
            get_at_path(spec, unit.path)["mark"] = unit.style | {"tension": probe} | overlays
        return spec

    def _get_items(self, unit: Unit) -> list[Item]:
        return [item for item in self.scene.marks if item.name == f"{unit.name}marks"]

    def _find_column(self, channel: str, *, is_measure: bool) -> int | None:
        """Return the index of the main layer's label or measure column that `channel` encodes."""
        for index, column in enumerate(self.table.columns):
            is_main = self.units[column.layer_index] is self.main
            if is_main and channel in column.channels and (index >= len(self.table.labels)) == is_measure:
                return index
        return None

    def _get_names(self, *indexes: int) -> tuple[str, ...]:
        return tuple(self.table.result.columns[index] for index in indexes)


def _are_value_labels(texts: list[str], value_count: int) -> bool:
    """Return whether `texts` label most values, and not one or two of them as a callout does."""
    is_numeric = all(cell_formats.is_formatted_number(text) for text in texts)
    return bool(texts) and is_numeric and len(texts) > 0.6 * value_count


def _get_largest_value(chart: NativeChart) -> float:
    values = (row[series.column] for series in chart.series for row in chart.rows)
    return max((abs(value) for value in values if isinstance(value, int | float)), default=0)


def _format_categories(values: list[Any], unit: Unit, channel_name: str) -> list[Any]:
    """Return `values` as they are for a continuous axis, and otherwise as text."""
    channel = unit.get_channel(channel_name)
    if all(isinstance(value, date) and value.year >= 1900 for value in values):
        is_quarterly = channel is not None and "quarter" in str(channel.body.get("timeUnit"))
        if is_quarterly and unit.mark == "bar":
            return [f"Q{(value.month + 2) // 3} {value.year}" for value in values]
        has_times = any(isinstance(value, datetime) and value.time() != datetime.min.time() for value in values)
        return values if has_times else [date(value.year, value.month, value.day) for value in values]
    is_continuous = channel is not None and channel.type == "quantitative" and unit.mark in ("line", "area")
    is_numeric = is_continuous and all(type(value) in (int, float) for value in values)
    if is_numeric and len({round(second - first, 9) for first, second in pairwise(values)}) > 1:
        if unit.mark == "area":  # Office spaces the categories of an area evenly
            raise _NoNativeTypeError
        return values
    return list(map(_format_label, values))


def _format_label(value: Any) -> str:
    return "(blank)" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
