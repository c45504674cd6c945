"""Detect the dialect of delimited text, and parse it into a grid."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from chartchat.data.reading.grid import Block, Grid
from chartchat.data.reading.inference import numbers
from chartchat.data.reading.inference.cells import CellType, Row, classify_cell, format_excerpt
from chartchat.data.reading.layout.footers import is_footer
from chartchat.data.reading.raw_table import MAX_LINE_LENGTH
from chartchat.errors import DataError

_UNDELIMITED = "\x1f"
_LAST_LINE = "\x1e"


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    skips_initial_space: bool = False  # a space follows the delimiter
    uses_backslash_escape: bool = False  # a quote inside quotes is \" and not ""

    def iter_records(self, text: str) -> Iterator[tuple[Row, int]]:
        """Yield each row of `text` with the number of its last line."""
        csv.field_size_limit(MAX_LINE_LENGTH)
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.delimiter,
            skipinitialspace=self.skips_initial_space,
            escapechar="\\" if self.uses_backslash_escape else None,
        )
        return ((row, reader.line_num) for row in reader)


_ALIGNED = Dialect(" ", skips_initial_space=True)


def detect_dialect(sample: str) -> Dialect:
    """Return the dialect that gives the most rows of `sample` one width. A comma loses ties, as it also occurs in
    cells.
    """
    if declared := re.match(r'"?sep=(.)"?\r?\n', sample):
        return Dialect(declared[1])
    backslashed = bool(re.search(r'\\"[^,;\t|\r\n]', sample)) and not re.search(r'[^,;\t|\n\\]""', sample)
    candidates = [Dialect(d, bool(re.search(rf'(?m)^[^"\n]*[{d}] +"', sample)), backslashed) for d in "\t;|,"]
    # A long block of comments says nothing about the rows under it.
    sample = re.sub(r"\A(?:#.*\n){3,}(?=.*\n.)", "", sample)
    best = max(candidates, key=lambda dialect: _score_dialect(dialect, sample))
    lines = [line.strip() for line in sample.splitlines()[:200] if line.strip()]
    one_column = len(lines) > 1 and best.delimiter not in lines[0] and all(map(numbers.parse_number, lines[1:]))
    if _score_dialect(best, sample) > 0.2 and not one_column:
        return best
    return _ALIGNED if not one_column and _are_aligned(lines) else Dialect(_UNDELIMITED)


def _are_aligned(lines: list[str]) -> bool:
    """Return whether `lines` are space-delimited: below any titles, each has the same word count and ends in
    a value.
    """
    rows = [line.split() for line in lines[:-1] if len(lines) == 200] or [line.split() for line in lines]
    body = list(
        takewhile(
            lambda row: len(row) == len(rows[-1]) > 1 and classify_cell(row[-1]) is not CellType.TEXT, reversed(rows)
        )
    )
    number_count = sum(classify_cell(cell) is not CellType.TEXT for cell in rows[-1]) if rows else 0
    return len(body) >= len(rows) - 1 > 0 or (len(body) > 3 and number_count > 2)


def _score_dialect(dialect: Dialect, sample: str) -> float:
    widths = Counter(len(row) for row, _ in dialect.iter_records(sample) if row)
    split = [count for width, count in widths.items() if width > 1]
    # Rows that drop their empty last cells vary in width, and get partial credit.
    return (3 * max(split) + sum(split)) / (4 * widths.total()) if split else 0


@dataclass
class ParsedText:
    """A text file's grid, with the row lengths and line numbers that the grid does not keep."""

    grid: Grid
    dialect: Dialect
    lengths: list[int]  # each row's cells, before padding
    end_lines: list[int]  # the line that each row ends on
    ends_with_newline: bool  # the last line has its line break

    def ends_in_partial_row(self, block: Block) -> bool:
        """Return whether the file's last line has fewer cells than the header and every other record of `block`.

        A fragment may have been excluded as a footer. It then directly follows the records and has no line break.
        """
        last = next(line for line in reversed(range(len(self.lengths))) if self.lengths[line])
        is_fragment = last == block.lines[-1] + 1 and not self.ends_with_newline and not is_footer(self.grid.rows[last])
        if last != block.lines[-1] and not is_fragment:
            return False
        others = [line for line in (block.header_line, *block.lines) if line not in (None, last)]
        return self.lengths[last] < min((self.lengths[line or 0] for line in others), default=0)

    def validate_block(self, block: Block) -> None:
        """Raise DataError if a row of `block` has extra cells that shift its columns, or the last row is truncated."""
        lengths, rows, title = [self.lengths[line] for line in block.lines], self.grid.rows, self.grid.title
        modal_width, count = Counter(lengths).most_common(1)[0]
        unfinished = not self.ends_with_newline and block.lines[-1] == len(rows) - 1
        if unfinished and lengths[-1] < modal_width and count == len(lengths) - 1 > 2:
            raise DataError(f"{title} ends in the middle of a row, so it was cut short. Fetch or save it again.")
        width = self.lengths[block.header_line] if block.header_line is not None else len(rows[0])
        numeric = [source for index in block.value_columns if (source := block.headings[index].source) is not None]
        for line in block.lines:
            row = rows[line]
            if self.lengths[line] > width and any(map(str.strip, row[width:])):
                # A remark after the last cell, or a last column with no name, moves nothing.
                moved = any(classify_cell(row[index]) is CellType.TEXT for index in numeric if index < width)
                if moved or (classify_cell(row[width]) is not CellType.TEXT and min(lengths) <= width):
                    raise DataError(
                        f"Line {self.end_lines[line]} of {title} has more cells than the header: "
                        f"{format_excerpt(row)}. "
                        f"Put quotes around any cell that holds {self.dialect.delimiter!r}."
                    )


def parse_text(text: str, dialect: Dialect, title: str) -> ParsedText:
    text = text.removesuffix("\x1a")
    text = re.sub(r"(?m) +(?=\r?$)", "", text) if dialect == _ALIGNED else text
    ends_with_newline = text.endswith(("\n", "\r"))
    *records, (last, _) = dialect.iter_records(text + ("" if ends_with_newline else "\n") + _LAST_LINE)
    if last != [_LAST_LINE]:
        line = records[-1][1] + 1 if records else 1
        raise DataError(f"A quote opened on line {line} of {title} never closes. The file may be cut short; fix it.")
    rows = [row for row, _ in records]
    modal_width = Counter(len(row) for row in rows[:400] if len(row) > 1 and row[0][:1] != "#").most_common(1)
    for index, row in enumerate(rows):
        if dialect == _ALIGNED and row and row[0].startswith("#"):
            # The last comment names the columns, if it has a word for each.
            names, final = (
                " ".join(row).lstrip("#").split(),
                index + 1 < len(rows) and "#" not in "".join(rows[index + 1]),
            )
            rows[index] = names if final and modal_width and len(names) == modal_width[0][0] else [" ".join(row)]
        elif (
            row
            and (dialect == _ALIGNED or row[0].startswith(("#", "sep=")))
            and modal_width
            and len(row) != modal_width[0][0]
        ):
            rows[index] = [] if row[0].startswith("sep=") else [dialect.delimiter.join(row)]
    # R writes row numbers with no header above them.
    if len(rows) > 2 and all(len(row) == len(rows[0]) + 1 and row[0] == str(n) for n, row in enumerate(rows[1:9], 1)):
        rows[0].insert(0, "")
    lengths = [len(row) for row in rows]
    return ParsedText(Grid(title, rows), dialect, lengths, [end for _, end in records], ends_with_newline)
