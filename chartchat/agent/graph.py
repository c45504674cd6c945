"""The loop over a turn's stages. This is the only module that imports LangGraph."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypedDict

from chartchat import cancel
from chartchat.agent import executor, planner, replanner
from chartchat.agent.state import TurnContext

RECURSION_LIMIT = 200  # a backstop only: rounds and steps are bounded where they are planned
STAGES: dict[str, Callable[[TurnContext], object]] = {
    "plan": planner.plan_turn,
    "execute": executor.execute_step,
    "check": replanner.check_charts,
    "replan": replanner.review_turn,
}


class GraphState(TypedDict):
    run: TurnContext
    last_stage: str


def run_turn(run: TurnContext, *, planned: bool = False) -> None:
    """Run the stages of `run` until it has a status. With `planned`, start from the plan that it already holds.

    The stages run in a plain loop until one of them has used a model, because importing LangGraph takes longer than
    a whole turn of `builtin`.
    """
    state = GraphState(run=run, last_stage="plan" if planned else "")
    while (stage := _select_next_stage(state)) != "end" and not run.draft.work.by_model:
        state = _run_stage(stage, state)
    if stage != "end":
        from langsmith import tracing_context

        with tracing_context(enabled=False):  # an inherited LANGSMITH_TRACING would upload the user's data
            _build_graph().invoke(state, {"recursion_limit": RECURSION_LIMIT})


def preload_graph() -> None:
    """Import LangGraph ahead of the first turn that uses a model."""
    import_module("langchain_core.tracers.context")  # LangGraph loads this on its first run
    _build_graph()


def _select_next_stage(state: GraphState) -> str:
    draft = state["run"].draft
    if draft.status:
        return "end"
    if state["last_stage"] in ("", "check"):
        return "replan" if state["last_stage"] else "plan"
    return "check" if draft.failure or draft.next_step_index is None else "execute"


def _run_stage(stage: str, state: GraphState) -> GraphState:
    cancel.raise_if_cancelled()
    STAGES[stage](state["run"])
    return GraphState(run=state["run"], last_stage=stage)


@cache
def _build_graph() -> Any:
    from langgraph.graph import END, START, StateGraph

    graph = StateGraph(GraphState)
    for stage in STAGES:
        graph.add_node(stage, lambda state, stage=stage: _run_stage(stage, state))
    for source in (START, *STAGES):
        graph.add_conditional_edges(source, _select_next_stage, {**{stage: stage for stage in STAGES}, "end": END})
    return graph.compile()
