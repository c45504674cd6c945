"""Aggregate each quantity by each dimension, and run the tests that compare groups."""

from collections.abc import Iterator

import numpy as np

from chartchat.analysis import wording
from chartchat.analysis.candidate import Candidate
from chartchat.analysis.search import differences, losses, shares
from chartchat.analysis.search.aggregation import aggregate_by_each_column
from chartchat.analysis.table import AnalysisTable

MAX_PAIRS = 40_000  # of a dimension and a quantity
MAX_CELLS_SCANNED = 2_000_000_000  # pairs times rows


def find_candidates(table: AnalysisTable) -> Iterator[Candidate | None]:
    # A long form repeats the same members over periods that need not match, so its rows are no sample of them.
    if table.indicator_column or table.source.long_of:
        return
    max_pairs = min(MAX_PAIRS, MAX_CELLS_SCANNED // max(table.row_count, 1))
    quantities = table.quantities[: max(max_pairs // max(len(table.dimensions), 1), 10)]
    if table.dimensions and len(quantities) < len(table.quantities):
        table.notes.append(f"Groups were compared on the first {len(quantities)} of {len(table.quantities)} measures.")
    results = aggregate_by_each_column(table, table.dimensions, quantities)
    for column, grouped in zip(table.dimensions, results, strict=True):
        values = [key for (key,) in grouped.keys]
        # A code and its label name the same rows, and so have the same sums.
        checksums = np.sum([sums.count + sums.winsorized_total for sums in grouped.sums.values()], axis=0)
        fingerprints = {value: f"{checksum:.9g}" for value, checksum in zip(values, checksums, strict=True)}
        if not table.is_panel:
            yield shares.detect_dominance(
                table, column, values, table.count_quantity, grouped.sums[table.count_quantity]
            )
        for quantity in quantities:
            is_restatement = not quantity.is_derived and wording.are_names_related(
                quantity.sources[0].name, column.name
            )
            if is_restatement or any(source.id == column.id for source in quantity.sources):
                continue
            sums = grouped.sums[quantity]
            if quantity.is_additive and quantity == table.main_quantity:
                yield shares.detect_dominance(table, column, values, quantity, sums)
            if losses.can_show_loss(quantity):
                yield losses.detect_loss(table, column, values, quantity, sums)
            yield differences.detect_difference(table, column, fingerprints, quantity, sums)
    yield from shares.find_concentrations(table)
