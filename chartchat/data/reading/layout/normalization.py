"""The pipeline that normalizes a detected block into records."""

from dataclasses import replace
from itertools import groupby, pairwise

from chartchat.data.reading.grid import Block
from chartchat.data.reading.inference import dates
from chartchat.data.reading.inference.cells import CellType, classify_cell
from chartchat.data.reading.layout import comments, outline, sections, titles
from chartchat.data.reading.totals import hierarchy, total_rows


def normalize_block(block: Block) -> list[Block]:
    if not block.rows:
        return []
    comments.drop_comment_rows(block)
    titles.clear_declared_sentinel(block)
    outline.stack_column_runs(block)
    outline.merge_staggered_labels(block)
    _remove_totals_and_headings(block)
    hierarchy.apply_hierarchy(block)
    outline.split_packed_keys(block)
    # An empty column stays only if it has a name of its own, and not one merged across from the left.
    has_own_name = [name and name != left for left, name in pairwise(["", *block.names])]
    block.keep_columns(
        [
            index
            for index, is_named in enumerate(has_own_name)
            if is_named or any(row[index].strip() for row in block.rows)
        ]
    )
    titles.apply_declared_units(block)
    titles.name_blank_columns(block)
    return _split_by_grain(block) if block.rows else []


def _remove_totals_and_headings(block: Block) -> None:
    headings = sections.find_section_rows(block)
    totals = total_rows.find_total_rows(block, headings)
    block.total_rows = [block.rows[index] for index in sorted(totals)]
    section_column_count = sections.add_section_columns(block, headings, totals)
    if headings or totals:
        block.drop_rows(totals | headings.keys())
    outline.fill_pivot_groups(block, section_column_count, subtotalled=len(totals) > 1)


def _split_by_grain(block: Block) -> list[Block]:
    """Split `block` where its first column changes from years to quarters or months, since those series overlap."""
    if len({_get_cell_grain(block.rows[index][0]) for index in (0, -1)} - {None}) < 2:
        return [block]
    runs = [(grain, len(list(run))) for grain, run in groupby(_get_cell_grain(row[0]) for row in block.rows)]
    if len(runs) > 3 or any(grain is None or size < 2 for grain, size in runs):
        return [block]
    parts, start = [], 0
    for grain, size in runs:
        part = replace(block, rows=block.rows[start : start + size], lines=block.lines[start : start + size])
        part.caption, part.notes = f"by {grain}", [*block.notes, f"The rows by {grain} are a table of their own."]
        if not block.names[0] or block.names[0] in ("Date", "Year"):
            part.headings = [replace(block.headings[0], name=str(grain).title()), *block.headings[1:]]
        parts.append(part)
        start += size
    return parts


def _get_cell_grain(cell: str) -> str | None:
    parsed = dates.parse_date(cell.strip())
    return "year" if classify_cell(cell) is CellType.YEAR else parsed.pattern.grain if parsed else None
