"""Claims in a chart's text. They are listed in `usermeta.claims`, and verified after every change and refresh."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jsonpatch
import msgspec

from chartchat.chart import patterns
from chartchat.chart.chart import Chart
from chartchat.chart.definition import ChartDefinition
from chartchat.chart.fact_extraction import MAX_LABEL_WORDS, extract_chart_facts, list_known_names
from chartchat.chart.spec import Patch, Spec
from chartchat.chart.units import iter_objects
from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError
from chartchat.facts import Facts
from chartchat.query import nodes

PROSE_KEYS = {"title", "subtitle", "text", "description", "tooltip", "label", "x_title", "y_title"}
EXPRESSION_KEYS = ("expr", "calculate", "labelExpr")
_YEAR = re.compile(r"(19|20)\d\d")
_STRING_LITERAL = re.compile(r"""(\[\s*|[=!]=\s*|[fF]ormat\([^'"]*,\s*)?(?:'([^']*)'|"([^"]*)")""")

type TextMapper = Callable[[str, str], str | None]  # from a text and the words that it draws to its replacement


class Claim(msgspec.Struct, frozen=True, omit_defaults=True):
    """`text` is on the chart now, and `template` gives it from the facts. A dictated text is never changed."""

    text: str
    template: str = ""
    is_dictated: bool = False


@dataclass(frozen=True)
class ClaimReview:
    """`patch` fills the true texts, removes the false ones and updates the list. `errors` are those of new texts."""

    errors: list[str]
    patch: Patch
    summary: str = ""  # what the chart does show


def validate_field_names(names: Iterable[str], dataset: Dataset, user_texts: Sequence[str]) -> None:
    """Raise InvalidRequestError if one of `names` makes a claim: a model's column lends its name to an axis."""
    known_names = list_known_names(dataset)
    requested_numbers = set(re.findall(r"\d\w*", " ".join(user_texts).replace(",", "")))
    for name in set(names) - set(known_names):
        # A year, or a number from the request, says which column this is.
        words = [w for w in re.split("[_ ]+", name) if w not in requested_numbers and not _YEAR.fullmatch(w)]
        is_phrase = " " in name or len(words) > MAX_LABEL_WORDS
        if is_phrase and Facts().verify(" ".join(words), quoted=user_texts, names=known_names):
            raise InvalidRequestError(
                "A new column's name states a figure, a rank or a direction. Give it a short, plain name."
            )


def list_derived_fields(spec: Spec) -> set[str]:
    """Return the names of the fields that the query or the transforms of `spec` create."""
    if definition := patterns.read_definition(spec):
        return {node.label for node in nodes.walk_nodes(definition.query) if isinstance(node, nodes.Labeled)}
    return {name for part in iter_objects(spec) for name in iter_strings(part.body.get("as"))}


def iter_strings(value: Any) -> Iterator[str]:
    """Yield every text in `value`. A number counts, since a text mark draws it as it is."""
    if isinstance(value, str | int | float):
        yield str(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iter_strings(item)


def register_claims(chart: Chart) -> Spec:
    """Return the spec of a chart from an analysis, with its texts listed so that no later change leaves them false."""
    texts = _list_drawn_texts(chart) if chart.definition else [chart.title]
    return chart.spec | {"usermeta": chart.spec.get("usermeta", {}) | {"claims": [{"text": text} for text in texts]}}


def review_claims(chart: Chart, generated_texts: Collection[str], user_texts: Sequence[str]) -> ClaimReview:
    """Verify the listed claims of `chart`, its new `generated_texts`, and any title that the user has just set."""
    metadata = chart.spec.get("usermeta", {})
    listed = _read_claims(metadata)
    headings = [text for text in _list_headings(chart) if text not in listed]
    if not listed and not generated_texts and not headings:
        return ClaimReview([], [])
    drawn, names = _list_drawn_texts(chart), list_known_names(chart.dataset)
    new_texts = [text for text in generated_texts if text in drawn and not Facts.is_dictated(text, user_texts)]
    dictated = [text for text in headings if text not in new_texts and Facts().verify(text, names=names)]
    claims = [claim for text, claim in listed.items() if text in drawn and text not in new_texts]
    claims += [Claim(text) for text in dict.fromkeys(new_texts)] + [Claim(text, is_dictated=True) for text in dictated]
    facts = _extract_independent_facts(chart, {claim.text: drawn.get(claim.text, claim.text) for claim in claims})
    kept, replacements, errors, warnings = [], dict[str, str | None](), [], []
    for claim in claims:
        words = drawn.get(claim.text, claim.text)
        is_fillable = words == claim.text and not claim.is_dictated  # an expression's literals are not replaced
        template = claim.template or (facts.bind_references(words) if is_fillable else words)
        problems = facts.verify(template, quoted=() if claim.is_dictated else user_texts, names=names)
        problems += ["An expression cannot hold a reference."] if not is_fillable and facts.fill(words) != words else []
        if claim.is_dictated:  # one that was never true is the user's own business
            kept += [] if problems and claim.text in dictated else [claim]
            warnings += [f'The data no longer supports the title "{claim.text}".'] * (bool(problems) and claim in kept)
        elif problems:
            replacements[claim.text] = None
            errors += problems if claim.text in new_texts else []
        else:
            replacements[claim.text] = text = facts.fill(template) if is_fillable else claim.text
            kept.append(Claim(text, template if is_fillable and template != text else ""))
    spec = _replace_texts(chart, replacements)
    metadata = {key: value for key, value in spec.get("usermeta", {}).items() if key not in ("claims", "warnings")}
    metadata |= {key: value for key, value in (("claims", msgspec.to_builtins(kept)), ("warnings", warnings)) if value}
    spec = {key: value for key, value in spec.items() if key != "usermeta"} | (
        {"usermeta": metadata} if metadata else {}
    )
    return ClaimReview(errors, jsonpatch.make_patch(chart.spec, spec).patch, facts.summary() if errors else "")


def _read_claims(metadata: Spec) -> dict[str, Claim]:
    """Return the listed claims by their text. Format 1 listed only the texts."""
    try:
        entries = msgspec.convert(metadata.get("claims", []), list[Claim | str])
    except msgspec.ValidationError as error:
        raise InvalidRequestError(f"usermeta.claims is not a list of claims: {error}. Remove it.") from error
    claims = (Claim(entry) if isinstance(entry, str) else entry for entry in entries)
    return {claim.text: claim for claim in claims}


def _list_headings(chart: Chart) -> list[str]:
    """Return the title and subtitle of `chart`, unless a pattern generated them."""
    if chart.definition:
        return [text for text in (chart.definition.style.title, chart.definition.style.subtitle) if text]
    return [chart.title] if chart.title else []


def _extract_independent_facts(chart: Chart, texts: Mapping[str, str]) -> Facts:
    """Return the facts of `chart`. Those of a custom chart must not be named or labelled by the `texts` under test."""
    if not texts:
        return Facts()
    if chart.definition is None:
        headings = [name for table in chart.layer_tables for name in table.result.columns]
        if inside := [text for text, words in texts.items() if words != text or any(text in name for name in headings)]:
            chart = Chart(_replace_texts(chart, dict.fromkeys(inside)), chart.dataset)
    return extract_chart_facts(chart)


def _list_drawn_texts(chart: Chart) -> dict[str, str]:
    """Return each text of `chart` that a pattern did not generate, with the words that it draws."""
    drawn: dict[str, str] = {}

    def record_text(text: str, words: str) -> str:
        drawn.update({text: words} if words.strip() else {})
        return text

    (_map_definition_texts if chart.definition else _map_spec_texts)(chart.spec, record_text)
    return drawn


def _replace_texts(chart: Chart, replacements: Mapping[str, str | None]) -> Spec:
    """Return the spec of `chart` with `replacements` made. For None, a pattern's own wording returns, or a blank."""
    if all(old == new for old, new in replacements.items()):
        return chart.spec
    if chart.definition is None:
        return _map_spec_texts(chart.spec, lambda text, _: replacements.get(text, text))
    stored = _map_definition_texts(chart.spec, lambda text, _: replacements.get(text, text))
    return patterns.build_chart(msgspec.convert(stored, ChartDefinition), chart.dataset).spec


def _map_definition_texts(spec: Spec, mapper: TextMapper) -> Spec:
    """Return the stored definition of `spec`, with `mapper` applied to its titles, labels and overrides."""
    definition: Spec = spec["usermeta"]["definition"]

    def map_fields(node: Spec) -> Spec:
        texts = {key: mapper(text, text) for key, text in node.items() if key in PROSE_KEYS and isinstance(text, str)}
        return {key: value for key, value in (node | texts).items() if value is not None}

    def map_override(operation: Spec) -> Spec:
        if "value" not in operation:
            return operation
        keys, nested = operation["path"].split("/")[1:], operation["value"]
        for key in reversed(keys):  # what a value means depends on the keys above it
            nested = [nested] if key.isdigit() or key == "-" else {key: nested}
        nested = _map_spec_texts(nested, mapper)
        for key in keys:
            nested = nested[0 if isinstance(nested, list) else key]
        return operation | {"value": nested}

    mapped: Spec = {"style": map_fields(definition["style"])} if "style" in definition else {}
    mapped |= {"annotations": [map_fields(annotation) for annotation in definition.get("annotations", ())]}
    return definition | mapped | {"overrides": [map_override(item) for item in definition.get("overrides", ())]}


def _map_spec_texts(spec: Spec, mapper: TextMapper) -> Spec:
    """Return `spec` with `mapper` applied to each text that it draws. None blanks the text."""
    text_channels = (part.body for part in iter_objects(spec) if part.path[-1:] == ("text",))
    text_fields = {str(channel["field"]) for channel in text_channels if "field" in channel}

    def map_node(node: Any, key: str, is_drawn: bool) -> Any:
        if isinstance(node, list):
            return [map_node(item, key, is_drawn) for item in node]
        if isinstance(node, dict):
            drawn_keys = {*PROSE_KEYS, "labelExpr", *(("value", "datum", "condition", "expr") if is_drawn else ())}
            drawn_keys |= {"calculate"} if str(node.get("as")) in text_fields else set()
            return {k: item if k == "usermeta" else map_node(item, k, k in drawn_keys) for k, item in node.items()}
        if not is_drawn or isinstance(node, bool) or node is None:
            return node
        if key in EXPRESSION_KEYS:
            words = " ".join(match[2] or match[3] or "" for match in _STRING_LITERAL.finditer(node) if not match[1])
            return "''" if mapper(node, words) is None else node
        replacement = mapper(str(node), str(node))
        return node if replacement == str(node) else replacement or ""

    mapped: Spec = map_node(spec, "", False)
    return mapped
