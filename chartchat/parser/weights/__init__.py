"""The weights of the linear model: priors, plus the adjustments that scripts/fit_parser_weights.py fits."""

import json
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

from chartchat.parser import rules  # noqa: F401  (registers RULES)
from chartchat.parser.compose import RULES

FITTED_PATH = Path(__file__).with_name("fitted.json")


def load_prior_weights() -> dict[str, float]:
    priors: dict[str, float] = tomllib.loads(Path(__file__).with_name("priors.toml").read_text(encoding="utf-8"))
    return priors | {rule.feature: rule.weight for rule in RULES}


@cache
def load_weights() -> dict[str, float]:
    weights = Counter(load_prior_weights())
    weights.update(json.loads(FITTED_PATH.read_text(encoding="utf-8")))
    return dict(weights)
