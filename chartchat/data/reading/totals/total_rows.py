"""Find the rows of totals, subtotals and other summaries in a block, which would be counted twice."""

import re
import statistics
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from chartchat.data.reading.grid import Block
from chartchat.data.reading.inference.cells import (
    OF_WHICH_PREFIX,
    TOTAL_WORDS,
    CellType,
    classify_cell,
    format_excerpt,
    normalize_whitespace,
)
from chartchat.data.reading.totals.column_sums import (
    MAX_SEARCH_ROWS,
    MIN_EVIDENCE,
    ColumnSums,
    Match,
    build_column_sums,
    get_label_columns,
    get_text_columns,
    is_significant,
    match_range,
    match_rows,
    match_total,
)
from chartchat.data.reading.totals.derived_rows import find_derived_rows
from chartchat.data.reading.totals.labels import find_total_label, get_label_subject, is_blank_label, is_plain_total

_MAX_NESTED_GROUPS = 60
_MAX_HIERARCHY_DEPTH = 5
_MAX_SUMMARY_ROWS = 15
_QUALIFIED_TOTAL = re.compile(rf"(?:{TOTAL_WORDS}) ?[:–-] .+", re.IGNORECASE)
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|media": statistics.fmean,
    "median": statistics.median,
    "min|minimum|lowest": min,
    "max|maximum|highest": max,
    "std|stdev|sd|deviation": statistics.stdev,
    "count": len,
}
_STATISTIC = re.compile(rf"(?:\S+ ){{0,2}}({'|'.join(_STATISTICS)})\b.{{0,25}}", re.IGNORECASE)
_SHARE_OR_CHANGE = re.compile(
    r"(?:%|per ?cent\w*|share)(?: of total.*| change.*|\W*)|(?:change|growth) (?:on|from|vs).*", re.I
)


def find_total_rows(
    block: Block, sections: Collection[int] = (), *, has_layout: bool = True, rows_per_value: float = 1
) -> set[int]:
    """Return the indexes of the total rows of `block`. A label alone is never enough.

    `sections` are heading rows. Without `has_layout`, as for a database table, only arithmetic counts; with it, so do
    blank cells, gaps and the last position. `rows_per_value` is as in ColumnSums.
    """
    return _TotalSearch(block, set(sections), has_layout, rows_per_value).find_totals() if block.rows[1:] else set()


