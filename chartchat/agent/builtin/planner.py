"""Turn a request into a plan: a command, a definition, the answer to a pending question, or the parser's decision."""

import re
from copy import replace

import msgspec

from chartchat.agent.builtin.analysis_requests import AnalysisRequest, match_analysis_request, split_comparison
from chartchat.agent.builtin.commands import EVERY_TABLE, plan_command, split_export
from chartchat.agent.builtin.suggestions import format_advice, list_table_requests
from chartchat.agent.plan import Intent, Plan, Step
from chartchat.chart.definition import ChartDefinition, Edit, SetEncoding, SetQuery, SetStyle, diff_definitions
from chartchat.chart.patterns import read_definition
from chartchat.chart.spec import Spec
from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError
from chartchat.parser.decide import Decision, decide_request, describe_assumptions, list_leaves
from chartchat.parser.definitions import infer_definitions, parse_definition, split_definition
from chartchat.parser.interpret import Interpretation, rank_interpretations
from chartchat.query.definitions import describe_definition
from chartchat.query.labels import join_phrases
from chartchat.query.nodes import Aggregate, Query, is_aggregated
from chartchat.query.resolve import resolve_query

MAX_REQUEST_WORDS = 150
MAX_REQUEST_CHARACTERS = 2000
MODEL_OFFER = "A model may be able to do this: connect one with `chart-chat model NAME`, then send the same request."
_SETTING_LABELS = {
    "type": "", "kind": "kind of chart", "x": "layout", "facet": "layout", "stack": "stacking", "log": "scale",
    "color": "colours", "colors": "colours", "color_by_meaning": "colours", "mark_color": "mark colour",
    "horizontal": "direction", "show_all": "number of categories",
}  # fmt: skip
_AGREEMENT = re.compile(
    r"(?i)\W*(?:yes|yeah|yep|yup|sure|ok|correct|right|exactly|that one|the first(?: one)?)(?:\W+please)?\W*"
)


def plan_request(request: str, dataset: Dataset, spec: Spec | None, pending: str | None = None) -> Plan:
    """`spec` is the current chart. `pending` holds the trailing requests that ended in a question, one a line."""
    if not dataset.tables:
        return Plan(intent="ask", reply="There is no table to chart yet. Add a file first.")
    if not is_parsable(request):
        return Plan(
            intent="ask", reply=f"Say in a sentence or two, of at most {MAX_REQUEST_WORDS} words, what you want to see."
        )
    request, export_path = split_export(request)
    if export_path and not request.strip():
        return Plan(intent="export", export_path=export_path, sure=True)
    # A custom chart has no definition. A placeholder lets its follow-ups parse; applying them refuses all but style.
    placeholder = ChartDefinition(Query(dataset.tables[0].name, measures=(Aggregate("count"),)))
    current = (read_definition(spec) or placeholder) if spec else None
    earlier = [line for line in (pending or "").splitlines() if is_parsable(line)][-3:]
    plan = _plan_choice(request, dataset, current, earlier) or _plan_new_request(request, dataset, current, earlier)
    return plan.model_copy(update={"export_path": export_path}) if export_path and plan.intent != "ask" else plan


def is_parsable(request: str) -> bool:
    return len(request) <= MAX_REQUEST_CHARACTERS and 0 < len(re.findall(r"\w+", request)) <= MAX_REQUEST_WORDS


def _decide(request: str, dataset: Dataset, current: ChartDefinition | None) -> Decision:
    return decide_request(rank_interpretations(request, dataset, current), dataset)


def _plan_choice(request: str, dataset: Dataset, current: ChartDefinition | None, earlier: list[str]) -> Plan | None:
    """Return the plan for the pending request if `request` is one of its choices, which are worked out again."""
    for start in reversed(range(len(earlier))):
        text, export_path = split_export("\n".join(earlier[start:]))
        analysis = match_analysis_request(text, dataset)
        choices = dict(_decide(analysis.subject if analysis else text, dataset, current).choices)
        key = next(iter(choices), "") if _AGREEMENT.fullmatch(request) else request.strip().casefold()
        if chosen := next((item for name, item in choices.items() if key in (name, name.casefold())), None):
            plan = _plan_analysis(analysis, chosen) if analysis else _build_plan(chosen, dataset, is_confirmed=True)
            definitions = infer_definitions(chosen, list(choices.values()))
            notes = [f"From now on, “{item.term}” means {item.text}." for item in definitions]
            reply = " ".join(filter(None, [plan.reply, *notes]))
            return plan.model_copy(
                update={"definitions": definitions, "reply": reply, "sure": True, "export_path": export_path}
            )
    return None


