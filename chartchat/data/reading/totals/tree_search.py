"""Recover a hierarchy from its sums alone. Each search returns a mapping from child to parent row indexes."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from chartchat import cancel
from chartchat.data.reading.totals.column_sums import MIN_EVIDENCE, ColumnSums, is_significant, match_rows

type Parents = dict[int, int]
type IsAllowed = Callable[[int, Sequence[int]], bool]  # of a parent and its children

_BEAM_WIDTH = 12
_MAX_PARSES_PER_ROW = 3
_MAX_STEPS = 400_000
_MAX_SIGNED_CHILDREN = 30
_MAX_SIGNED_ROWS = 300
_NODE_COST = 1.5  # in digits of evidence; it makes a coincidence score lower than a leaf
_MAX_SUBSET_ROWS = 14
_SUBSET_MARGIN = 3.5


@dataclass(frozen=True, slots=True)
class _Subtree:
    position: int
    stop: int  # the position after its last descendant
    children: tuple[_Subtree, ...] = ()
    score: float = 0.0
    evidence: float = 0.0  # of all its sums of several rows


def search_outline(columns: list[ColumnSums], order: Sequence[int], is_allowed: IsAllowed) -> Parents:
    """Parse the rows in `order` as a forest in which each parent directly precedes its children.

    In a long list some leaves equal the sum of the next few by chance. So every row keeps several parses, the leaf
    among them, and the parent's own sum selects the right ones.
    """
    parses = _parse_subtrees(columns, order, is_allowed)
    best: list[tuple[float, _Subtree | None]] = [(0.0, None)] * (len(order) + 1)
    for position in reversed(range(len(parses))):
        # A row outside every parent has a cost too, so that weak sums are accepted where they explain the table.
        options = [(best[t.stop][0] + (t.score if t.children else -_NODE_COST), t) for t in parses[position]]
        best[position] = max(options, key=lambda option: option[0])
    roots, position = [], 0
    while root := best[position][1]:
        roots.append(root)
        position = root.stop
    trees = [root for root in roots if root.children]
    sums = [tree for tree in trees if tree.evidence]
    is_explained = len(roots) - len(trees) <= len(order) // 10 and len(trees) - len(sums) <= 2 * len(sums)
    # Each further sum that a table needs is a further chance of a coincidence.
    if not is_explained or sum(tree.evidence - _NODE_COST for tree in sums) < MIN_EVIDENCE - _NODE_COST:
        threshold = MIN_EVIDENCE + math.log10(len(order))
        trees = [tree for tree in sums if tree.score + _NODE_COST >= threshold]
        if sum(tree.score + _NODE_COST - threshold for tree in trees) < 1 + math.log10(len(order)) / 2:
            return {}
    parents: Parents = {}
    while trees:
        tree = trees.pop()
        parents |= {order[child.position]: order[tree.position] for child in tree.children}
        trees += tree.children
    return parents


def _parse_subtrees(columns: list[ColumnSums], order: Sequence[int], is_allowed: IsAllowed) -> list[list[_Subtree]]:
    """Return the best subtrees that start at each position of `order`, or [] if the search is too large."""
    key = select_key_column(columns)
    is_signed = not _has_one_sign(key)
    if is_signed and len(order) > _MAX_SIGNED_ROWS:
        return []
    values = [key.values[row] or 0.0 for row in order]
    parses: list[list[_Subtree]] = [[] for _ in order]
    step_count = 0
    for start in reversed(range(len(order))):
        cancel.raise_if_cancelled()
        value, subtrees = values[start], []
        limit = math.inf if is_signed else abs(value) + key.get_tolerance(value, len(order))
        frontier: dict[int, list[tuple[float, float, tuple[_Subtree, ...]]]] = defaultdict(list)
        frontier[start + 1].append((0.0, 0.0, ()))
        while frontier and value:
            position = min(frontier)
            for score, total, children in heapq.nlargest(_BEAM_WIDTH, frontier.pop(position), key=lambda s: s[0]):
                step_count += 1
                if children and key.is_close(value, total, len(children)):
                    rows = [order[child.position] for child in children]
                    if (match := match_rows(columns, order[start], rows)) and is_allowed(order[start], rows):
                        evidence = sum(child.evidence for child in children) + match.evidence * (len(rows) > 1)
                        own_score = match.evidence - _NODE_COST if len(rows) > 1 else min(match.evidence - 3, 0.1)
                        subtrees.append(_Subtree(start, position, children, score + own_score, evidence))
                if position == len(order) or (is_signed and len(children) >= _MAX_SIGNED_CHILDREN):
                    continue
                if abs(total + values[position]) <= limit:
                    for child in parses[position]:
                        frontier[child.stop].append((score + child.score, total + values[position], (*children, child)))
        if step_count > _MAX_STEPS:
            return []
        best = heapq.nlargest(_MAX_PARSES_PER_ROW, subtrees, key=lambda tree: (tree.score, tree.stop))
        parses[start] = [_Subtree(start, start + 1), *best]
    return parses


def search_groups(columns: list[ColumnSums], groups: Iterable[Sequence[int]], is_allowed: IsAllowed) -> Parents:
    """Find in each of `groups` the row, in any position, that is the sum of the group's other rows."""
    key = select_key_column(columns)
    parents: Parents = {}
    evidence, failure_count, success_count = 0.0, 0, 0
    for rows in (group for group in groups if len(group) > 1):
        half = sum(key.values[row] or 0 for row in rows) / 2
        parent = min(rows, key=lambda row: abs((key.values[row] or 0) - half))
        children = [row for row in rows if row != parent]
        if (match := match_rows(columns, parent, children)) and is_allowed(parent, children):
            parents |= dict.fromkeys(children, parent)
            evidence += match.evidence - _NODE_COST if len(children) > 1 else 0
            success_count += 1
        else:
            failure_count += 1
    return parents if failure_count * 4 <= success_count and evidence >= MIN_EVIDENCE - _NODE_COST else {}


