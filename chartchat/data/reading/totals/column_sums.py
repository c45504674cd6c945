"""Test whether one row of a table is the sum of others, and measure how unlikely that is by chance."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from chartchat.data.column_kinds import is_key_name
from chartchat.data.reading.grid import Block
from chartchat.data.reading.inference import numbers
from chartchat.data.reading.inference.cells import CellType, Row, classify_cell

MAX_SEARCH_ROWS = 5000
MIN_EVIDENCE = 3.0  # a row with no total label is a sum only if the odds against chance are 10**3 to 1
MAX_MAGNITUDE = 1e30  # sums of larger values may overflow
_MAX_COLUMNS = 24
_MAX_ROUNDING_SHARE = 0.005
_UNMATCHED_COLUMN_PENALTY = 0.3


def get_label_columns(block: Block) -> list[int]:
    """Return the indexes of the columns of `block` that hold text, years or dates."""
    sample = block.rows[:20]
    time_columns = [
        index
        for index in block.value_columns
        if not any(classify_cell(row[index]) is CellType.NUMBER for row in sample)
    ]
    time_columns = [
        index
        for index in time_columns
        if any(classify_cell(row[index]) in (CellType.YEAR, CellType.DATE) for row in sample)
    ]
    blank = [index for index, name in enumerate(block.names) if not name and not any(row[index] for row in block.rows)]
    return [
        index
        for index in range(len(block.headings))
        if (index not in block.value_columns or index in time_columns) and index not in blank
    ]


def get_text_columns(block: Block) -> list[int]:
    return [index for index in get_label_columns(block) if index not in block.value_columns]


@dataclass
class ColumnSums:
    """The numbers of one column. Range sums leave out the `skipped` rows, which are suspected totals."""

    values: list[float | None]
    skipped: Collection[int] = ()
    rows_per_value: float = 1  # above 1 if each value is itself the sum of a group of rows

    @cached_property
    def prefix_sums(self) -> list[float]:
        return [0.0, *accumulate(0.0 if i in self.skipped else value or 0.0 for i, value in enumerate(self.values))]

    @cached_property
    def precision(self) -> float:
        """The unit of the last digit that the values show."""
        sample = [value for value in self.values[:200] if value]
        decimal_places = max((len(f"{value:.6f}".rstrip("0").partition(".")[2]) for value in sample), default=0)
        return 10.0**-decimal_places

    @cached_property
    def granularity(self) -> float:
        """The largest round step that divides most values. Round numbers add up by chance more often."""
        sample = [round(value / self.precision) for value in self.values[:200] if value]
        steps = tuple(factor * 10**power for power in range(9) for factor in (1, 5))
        smallest = min(map(abs, sample), default=1) or 1  # multiples of one price are as coarse as round numbers
        steps = (*steps, smallest) if len(sample) > 2 else steps
        common = [step for step in steps if sum(value % step == 0 for value in sample) >= 0.7 * len(sample)]
        return self.precision * int(max(common))

    def get_tolerance(self, total: float, term_count: int) -> float:
        """Return the rounding error to allow in a `total` of `term_count` values: none for small integers."""
        rounding = self.granularity * math.sqrt(term_count * self.rows_per_value)
        is_rounded = self.granularity == self.precision or len(self.values) > 20
        return min(rounding if is_rounded else 0, abs(total) * _MAX_ROUNDING_SHARE) + abs(total) * 1e-9

    def is_close(self, value: float | None, total: float, term_count: int) -> bool:
        return bool(value) and abs((value or 0) - total) <= self.get_tolerance(total, term_count)

    def count_matching_digits(self, value: float, total: float) -> float:
        window = self.granularity + 2 * abs(value - total)
        return math.log10(max(1.0, abs(value) / window / math.sqrt(self.rows_per_value)))


@dataclass(frozen=True)
class Match:
    columns: list[ColumnSums]  # those in which the sum holds; rates and means never add up
    is_complete: bool  # it holds in every column in which the row has a value
    evidence: float  # log10 of the odds against a coincidence


def build_column_sums(
    block: Block, skipped: Collection[int] = (), rows: list[Row] | None = None, rows_per_value: float = 1
) -> list[ColumnSums]:
    """Return the measures of `block`, from `rows` if given."""
    labels = get_label_columns(block)
    indexes = [index for index in block.value_columns if index not in labels and not is_key_name(block.names[index])]
    columns = (numbers.parse_values(row[index] for row in rows or block.rows) for index in indexes[:_MAX_COLUMNS])
    summable = (values for values in columns if all(abs(value or 0) < MAX_MAGNITUDE for value in values))
    return [ColumnSums(values, skipped, rows_per_value) for values in summable]


def match_total(
    columns: list[ColumnSums], index: int, compute_total: Callable[[ColumnSums], float], term_count: int
) -> Match | None:
    """Return the match if row `index` equals `compute_total` in at least a third of the columns that it fills."""
    populated = [(column, value, compute_total(column)) for column in columns if (value := column.values[index])]
    matched = [item for item in populated if item[0].is_close(item[1], item[2], term_count)]
    if not matched or len(matched) * 3 < len(populated):
        return None
    digits = {value: column.count_matching_digits(value, total) for column, value, total in matched}
    # Measures correlate, so each counts half as much as the one before.
    evidence = sum(count / 2**rank for rank, count in enumerate(sorted(digits.values(), reverse=True)))
    # A row as large as many others is itself unlikely.
    evidence += min(2 * math.log10(max(term_count - 1, 1)), 1.3)
    evidence -= min(_UNMATCHED_COLUMN_PENALTY * (len(populated) - len(matched)), 1)
    return Match([column for column, _, _ in matched], len(matched) == len(populated), evidence)


def match_range(columns: list[ColumnSums], index: int, span: range) -> Match | None:
    """Match row `index` against the sum of the rows in `span` that are not skipped."""
    return match_total(columns, index, lambda c: c.prefix_sums[span.stop] - c.prefix_sums[span.start], len(span))


def match_rows(columns: list[ColumnSums], index: int, terms: Sequence[int]) -> Match | None:
    """Match row `index` against the sum of the rows `terms`. One term must be equal in every column."""
    match = match_total(columns, index, lambda column: sum(column.values[term] or 0 for term in terms), len(terms))
    if match and len(terms) > 1 and all(sum(bool(c.values[term]) for term in terms) < 2 for c in match.columns):
        return replace(match, evidence=0) if match.is_complete else None  # a repeated value beside zeros
    return match if match and (len(terms) > 1 or match.is_complete) else None


def is_significant(match: Match | None, threshold: float = MIN_EVIDENCE) -> bool:
    return match is not None and match.evidence >= threshold