def _plan_new_request(request: str, dataset: Dataset, current: ChartDefinition | None, earlier: list[str]) -> Plan:
    if command := plan_command(request, dataset):
        return command
    if parts := split_definition(request):
        return _plan_definition(*parts, dataset, current, earlier)
    if EVERY_TABLE.search(request):
        return _plan_every_table(EVERY_TABLE.sub("", request), dataset)
    analysis = match_analysis_request(request, dataset)
    if analysis and not analysis.subject:
        return Plan(intent=analysis.intent, arguments=analysis.arguments, sure=True)
    decision = _decide(analysis.subject if analysis else request, dataset, current)
    if earlier and not analysis and not _is_self_contained(decision):
        decision = _continue_pending(request, dataset, current, earlier) or decision
    if decision.interpretation is None:
        return _plan_question(decision, dataset, is_repeated=bool(earlier))
    if analysis:
        return _plan_analysis(analysis, decision.interpretation)
    return _build_plan(decision.interpretation, dataset).model_copy(update={"sure": decision.is_sure})


def _is_self_contained(decision: Decision) -> bool:
    """Return whether the request stands on its own, and so is no answer to the pending question."""
    interpretation = decision.interpretation or next((item for _, item in decision.choices), None)
    if interpretation is None:
        return False
    clauses = interpretation.clauses
    categories = [phrase.category for phrase in clauses.parse.clauses]
    has_axis = any(leaf.category == "AXIS" for leaf in list_leaves(interpretation)) or "axes" in clauses.words
    is_styling = bool(interpretation.is_edit and {"EDIT", "SORT", "REMOVAL", "RANKING"} & set(categories))
    return not has_axis and (clauses.is_question or is_styling or len(categories) > 1 or "distribution" in clauses.cues)


def _continue_pending(
    request: str, dataset: Dataset, current: ChartDefinition | None, earlier: list[str]
) -> Decision | None:
    """Return the decision on the pending request with `request` as its missing word, or as its continuation."""
    pending = "\n".join(earlier)
    previous = _decide(pending, dataset, current)
    texts = [f"{pending}\n{request}"]
    if previous.choices:
        best, *others = (item for _, item in previous.choices)
        context = best.clauses.context
        shared = {(leaf.start, leaf.value) for other in others[:1] for leaf in list_leaves(other)}
        spans = [
            (leaf.start, leaf.end)
            for leaf in list_leaves(best)
            if leaf.category in ("COLUMN", "VALUE") and (leaf.start, leaf.value) not in shared
        ]
        spans = [(position, position + 1) for position in best.blocking] + spans
        offsets = [(context.tokens[start].start, context.tokens[end - 1].end) for start, end in spans[:2]]
        texts = [
            f"{pending[:start]}{request} {pending[index:]}" for start, end in offsets for index in (end, start)
        ] + texts
    for text in texts:
        decision = _decide(text, dataset, current)
        if decision.interpretation:
            return replace(decision, is_sure=False)
    return None if previous.choices else decision


def _plan_question(decision: Decision, dataset: Dataset, *, is_repeated: bool) -> Plan:
    if not decision.question:
        return Plan(intent="ask", reply=f"I need something to measure or to group by. {format_advice(dataset)}")
    offer = MODEL_OFFER if decision.needs_model and not is_repeated else ""
    prompt = (
        "Did you mean one of these?" if len(decision.choices) > 1 else "Did you mean this?" if decision.choices else ""
    )
    reply = " ".join(filter(None, [decision.question, offer, prompt]))
    return Plan(intent="ask", reply=reply, choices=tuple(text for text, _ in decision.choices))


def _build_plan(interpretation: Interpretation, dataset: Dataset, *, is_confirmed: bool = False) -> Plan:
    """Return the plan that draws or answers `interpretation`. With `is_confirmed`, its guesses are not reported."""
    definition, clauses = interpretation.definition, interpretation.clauses
    notes = [] if is_confirmed else describe_assumptions(interpretation)
    current = clauses.context.current
    intent: Intent = "answer" if interpretation.is_answer else "change" if interpretation.is_edit else "new"
    if intent == "answer":
        if current and current.query.where and not definition.query.where:
            notes.append("That covers all rows, not only those on the chart.")
        step = Step(goal="Work out the answer", query=definition.query)
    else:
        notes = _describe_correlation(interpretation, dataset) + notes
        if current and intent == "change":
            edits = diff_definitions(current, definition)
            notes = _describe_style_edits(edits) + notes
            step = Step(goal="Change the chart", edits=edits or (SetStyle(),))
        else:
            step = Step(goal="Draw the chart", definition=definition)
    is_question = clauses.is_question or any(not ranking.count for ranking in clauses.get_values("RANKING"))
    return Plan(intent=intent, steps=(step,), reply=" ".join(notes), is_question=is_question)


