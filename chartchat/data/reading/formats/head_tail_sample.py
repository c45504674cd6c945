"""Detect the layout of a large text file from its head and tail, so that DuckDB can stream the body."""

import io
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from chartchat.data.engine import quote_identifier, quote_literal
from chartchat.data.profile import SqlRunner
from chartchat.data.reading.formats import delimited
from chartchat.data.reading.formats.encoding import read_text
from chartchat.data.reading.grid import Block
from chartchat.data.reading.inference.cells import get_filled_indexes
from chartchat.data.reading.raw_table import RawTable, build_csv_relation
from chartchat.data.table import Table

_SAMPLE_BYTES = 1 << 15
_SAMPLE_ROWS = 300
_PADDING_OPTIONS = ", null_padding = true, parallel = false"


@dataclass
class HeadTailSample:
    """The first and last rows of a file, parsed as one contiguous grid."""

    path: Path
    parsed: delimited.ParsedText
    lines: list[str]
    head_row_count: int

    @classmethod
    def from_file(cls, path: Path, dialect: delimited.Dialect, title: str) -> HeadTailSample:
        head = read_text(path, title, 0, 4 * _SAMPLE_BYTES)
        end_lines = [end for _, end in islice(dialect.iter_records(head), _SAMPLE_ROWS)][:-1]
        lines = io.StringIO(head, newline="").readlines()[: end_lines[-1] if end_lines else 0]
        tail = io.StringIO(read_text(path, title, path.stat().st_size - _SAMPLE_BYTES), newline="").readlines()[1:][
            -_SAMPLE_ROWS:
        ]
        # The file ends outside quotes, so a line starts a row if the quotes from there on pair up.
        quote_count = sum(line.count('"') for line in tail)
        while quote_count % 2:
            quote_count -= tail.pop(0).count('"')
        return cls(path, delimited.parse_text("".join(lines + tail), dialect, title), lines + tail, len(end_lines))

    def is_contiguous(self, block: Block) -> bool:
        """Return whether `block` is one run of unmodified rows that extends from the head into the tail."""
        rows, sources = self.parsed.grid.rows, [heading.source for heading in block.headings]
        first, last = block.lines[0], block.lines[-1]
        if None in sources or not first < self.head_row_count <= last or self.parsed.dialect.skips_initial_space:
            return False
        source_rows = [
            [row[index or 0] for index in sources] for row in rows[first : last + 1] if get_filled_indexes(row)
        ]
        return source_rows == block.rows

    def iter_relations(self, block: Block, temp_directory: Path) -> Iterator[str]:
        """Yield FROM items for all rows of `block`: a parallel scan, then a serial one that pads short rows."""
        parsed, path = self.parsed, self.path
        footer = "".join(self.lines[parsed.end_lines[block.lines[-1]] :])
        if footer.strip():
            path = Path(shutil.copyfile(path, temp_directory / "body"))
            os.truncate(path, path.stat().st_size - len(footer.encode()))
        escape = "\\" if parsed.dialect.uses_backslash_escape else '"'
        options = f"delim = {quote_literal(parsed.dialect.delimiter)}, escape = '{escape}', skip = {block.lines[0]}"
        sources = [heading.source or 0 for heading in block.headings]
        width = max(sources[-1] + 1, *(parsed.lengths[line] for line in block.lines))
        fields = ", ".join(f"c{source} AS c{index}" for index, source in enumerate(sources))
        blank = " AND ".join(f"c{index} IS NULL" for index in sources)
        names = zip(sources[:3], block.names, strict=False)
        header = " AND ".join(f"c{index} IS NOT DISTINCT FROM {quote_literal(name)}" for index, name in names)
        # A column that is empty at both ends was left out, and must be empty throughout.
        unused = " OR ".join(f"c{index} IS NOT NULL" for index in range(width) if index not in sources) or "false"
        predicate = (
            f"CASE WHEN {unused} THEN error('a column with no name holds values') ELSE NOT ({blank} OR {header}) END"
        )
        for extra_options in ("", _PADDING_OPTIONS):
            yield f"(SELECT {fields} FROM {build_csv_relation(path, width, options + extra_options)} WHERE {predicate})"


def has_embedded_lines(
    run_sql: SqlRunner, relation: str, table: Table, raw_table: RawTable, *, is_certain: bool
) -> bool:
    """Return whether the streamed `table` seems to contain a comment or another table's header.

    Such a line has no value where the head and tail have numbers or dates. With `is_certain`, a record that merely has
    a word for its only number does not count.
    """
    values = [table.columns[index] for index in raw_table.value_columns]
    has_lost_type = any(column.type == "text" and column.kind in ("category", "text") for column in values)
    if has_lost_type and not is_certain:
        return True
    typed = [column for column in values if column.type != "text"]
    if not all(column.missing for column in typed or table.columns[1:]):
        return False
    first = quote_identifier(table.columns[0].id)
    unparsed = [quote_identifier(c.id) for c in table.columns[len(raw_table.headings) :] if c.id != table.level]
    word_count = " + ".join(f"({field} IS NOT NULL)::INT" for field in unparsed) or "0"
    is_comment = " OR ".join(f"{field}::VARCHAR SIMILAR TO '(#|//).*'" for field in (first, *unparsed[:1]))
    has_no_values = " AND ".join(f"{quote_identifier(column.id)} IS NULL" for column in typed or table.columns[1:])
    # A narrower table has no cell in those columns, and shows as a run of short rows.
    is_padded = _PADDING_OPTIONS in raw_table.relation and not is_certain
    condition = "true" if is_padded else f"{word_count} > {int(is_certain)} OR {is_comment}"
    return bool(run_sql(f"SELECT 1 FROM {relation} WHERE {has_no_values or 'true'} AND ({condition}) LIMIT 1"))
