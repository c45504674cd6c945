"""Apply the style edits of a request."""

from copy import replace

from chartchat.chart.definition import ChartDefinition, Edit, Encoding, SetEncoding, apply_edits
from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.rules.style import FACET, FLIP
from chartchat.query.nodes import Bins, is_aggregated


def apply_presentation(clauses: Clauses, definition: ChartDefinition, captions: tuple[Edit, ...]) -> ChartDefinition:
    edits: list[Edit] = [edit for edits in clauses.get_values("EDIT") for edit in edits]
    query, encoding = definition.query, definition.encoding
    if FLIP in edits and encoding.kind in ("scatter", "bubble"):
        definition = replace(definition, query=replace(query, measures=(*query.measures[1::-1], *query.measures[2:])))
    elif FLIP in edits:
        edits.append(SetEncoding(Encoding(horizontal=not encoding.horizontal)))
    if (
        FACET in edits
        and query.dimensions
        and not encoding.facet
        and (len(query.dimensions) > 1 or not is_aggregated(query.measures[0]))
    ):
        edits.append(
            SetEncoding(
                Encoding(facet=query.dimensions[-1]), ("color",) if encoding.color == query.dimensions[-1] else ()
            )
        )
    if "mix" in clauses.cues and len(query.dimensions) > 1 and not clauses.select("OPERATION"):
        edits.insert(0, SetEncoding(Encoding(stack="percent")))
    if "absolute" in clauses.cues and encoding.stack == "percent":
        edits.append(SetEncoding(cleared=("stack",)))
    definition = apply_edits(definition, [edit for edit in (*edits, *captions) if edit not in (FLIP, FACET)])
    kind = clauses.kind
    if kind is None:
        return definition
    has_bins = any(isinstance(dimension, Bins) for dimension in query.dimensions)
    geographies = {info.column.semantics.geography for info in clauses.schema.columns.values()}
    has_regions = any(
        info.column.semantics.geography for item in query.dimensions for info in clauses.schema.get_columns(item)
    )
    if kind == "choropleth" and not has_regions and {"latitude", "longitude"} <= geographies:
        kind = "point_map"
    if kind in ("scatter", "bubble") and len(query.measures) < 2:
        raise IncompleteParseError("A scatter plot needs two numbers.")
    if not clauses.is_edit and kind == "histogram" and not has_bins:
        kind = "bar"
    elif not clauses.is_edit and encoding.kind in ("histogram", "bubble"):
        kind = encoding.kind
    return replace(definition, encoding=replace(definition.encoding, kind=kind))
