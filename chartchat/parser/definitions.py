"""Parse the user's definitions: "revenue means line total", "define margin as profit / revenue"."""

import re

from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError
from chartchat.parser.completion.clauses import Clauses, IncompleteParseError
from chartchat.parser.compose import Parse, compose_phrases, search_parses
from chartchat.parser.decide import MIN_MARGIN, list_leaves
from chartchat.parser.interpret import Interpretation, annotate_source
from chartchat.parser.phrases import Dimension, Entity, Phrase
from chartchat.query.definitions import Definition
from chartchat.query.labels import describe_predicate
from chartchat.query.nodes import Expression, Predicate, combine_predicates, get_column_ids

_TERM = r"""["“']?(?P<term>[^\W\d][\w&/ -]{0,40}?)["”']?"""
_DEFINITION_PATTERNS = (
    rf"(?:let's |please )?(?:define|let)\s+{_TERM}\s*(?:\bas\b|\bto be\b|\bbe\b|=)\s*(?P<meaning>.+)",
    rf"(?:by|when i say)\s+{_TERM},?\s+i mean\s+(?P<meaning>.+)",
    rf"{_TERM}\s+(?:means|stands for|is defined as|is short for)\s+(?P<meaning>.+)",
)
_ASSIGNMENT = rf"{_TERM}\s*=\s*(?P<meaning>.+)"
_FOLLOWING_REQUEST = re.compile(
    r"(?:[,;.]\s*(?:and |then )*|\s(?:and then|and|then)\s+)(?=(?:show|plot|chart|graph|draw|give)\b)", re.IGNORECASE
)
_TRAILING_DEFINITION = re.compile(
    r"(?P<request>.*?\b(?P<term>\w+)\b.*?),?\s+where (?P=term) (?:is|=|means) (?!above|below|over|under|at |more"
    r"|less|greater)"
    r"(?P<meaning>[^\W\d].* (?:minus|plus|times|divided by|[-+*/]) .+)",
    re.IGNORECASE,
)
_MAX_TERM_WORDS = 4


def split_definition(text: str) -> tuple[str, str] | None:
    """Return the definition in `text` and the request that comes with it, or None if it defines nothing."""
    if trailing := _TRAILING_DEFINITION.fullmatch(text.strip()):
        return f"{trailing['term']} means {trailing['meaning']}", trailing["request"]
    matches = (re.fullmatch(pattern, text.strip(), re.IGNORECASE | re.DOTALL) for pattern in _DEFINITION_PATTERNS)
    match = next((match for match in matches if match and len(match["term"].split()) <= _MAX_TERM_WORDS), None)
    if match is None or re.search(r"\b(?:by|of|what|the)\b", match["term"], re.IGNORECASE):
        return None
    definition, *following = _FOLLOWING_REQUEST.split(text.strip(), maxsplit=1)
    return definition, re.sub(r"\b(?:it|that)\b", lambda _: match["term"], "".join(following), count=1)


def parse_definition(text: str, dataset: Dataset) -> Definition:
    """Return the definition that `text` states. Raise InvalidRequestError if its meaning is unknown or ambiguous."""
    matches = (
        re.fullmatch(pattern, text.strip(), re.IGNORECASE | re.DOTALL)
        for pattern in (*_DEFINITION_PATTERNS, _ASSIGNMENT)
    )
    match = next(filter(None, matches), None)
    if match is None:
        raise InvalidRequestError(
            'Write a definition as "TERM means MEANING", such as "margin means profit / revenue".'
        )
    meaning = match["meaning"].strip().rstrip(".")
    readings = [
        (score, table.name, value)
        for table in dataset.tables
        if not table.part_of
        for score, value in _list_meanings(meaning, table.name, dataset)
    ]
    if not readings:
        raise InvalidRequestError(f"I can't read “{meaning}” as a column, a calculation or a condition on this data.")
    best_score, table_name, value = max(readings, key=lambda reading: reading[0])
    if any(
        best_score - score < MIN_MARGIN and name == table_name and get_column_ids(other) != get_column_ids(value)
        for score, name, other in readings
    ):
        raise InvalidRequestError(f"“{meaning}” fits several columns. Give the column's whole name.")
    return Definition(match["term"].strip(), meaning, table_name, value)


def _list_meanings(text: str, table_name: str, dataset: Dataset) -> list[tuple[float, Expression | Predicate]]:
    """Return the score and value of each complete parse of `text` as one expression or as conditions."""
    context, annotations = annotate_source(text, table_name, dataset)
    meanings = []
    for parse in search_parses(context, annotations, compose_phrases(context, annotations)):
        is_complete = all(annotations.skip_classes[position] in ("function", "filler") for position in parse.skipped)
        if not is_complete or any(clause.has_feature("guess") for clause in parse.clauses):
            continue
        try:
            value = _get_meaning(Clauses(context, annotations, Parse(parse.clauses), is_edit=False).phrases)
        except IncompleteParseError:
            continue
        if value is not None:
            meanings.append((parse.score, value))
    return meanings


def _get_meaning(phrases: list[Phrase]) -> Expression | Predicate | None:
    if phrases and all(phrase.category == "CONDITION" for phrase in phrases):
        return combine_predicates(*(phrase.value for phrase in phrases))
    match [(phrase.category, phrase.value) for phrase in phrases]:
        case [("MEASURE", expression)] | [("DIMENSION", Dimension(expression))]:
            return expression
        case [("COUNT", _), ("ENTITY", Entity() as entity)]:
            return entity.count
    return None


def infer_definitions(chosen: Interpretation, offered: list[Interpretation]) -> tuple[Definition, ...]:
    """Return a definition for each span that `chosen` guessed, or that one of `offered` links differently."""
    context, table = chosen.clauses.context, chosen.clauses.schema.table
    rival_links = {
        (leaf.start, leaf.end, leaf.category, leaf.value)
        for other in offered
        for leaf in list_leaves(other)
        if other.clauses.context is context and leaf.category in ("COLUMN", "VALUE")
    }
    definitions = []
    for leaf in list_leaves(chosen):
        is_contested = any(
            link[:3] == (leaf.start, leaf.end, leaf.category) and link[3] != leaf.value for link in rival_links
        )
        if (
            leaf.category in ("COLUMN", "VALUE")
            and (is_contested or leaf.features.get("guess"))
            and not leaf.features.get("link_whole_name")
        ):
            term = context.get_source_text(leaf.start, leaf.end)
            if leaf.category == "COLUMN":
                definitions.append(Definition(term, leaf.value.column.name, table.name, leaf.value.reference))
            else:
                definitions.append(Definition(term, describe_predicate(leaf.value, table), table.name, leaf.value))
    return tuple(
        definition for definition in definitions if set(get_column_ids(definition)) <= {c.id for c in table.columns}
    )
