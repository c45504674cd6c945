"""Fit the parser's weights to request cases, and report a cross-validation by table.

    python scripts/fit_parser_weights.py CASES.jsonl [CASES.jsonl ...] [--write]

The model is log-linear over each request's interpretations. It maximizes the probability of those that compute the
expected rows, with an L2 penalty on the distance from the prior weights. request_cases.py describes the case format.
"""

import argparse
import json
import os
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from request_cases import Case, is_right, load_cases
from scipy.optimize import minimize
from scipy.sparse import csr_array

from chartchat.chart.definition import ChartDefinition
from chartchat.parser.decide import MIN_MARGIN, is_doubtful
from chartchat.parser.interpret import Interpretation, rank_interpretations
from chartchat.parser.weights import FITTED_PATH, load_prior_weights, load_weights

MAX_CANDIDATES = 10
FOLD_COUNT = 5
# These say how much each word is worth, which the grammar relies on. Fitting them rewards linking words to anything.
FIXED_FEATURES = re.compile(
    r"clause|idle_clause_score|guess|unconfirmed|edit|(skip|echo|variant)_\w+|link_(exact|plural|verb)"
    r"|keyword_extra_words"
)
FULL_WEIGHT_CASES_PER_TABLE = 30  # the cases of a table that has more are weighted down

type Judge = Callable[[Case, ChartDefinition, bool], bool]


@dataclass(frozen=True)
class Example:
    """The features of one request's interpretations, and whether each is right and would end in a question."""

    table: str
    features: list[dict[str, float]]
    is_right: list[bool]
    is_doubtful: list[bool]
    is_last_turn: bool


def build_examples(case: Case, weights: Mapping[str, float], judge: Judge) -> Iterator[Example]:
    """Yield the last turn of `case` and, if that can be right, the earlier ones labelled by their best reading."""
    current, turns = None, []
    for request in case.turns:
        ranked = rank_interpretations(request, case.dataset, current, weights=weights).interpretations[:MAX_CANDIDATES]
        if not ranked:
            return
        turns.append(ranked)
        current = current if ranked[0].is_answer else ranked[0].definition

    def is_expected(item: Interpretation) -> bool:
        return is_doubtful(item) if case.expects_question else judge(case, item.definition, item.is_answer)

    last_labels = [is_expected(item) for item in turns[-1]]
    for ranked in turns if any(last_labels) else turns[-1:]:
        labels = last_labels if ranked is turns[-1] else [item is ranked[0] for item in ranked]
        doubts = [is_doubtful(item) and not case.expects_question for item in ranked]
        yield Example(case.paths[0].stem, [item.features for item in ranked], labels, doubts, ranked is turns[-1])


def fit_adjustments(examples: list[Example], priors: Mapping[str, float], penalty: float) -> dict[str, float]:
    examples = [example for example in examples if any(example.is_right) and not all(example.is_right)]
    rows = [features for example in examples for features in example.features]
    indices = {name: index for index, name in enumerate(sorted({name for row in rows for name in row}))}
    cells = [(value, index, indices[name]) for index, row in enumerate(rows) for name, value in row.items()]
    values, row_indices, column_indices = zip(*cells, strict=True)
    matrix = csr_array((values, (row_indices, column_indices)), shape=(len(rows), len(indices)))
    prior_scores = matrix @ np.array([priors.get(name, 0.0) for name in indices])
    groups = np.repeat(np.arange(len(examples)), [len(example.features) for example in examples])
    labels = np.array([label for example in examples for label in example.is_right], dtype=float)
    table_sizes = Counter(example.table for example in examples)
    example_weights = np.array([min(1, FULL_WEIGHT_CASES_PER_TABLE / table_sizes[item.table]) for item in examples])

    def compute_loss(adjustments: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(prior_scores + matrix @ adjustments)
        total, right = np.bincount(groups, odds), np.bincount(groups, odds * labels)
        gradient = matrix.T @ (example_weights[groups] * odds * (1 / total[groups] - labels / right[groups]))
        loss = example_weights @ np.log(total / right) + penalty * adjustments @ adjustments / 2
        return loss, gradient + penalty * adjustments

    bounds = [(0, 0) if FIXED_FEATURES.fullmatch(name) else (None, None) for name in indices]
    fitted = minimize(compute_loss, np.zeros(len(indices)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(fitted[index]), 2) for name, index in indices.items() if abs(fitted[index]) >= 0.02}


def classify_outcome(example: Example, weights: Mapping[str, float]) -> str:
    scores = [sum(weights.get(name, 0.0) * value for name, value in row.items()) for row in example.features]
    best = max(range(len(scores)), key=scores.__getitem__)
    is_contested = any(
        scores[best] - score < MIN_MARGIN
        and not example.is_doubtful[index]
        and not (example.is_right[index] and example.is_right[best])
        for index, score in enumerate(scores)
        if index != best
    )
    return "asked" if is_contested or example.is_doubtful[best] else "right" if example.is_right[best] else "wrong"


def add_weights(priors: Mapping[str, float], adjustments: Mapping[str, float]) -> dict[str, float]:
    return {name: priors.get(name, 0.0) + adjustments.get(name, 0.0) for name in {*priors, *adjustments}}


def cross_validate(examples: list[Example], priors: Mapping[str, float], penalty: float) -> Counter[str]:
    """Return the outcomes of the last turns, each under weights that were fitted without its table."""
    outcomes: Counter[str] = Counter()
    folds = [zlib.crc32(example.table.encode()) % FOLD_COUNT for example in examples]
    for fold in set(folds):
        training = [example for example, index in zip(examples, folds, strict=True) if index != fold]
        weights = add_weights(priors, fit_adjustments(training, priors, penalty))
        held_out = (example for example, index in zip(examples, folds, strict=True) if index == fold)
        outcomes.update(classify_outcome(example, weights) for example in held_out if example.is_last_turn)
    return outcomes


def format_outcomes(outcomes: Counter[str]) -> str:
    return ", ".join(f"{name} {100 * outcomes[name] / outcomes.total():.1f}%" for name in ("right", "asked", "wrong"))


def main(judge: Judge = is_right) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--penalty", type=float, default=3.0, help="the strength of the L2 penalty")
    parser.add_argument("--write", action="store_true", help=f"save the adjustments to {FITTED_PATH.name}")
    options = parser.parse_args()
    priors = load_prior_weights()
    with tempfile.TemporaryDirectory() as store_directory:
        os.environ["CHARTCHAT_HOME"] = os.environ.get("CHARTCHAT_HOME", store_directory)
        cases = [case for path in options.cases for case in load_cases(path)]
        examples = [example for case in cases for example in build_examples(case, load_weights(), judge)]
    last_turns = [example for example in examples if example.is_last_turn]
    adjustments = fit_adjustments(examples, priors, options.penalty)
    for name, weights in (("priors", priors), ("fitted", add_weights(priors, adjustments))):
        print(f"{name}: {format_outcomes(Counter(classify_outcome(example, weights) for example in last_turns))}")
    print(f"cross-validated by table: {format_outcomes(cross_validate(examples, priors, options.penalty))}")
    if options.write:
        FITTED_PATH.write_text(json.dumps(adjustments, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
