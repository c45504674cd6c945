"""Reduce all tests to a short, varied list: control false discoveries, drop duplicates, and rank by stake."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from chartchat.analysis import stats
from chartchat.analysis.candidate import Candidate
from chartchat.analysis.quantity import Quantity
from chartchat.data.semantics.vocabulary import SECONDARY_WORDS, split_singular_words

FALSE_DISCOVERY_RATE = 0.02
PRIMARY_P_VALUE = 0.002
FOCUS_WEIGHT = 6
ROW_SHARE_WEIGHT = 0.6
MIN_SCORE = 0.15
MIN_CHOSEN = 3  # findings that are kept whatever their score
MAX_PER_KIND = {"dominance": 2, "concentration": 2, "correlation": 2, "loss": 2, "seasonality": 2, "outlier": 2}
DEFAULT_MAX_PER_KIND = 4
MAX_PER_GROUPING = 3
MAX_MERGED_ROW_SHARES = 2


def rank_candidates(tests: Sequence[Candidate | None], focus_ids: Collection[str], count: int) -> list[Candidate]:
    """Return up to `count` significant candidates, best first. Those about the columns in `focus_ids` rank higher."""
    candidates = [candidate for candidate in tests if candidate]
    # A pattern that many tests found counts once, or it would raise the threshold for all the others.
    min_p_values = {_get_topic_key(c): c.p_value for c in sorted(candidates, key=lambda candidate: -candidate.p_value)}
    threshold = stats.compute_fdr_threshold(list(min_p_values.values()), len(tests), FALSE_DISCOVERY_RATE)

    def score_candidate(candidate: Candidate) -> float:
        focus_count = sum(column.id in focus_ids for column in candidate.columns)
        importance = max(_weigh_quantity(quantity, candidate) for quantity in candidate.quantities)
        importance *= ROW_SHARE_WEIGHT if _is_row_share(candidate) else 1
        return float(candidate.effect_size * candidate.coverage**0.3 * importance * FOCUS_WEIGHT**focus_count)

    significant = sorted((c for c in candidates if _is_significant(c, threshold)), key=score_candidate, reverse=True)
    implied = {(c.table.source.name, *claim) for c in significant for claim in c.implied_claims}
    remaining = _deduplicate_candidates([c for c in significant if (c.table.source.name, *c.claim) not in implied])
    remaining, chosen = remaining[: 50 * count], list[Candidate]()
    while len(chosen) < count and (remaining := [c for c in remaining if _is_within_quota(c, chosen)]):
        if len(chosen) >= MIN_CHOSEN and score_candidate(remaining[0]) < MIN_SCORE:
            break
        scores = [score_candidate(candidate) * _compute_novelty(candidate, chosen) for candidate in remaining]
        chosen.append(remaining.pop(scores.index(max(scores))))
    row_shares = _deduplicate_candidates([candidate for candidate in significant if _is_row_share(candidate)])
    return [_merge_row_shares(candidate, row_shares) if _is_row_share(candidate) else candidate for candidate in chosen]


def _merge_row_shares(candidate: Candidate, row_shares: Sequence[Candidate]) -> Candidate:
    """Return the one finding about row shares, with a sentence for each of the next most uneven columns."""
    others = [other for other in row_shares if other.table is candidate.table and other.topic != candidate.topic]
    others = others[:MAX_MERGED_ROW_SHARES]
    implication = " ".join([candidate.sentences.implication, *(other.headline for other in others)])
    group_by = tuple(dict.fromkeys(column for item in (candidate, *others) for column in item.group_by))
    return replace(candidate, group_by=group_by, sentences=candidate.sentences._replace(implication=implication))


def _weigh_quantity(quantity: Quantity, candidate: Candidate) -> float:
    """Return how much a pattern in `quantity` matters: most for an outcome rate, profit and the main amount."""
    table = candidate.table
    main, has_outcome = table.main_quantity, any(other.is_outcome for other in table.quantities)
    has_amount = main is not None and main.is_additive
    if has_outcome and not table.time_columns:  # a table of customers or staff is about its outcome
        return (
            2.5 if quantity.is_outcome else 0.35 if quantity.kind == "rate" or candidate.kind == "correlation" else 0.7
        )
    if quantity.is_outcome:
        return 1.3 if candidate.kind == "difference" else 0.9
    if quantity.kind == "rate":
        return 0.5 if has_outcome or has_amount else 0.9
    if quantity.kind == "count":
        return 0.9 if has_amount else 1.2
    if quantity != main and not SECONDARY_WORDS.isdisjoint(split_singular_words(quantity.name)):
        return 0.4
    if quantity == main or (quantity.is_money and quantity.polarity == "higher_is_better"):
        return 1.6
    return 0.8 if quantity.kind == "measure" or has_amount else 1.2


def _is_row_share(candidate: Candidate) -> bool:
    return candidate.kind == "dominance" and candidate.quantities[0].kind == "count"


def _is_significant(candidate: Candidate, threshold: float) -> bool:
    """A trend in the main measure or the row count is tested in any table, so it has a threshold of its own."""
    table = candidate.table
    is_primary_trend = candidate.kind == "trend" and len(candidate.group_by) == 1
    is_primary = is_primary_trend and candidate.quantities[0] in (table.main_quantity, table.count_quantity)
    return candidate.p_value <= max(threshold, PRIMARY_P_VALUE if is_primary else 0)


def _get_topic_key(candidate: Candidate) -> tuple[object, ...]:
    return candidate.table.source.name, *candidate.topic


def _deduplicate_candidates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the first candidate of each topic. If two columns hold the same groups, it lists both."""
    best: dict[tuple[object, ...], Candidate] = {}
    for candidate in candidates:
        kept = best.setdefault(_get_topic_key(candidate), candidate)
        if (
            kept.group_by != candidate.group_by
            and kept.quantities == candidate.quantities
            and kept.kind == candidate.kind
        ):
            best[_get_topic_key(candidate)] = replace(
                kept, group_by=tuple(dict.fromkeys((*kept.group_by, *candidate.group_by)))
            )
    return list(best.values())


