"""Sankey diagrams: a column of nodes for each dimension, and a ribbon for each pair of neighbouring values."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from chartchat.chart.patterns import colors, encodings, formats, titles, value_labels, wholes
from chartchat.chart.patterns.kinds import canvas
from chartchat.chart.patterns.kinds.kind import Kind
from chartchat.chart.patterns.layout import MAIN, Layout
from chartchat.chart.patterns.plot import Plot, Row, make_label_field, sort_naturally
from chartchat.chart.spec import Spec
from chartchat.data.table import ColumnType
from chartchat.errors import InvalidRequestError
from chartchat.query.fields import OutputField
from chartchat.query.labels import capitalize_phrase

MAX_NODES = 12  # in one column, unless the style has `show_all`
_MAX_COLUMNS = 5
_NODE_WIDTH, _NODE_GAP, _LABEL_HEIGHT = 14, 10, 15
_CURVE_STEPS = 12
_OTHER_LABEL = "All others"
_COLUMN_TYPES: dict[str, ColumnType] = {
    "_part": "text",
    "source": "text",
    "target": "text",
    "_link": "integer",
    "_text": "text",
}


@dataclass
class _Node:
    """`outflow` and `inflow` are the pixels that ribbons have taken so far on its right and left edge."""

    left: float
    top: float
    total: float
    outflow: float = 0
    inflow: float = 0


def build_sankey(plot: Plot) -> Layout:
    stages = [output for output in plot.resolved.fields if output.role == "dimension"]
    if not 2 <= len(stages) <= _MAX_COLUMNS or len(plot.measures) > 1:
        raise InvalidRequestError(
            f"A Sankey diagram needs one measure, and 2 to {_MAX_COLUMNS} columns to flow between."
        )
    wholes.reject_negatives(plot, "a Sankey diagram")
    plot.x, plot.detail = stages[0], stages[-1]
    wholes.require_sum(plot)
    names = [titles.describe_field(plot, stage) for stage in stages]
    subject = f"{titles.describe_field(plot, plot.value)} from {' to '.join(names)}"
    paths, columns = _collect_paths(plot, stages)
    width = plot.size[0]
    height = plot.style.height or max(plot.size[1], 26 * max(map(len, columns)))
    pixels_per_unit = (height - _NODE_GAP * (max(map(len, columns)) - 1)) / (paths.total() or 1)
    nodes = [
        _place_nodes(column, index / (len(columns) - 1), (width, height), pixels_per_unit)
        for index, column in enumerate(columns)
    ]
    rows = _make_node_rows(plot, nodes, pixels_per_unit, names) + _make_ribbon_rows(plot, paths, nodes, pixels_per_unit)
    types = _COLUMN_TYPES | {plot.value.id: plot.value.type}
    plot.replace_rows([dict.fromkeys(types) | row for row in rows], types)
    plot.x = plot.color = make_label_field(
        "source", "From", list(dict.fromkeys(label for column in columns for label in column))
    )
    plot.detail = make_label_field("target", "To")
    box = canvas.encode_pixels(
        plot, (width, height), **{side: [row.get(side) for row in rows] for side in ("x", "y", "x2", "y2")}
    )
    layers = _build_layers(plot, box, width)
    return Layout(layers, {"width": width, "height": height}, subject=subject)


def _collect_paths(plot: Plot, stages: list[OutputField]) -> tuple[Counter[tuple[str, ...]], list[dict[str, float]]]:
    """Return the value of each path of labels, and each column's totals in order. Small nodes are merged."""
    rows, columns = [row for row in plot.rows if row[plot.value.id]], []
    labels: list[dict[Any, str]] = []
    for stage in stages:
        totals: Counter[Any] = Counter()
        for row in rows:
            totals[row[stage.id]] += row[plot.value.id]
        is_capped = len(totals) > MAX_NODES and not plot.style.show_all
        kept = [value for value, _ in totals.most_common(MAX_NODES - 1 if is_capped else None)]
        kept = sort_naturally(kept, stage) if stage.is_ordered else kept
        labels.append({value: stage.format_value(value) for value in kept})
        column: Counter[str] = Counter(dict.fromkeys(labels[-1].values(), 0))
        for value, total in totals.items():
            column[labels[-1].get(value, _OTHER_LABEL)] += total
        columns.append(dict[str, float](column))
        if is_capped:
            plot.notes.append(
                f"Showing the top {len(kept)} of {len(totals):,} values of {titles.describe_field(plot, stage)}"
            )
    paths: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        path = tuple(names.get(row[stage.id], _OTHER_LABEL) for stage, names in zip(stages, labels, strict=True))
        paths[path] += row[plot.value.id]
    return paths, columns


def _place_nodes(
    totals: dict[str, float], position: float, size: tuple[int, int], pixels_per_unit: float
) -> dict[str, _Node]:
    """Return the nodes of the column at `position`, from 0 to 1 across, centred vertically."""
    top = (size[1] - sum(totals.values()) * pixels_per_unit - _NODE_GAP * (len(totals) - 1)) / 2
    nodes = {}
    for label, total in totals.items():
        nodes[label] = _Node(position * (size[0] - _NODE_WIDTH), top, total)
        top += total * pixels_per_unit + _NODE_GAP
    return nodes


