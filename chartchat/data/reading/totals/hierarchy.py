"""Find named rows that include other rows, as a country does its states, and give every row its level."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from chartchat.data.reading.grid import Block
from chartchat.data.reading.inference.cells import OF_WHICH_PREFIX, Row, format_excerpt, normalize_whitespace
from chartchat.data.reading.totals import tree_search
from chartchat.data.reading.totals.column_sums import (
    MAX_SEARCH_ROWS,
    MIN_EVIDENCE,
    ColumnSums,
    build_column_sums,
    get_label_columns,
    get_text_columns,
    is_significant,
    match_rows,
    match_total,
)
from chartchat.data.reading.totals.derived_rows import find_derived_rows
from chartchat.data.reading.totals.labels import is_blank_label, is_derived_label
from chartchat.data.reading.totals.tree_search import IsAllowed, Parents

LEVEL_NAME = "Level"
_ALWAYS_SEARCHED_ROWS = 500
_MAX_STATEMENT_ROWS = 200
_MAX_PARTITIONS = 6
_MAX_GROUPING_COLUMNS = 4
_MAX_INDENT_DEPTH = 12


@dataclass
class Hierarchy:
    """Every collection is empty if no row includes another."""

    parents: Parents = field(default_factory=dict)
    levels: list[int] = field(default_factory=list)  # one for each row; 1 is the top
    subtotals: set[int] = field(default_factory=set)  # parents that lack a label that every leaf has
    overlapping: set[int] = field(default_factory=set)  # rows that include others and cannot be given a level


def apply_hierarchy(block: Block) -> None:
    """Drop the subtotals of `block`, or add a Level column, or record its overlapping labels."""
    hierarchy, text_columns = infer_hierarchy(block), get_text_columns(block)
    if hierarchy.overlapping:
        column = text_columns[-1]
        labels = tuple(normalize_whitespace(block.rows[row][column]) for row in sorted(hierarchy.overlapping))
        block.headings[column] = replace(block.headings[column], wholes=labels)
    _propagate_parent_labels(block, text_columns, hierarchy)
    if hierarchy.subtotals:
        block.total_rows += [block.rows[row] for row in sorted(hierarchy.subtotals)]
        block.drop_rows(hierarchy.subtotals)
    elif hierarchy.levels:
        block.notes.append(build_level_note([block.rows[find_top_parent(hierarchy)][c] for c in text_columns]))
        block.add_column(len(block.headings), LEVEL_NAME, [str(level) for level in hierarchy.levels])
        block.has_level_column = True


def build_level_note(parent_labels: Row) -> str:
    return f"Rows such as {format_excerpt(parent_labels)} include other rows. Level tells them apart; 1 is the top."


def find_top_parent(hierarchy: Hierarchy) -> int:
    return min(hierarchy.parents.values(), key=lambda row: (hierarchy.levels[row], row))


def infer_hierarchy(block: Block, rows_per_value: float = 1) -> Hierarchy:
    """Return the hierarchy that the indentation, the sums or the `of which` labels of `block` show."""
    text_columns, row_count = get_text_columns(block), len(block.rows)
    if row_count < 3 or not text_columns or not block.value_columns:
        return Hierarchy()
    indented = [c for c in text_columns if any(row[c][:1].isspace() for row in block.rows[:200])]
    if not indented and row_count > MAX_SEARCH_ROWS:
        return Hierarchy()
    is_searched = indented or row_count <= _ALWAYS_SEARCHED_ROWS or _has_outlier(block)
    columns = build_column_sums(block, rows_per_value=rows_per_value) if is_searched else []
    columns = [column for column in columns if any(column.values)]
    parents = next(filter(None, (_find_indented_parents(block, columns, c) for c in indented)), {})
    if not parents and columns and row_count <= MAX_SEARCH_ROWS:
        is_statement = row_count <= _MAX_STATEMENT_ROWS and len(get_label_columns(block)) == 1
        derived = find_derived_rows(block, columns) if is_statement else set()
        # Revenue is also the sum of cost and profit, so only the label tells a statement from a hierarchy.
        if sum(is_derived_label(block.rows[row][text_columns[0]]) for row in derived) * 2 > len(derived):
            return Hierarchy(overlapping=derived)
        parents = _search_parents(block, columns)
        partitions = _find_partitions(columns, row_count, _build_period_check(block))
        if partitions and (not parents or len(partitions.parents) > len(parents)):
            return partitions
        if not parents and derived:
            return Hierarchy(overlapping=derived)
    parents = parents or _find_of_which_parents(block, text_columns)
    if not parents:
        return Hierarchy()
    levels = [_count_ancestors(parents, row) + 1 for row in range(row_count)]
    return Hierarchy(parents, levels, _find_subtotals(block, columns, parents))


def _count_ancestors(parents: Parents, row: int) -> int:
    count = 0
    while row in parents:
        row, count = parents[row], count + 1
    return count


def _has_outlier(block: Block) -> bool:
    """Return whether a long block may hold a parent: its labels are mostly distinct, and a value is far above most."""
    rows = block.rows
    if not any(len({row[column] for row in rows}) * 4 > len(rows) for column in get_text_columns(block)):
        return False
    columns = build_column_sums(block, rows=[*rows[:100], *rows[-100:]])
    sizes = [sorted(abs(value) for value in column.values if value) for column in columns]
    return any(size and size[-1] > 3 * size[len(size) // 2] for size in sizes)


def _search_parents(block: Block, columns: list[ColumnSums]) -> Parents:
    rows, label_columns = range(len(block.rows)), get_label_columns(block)
    is_allowed = _build_period_check(block)
    groupings: list[list[Sequence[int]]] = [[rows]]
    for column in label_columns[:_MAX_GROUPING_COLUMNS] if len(label_columns) > 1 else ():
        groups = defaultdict(list)
        for row in rows:
            groups[block.rows[row][column].strip()].append(row)
        groupings.append(list(groups.values()))
    outlines = [tree_search.search_outline(columns, order, is_allowed) for order in (rows, rows[::-1])]
    grouped = [tree_search.search_groups(columns, grouping, is_allowed) for grouping in groupings]
    return max((*outlines, *grouped), key=len) or tree_search.search_subsets(columns, len(rows), is_allowed)


def _build_period_check(block: Block) -> IsAllowed:
    """A parent has the date of its children or none. A payment that settles earlier invoices is not their parent."""
    time_columns = [column for column in get_label_columns(block) if column in block.value_columns]

    def is_allowed(parent: int, children: Sequence[int]) -> bool:
        periods = ((column, block.rows[parent][column].strip()) for column in time_columns)
        return all(not period or block.rows[child][c].strip() == period for c, period in periods for child in children)

    return is_allowed


def _find_indented_parents(block: Block, columns: list[ColumnSums], column: int) -> Parents:
    """Return the parents that the indentation of `column` implies, in either direction, if half of them add up."""
    indents = [len(row[column]) - len(row[column].lstrip()) for row in block.rows]
    if not 1 < len(set(indents)) <= _MAX_INDENT_DEPTH:
        return {}
    for order in (range(len(indents)), range(len(indents) - 1, -1, -1)):
        children: dict[int, list[int]] = defaultdict(list)
        ancestors: list[int] = []
        for row in order:
            while ancestors and indents[ancestors[-1]] >= indents[row]:
                ancestors.pop()
            if ancestors:
                children[ancestors[-1]].append(row)
            ancestors.append(row)
        sums = [match_rows(columns, parent, rows) for parent, rows in children.items() if len(rows) > 1]
        if indents[order[0]] == min(indents) and any(sums) and sum(map(bool, sums)) * 2 >= len(sums):
            return {row: parent for parent, rows in children.items() for row in rows}
    return {}


def _find_partitions(columns: list[ColumnSums], row_count: int, is_allowed: IsAllowed) -> Hierarchy | None:
    """Find a root beside several lists that each sum to it: a nation, its regions, then its states."""
    key = tree_search.select_key_column(columns)
    root = max(range(row_count), key=lambda row: key.values[row] or 0)
    value = key.values[root] or 0
    if value <= 0 or value * _MAX_PARTITIONS < key.prefix_sums[-1]:
        return None
    if not is_allowed(root, range(row_count)):
        return None
    levels = [1] * row_count
    for rows in (range(root + 1, row_count), range(root - 1, -1, -1)):
        run, total = [], 0.0
        for row in rows:
            run.append(row)
            total += key.values[row] or 0
            if len(run) > 1 and key.is_close(value, total, len(run)) and is_significant(match_rows(columns, root, run)):
                level = max(levels) + 1
                for member in run:
                    levels[member] = level
                run, total = [], 0.0
    # A few rows may be outside the root, as a territory is.
    if max(levels) > 1 and levels.count(1) <= 2 + row_count // 10:
        return Hierarchy({row: root for row in range(row_count) if levels[row] > 1}, levels)
    depth = round(key.prefix_sums[-1] / value)
    if depth > 2 and row_count > 2 * depth:  # the lists are mixed, so only the root is certain
        match = match_total(columns, root, lambda column: column.prefix_sums[-1] / depth, row_count)
        if is_significant(match, MIN_EVIDENCE + 2):
            return Hierarchy(overlapping={root})
    return None


def _find_of_which_parents(block: Block, text_columns: list[int]) -> Parents:
    parents: Parents = {}
    for index, row in enumerate(block.rows[1:MAX_SEARCH_ROWS], 1):
        if any(OF_WHICH_PREFIX.match(row[column]) for column in text_columns[:2]):
            parents[index] = parents.get(index - 1, index - 1)
    return parents


def _find_subtotals(block: Block, columns: list[ColumnSums], parents: Parents) -> set[int]:
    """Return all parents if each is exactly its children's sum and is blank in a label column that every leaf fills."""
    children = defaultdict(list)
    for child, parent in parents.items():
        children[parent].append(child)
    leaves = [row for index, row in enumerate(block.rows) if index not in children]
    has_blank_label = any(
        all(is_blank_label(block.rows[parent][column]) for parent in children)
        and not any(is_blank_label(leaf[column]) for leaf in leaves)
        for column in get_label_columns(block)
    )
    is_exact = has_blank_label and all(match_rows(columns, parent, rows) for parent, rows in children.items())
    return set(children) if is_exact else set()


def _propagate_parent_labels(block: Block, text_columns: list[int], hierarchy: Hierarchy) -> None:
    """Fill the leading blank labels of each row from its parent, for outlines that give each level its own column."""
    for index in sorted(hierarchy.parents, key=hierarchy.levels.__getitem__):
        row = block.rows[index] = list(block.rows[index])
        for column in text_columns[:-1]:
            if row[column].strip():
                break
            row[column] = block.rows[hierarchy.parents[index]][column]