def _is_within_quota(candidate: Candidate, chosen: Sequence[Candidate]) -> bool:
    """Return whether `chosen` has room for another finding of this kind, on these columns."""
    same_kind = [other for other in chosen if other.topic[0] == candidate.topic[0]]
    same_grouping = [
        other for other in same_kind if other.group_by == candidate.group_by and other.table is candidate.table
    ]
    same_measures = [
        o
        for o in same_kind
        if o.table is not candidate.table and _list_measure_names(o) == _list_measure_names(candidate)
    ]
    is_duplicate = bool(same_measures) and len(candidate.group_by) == 1
    return (
        len(same_kind) < MAX_PER_KIND.get(candidate.kind, DEFAULT_MAX_PER_KIND)
        and len(same_grouping) < MAX_PER_GROUPING
        and not is_duplicate
        and not (_is_row_share(candidate) and any(map(_is_row_share, chosen)))
    )


def _list_measure_names(candidate: Candidate) -> list[str]:
    return [quantity.name for quantity in candidate.quantities if quantity.kind != "count"] or [str(id(candidate))]


def _compute_novelty(candidate: Candidate, chosen: Sequence[Candidate]) -> float:
    """Return a factor that shrinks with each `chosen` finding of the same kind, measure or grouping."""
    novelty = 1.0
    for other in chosen:
        if other.table is candidate.table:
            same_kind = other.topic[0] == candidate.topic[0]
            same_measure = bool({q.sources for q in other.quantities} & {q.sources for q in candidate.quantities})
            same_measure &= not candidate.quantities[0].is_outcome  # each group with a bad outcome is worth knowing
            same_grouping = other.group_by == candidate.group_by
            novelty *= (
                0.95 * 0.85**same_kind * 0.85**same_measure * 0.7 ** (same_kind and (same_grouping or same_measure))
            )
    return novelty
