"""Runs the model stages of explore. With no model, or an unusable reply, a stage changes nothing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from chartchat import events
from chartchat.analysis.candidate import Candidate
from chartchat.analysis.finding import Finding, Sentences
from chartchat.analysis.stages import schemas
from chartchat.analysis.table import AnalysisTable, ColumnUsages
from chartchat.chart import patterns
from chartchat.chart.fact_extraction import list_known_names
from chartchat.data.dataset import Dataset
from chartchat.errors import ChartChatError
from chartchat.facts import Facts
from chartchat.models import prompt_context
from chartchat.query.resolve import resolve_query

if TYPE_CHECKING:
    from chartchat.models.gateway import Gateway

MAX_PROPOSED_CHARTS = 2
FACTS_PER_CHART = 8
CAUSAL_PATTERN = re.compile(
    r"\b(because|caus\w+|due to|driv(en|es?|ing)|drove|thanks to|owing to|result(s|ed)? (of|in|from))\b", re.I
)
PROGRESS_LABELS = {
    "domain": "Naming the subject", "columns": "Describing the columns", "propose": "Choosing charts",
    "critic": "Reviewing charts", "explain": "Explaining the charts",
    "direction": "Reading the question", "comment": "Wording the recommendation",
}  # fmt: skip


def call_stage[T: BaseModel](
    gateway: Gateway,
    stage: str,
    schema: type[T],
    check: Callable[[T], str | None] | None = None,
    role: str = "",
    **values: Any,
) -> T:
    from chartchat.models import templates
    from chartchat.models.messages import Message

    events.emit_event(events.Progress(PROGRESS_LABELS[stage]))
    prompt = templates.render_prompt(__file__, stage, private=gateway.settings.private, **values)
    return gateway.request_response(role or stage, [Message("user", prompt)], schema, check)


class StageRunner:
    def __init__(self, dataset: Dataset, gateway: Gateway | None, focus: str) -> None:
        self.dataset, self.gateway, self.focus = dataset, gateway, focus
        self.private = bool(gateway and gateway.settings.private)
        self.tables = prompt_context.describe_tables(dataset, private=self.private) if gateway else ""
        self.about = ""  # the model's description of the data, if it passed verification
        self.notes: list[str] = []
        self._context = ""
        self._column_notes: list[schemas.ColumnNote] = []

    def classify_columns(self) -> ColumnUsages:
        if domain := self._call_stage("domain", schemas.Domain):
            self._context = f"{domain.domain}. {domain.purpose}"[:400]
            is_safe = not Facts().verify(domain.purpose, names=list_known_names(self.dataset))
            self.about = domain.purpose if is_safe else ""
        reply = self._call_stage("columns", schemas.Columns)
        columns = {(table.name, column.id): column for table in self.dataset.tables for column in table.columns}
        self._column_notes = [note for note in (reply.columns if reply else []) if (note.table, note.column) in columns]
        if ignored := [columns[note.table, note.column].name for note in self._column_notes if note.use == "ignore"]:
            self.notes.append(f"The model set these columns aside as not worth searching: {', '.join(ignored)}.")
        return {(note.table, note.column): note.use for note in self._column_notes}

    def select_candidates(
        self, claims: list[Candidate], tables: Sequence[AnalysisTable]
    ) -> tuple[list[Candidate], list[Candidate]]:
        """Return `claims` in the model's order, and the charts that it adds. In private mode it sees no claims."""
        offered = [] if self.private else [claim.headline for claim in claims]
        proposal = self._call_stage(
            "propose",
            schemas.Proposal,
            findings=offered,
            column_notes=self._column_notes,
            max_charts=MAX_PROPOSED_CHARTS,
        )
        if proposal is None:
            return claims, []
        if kept := [number - 1 for number in dict.fromkeys(proposal.keep) if 0 < number <= len(offered)]:
            omitted = [
                " and ".join(c.name for c in claim.columns) for index, claim in enumerate(claims) if index not in kept
            ]
            self.notes += [f"The model passed over findings about: {'; '.join(omitted)}."] if omitted else []
            claims = [claims[index] for index in kept]
        proposals = self._review_proposals(proposal.charts[:MAX_PROPOSED_CHARTS])
        return claims, [
            candidate for proposed_chart in proposals if (candidate := self._build_candidate(proposed_chart, tables))
        ]

    def reword_findings(self, findings: list[Finding]) -> list[Finding]:
        """Return `findings` with the model's sentences. One that fails verification after two retries is not used."""

        def validate_reply(reply: schemas.Explanations) -> str | None:
            errors = [
                f"Chart {item.chart}: {error}"
                for item in reply.charts
                if 0 < item.chart <= len(findings)
                for text in self._get_usable_texts(item).values()
                for error in _verify_text(findings[item.chart - 1], text)
            ]
            return (
                ("Use no figures, ranks, group names or causes." if errors else None)
                if self.private
                else " ".join(errors[:8]) or None
            )

        charts = [self._build_prompt_entry(finding) for finding in findings] if self.gateway else []
        reply = self._call_stage("explain", schemas.Explanations, validate_reply, charts=charts) if charts else None
        explanations = {item.chart: item for item in reply.charts} if reply else {}
        return [
            self._apply_explanation(finding, explanations[n]) if n in explanations else finding
            for n, finding in enumerate(findings, 1)
        ]

    def _call_stage[T: BaseModel](
        self, stage: str, schema: type[T], check: Callable[[T], str | None] | None = None, **values: Any
    ) -> T | None:
        if self.gateway is None:
            return None
        from chartchat.models.gateway import ResponseRejectedError

        try:
            return call_stage(
                self.gateway,
                stage,
                schema,
                check,
                tables=self.tables,
                context=self._context,
                focus=self.focus,
                **values,
            )
        except ResponseRejectedError as rejection:
            self.notes.append(
                f"The model's reply to the {stage} stage did not pass, so the default was used where it failed."
            )
            return rejection.value if isinstance(rejection.value, schema) else None

    def _review_proposals(self, proposals: Sequence[schemas.ProposedChart]) -> list[schemas.ProposedChart]:
        charts = dict(enumerate(proposals, 1))
        listed = [(proposal.purpose, proposal.model_dump_json(exclude={"purpose"})) for proposal in proposals]
        review = self._call_stage("critic", schemas.Review, charts=listed) if charts else None
        for fix in review.corrections if review else []:
            if fix.chart not in charts:
                continue
            proposal = charts.pop(fix.chart)
            if fix.slot == "drop":
                self.notes.append(f"The critic dropped a proposed {proposal.pattern} chart.")
                continue
            try:
                charts[fix.chart] = schemas.ProposedChart(**{**proposal.model_dump(), fix.slot: fix.value})
            except ValidationError:
                self.notes.append("A proposed chart was dropped: the critic's correction to it cannot be drawn.")
        return [charts[number] for number in sorted(charts)]

    def _build_candidate(self, proposal: schemas.ProposedChart, tables: Sequence[AnalysisTable]) -> Candidate | None:
        from chartchat.analysis.overview import build_overview

        try:
            call = proposal.build_call()
            source = self.dataset.get_table(call.table)
            columns = tuple(source.column(name) for name in (call.x, call.y, call.color) if name)
            definition = patterns.lower_call(call, self.dataset)
            subject = resolve_query(definition.query, self.dataset).description.subject
        except ChartChatError:
            self.notes.append(f"A proposed {proposal.pattern} chart was dropped: its columns do not make such a chart.")
            return None
        table = next((s for s in tables if s.source == source), AnalysisTable(self.dataset, source, source.row_count))
        return build_overview(table, definition, subject, (), columns)

    def _build_prompt_entry(self, finding: Finding) -> dict[str, str]:
        """Describe `finding`. In private mode only its columns are named, since a rate's name can hold a cell value."""
        kind = finding.chart.definition and finding.chart.definition.encoding.kind
        chart = f"{kind or ''} chart of {', '.join(finding.columns)}"
        if self.private:
            return {"chart": chart}
        draft = f"({finding.kind}) {finding.headline} {finding.sentences.fact} {finding.sentences.implication}"
        return {"chart": chart, "draft": draft, "facts": finding.facts.listing(FACTS_PER_CHART)}

    def _get_usable_texts(self, explanation: schemas.Explanation) -> dict[str, str]:
        withheld = {"headline", "fact", "implication"} if self.private else set()
        return {
            part: text.strip()
            for part, text in explanation.model_dump(exclude={"chart", *withheld}).items()
            if text.strip()
        }

    def _apply_explanation(self, finding: Finding, explanation: schemas.Explanation) -> Finding:
        texts = {
            part: _add_final_period(finding.facts.fill(text))
            for part, text in self._get_usable_texts(explanation).items()
            if not _verify_text(finding, text)
        }
        headline = texts.pop("headline", finding.headline)
        return replace(finding, headline=headline, sentences=Sentences(**(finding.sentences._asdict() | texts)))


def _verify_text(finding: Finding, text: str) -> list[str]:
    cause = CAUSAL_PATTERN.search(text)
    errors = finding.facts.verify(text, names=list_known_names(finding.chart.dataset))
    return errors + ([f'"{cause[0]}" claims a cause.'] if cause else [])


def _add_final_period(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."
