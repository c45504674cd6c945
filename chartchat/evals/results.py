"""The results of a run, their metrics, and the comparison of two runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean, median
from typing import Literal

from pydantic import ValidationError

from chartchat.data.table import FrozenModel
from chartchat.errors import ChartChatError
from chartchat.events import Usage

Metrics = dict[str, float | None]


class CallRecord(FrozenModel):
    """One model call. `valid` says whether its response was accepted."""

    role: str
    valid: bool
    usage: Usage
    seconds: float


class Attempt(FrozenModel):
    case: str
    task: Literal["conversation", "findings", "critic"]
    verdict: Literal["right", "wrong", "declined"]
    why: str
    seconds: float
    spends: list[CallRecord]
    prose: float | None = None


class Results(FrozenModel):
    format: Literal[1] = 1
    model: str
    attempts: list[Attempt]
    unchecked: list[str] = []

    def compute_task_metrics(self) -> dict[str, Metrics]:
        tasks = dict.fromkeys(attempt.task for attempt in self.attempts)
        return {task: _compute_task_metrics([a for a in self.attempts if a.task == task]) for task in tasks}

    def compute_stage_metrics(self) -> dict[str, Metrics]:
        calls = [call for attempt in self.attempts for call in attempt.spends]
        return {
            role: _compute_stage_metrics([s for s in calls if s.role == role])
            for role in dict.fromkeys(s.role for s in calls)
        }

    def compute_case_outcomes(self) -> dict[str, bool]:
        """Return, for each case id, whether every attempt was right."""
        return _compute_case_outcomes(self.attempts)


def load_results(path: Path) -> Results:
    try:
        return Results.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise ChartChatError(f"{path} is not a run saved by `chart-chat eval -o`.") from error


def compare_results(before: Results, after: Results) -> dict[str, list[str]]:
    """Return the ids of the cases that are "fixed" and "broken" in `after`, among those of both runs."""
    old, new = before.compute_case_outcomes(), after.compute_case_outcomes()
    changed_cases = [case for case in new if old.get(case, new[case]) != new[case]]
    return {
        "fixed": [case for case in changed_cases if new[case]],
        "broken": [case for case in changed_cases if not new[case]],
    }


def _compute_case_outcomes(attempts: Sequence[Attempt]) -> dict[str, bool]:
    failed_cases = {attempt.case for attempt in attempts if attempt.verdict != "right"}
    return {attempt.case: attempt.case not in failed_cases for attempt in attempts}


def _compute_task_metrics(attempts: Sequence[Attempt]) -> Metrics:
    usages = [sum((call.usage for call in attempt.spends), Usage()) for attempt in attempts]
    prose_scores = [attempt.prose for attempt in attempts if attempt.prose is not None]
    return {
        "cases": len(_compute_case_outcomes(attempts)),
        **{
            f"{name} %": _compute_percentage(a.verdict == name for a in attempts)
            for name in ("right", "wrong", "declined")
        },
        "right every run %": _compute_percentage(_compute_case_outcomes(attempts).values()),
        "median calls": median(usage.calls for usage in usages),
        "median tokens": median(usage.prompt_tokens + usage.completion_tokens for usage in usages),
        "median seconds": round(median(attempt.seconds for attempt in attempts), 2),
        "cost $": _round_cost(sum(usages, Usage())),
        **({"prose, of 5": round(mean(prose_scores), 2)} if prose_scores else {}),
    }


def _compute_stage_metrics(calls: Sequence[CallRecord]) -> Metrics:
    usage = sum((call.usage for call in calls), Usage())
    return {
        "calls": usage.calls,
        "valid %": _compute_percentage(call.valid for call in calls),
        "tokens in": usage.prompt_tokens,
        "tokens out": usage.completion_tokens,
        "seconds": round(sum(call.seconds for call in calls), 1),
        "cost $": _round_cost(usage),
    }


def _compute_percentage(flags: Iterable[bool]) -> float:
    return round(100 * mean(map(int, flags)), 1)


def _round_cost(usage: Usage) -> float | None:
    return None if usage.cost is None else round(usage.cost, 4)
