"""Infer each column's type from its cells, and build SQL that converts it without silent loss."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chartchat.data.column_kinds import is_key_name
from chartchat.data.engine import quote_literal
from chartchat.data.reading.inference import dates, durations, numbers, versions
from chartchat.data.reading.inference.cells import UNCOMPUTED, format_excerpt, is_null_marker
from chartchat.data.reading.inference.value_format import ColumnHints, ValueFormat, trim_cell
from chartchat.data.reading.notes import Note
from chartchat.errors import DataError

UNSEEN_FORMAT_ERROR = "a cell is spelled in a new way"
_MAX_UNPARSED_SHARE = 0.1
_MAX_UNPARSED_WORDS = 3
CENSORED = re.compile(
    r"(?:[<>≤≥]=?|(?i:less than|fewer than|more than)) ?[$€£]?(?:[0-9][0-9.,]* ?%?|LO[DQ])|[0-9][0-9.,]{4,}[+]"
)


@dataclass(frozen=True)
class ColumnConversion:
    """A column's value format, and the cells that the format does not parse."""

    hints: ColumnHints
    value_format: ValueFormat
    null_cells: tuple[str, ...] = ()  # blanks and markers of a missing value
    unparsed_cells: tuple[str, ...] = ()  # anything else; kept as written in a column of their own

    @property
    def value_sql(self) -> str:
        """SQL for the typed value. It raises UNSEEN_FORMAT_ERROR instead of returning NULL for an unseen format."""
        if self.value_format.is_exhaustive or self.value_format.sql == self.hints.field:
            return self.value_format.sql
        return (
            f"COALESCE({self.value_format.sql}, "
            f"CASE WHEN NOT ({self._is_expected_null_sql}) THEN error('{UNSEEN_FORMAT_ERROR}') END)"
        )

    @property
    def is_unseen_sql(self) -> str:
        return f"CASE WHEN ({self.value_format.sql}) IS NULL THEN NOT ({self._is_expected_null_sql}) ELSE false END"

    @property
    def unparsed_sql(self) -> str:
        return f"CASE WHEN ({self.value_format.sql}) IS NULL AND NOT ({self._is_null_sql}) THEN {self.hints.field} END"

    @property
    def question(self) -> str | None:
        if UNCOMPUTED in self.null_cells:
            return (
                f"{self.hints.name} has formulas with no stored result, so any total would be wrong. "
                "Open the workbook in a spreadsheet and save it, then refresh."
            )
        return self.value_format.question

    @property
    def notes(self) -> list[Note]:
        notes = list(self.value_format.notes)
        if markers := sorted({trim_cell(cell) for cell in self.null_cells} - {"", UNCOMPUTED}):
            notes.append(f"{', '.join(format_excerpt([m]) for m in markers[:6])} read as missing.")
        return notes

    @property
    def _is_null_sql(self) -> str:
        return (
            f"{self.hints.field} IS NULL OR {self.hints.field} IN "
            f"({', '.join(map(quote_literal, ('', *self.null_cells)))})"
        )

    @property
    def _is_expected_null_sql(self) -> str:
        shapes = sorted({re.sub("[0-9]", "9", cell) for cell in self.unparsed_cells})
        return self._is_null_sql + (
            f" OR {build_digit_mask_sql(self.hints.field)} IN ({', '.join(map(quote_literal, shapes))})"
            if shapes
            else ""
        )


def build_digit_mask_sql(field: str) -> str:
    """Return SQL that replaces each digit of `field` with 9. A column has few masks even if it has many values."""
    return f"translate({field}, '012345678', '999999999')"


def infer_conversions(columns: Sequence[tuple[ColumnHints, Counter[str]]]) -> list[ColumnConversion]:
    """Infer a conversion for each (hints, cell counts). A convention that one column confirms applies to ambiguous
    ones.
    """
    independent = [_infer_conversion(hints, cells) for hints, cells in columns]
    confirmed_conventions = frozenset(
        conversion.value_format.confirmed_convention
        for conversion in independent
        if conversion.value_format.confirmed_convention
    )
    return [
        _infer_conversion(replace(hints, confirmed_conventions=confirmed_conventions), cells)
        if confirmed_conventions and conversion.value_format.is_guess
        else conversion
        for conversion, (hints, cells) in zip(independent, columns, strict=True)
    ]


def build_text_conversion(hints: ColumnHints, *notes: Note) -> ColumnConversion:
    return ColumnConversion(hints, ValueFormat("text", hints.field, notes=notes))


