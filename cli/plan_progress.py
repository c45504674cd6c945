"""The state of each step of a running turn, derived from its events."""

from typing import Literal, NamedTuple

from chartchat import events


class PlanStep(NamedTuple):
    state: Literal["waiting", "running", "ok", "failed"]
    goal: str


def update_plan_steps(steps: tuple[PlanStep, ...], event: events.Event) -> tuple[PlanStep, ...]:
    """Return `steps` after `event`.

    After a replan, the started steps remain and the new ones follow. A step that was planned in an earlier turn is
    added when it starts.
    """
    started = [step for step in steps if step.state != "waiting"]
    match event:
        case events.Planned(goals):
            return (*started, *(PlanStep("waiting", goal) for goal in goals))
        case events.StepStarted(_, goal):
            return (*started, PlanStep("running", goal), *steps[len(started) + 1 :])
        case events.StepFinished(_, ok):
            return tuple(PlanStep("ok" if ok else "failed", s.goal) if s.state == "running" else s for s in steps)
    return steps
