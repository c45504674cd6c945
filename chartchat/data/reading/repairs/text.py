"""Clean text columns, and merge labels that differ only in case, spacing, character width or a final period."""

import re
import unicodedata
from collections import defaultdict

from chartchat.data import profile
from chartchat.data.column_kinds import is_key_name
from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.profile import SqlRunner
from chartchat.data.reading.inference.cells import CONTROL_CHARACTERS, format_excerpt
from chartchat.data.reading.inference.value_format import PADDING
from chartchat.data.reading.repairs.repair import Repair
from chartchat.data.table import Assumption, Column, Table

_COLOUR_CODE = "\x1b\\[[0-9;]*m"
_LEADER = "([^.])[.…]{4,} *$"  # a dot leader between a label and its values
_NEEDS_CLEANING = f'{CONTROL_CHARACTERS}|^[{PADDING}]|[{PADDING}]$|^="|[\u0300-\u036f]|{_LEADER}'
_MAX_MERGED_LABELS = 20_000
_MAX_CODE_LENGTH = 3


def clean_text(table: Table, run_sql: SqlRunner, relation: str) -> Repair:
    """Trim the text columns that need it, and remove their control characters."""
    dirty = [
        column.id for column in table.columns if column.type == "text" and _needs_cleaning(column, run_sql, relation)
    ]
    return Repair({column_id: _build_clean_sql(quote_identifier(column_id)) for column_id in dirty})


def merge_label_variants(table: Table, run_sql: SqlRunner, relation: str) -> Repair:
    """Replace each label of a category with the most frequent of its variants."""
    repair = Repair()
    for column in table.columns:
        if column.type != "text" or column.kind not in ("category", "ordered category") or is_key_name(column.name):
            continue
        if _has_all_values(column) and len({_fold_label(str(value)) for value in column.values}) == column.distinct:
            continue
        field = quote_identifier(column.id)
        variants = defaultdict(list)
        counts = f"SELECT {field} AS label, count(*) AS count FROM {relation} WHERE {field} IS NOT NULL GROUP BY 1"
        key = "lower(rtrim(replace(replace(label, ' ', ''), chr(160), ''), '.'))"
        prefilter = f"QUALIFY count(*) OVER (PARTITION BY {key}) > 1" * (column.distinct > profile.MAX_EXACT_DISTINCT)
        for label, count in run_sql(f"FROM ({counts}) {prefilter} ORDER BY label LIMIT {_MAX_MERGED_LABELS}"):
            variants[_fold_label(label)].append((label, count))
        if mapping := _select_canonical_labels(list(variants.values())):
            old, new = (", ".join(map(quote_literal, labels)) for labels in (mapping, mapping.values()))
            repair.replacements[column.id] = f"COALESCE([{new}][list_position([{old}], {field})], {field})"
            variant, canonical = next(iter(mapping.items()))
            repair.column_notes[column.id] = Assumption(
                kind="merged_labels",
                text=f"labels that differ only in case, spacing or a final period count as one, "
                f"so {variant[:70]!r} is {format_excerpt([canonical])}.",
            )
    return repair


def _fold_label(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).lower().split()).removesuffix(".")


def _select_canonical_labels(groups: list[list[tuple[str, int]]]) -> dict[str, str]:
    """Map each variant in `groups` of (label, count) to its group's most frequent label. Ties go to mixed case."""
    mapping = {}
    for group in groups:
        canonical, top_count = max(
            group,
            key=lambda item: (
                item[1],
                item[0] not in (item[0].lower(), item[0].upper()),
                -len(item[0]),
                item[0].isupper(),
            ),
        )
        for label, count in group:
            if label != canonical and not _is_case_significant(label, canonical, count * 2 > top_count):
                mapping[label] = canonical
    return mapping


def _is_case_significant(label: str, other: str, is_as_frequent: bool) -> bool:
    """Return whether two short labels are different codes, such as mW and MW, or the genotypes Aa and aa."""
    if len(label) > _MAX_CODE_LENGTH:
        return False
    is_irregular = any(text not in (text.lower(), text.upper(), text.title()) for text in (label, other))
    return is_irregular or (is_as_frequent and len(set(label.lower())) == 1 < len(label))


def _has_all_values(column: Column) -> bool:
    return column.distinct == len(column.values) and all(len(str(v)) < profile.MAX_VALUE_LENGTH for v in column.values)


def _needs_cleaning(column: Column, run_sql: SqlRunner, relation: str) -> bool:
    if _has_all_values(column):
        return any(re.search(_NEEDS_CLEANING, str(value)) for value in column.values)
    distinct = "DISTINCT" if column.distinct <= profile.MAX_EXACT_DISTINCT else ""
    cells = f"SELECT {distinct} {quote_identifier(column.id)} AS c FROM {relation}"
    return bool(run_sql(f"SELECT bool_or(regexp_matches(c, {_quote_pattern(_NEEDS_CLEANING)})) FROM ({cells})")[0][0])


def _quote_pattern(text: str) -> str:
    return quote_literal(
        "".join(
            character if character.isascii() and character.isprintable() else f"\\x{{{ord(character):x}}}"
            for character in text
        )
    )


def _build_clean_sql(field: str) -> str:
    # Exports write ="007" to keep a spreadsheet from dropping the zeros.
    cleaned = f"""regexp_replace({field}, '^="(.*)"$', '\\1')"""
    cleaned = f"regexp_replace({cleaned}, {_quote_pattern(_COLOUR_CODE)}, '', 'g')"
    cleaned = f"regexp_replace({cleaned}, {_quote_pattern(f' *{CONTROL_CHARACTERS}+ *')}, ' ', 'g')"
    cleaned = f"regexp_replace({cleaned}, {_quote_pattern(_LEADER)}, '\\1')"
    return f"NULLIF(nfc_normalize(trim({cleaned}, {quote_literal(PADDING)})), '')"
