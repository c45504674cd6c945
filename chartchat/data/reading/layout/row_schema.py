"""The cell types of a table's body by column, used to tell headers from records."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from chartchat.data.reading.inference.cells import CellType, Row, classify_cell, get_filled_indexes
from chartchat.data.reading.inference.numbers import is_currency
from chartchat.data.reading.inference.value_format import trim_cell

_SAMPLE_ROWS = 40


@dataclass(frozen=True)
class RowSchema:
    value_types: dict[int, CellType]  # the columns of numbers, years or dates
    used_columns: frozenset[int]
    median_width: int  # how many cells a row fills
    suffixed_columns: frozenset[int] = frozenset()  # most of their numbers end in a word, as `30 days` does

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> RowSchema:
        """Infer the schema from an evenly spaced sample of `rows`, which may include a header."""
        sample = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
        sample = _skip_series_metadata(sample)
        # Short lines at the foot may have their labels in a column of amounts.
        while (
            len(sample) > 3
            and len(get_filled_indexes(sample[-1])) == 2 < len(get_filled_indexes(sample[1]))
            and _is_last_row_shifted(sample)
        ):
            sample = sample[:-1]
        values, used, suffixed = {}, set(), set()
        for index, cells in enumerate(zip(*sample, strict=True)):
            cell_types = [cell_type for cell_type in map(classify_cell, cells) if cell_type is not CellType.EMPTY]
            used |= {index} if cell_types else set()
            # Text above a column's first value may be its header, and says nothing against it.
            start = next(
                (n for n, cell_type in enumerate(cell_types) if cell_type not in (CellType.TEXT, CellType.NULL_MARKER)),
                len(cell_types),
            )
            series = cell_types[start:].count(CellType.DATE) == len(cell_types) - start > 2
            seen = Counter(cell_types[start if start < 4 or series else 0 :])
            numbers = seen[CellType.NUMBER] + seen[CellType.YEAR]
            if numbers and sum(map(_has_word_suffix, cells)) * 2 > numbers:
                suffixed.add(index)
            if max(numbers, seen[CellType.DATE]) > seen[CellType.TEXT]:
                years = seen[CellType.YEAR] > seen[CellType.NUMBER] + seen[CellType.NULL_MARKER] and seen[
                    CellType.YEAR
                ] * 2 > len(sample)
                values[index] = (
                    CellType.DATE if seen[CellType.DATE] > numbers else CellType.YEAR if years else CellType.NUMBER
                )
        counts = sorted(len(get_filled_indexes(row)) for row in sample)
        return cls(values, frozenset(used), counts[len(counts) // 2] if counts else 0, frozenset(suffixed))

    def count_labels_and_values(self, row: Row) -> tuple[int, int]:
        """Return the counts of labels and of values among the cells of `row` in the value columns."""
        periods = self._has_periods(row)
        labels = values = 0
        for index, expected in self.value_types.items():
            cell_type = classify_cell(row[index])
            misplaced = expected is CellType.NUMBER and (
                cell_type is CellType.DATE
                or (cell_type is CellType.YEAR and periods)
                or (index not in self.suffixed_columns and _has_word_suffix(row[index]))
            )
            labels += cell_type is CellType.TEXT or misplaced
            values += cell_type in (CellType.NUMBER, CellType.YEAR, CellType.DATE) and not misplaced
        return labels, values

    def is_header(self, row: Row) -> bool:
        labels, values = self.count_labels_and_values(row)
        return labels > values

    def is_record(self, row: Row) -> bool:
        labels, values = self.count_labels_and_values(row)
        return values >= max(labels, 1)

    def _has_periods(self, row: Row) -> bool:
        """Return whether `row` has only years in the numeric columns."""
        cells = [row[index] for index, expected in self.value_types.items() if expected is CellType.NUMBER]
        years = [int(trim_cell(cell)[:4]) for cell in cells if classify_cell(cell) is CellType.YEAR]
        if not years or any(classify_cell(cell) is CellType.NUMBER for cell in cells):
            return False
        return all(abs(later - earlier) <= (10 if len(years) < 4 else 50) for earlier, later in pairwise(years))


def _skip_series_metadata(rows: Sequence[Row]) -> Sequence[Row]:
    """Drop the rows before the first date: per-column metadata may outnumber the rows of a short series."""
    start = next((index for index, row in enumerate(rows) if classify_cell(row[0]) is CellType.DATE), 0)
    dated = sum(classify_cell(row[0]) is CellType.DATE for row in rows[start:])
    return rows[start:] if start > 3 and dated > max(2, len(rows) - start - 3) else rows


def _is_last_row_shifted(rows: Sequence[Row]) -> bool:
    """Return whether the last of `rows` starts with text in a column where the second has a number."""
    index = get_filled_indexes(rows[-1])[0]
    return index > get_filled_indexes(rows[1])[0] and (
        classify_cell(rows[1][index]),
        classify_cell(rows[-1][index]),
    ) == (CellType.NUMBER, CellType.TEXT)


def _has_word_suffix(cell: str) -> bool:
    """Return whether `cell` is a whole number and a word, which is a name if it is above plain numbers."""
    return (
        cell[-1:].isalpha()
        and bool(re.fullmatch(r"\d+ ?(?:[A-Za-z]{3,}|h)", cell))
        and not is_currency(cell.lstrip("0123456789 "))
    )
