"""Compare what a chart draws with an expected table."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time
from itertools import permutations
from typing import Any

from chartchat.chart.chart import Chart

MAX_COMPARED_COLUMNS = 6


def list_mark_types(chart: Chart) -> set[str]:
    return {item.type for item in chart.scene.items if item.role == "mark" and item.visible}


def get_visible_text(chart: Chart) -> str:
    return "\n".join(item.text for item in chart.scene.items if item.type == "text" and item.visible).casefold()


def get_plotted_rows(chart: Chart) -> list[list[Any]]:
    return [[str(cell) if isinstance(cell, date) else cell for cell in row] for row in chart.numbers().result.rows]


def has_expected_rows(drawn_rows: Sequence[Sequence[Any]], expected_rows: Sequence[Sequence[Any]]) -> bool:
    """Return whether some permutation of some columns of `drawn_rows` equals `expected_rows`, in any row order."""
    if not drawn_rows or not expected_rows:
        return not drawn_rows and not expected_rows
    expected_counts = _count_rows(expected_rows)
    choices = permutations(range(min(len(drawn_rows[0]), MAX_COMPARED_COLUMNS)), len(expected_rows[0]))
    return any(
        _count_rows([[row[index] for index in choice] for row in drawn_rows]) == expected_counts for choice in choices
    )


def _count_rows(rows: Sequence[Sequence[Any]]) -> Counter[tuple[Any, ...]]:
    """Return the multiset of normalized `rows`, without those whose measure is null or 0, which draw nothing."""
    return Counter(tuple(map(_normalize_cell, row)) for row in rows if row[-1])


def _normalize_cell(cell: Any) -> Any:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    try:
        return float(f"{float(cell) * (1 + 1e-9):.5g}")  # the offset keeps rounding error from deciding a tie
    except TypeError, ValueError:
        return str(cell).strip().casefold()
