"""Detect footers below a table, and annotation blocks beside it."""

import re

from chartchat.data.reading.grid import Block
from chartchat.data.reading.inference.cells import CellType, Row, classify_cell, get_filled_indexes
from chartchat.data.reading.layout import header_rows
from chartchat.data.reading.layout.row_schema import RowSchema
from chartchat.data.reading.totals.labels import is_total_label

_NOTE = re.compile(
    r"(?:sources?|notes?|footnotes?|stand|copyright|generated|exported|printed|prepared|page|end of|last updated?"
    r"|quelle|fuente|fonte|bron|källa|kilde|lähde|źródło|источник|notas?|anmerkung\w*|hinweise?)\b.*"
    r"|(?:注|資料|出典|出所|资料来源|备注|※).+|https?://.*|.*\w© .*"
    r"|[*†‡©#_=(\[`^\\¹²³⁴].*|\d\d?[)/]? \D.*|.*: .*|\d+ (?:rows|records).*|(?:\S+ ){6,}.*|-{3,}",
    re.IGNORECASE | re.DOTALL,
)
_COUNT_LABEL = re.compile(r"(?:(?:number|no\.?) of .*|rows|records|.*count|.*balance|.*saldo|solde.*)", re.IGNORECASE)
_BALANCE = re.compile(
    r"(?:opening|closing|beginning|ending|starting) balance.*|(?:anfangs|end|schluss)saldo|saldo (?:inicial|final)"
    r"|(?:ancien|nouveau) solde|(?:alter|neuer) kontostand",
    re.IGNORECASE,
)


def is_footer(row: Row) -> bool:
    """Return whether the first cell of `row` reads as a note, a row count or a total."""
    text = next((cell.strip() for cell in row if cell.strip()), "")
    return bool(_NOTE.fullmatch(text) or _COUNT_LABEL.fullmatch(text) or is_total_label(text))


def find_body_end(rows: list[Row], widths: list[int], body_start: int, schema: RowSchema) -> int:
    """Return the index of the first footer row. A last record that only lacks its values is not a footer."""
    end = len(rows)
    for index in range(len(rows) - 1, body_start, -1):
        row = rows[index]
        if not widths[index]:
            continue
        first = get_filled_indexes(row)[0]
        short = widths[index] <= 2 and widths[index] < schema.median_width
        is_note = bool(_NOTE.fullmatch(row[first].strip())) and (
            classify_cell(row[first]) is CellType.TEXT or len(row[first]) > 4
        )
        # A column of sentences ends in one too.
        is_note = is_note and not all(
            widths[n] > 1 and _NOTE.fullmatch(rows[n][first]) for n in range(body_start, index)[:5]
        )
        has_type_mismatch = first in schema.value_types and classify_cell(row[first]) is CellType.TEXT
        if (
            (
                not widths[index - 1]
                and (schema.is_header(row) or (short and _COUNT_LABEL.fullmatch(row[first].strip())))
            )
            or _is_footer_amount(row, schema)
            or _is_balance_below_gap(rows, widths, index)
        ):
            end = index
        elif schema.is_record(row) or not (
            short or schema.is_header(row) or (len(schema.used_columns) == 1 and has_type_mismatch)
        ):
            if not (
                widths[index] <= 2
                and header_rows.is_metadata_row(row)
                and (short or has_type_mismatch or not all(widths[index - 3 : index]))
            ):
                break
            end = index
        elif (short or has_type_mismatch) and (is_note or (has_type_mismatch and short) or not widths[index - 1]):
            end = index
    return end


def _is_footer_amount(row: Row, schema: RowSchema) -> bool:
    """Return whether `row` is like `VAT, 20.80`: a label in a value column, followed by one amount."""
    cells = get_filled_indexes(row)
    labelled = schema.value_types.get(cells[0]) is CellType.NUMBER and classify_cell(row[cells[0]]) is CellType.TEXT
    return labelled and len(cells) == 2 < schema.median_width and cells[0] > min(schema.used_columns)


def _is_balance_below_gap(rows: list[Row], widths: list[int], index: int) -> bool:
    """Return whether `rows[index]` is an opening or closing balance, separated from the transactions by a gap."""
    return not all(widths[max(0, index - 2) : index]) and any(_BALANCE.fullmatch(cell.strip()) for cell in rows[index])


def is_annotation_block(block: Block, blocks: list[Block]) -> bool:
    """Return whether `block` holds only metadata or notes, and another of `blocks` is a real table."""
    if not block.rows:
        return True
    width = len({index for row in block.rows[:80] for index in get_filled_indexes(row)})
    larger = any(len(other.rows) > len(block.rows) or other.value_columns for other in blocks if other is not block)
    if not larger or len(block.rows) > 20:
        return False
    metadata_row_count = sum(map(header_rows.is_metadata_row, [block.names, *block.rows]))
    words = sum(classify_cell(row[index]) is CellType.TEXT for row in block.rows for index in block.value_columns[-1:])
    # `Source, Users` is a header, though `Source` is also a metadata key.
    is_list = len(block.rows) > 1 and not words and bool(block.value_columns) and not block.names[0].endswith(":")
    if is_list and block.header_line is not None and not any(is_footer(row) for row in block.rows):
        metadata_row_count -= header_rows.is_metadata_row(block.names)
    return (
        width < 2
        or (width == 2 and words * 2 >= len(block.rows))
        or metadata_row_count > 1
        or block.header_line is None
        or (width == 2 and not block.value_columns)
        or (metadata_row_count > 0 and width == 2)
    )