def _describe_style_edits(edits: tuple[Edit, ...]) -> list[str]:
    """Return a sentence for the edits of the presentation, which the reading of the numbers omits."""
    if not edits:
        return ["The chart already shows that."]
    names = []
    for edit in edits:
        if isinstance(edit, SetStyle | SetEncoding):
            settings = msgspec.to_builtins(edit.style if isinstance(edit, SetStyle) else edit.encoding)
            names += [_SETTING_LABELS.get(name, name.replace("_", " ")) for name in (*settings, *edit.cleared)]
        elif not isinstance(edit, SetQuery):
            names.append("annotations")
    is_restyled = not isinstance(edits[0], SetQuery)
    return [f"Changed {join_phrases([f'the {name}' for name in dict.fromkeys(names) if name])}."] * is_restyled


def _describe_correlation(interpretation: Interpretation, dataset: Dataset) -> list[str]:
    query = interpretation.definition.query
    if "correlation" not in interpretation.clauses.cues or len(query.measures) < 2 or is_aggregated(query.measures[0]):
        return []
    correlation = Aggregate("correlation", query.measures[0], argument=query.measures[1])
    ((value,),) = (
        resolve_query(replace(query, dimensions=(), measures=(correlation,), order_by=(), limits=()), dataset)
        .run()
        .rows
    )
    return [] if value is None or value != value else [f"Their correlation is {value:.2f}."]


def _plan_analysis(analysis: AnalysisRequest, interpretation: Interpretation) -> Plan:
    definition, arguments = interpretation.definition, dict[str, object]()
    if analysis.intent == "explain":
        definition, arguments = split_comparison(interpretation)
    elif measure := interpretation.clauses.named_measure:
        definition = ChartDefinition(replace(definition.query, dimensions=(), measures=(measure,)))
    steps = (
        ()
        if definition == interpretation.clauses.context.current
        else (Step(goal="Select the measure", definition=definition),)
    )
    reply = " ".join(describe_assumptions(interpretation))
    return Plan(intent=analysis.intent, steps=steps, arguments=analysis.arguments | arguments, reply=reply)


def _plan_definition(
    text: str, request: str, dataset: Dataset, current: ChartDefinition | None, earlier: list[str]
) -> Plan:
    """Store the definition in `text`, then carry out `request`, or else the pending request that it may complete."""
    try:
        definition = parse_definition(text, dataset)
    except InvalidRequestError as error:
        return Plan(intent="ask", reply=str(error))
    note = f"From now on, {describe_definition(definition, dataset.get_table(definition.table))}."
    if following := request or next(
        (line for line in reversed(earlier) if definition.term.lower() in line.lower()), ""
    ):
        plan = _plan_new_request(following, dataset.with_definitions((*dataset.definitions, definition)), current, [])
        if plan.steps:
            return plan.model_copy(update={"definitions": (definition,), "reply": f"{note} {plan.reply}".strip()})
        note = f"{note} Send the rest of the request again."
    return Plan(intent="define", definitions=(definition,), reply=note, sure=True)


def _plan_every_table(request: str, dataset: Dataset) -> Plan:
    """Return one chart for each table. A request that names no column takes the table's first suitable suggestion."""
    steps, notes = [], []
    for table in (table for table in dataset.tables if not (table.sql or table.part_of)):
        title = table.title or table.name
        decision = decide_request(rank_interpretations(request, dataset, sources=[table.name]), dataset)
        for suggestion in (
            list_table_requests(table, dataset) if not (decision.interpretation or decision.choices) else ()
        ):
            attempt = decide_request(
                rank_interpretations(f"{request}\n{suggestion}", dataset, sources=[table.name]), dataset
            )
            if attempt.interpretation:
                decision = attempt
                break
        if decision.interpretation:
            steps.append(Step(goal=f"Draw the chart of {title}", definition=decision.interpretation.definition))
        else:
            notes.append(f"I left out {title}. {decision.question}".strip())
    return (
        Plan(intent="several", steps=tuple(steps), reply=" ".join(notes))
        if steps
        else Plan(intent="ask", reply=" ".join(notes[:3]))
    )