def _infer_conversion(hints: ColumnHints, cells: Counter[str]) -> ColumnConversion:
    kind = hints.overrides.kind
    if kind in ("text", "identifier"):
        return build_text_conversion(hints)
    if not (kind or is_key_name(hints.name) or dates.is_date_name(hints.name)):
        plain_format = numbers.infer_plain_format(cells, hints)
        if plain_format and not versions.are_versions(cells, hints.name):
            return ColumnConversion(hints, plain_format)
    trimmed_cells = {cell: trim_cell(cell) for cell in cells}
    hints = replace(hints, is_trimmed=all(cell == text for cell, text in trimmed_cells.items()))
    null_cells = tuple(cell for cell, text in trimmed_cells.items() if not text or is_null_marker(text))
    counts: Counter[str] = Counter()
    for cell in trimmed_cells.keys() - set(null_cells):
        counts[trimmed_cells[cell]] += cells[cell]
    if not counts and UNCOMPUTED in cells:
        return ColumnConversion(hints, ValueFormat("number", "NULL::DOUBLE"), null_cells)
    if not counts:
        return _build_marker_only_conversion(hints, null_cells)
    texts = sorted(counts)
    if kind not in ("measure", "time") and versions.are_versions(counts, hints.name):
        return build_text_conversion(hints)
    candidates = [_infer_boolean_format(texts, hints), None if kind == "measure" else dates.infer_format(texts, hints)]
    candidates.append(durations.infer_format(texts, hints))
    if not any(candidate and len(candidate.parsed_cells) == len(texts) for candidate in candidates):
        candidates.append(numbers.infer_format(texts, hints))
    best = max(
        filter(None, candidates),
        key=lambda candidate: sum(counts[text] for text in candidate.parsed_cells),
        default=None,
    )
    if best is None:
        if kind in ("measure", "time"):
            raise DataError(f"{hints.name} cannot be a {kind}: it holds text such as {format_excerpt(texts[:1])}.")
        return build_text_conversion(hints)
    unparsed_counts = Counter({text: count for text, count in counts.items() if text not in best.parsed_cells})
    if best.type == "text":
        return build_text_conversion(hints, *(best.notes if unparsed_counts.total() * 2 < counts.total() else ()))
    if (
        unparsed_counts
        and kind not in ("measure", "time")
        and not _can_ignore_unparsed(unparsed_counts, counts.total(), best)
    ):
        if unparsed_counts.total() * 2 > counts.total():
            return build_text_conversion(hints)
        return build_text_conversion(
            hints, f"kept as text, because of cells such as {format_excerpt(list(unparsed_counts)[:1])}."
        )
    return ColumnConversion(
        hints, best, null_cells, tuple(cell for cell, text in trimmed_cells.items() if text in unparsed_counts)
    )


def _build_marker_only_conversion(hints: ColumnHints, null_cells: tuple[str, ...]) -> ColumnConversion:
    """Keep a column that has only null markers as text: they mean NULL only among numbers or dates."""
    known = ", ".join(map(quote_literal, ("", *null_cells)))
    return ColumnConversion(hints, ValueFormat("text", f"CASE WHEN {hints.field} IN ({known}) THEN {hints.field} END"))


def _infer_boolean_format(texts: list[str], hints: ColumnHints) -> ValueFormat | None:
    if not all(text.lower() in ("true", "false") for text in texts):
        return None
    sql = f"CASE lower({hints.trimmed_sql}) WHEN 'true' THEN true WHEN 'false' THEN false END"
    return ValueFormat("boolean", sql, frozenset(texts))


def _can_ignore_unparsed(unparsed_counts: Counter[str], cell_count: int, candidate: ValueFormat) -> bool:
    """Return whether a column keeps the type of `candidate` despite `unparsed_counts`. `10+` or `3-4` implies an
    ordinal scale.
    """
    if all(CENSORED.fullmatch(text) for text in unparsed_counts):
        return len(candidate.parsed_cells) > len(unparsed_counts) * (1 if candidate.type == "number" else 2)
    if any(re.search("[0-9]", text) for text in unparsed_counts):
        is_ordinal_scale = (
            candidate.type == "integer"
            and len(candidate.parsed_cells) <= 12
            and unparsed_counts.total() > cell_count / 100
        )
        return unparsed_counts.total() <= cell_count * _MAX_UNPARSED_SHARE and not is_ordinal_scale
    has_few_words = (
        len(unparsed_counts) <= _MAX_UNPARSED_WORDS
        and len(candidate.parsed_cells) >= 3 * len(unparsed_counts)
        and unparsed_counts.total() <= cell_count / 3
    )
    return has_few_words or unparsed_counts.total() <= cell_count * _MAX_UNPARSED_SHARE
