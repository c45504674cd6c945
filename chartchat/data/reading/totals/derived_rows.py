"""Find the computed lines of a statement, such as gross profit, which add and subtract the lines above them."""

import math
from collections.abc import Collection, Iterator
from itertools import product

from chartchat.data.reading.grid import Block
from chartchat.data.reading.totals.column_sums import MIN_EVIDENCE, ColumnSums, Match, get_text_columns, match_total
from chartchat.data.reading.totals.labels import is_derived_label, is_total_label

_MAX_ROWS = 1000
_MAX_TERMS = 40
_MAX_MIXED_SIGN_TERMS = 4
_LABELLED_EVIDENCE = 0.5
_POSITIONED_EVIDENCE = 1.0


def find_derived_rows(
    block: Block, columns: list[ColumnSums], totals: Collection[int] = (), skipped: Collection[int] = ()
) -> set[int]:
    """Return the indexes of the rows that are a signed sum of the open lines directly above them.

    A line is open until a later one includes it, so the lines form a stack. `totals` are known to be computed.
    `skipped` rows are section headings, or records that one of `totals` already includes.
    """
    text_columns = get_text_columns(block)
    if not columns or not text_columns or len(block.rows) - len(skipped) > _MAX_ROWS:
        return set()
    is_statement = bool(totals) and len(skipped) + len(totals) >= len(block.rows) / 2  # most rows are under a total
    derived: set[int] = set()
    stack: list[int] = []
    for index, row in enumerate(block.rows):
        if index in skipped:
            continue
        labels = [row[column] for column in text_columns]
        is_labelled = any(is_derived_label(label) or is_total_label(label) for label in labels)
        follows_total = is_statement and bool(stack) and (stack[-1] in totals or stack[-1] in derived)
        if follows_total and index not in totals and _is_ratio_or_zero(block, columns, index, stack[-1], is_labelled):
            derived.add(index)
            continue
        for term_count, match in _iter_matches(columns, index, stack):
            if match.evidence >= _get_threshold(term_count, is_labelled, follows_total, len(block.rows)):
                derived.add(index)
                del stack[-term_count:]
                break
        stack.append(index)
    return derived.difference(totals)


def _get_threshold(term_count: int, is_labelled: bool, follows_total: bool, row_count: int) -> float:
    if term_count == 1:
        return (_LABELLED_EVIDENCE if is_labelled else MIN_EVIDENCE) if follows_total else math.inf
    if follows_total:
        return _LABELLED_EVIDENCE if is_labelled else _POSITIONED_EVIDENCE
    return _POSITIONED_EVIDENCE if is_labelled else MIN_EVIDENCE + 1 + math.log10(row_count)


def _iter_matches(columns: list[ColumnSums], index: int, stack: list[int]) -> Iterator[tuple[int, Match]]:
    """Yield each count of lines on top of `stack` that gives row `index`, with its match. One line comes last."""
    key = max(columns, key=lambda column: abs(column.values[index] or 0))
    for term_count in (*range(2, min(len(stack), _MAX_TERMS) + 1), *[1] * bool(stack)):
        terms = stack[-term_count:]
        values = [key.values[term] or 0 for term in terms]
        if term_count > 2 and key.values[index] in values and len(set(values)) < term_count:
            continue  # equal terms would cancel, and leave a mere repeat
        for signs in _list_sign_patterns(term_count):
            if key.is_close(key.values[index], math.sumprod(signs, values), term_count) and (
                match := _match_signed_sum(columns, index, terms, signs)
            ):
                yield term_count, match


def _match_signed_sum(columns: list[ColumnSums], index: int, terms: list[int], signs: tuple[int, ...]) -> Match | None:
    return match_total(columns, index, lambda c: math.sumprod(signs, [c.values[t] or 0 for t in terms]), len(terms))


def _list_sign_patterns(term_count: int) -> list[tuple[int, ...]]:
    if term_count <= _MAX_MIXED_SIGN_TERMS:
        return list(product((1, -1), repeat=term_count))
    return [(1,) * term_count, (1, *(-1,) * (term_count - 1)), (1, 1, *(-1,) * (term_count - 2))]


def _is_ratio_or_zero(block: Block, columns: list[ColumnSums], index: int, previous: int, is_labelled: bool) -> bool:
    """Return whether row `index` is a percentage below amounts, or a labelled result of zero."""
    cells = [(block.rows[index][c].strip(), block.rows[previous][c]) for c in block.value_columns]
    filled = [(cell, above) for cell, above in cells if cell]
    if filled and all(cell.endswith("%") and above.strip() and "%" not in above for cell, above in filled):
        return True
    return is_labelled and all(column.values[index] == 0 for column in columns)
