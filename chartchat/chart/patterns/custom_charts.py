"""Turns a chart with a definition into a custom chart, after a raw patch that no edit expresses."""

import json
from copy import deepcopy, replace

import msgspec

from chartchat.chart.patterns import revision, titles
from chartchat.chart.patterns.builder import BuiltChart
from chartchat.chart.patterns.result_table import RESULT_TABLE
from chartchat.chart.patterns.spec_reading import (
    get_channel_source,
    join_lines,
    list_lines,
    normalize_title,
)
from chartchat.chart.patterns.stored import DEFINITION_KEY, TABLE_DEFINITION_KEY
from chartchat.chart.spec import Spec
from chartchat.chart.units import iter_objects


def make_custom_spec(built: BuiltChart, before: Spec, after: Spec | None, patched: Spec) -> Spec:
    """Return `patched` without its definition, and without the generated labels that the patch left in it."""
    spec, plot, generated = deepcopy(patched), built.plot, built.document
    metadata = {key: value for key, value in spec.pop("usermeta").items() if key not in (DEFINITION_KEY, "fingerprint")}
    parts = list(iter_objects(spec))
    reads_result = any(part.body.get("data") == {"name": RESULT_TABLE} for part in parts)
    if reads_result:  # its periods are fixed, since no title is rebuilt to name later ones
        frozen = replace(built.definition.query, where=plot.resolved.effective.where)
        metadata[TABLE_DEFINITION_KEY] = json.loads(msgspec.json.encode(replace(built.definition, query=frozen)))
    channels = [
        c for layer in generated["layers"].values() for c in layer.get("encoding", {}).values() if isinstance(c, dict)
    ]
    sources = {
        channel.get("title"): get_channel_source(channel)
        for channel in channels
        if isinstance(channel.get("title"), str)
    }
    for part in (
        part for part in parts if part.path[-2:-1] == ("encoding",) and isinstance(part.body.get("title"), str)
    ):
        if (title := part.body["title"]) in sources and not (
            reads_result and sources[title] == get_channel_source(part.body)
        ):
            del part.body["title"]
            for guide in ("axis", "legend") if sources[title] != get_channel_source(part.body) else ():
                for key in ("format", "labelExpr"):  # they carry the old field's unit
                    (part.body.get(guide) or {}).pop(key, None)
    for part in (part for part in parts if isinstance(part.body.get("layer"), list)):
        references = [layer for name, layer in generated["layers"].items() if name.startswith("reference")]
        part.body["layer"] = [
            layer for layer in part.body["layer"] if {k: v for k, v in layer.items() if k != "name"} not in references
        ]
    old_title, title = normalize_title(deepcopy(before)), normalize_title(spec)
    is_dictated = plot.style.title and not revision.mentions_chart(plot.style.title, plot)
    if join_lines(title.get("text")) == join_lines(old_title.get("text")) and not is_dictated:
        title["text"] = ""
    lines = [
        line for line in list_lines(title.pop("subtitle", None)) if line not in list_lines(old_title.get("subtitle"))
    ]
    keeps_filters = after is not None and all(
        step in after.get("transform", []) for step in before.get("transform", [])
    )
    if keeps_filters and after and after.get("data") == before["data"] and (line := titles.describe_scope(plot)):
        lines, metadata["filter_line"] = [*lines, line], line
    title |= {"subtitle": lines} if lines else {}
    if title == {"text": ""}:
        del spec["title"]
    elif not title.get("text"):
        title["text"] = " "  # Vega-Lite draws no subtitle without a title
    return spec | ({"usermeta": metadata} if metadata else {})


def expire_filter_line(spec: Spec, patched: Spec) -> Spec:
    """Return the custom chart `patched` without its generated filter line, if the patch changed the data or filters."""
    metadata, title = patched.get("usermeta"), patched.get("title")
    if not (isinstance(metadata, dict) and "filter_line" in metadata and isinstance(title, dict)):
        return patched
    if all(spec.get(key) == patched.get(key) for key in ("data", "transform")):
        return patched
    lines = [line for line in list_lines(title.get("subtitle")) if line != metadata["filter_line"]]
    metadata = {key: value for key, value in metadata.items() if key != "filter_line"}
    return patched | {"title": title | {"subtitle": lines}, "usermeta": metadata}