def _make_node_rows(plot: Plot, columns: list[dict[str, _Node]], pixels_per_unit: float, names: list[str]) -> list[Row]:
    number_format, rows = formats.get_value_format(plot), []
    for index, (name, nodes) in enumerate(zip(names, columns, strict=True)):
        middles = [node.top + node.total * pixels_per_unit / 2 for node in nodes.values()]
        for (label, node), middle in zip(
            nodes.items(), value_labels.spread_positions(middles, _LABEL_HEIGHT), strict=True
        ):
            common = {"source": label, plot.value.id: node.total, "x": node.left}
            bottom = node.top + node.total * pixels_per_unit
            rows.append(common | {"_part": "node", "x2": node.left + _NODE_WIDTH, "y": node.top, "y2": bottom})
            short_label = label if len(label) <= 48 else f"{label[:47]}…"
            text = (
                short_label
                if plot.style.labels is False
                else f"{short_label}  {number_format.format_label(node.total)}"
            )
            rows.append(common | {"_part": "label" if index else "first_label", "y": middle, "_text": text})
        left = index / (len(columns) - 1) * (plot.size[0] - _NODE_WIDTH)
        rows.append({"_part": "heading", "x": left + _NODE_WIDTH / 2, "y": 0, "_text": capitalize_phrase(name)})
    return rows


def _make_ribbon_rows(
    plot: Plot, paths: Counter[tuple[str, ...]], columns: list[dict[str, _Node]], pixels_per_unit: float
) -> list[Row]:
    """Return points along each ribbon. Ribbons leave and enter in the order of their other ends, so that few cross."""
    rows: list[Row] = []
    for index, (sources, targets) in enumerate(pairwise(columns)):
        links: Counter[tuple[str, ...]] = Counter()
        for path, value in paths.items():
            links[path[index : index + 2]] += value
        for source_label, target_label in sorted(links, key=lambda link: (sources[link[0]].top, targets[link[1]].top)):
            source, target, value = sources[source_label], targets[target_label], links[source_label, target_label]
            start, end, thickness = source.top + source.outflow, target.top + target.inflow, value * pixels_per_unit
            source.outflow += thickness
            target.inflow += thickness
            common = {"_part": "ribbon", "_link": len(rows), "source": source_label, "target": target_label}
            for step in range(_CURVE_STEPS + 1):
                fraction = step / _CURVE_STEPS
                top = start + (end - start) * fraction**2 * (3 - 2 * fraction)
                x = source.left + _NODE_WIDTH + fraction * (target.left - source.left - _NODE_WIDTH)
                rows.append(common | {plot.value.id: value, "x": x, "y": top, "y2": top + thickness})
    return rows


def _build_layers(plot: Plot, box: Spec, width: int) -> dict[str, Spec]:
    def build_layer(part: str, mark: Spec, encoding: Spec) -> Spec:
        return {"transform": [{"filter": {"field": "_part", "equal": part}}], "mark": mark, "encoding": encoding}

    assert plot.x is not None
    anchor = {"x": box["x"], "y": box["y"], "text": {"field": "_text"}}
    value = encodings.encode_tooltip(encodings.encode_value(plot))
    ribbon_encoding = {side: box[side] for side in ("x", "y", "y2")} | {"detail": {"field": "_link", "type": "nominal"}}
    ribbon_encoding["tooltip"] = [{"field": "source", "title": "From"}, {"field": "target", "title": "To"}, value]
    ribbons = build_layer(
        "ribbon", {"type": "area", "interpolate": "monotone", "fillOpacity": 0.4, "line": False}, ribbon_encoding
    )
    nodes = build_layer("node", {"type": "rect"}, box | {"tooltip": [{"field": "source", "title": "Name"}, value]})
    colors.apply_colors(plot, ribbons)
    sources = [row["source"] for row in plot.rows if row["_part"] == "ribbon"]
    plot.set_order(plot.x, sources)
    ribbons["encoding"]["color"] = {
        "field": "source",
        "type": "nominal",
        "legend": None,
        "scale": colors.build_color_scale(plot, plot.x),
    }
    is_source = {"field": "_x", "lt": width - _NODE_WIDTH - 1}
    nodes["encoding"]["color"] = {
        "condition": {"test": is_source} | ribbons["encoding"]["color"],
        "value": plot.theme.secondary_text_color,
    }
    text = value_labels.build_text_mark
    return {
        "ribbons": ribbons,
        MAIN: nodes,
        "first_labels": build_layer("first_label", text({"align": "right", "dx": -6}), anchor),
        "labels": build_layer("label", text({"align": "left", "dx": _NODE_WIDTH + 6}), anchor),
        "headings": build_layer("heading", text({"dy": -14, "fontWeight": "bold"}), anchor),
    }


SANKEY = Kind(
    build_sankey, channels=None, caps={}, folds_measures=False, max_listed_rows=None, has_computed_layout=True
)
