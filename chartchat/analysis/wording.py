"""How findings name columns, groups and gaps."""

import re

from chartchat.data.semantics.vocabulary import (
    FALSE_VALUES,
    TRUE_VALUES,
    make_word_set,
    pluralize,
    singularize,
    split_singular_words,
)
from chartchat.data.table import Column
from chartchat.facts import Fact
from chartchat.query.labels import describe_column
from chartchat.query.number_format import POINTS_UNIT, RATIO_UNIT, format_number

MAX_UNQUOTED_NAME_LENGTH = 50  # a longer name is quoted, so that the sentence around it can be followed
MAX_NAME_LENGTH = 84
MAX_CODE_LENGTH = 3
_COUNTABLE_NOUNS = make_word_set("""region country state city county district area department division team channel
    category product segment store shop branch brand customer supplier vendor market location school site industry
    sector plan group origin destination campaign carrier model office project source type method role borough station
    zone publisher mode tournament contract level""")
_GENERIC_VALUES = make_word_set("yes no true false other none unknown low medium high")


def format_column_name(column: Column) -> str:
    """Return the name of `column` for a sentence. A very long one loses its middle: such names differ at their ends."""
    name = " ".join((column.semantics.label or column.name).split())
    if len(name) <= MAX_UNQUOTED_NAME_LENGTH and "?" not in name:
        return describe_column(column)
    if len(name) > MAX_NAME_LENGTH:
        item = name.rpartition(" / ")[2]
        suffix = item if len(item) <= MAX_UNQUOTED_NAME_LENGTH else name[-36:].partition(" ")[2] or name[-36:]
        prefix = name[: MAX_NAME_LENGTH - 4 - len(suffix)]
        name = f"{prefix.rpartition(' ')[0] or prefix} … {suffix}"
    return f"“{name}”"


def is_survey_question(column: Column) -> bool:
    return "?" in column.name or len(column.name) > MAX_NAME_LENGTH


def is_self_describing(text: str) -> bool:
    """Return whether the value `text` is clear without its column, as "West" is and "Yes", "4" or "SE" is not."""
    is_code = len(text) <= (MAX_CODE_LENGTH if text.isupper() else 1)
    return any(map(str.isalpha, text)) and not is_code and text.lower() not in _GENERIC_VALUES


def format_group_name(column: Column, value: object) -> str:
    text = " ".join(str(value).split())
    if is_survey_question(column):
        return f"“{text}”"
    is_clear = column.type == "text" and (is_self_describing(text) or column.semantics.geography)
    return text if is_clear else f"{format_column_name(column)} {text}"


def format_group_rows(column: Column, value: object, row_noun: str) -> str:
    """Return a noun phrase for the rows of a group. For a flag it reads like "customers without tech support"."""
    text = str(value).lower()
    if not column.semantics.positive_values or is_survey_question(column) or text not in TRUE_VALUES | FALSE_VALUES:
        return format_group_name(column, value)
    name = re.sub("^(is|has) ", "", format_column_name(column))
    return f"{row_noun} {'with' if text in TRUE_VALUES else 'without'} {name}"


def pluralize_groups(column: Column) -> str | None:
    """Return the plural noun for the values of `column`, such as "regions", or None if its name has no sure plural."""
    if column.semantics.entity:
        return pluralize(column.semantics.entity)
    name = describe_column(column)
    last_word = name.replace("-", " ").rpartition(" ")[2]
    return pluralize(name) if last_word in _COUNTABLE_NOUNS and last_word == singularize(last_word) else None


def describe_other_groups(column: Column) -> str:
    return f"other {noun}" if (noun := pluralize_groups(column)) else "the rest"


def are_names_related(first: str, second: str) -> bool:
    """Return whether two names share half of the shorter one's words, as "Age" and "Age group" do."""
    first_words, second_words = ({w for w in split_singular_words(name) if not w.isdigit()} for name in (first, second))
    shared = first_words & second_words
    return 2 * len(shared) >= min(len(first_words), len(second_words)) and (bool(shared) or first_words == second_words)


def build_gap_fact(value: float, reference: float, unit: str, *, is_ratio_scale: bool) -> Fact:
    """Return the gap from `reference` to `value`: a ratio or a percentage on a ratio scale, else a difference."""
    if unit == "%":
        return Fact(abs(value - reference), "", unit=POINTS_UNIT, role="gap")
    if not is_ratio_scale or min(value, reference) <= 0:
        return Fact(abs(value - reference), "", unit=unit, role="gap")
    if value >= 2 * reference:
        return Fact(value / reference, "", unit=RATIO_UNIT, role="ratio")
    return Fact(100 * abs(value - reference) / reference, "", unit="%", role="gap")


def format_fact(fact: Fact) -> str:
    return format_number(fact.value, fact.unit, short=True)


def format_percent(fraction: float) -> str:
    """Return `fraction` as a percentage: whole from 10% to 99%, else with decimals."""
    return format_number(round(100 * fraction) if 0.1 <= fraction <= 0.99 else 100 * fraction, "%")