class _TotalSearch:
    def __init__(self, block: Block, sections: set[int], has_layout: bool, rows_per_value: float) -> None:
        self.block, self.rows, self.sections = block, block.rows, sections
        self.has_layout, self.rows_per_value = has_layout, rows_per_value
        self.label_columns = get_label_columns(block)
        self.labels = {index: label for index, row in enumerate(self.rows) if (label := find_total_label(row))}
        self.label_counts = Counter(self.labels.values())
        self.statistics = self._find_trailing_statistics() if has_layout else {}
        self.totals: set[int] = set()
        self.covered: set[int] = set()  # rows that a confirmed total includes

    @cached_property
    def values(self) -> list[list[float | None]]:
        return [column.values for column in build_column_sums(self.block)]

    def find_totals(self) -> set[int]:
        self._add_unlabelled_subtotals()
        self._add_group_summaries()
        skipped = {*self.labels, *self.statistics, *self.totals}
        if not skipped and not (self.has_layout and self._is_last_row_large()):
            return set()
        columns = self._build_columns(skipped)
        self._add_labelled_sums(columns, skipped)
        # A row that is only labelled like a total may be a record, and then counts towards the real totals.
        records = {index for index in self._get_unconfirmed() if not is_plain_total(self.labels[index])}
        if records:
            self._add_labelled_sums(self._build_columns(skipped - records), skipped - records)
        if self.has_layout:
            self.totals |= {index for index in self._get_unconfirmed() if self._has_total_layout(columns, index)}
        self._add_siblings()
        self._add_memo_rows()
        if self.totals and 0 not in self.totals:  # a derived line follows its terms, as a statement's totals do
            self.totals |= find_derived_rows(self.block, columns, self.totals, self.covered | self.sections)
        # One confirmed summary confirms the others that end the table with it.
        if self.totals or any(_is_statistic(columns, index, label) for index, label in self.statistics.items()):
            self.totals |= self.statistics.keys()
        if self.has_layout:
            self._add_last_row(self._build_columns(skipped - (records - self.totals)))
        self._note_unconfirmed_labels()
        return self.totals

    def _build_columns(self, skipped: Collection[int]) -> list[ColumnSums]:
        return [ColumnSums(values, skipped, self.rows_per_value) for values in self.values]

    def _get_unconfirmed(self) -> list[int]:
        return [index for index in self.labels if index not in self.totals and index not in self.covered]

    def _find_trailing_statistics(self) -> dict[int, str]:
        """Return the labels of the last rows, as far as they name an average, a maximum or the like."""
        labels = {}
        for index in range(len(self.rows) - 1, max(1, len(self.rows) - 9), -1):
            if index in self.labels:
                continue
            label = next((normalize_whitespace(cell) for cell in self.rows[index] if cell.strip()), "")
            if not (_STATISTIC.fullmatch(label) or _SHARE_OR_CHANGE.fullmatch(label)):
                break
            labels[index] = label
        return labels

    def _add_unlabelled_subtotals(self) -> None:
        """Add the rows that have values and no label, if most of them sum the run of records above."""
        if not self.label_columns or len(self.rows) > MAX_SEARCH_ROWS:
            return
        blank = {index for index, row in enumerate(self.rows) if not any(row[c].strip() for c in self.label_columns)}
        blank -= {*self.sections, *self.labels}
        if not 1 < len(blank) <= len(self.rows) / 2:
            return
        columns = self._build_columns({*blank, *self.labels})
        boundaries = sorted({0, *self.sections, *(index + 1 for index in (*blank, *self.labels))})
        spans, evidence = {}, 0.0
        for index in blank:
            for span in (range(boundaries[bisect(boundaries, index) - 1], index), range(index)):
                if match := match_range(columns, index, span):
                    spans[index] = span
                    evidence += match.evidence if len(span) > 1 else 0
                    break
        if len(spans) * 3 >= len(blank) * 2 and evidence >= MIN_EVIDENCE - 1:
            self.totals |= spans.keys()
            self.covered.update(*spans.values())

    def _add_group_summaries(self) -> None:
        """Add a run of rows at either end in which each sums all records, or those of the category that it names."""
        text_columns = get_text_columns(self.block)
        if len(text_columns) < 2 or len(self.rows) > MAX_SEARCH_ROWS:
            return
        for indexes in (range(len(self.rows) - 1, -1, -1), range(len(self.rows))):
            # A summary leaves blank a label that the records have.
            middle = self.rows[len(self.rows) // 2 if len(self.rows) > 2 * _MAX_SUMMARY_ROWS else indexes[-1]]
            filled = [column for column in text_columns if not is_blank_label(middle[column])]
            count = 0
            while count < min(_MAX_SUMMARY_ROWS, len(indexes) - 2) and (
                indexes[count] in self.labels or any(is_blank_label(self.rows[indexes[count]][c]) for c in filled)
            ):
                count += 1
            if count < 2:
                continue
            records = [index for index in indexes[count:] if index not in self.labels]
            columns = self._build_columns(())
            matches = {index: self._match_named_group(columns, index, records) for index in indexes[:count]}
            matches = {index: match for index, match in matches.items() if match}
            evidence = sum(match.evidence for match in matches.values() if match)
            if len(matches) == count and evidence >= MIN_EVIDENCE:
                self.totals |= matches.keys()
            self.totals |= {i for i in matches if i in self.labels and self._count_blank_labels(i) and len(matches) > 1}

    def _match_named_group(self, columns: list[ColumnSums], index: int, records: Sequence[int]) -> Match | None:
        text_columns = get_text_columns(self.block)
        text = " ".join(self.rows[index][column] for column in text_columns).casefold()
        groups: dict[tuple[int, str], list[int]] = defaultdict(list)
        for record in records:
            for column in text_columns:
                if not is_blank_label(value := self.rows[record][column].strip().casefold()) and value in text:
                    groups[column, value].append(record)
        return next(filter(None, (match_rows(columns, index, terms) for terms in (records, *groups.values()))), None)

    def _add_labelled_sums(self, columns: list[ColumnSums], skipped: set[int]) -> None:
        boundaries = sorted({0, len(self.rows), *self.sections, *(index + 1 for index in skipped)})
        starts: dict[str, list[int]] = defaultdict(list)  # of the rows that a later total may name
        for index, row in enumerate(self.rows if len(self.rows) <= MAX_SEARCH_ROWS else ()):
            if index not in self.labels:
                label = next((row[column] for column in self.label_columns if row[column].strip()), "")
                starts[get_label_subject(label)].append(index)
        for index in self._get_unconfirmed():
            if index not in skipped:
                continue
            named = [start for start in starts.get(get_label_subject(self.labels[index]), ()) if start < index]
            span = self._find_summed_span(columns, index, boundaries, named[-_MAX_NESTED_GROUPS:])
            if span is not None:
                self.totals.add(index)
                self.covered.update(row for row in span if row != index and (row not in skipped or row in self.totals))

    def _find_summed_span(
        self, columns: list[ColumnSums], index: int, boundaries: list[int], named_starts: list[int]
    ) -> range | None:
        """Return the run of rows directly above or below `index`, or the whole table, that the labelled row sums."""
        label, everything = self.labels[index], range(len(self.rows))
        for start in reversed(named_starts):
            if match_range(columns, index, range(start, index)):
                return range(start, index)
        split = bisect(boundaries, index)
        starts, stops = boundaries[max(0, split - _MAX_NESTED_GROUPS) : split], boundaries[split:][:_MAX_NESTED_GROUPS]
        above = [range(start, index) for start in (*reversed(starts), 0)]
        below = [range(index + 1, stop) for stop in (*stops, everything.stop)]
        is_ambiguous = label.lower().startswith(("all ", "sum "))
        is_unique = self.label_counts[label] == 1
        for span in filter(None, (*above, *below, everything if is_unique else None)):
            match = match_range(columns, index, span)
            if match and (is_plain_total(label) or _is_more_than_a_repeat(match, span, len(columns), is_ambiguous)):
                return span
        # Where the other rows form a hierarchy, each of its levels adds the total once more.
        for depth in range(2, _MAX_HIERARCHY_DEPTH + 1) if is_unique and len(self.rows) > 4 else ():
            match = match_total(columns, index, lambda c, depth=depth: c.prefix_sums[-1] / depth, len(self.rows))  # type: ignore[misc]
            if is_significant(match, 1.5 if is_plain_total(label) and depth == 2 else MIN_EVIDENCE):
                return everything
        return None

    def _count_blank_labels(self, index: int) -> int:
        """Return how many labels row `index` lacks that the nearest record above and the first record both have."""
        records = (self.rows[row] for row in range(len(self.rows)) if row not in self.labels)
        above = (self.rows[row] for row in range(index - 1, -1, -1) if row not in self.labels)
        first = next(records, self.rows[0])
        nearest = next(above, first)
        return sum(
            is_blank_label(self.rows[index][c]) and not is_blank_label(first[c]) and not is_blank_label(nearest[c])
            for c in self.label_columns
        )

    def _has_total_layout(self, columns: list[ColumnSums], index: int) -> bool:
        """Return whether the labelled row `index` is laid out as a total, though its values do not add up."""
        lines, label = self.block.lines, self.labels[index]
        is_trailing = all(later in self.labels or later in self.statistics for later in range(index + 1, len(lines)))
        is_spaced = index > 0 and (
            lines[index] > lines[index - 1] + 1 or (not is_trailing and lines[index + 1] > lines[index] + 1)
        )
        is_incomplete = self._count_blank_labels(index) > 0
        is_in_value_column = any(normalize_whitespace(self.rows[index][c]) == label for c in self.block.value_columns)
        if _QUALIFIED_TOTAL.fullmatch(label) and is_incomplete:
            return True
        if not is_plain_total(label):
            is_set_apart = is_spaced or is_incomplete or is_in_value_column
            return is_trailing and is_set_apart and not label.lower().startswith("all ")
        if (
            is_in_value_column
            or (is_incomplete and index > 0)
            or (is_spaced and lines[-1] - lines[0] < 2 * len(lines) - 2)
        ):
            return True
        if not is_trailing or self.label_counts[label] > 1:
            return False
        # A company may be called Total. It would have a complete record, or values like any other's.
        return len(self.label_columns) == 1 and (not columns or any(_is_summary(column, index) for column in columns))

    def _add_siblings(self) -> None:
        """If most labelled rows are totals, add those with the same form: totals of one row, or of withheld values."""
        confirmed = self.totals & self.labels.keys()
        if len(confirmed) > 1 and len(confirmed) * 2 >= len(self.labels):
            signatures = {signature for index in confirmed for signature in self._get_signatures(index)}
            self.totals |= {index for index in self._get_unconfirmed() if signatures & self._get_signatures(index)}
        if any(_QUALIFIED_TOTAL.fullmatch(self.labels[index]) for index in confirmed):
            self.totals |= {
                index for index in self._get_unconfirmed() if _QUALIFIED_TOTAL.fullmatch(self.labels[index])
            }

    def _get_signatures(self, index: int) -> set[tuple[object, ...]]:
        """Return the first and the last word of the label of row `index`, each with the row's pattern of blanks."""
        words = self.labels[index].lower().split()
        blanks = [is_blank_label(self.rows[index][column]) for column in self.label_columns]
        return set() if words[0] == "all" else {(end, words[end], *blanks) for end in (0, -1)}

    def _add_memo_rows(self) -> None:
        """Add the few rows after the last total if they start with `of which`, and so break it down again."""
        after = range(max(self.totals, default=len(self.rows)) + 1, len(self.rows))
        if 0 < len(after) <= 8 and any(map(OF_WHICH_PREFIX.match, self.rows[after[0]][:3])):
            self.totals.update(after)

    def _add_last_row(self, columns: list[ColumnSums]) -> None:
        """Add the last row if it sums the rest, under any label."""
        last = len(self.rows) - 1
        labels = [self.rows[last][index] for index in self.label_columns]
        if last < 2 or last in self.labels or any(classify_cell(c) in (CellType.YEAR, CellType.DATE) for c in labels):
            return
        match = match_range(columns, last, range(last))
        if labels and all(map(is_blank_label, labels)):
            # A head and tail sample lacks most rows, so there a total exceeds their sum.
            is_total = bool(match) or (last > 200 and any((c.values[-1] or 0) > c.prefix_sums[-2] > 0 for c in columns))
        else:
            is_total = last > 2 and is_significant(match)
        if is_total:
            self.totals.add(last)

    def _is_last_row_large(self) -> bool:
        """Return whether the last row is as large as the first 200 together. This spares most tables the full parse."""
        columns = build_column_sums(self.block, rows=[*self.rows[:-1][:200], self.rows[-1]])
        return any(abs(column.values[-1] or 0) >= 0.99 * abs(column.prefix_sums[-2]) > 0 for column in columns)

    def _note_unconfirmed_labels(self) -> None:
        for index in self._get_unconfirmed():
            label = self.labels[index]
            if re.search(TOTAL_WORDS, label.lower()) and (len(self.label_columns) < 3 or is_plain_total(label)):
                self.block.notes.append(
                    f"Kept what is labelled {format_excerpt([label])}: it does not sum the rows around it."
                )
                return


def _is_more_than_a_repeat(match: Match, span: range, column_count: int, is_ambiguous: bool) -> bool:
    """Return whether `match` is a real sum. A value that equals one other proves nothing, unless the whole row does."""
    if is_ambiguous and match.evidence < 1.5:
        return False
    if len(match.columns) == column_count > 1:
        return True
    return any(sum(bool(c.values[row]) and row not in c.skipped for row in span) > 1 for c in match.columns)


def _is_statistic(columns: list[ColumnSums], index: int, label: str) -> bool:
    """Return whether row `index` holds the statistic that `label` names, over the rows that are not skipped."""
    named = _STATISTIC.fullmatch(label)
    functions = (function for names, function in _STATISTICS.items() if named and named[1].lower() in names.split("|"))
    compute = next(functions, None)
    # A record called Max may well hold the greatest value, so an extreme proves nothing.
    if compute is None or compute in (min, max):
        return False
    matches = []
    for column in columns:
        others = [value for row, value in enumerate(column.values) if value is not None and row not in column.skipped]
        if (value := column.values[index]) and len(others) > 1:
            matches.append(abs(value - compute(others)) <= min(column.precision, abs(value) / 20))
    return sum(matches) * 2 >= max(len(matches), 1)


def _is_summary(column: ColumnSums, index: int) -> bool:
    value, others = column.values[index], [value for value in column.values[:index] if value is not None]
    if value is None or not others:
        return True
    mean = sum(others) / len(others)
    return abs(value) > max(map(abs, others)) or abs(value - mean) <= (max(others) - min(others)) / 5