def search_subsets(columns: list[ColumnSums], row_count: int, is_allowed: IsAllowed) -> Parents:
    """Find the rows of a short, unordered table that sum any subset of the smaller rows.

    Some subset matches by chance unless the values have many more digits than the count of subsets.
    """
    key = select_key_column(columns)
    if row_count > 3 * _MAX_SUBSET_ROWS or not _has_one_sign(key):
        return {}
    parents: Parents = {}
    roots: list[int] = []
    for row in sorted((row for row in range(row_count) if key.values[row]), key=lambda row: abs(key.values[row] or 0)):
        if len(roots) > _MAX_SUBSET_ROWS:
            break
        value, tolerance = key.values[row] or 0, key.get_tolerance(key.values[row] or 0, 2)
        sums = [0.0]  # indexed by a bit mask over `roots`
        for root in roots:
            term = key.values[root] or 0
            sums += [total + term for total in sums]
        masks = [mask for mask, total in enumerate(sums) if abs(total - value) <= tolerance and mask.bit_count() > 1]
        for mask in masks[:20]:
            children = [root for bit, root in enumerate(roots) if mask >> bit & 1]
            threshold = _SUBSET_MARGIN + math.log10(len(sums))
            match = match_rows(columns, row, children)
            is_confirmed = match and (match.is_complete or len(match.columns) > 1)
            if is_confirmed and is_significant(match, threshold) and is_allowed(row, children):
                parents |= dict.fromkeys(children, row)
                roots = [root for root in roots if root not in parents]
                break
        roots.append(row)
    return parents


def select_key_column(columns: list[ColumnSums]) -> ColumnSums:
    """Return the column to search by: one with a single sign, many digits and the skew that parents cause."""

    def get_rank(column: ColumnSums) -> tuple[bool, bool, float]:
        sizes = sorted(abs(value) for value in column.values if value)
        is_full = len(sizes) >= 0.8 * len(column.values)
        digits = math.log10(sizes[-1] / column.granularity) if sizes else 0
        return is_full, _has_one_sign(column), digits * math.log(sizes[-1] / sizes[len(sizes) // 2]) if sizes else 0

    return max(columns, key=get_rank)


def _has_one_sign(column: ColumnSums) -> bool:
    return len({value > 0 for value in column.values if value}) < 2
