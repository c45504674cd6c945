"""Deterministic chart checks. A diagnostic is repaired if it has one unambiguous repair, and reported otherwise."""

from dataclasses import dataclass, field, replace

import jsonpatch

from chartchat.chart import spec_edits, validation
from chartchat.chart.chart import Chart
from chartchat.chart.checks.context import CheckContext, Diagnostic
from chartchat.chart.checks.registry import CHECKS, Check
from chartchat.chart.spec import Patch, Spec
from chartchat.errors import InvalidRequestError, QueryError, RenderError

MAX_REPAIRS_PER_CHECK = 8


@dataclass(frozen=True)
class Repair:
    message: str
    patch: Patch
    code: str = ""


@dataclass(frozen=True)
class Problem:
    """An unrepaired diagnostic. If `fatal`, the chart is wrong or blank and must not be presented as done."""

    code: str
    message: str
    fatal: bool


@dataclass(frozen=True)
class CheckResult:
    """`chart` is the input chart with each of `repairs` applied in order."""

    chart: Chart
    repairs: tuple[Repair, ...]
    problems: tuple[Problem, ...]


def check_and_repair_chart(chart: Chart) -> CheckResult:
    """Run every check in `CHECKS` on `chart`. Idempotent: a repaired chart is returned unchanged, with its problems."""
    run = _CheckRun(chart, CheckContext(chart))
    run.revert_repairs()
    try:
        for check in CHECKS:
            if any(diagnostic.fatal for diagnostic in run.run_check(check)) and check.stops_on_fatal:
                break
    except (InvalidRequestError, QueryError, RenderError) as error:
        run.problems.append(Problem("undrawable", str(error), fatal=True))
    return run.build_result()


@dataclass
class _CheckRun:
    original_chart: Chart
    context: CheckContext
    repairs: list[Repair] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    revert_patch: Patch = field(default_factory=list)

    def revert_repairs(self) -> None:
        self.revert_patch = self.apply_spec(spec_edits.revert_repairs(self.original_chart.spec))

    def run_check(self, check: Check) -> list[Diagnostic]:
        diagnostics = list(check.find_diagnostics(self.context))
        for _ in range(MAX_REPAIRS_PER_CHECK):
            if not any(self.apply_repair(check, diagnostic) for diagnostic in diagnostics):
                break
            diagnostics = list(check.find_diagnostics(self.context))
        self.problems += dict.fromkeys(
            Problem(check.code, diagnostic.message, diagnostic.fatal) for diagnostic in diagnostics
        )
        return diagnostics

    def apply_repair(self, check: Check, diagnostic: Diagnostic) -> bool:
        spec = self.context.spec
        if spec_edits.apply_edits(spec, diagnostic.edits, permanent=True) == spec:
            return False
        if patch := self.apply_spec(spec_edits.apply_edits(spec, diagnostic.edits, permanent=check.permanent)):
            if self.repairs and self.repairs[-1].message == diagnostic.repair_message:
                patch = self.repairs.pop().patch + patch
            self.repairs.append(Repair(diagnostic.repair_message, patch, check.code))
        return bool(patch)

    def apply_spec(self, target_spec: Spec) -> Patch:
        """Validate `target_spec`, make it current and return the patch: empty if it is unchanged or invalid."""
        chart = self.context.chart
        if target_spec == chart.spec:
            return []
        patch: Patch = jsonpatch.make_patch(chart.spec, target_spec).patch
        try:
            spec = validation.apply_patch(chart.spec, patch, chart.dataset)
        except InvalidRequestError:
            return []
        self.context = CheckContext(
            self.original_chart if spec == self.original_chart.spec else replace(chart, spec=spec)
        )
        return patch

    def build_result(self) -> CheckResult:
        chart, repairs = self.context.chart, self.repairs
        if chart is self.original_chart:
            repairs = []
        elif self.revert_patch:
            first = repairs[0] if repairs else Repair("Reverted a repair that the chart no longer needs.", [])
            repairs = [replace(first, patch=self.revert_patch + first.patch), *repairs[1:]]
        fatal_messages = " ".join(problem.message for problem in self.problems if problem.fatal)
        problems = (problem for problem in self.problems if problem.fatal or problem.message not in fatal_messages)
        return CheckResult(chart, tuple(repairs), tuple(problems))
