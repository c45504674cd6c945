"""The charts, views and query results of a turn in progress. Nothing here is stored until the turn commits."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Annotated

from pydantic import AliasChoices, BaseModel, Field

from chartchat.chart import checks, claims, validation
from chartchat.chart.chart import Chart
from chartchat.chart.spec import Patch, Spec
from chartchat.data import double_counting
from chartchat.data.dataset import Dataset
from chartchat.data.semantics.overrides import SemanticOverride, apply_overrides
from chartchat.data.table import Table
from chartchat.errors import ClarificationRequired, InvalidRequestError
from chartchat.events import ChartChanged, emit_event
from chartchat.facts.queries import MAX_FACT_ROWS
from chartchat.projects.records import AppliedPatch, PendingChartVersion
from chartchat.query.definitions import Definition
from chartchat.query.nodes import Query
from chartchat.query.resolve import ResolvedQuery, resolve_query
from chartchat.tools.node_fields import NODE_FIELD

MAX_CLAIM_RETRIES = 2


class FalseClaimError(InvalidRequestError):
    """The message can reach the user, so it gives only the truth. `hint` quotes the false words, for their author."""

    def __init__(self, review: claims.ClaimReview) -> None:
        super().__init__(f"The chart's numbers do not bear out your text. {review.summary} Reword it or leave it out.")
        self.hint = " ".join(review.errors)


class WorkspaceState(BaseModel):
    """The part of a workspace that a stored draft carries from one command to the next. Aliases read format 1."""

    start: PendingChartVersion | None = None  # the project's current chart when the turn began
    versions: list[PendingChartVersion] = Field([], validation_alias=AliasChoices("versions", "sketches"))
    views: list[Table] = []
    queries: list[str] = []  # SQL
    typed_queries: Annotated[list[Query], NODE_FIELD] = []
    definitions: Annotated[list[Definition], NODE_FIELD] = []  # made in this turn, like `semantic_overrides`
    semantic_overrides: list[SemanticOverride] = []
    # The user's own texts, which are not verified.
    user_texts: list[str] = Field([], validation_alias=AliasChoices("user_texts", "said"))
    # Whether a new chart joins those of this turn, instead of replacing the last.
    keeps_every_chart: bool = Field(False, validation_alias=AliasChoices("keeps_every_chart", "several"))
    by_model: bool = False
    refused_claims: int = 0


class Workspace:
    def __init__(self, stored_dataset: Dataset, state: WorkspaceState) -> None:
        self.stored_dataset = stored_dataset
        self.state = state
        self._charts: list[Chart] = []
        self._rebuild_dataset()

    @property
    def current_version(self) -> PendingChartVersion | None:
        return self.state.versions[-1] if self.state.versions else self.state.start

    @property
    def spec(self) -> Spec:
        return self.current_version.spec if self.current_version else {}

    @property
    def chart(self) -> Chart:
        if self.current_version is None:
            raise InvalidRequestError("There is no chart yet. Draw one first.")
        return self._get_chart(self.current_version.spec)

    @property
    def charts(self) -> list[Chart]:
        """The charts that this turn made or changed."""
        return [self._get_chart(version.spec) for version in self.state.versions]

    def add_definitions(self, definitions: Iterable[Definition], overrides: Iterable[SemanticOverride] = ()) -> None:
        """Put `definitions` and semantic `overrides` in force for the rest of the turn."""
        self.state.definitions += definitions
        self.state.semantic_overrides += overrides
        self._rebuild_dataset()

    def run_typed_query(self, query: Query) -> ResolvedQuery:
        """Run `query` and record it, so that the reply is built from its result."""
        resolved = resolve_query(query, self.dataset)
        self.reject_ambiguous_columns(resolved.sql)
        resolved.run(MAX_FACT_ROWS)
        self.state.typed_queries.append(query)
        return resolved

    def discard_scratch_views(self) -> None:
        """Drop the views of this turn that none of its charts reads, directly or through another view."""
        used_text = json.dumps([version.spec for version in self.state.versions])
        for view in reversed(self.state.views[:]):
            if re.search(rf"\b{re.escape(view.name)}\b", used_text, re.IGNORECASE):
                used_text += f" {view.sql}"
            else:
                self.state.views.remove(view)

    def add_view(self, name: str, sql: str) -> Table:
        """Define the view `name` as `sql`. A stored view is never redefined, since older chart versions read it."""
        if existing := next(
            (table for table in self.stored_dataset.tables if table.name.lower() == name.lower()), None
        ):
            if existing.sql == sql:
                return existing
            raise InvalidRequestError(f"The name {name!r} is taken. Give the view a new one.")
        other_views = [view for view in self.state.views if view.name.lower() != name.lower()]
        before = self.dataset.with_tables([*self.dataset.tables[: len(self.stored_dataset.tables)], *other_views])
        after = before.with_view(name, sql)
        if self.state.by_model:
            claims.validate_field_names(
                (column.name for column in after.get_table(name).columns), before, self.state.user_texts
            )
        self.state.views = [*other_views, after.get_table(name)]
        self._rebuild_dataset()
        return self.dataset.get_table(name)

    def apply_patch(
        self, patch: Patch, author: str, *, is_new_chart: bool = False, generated_texts: Collection[str] = ()
    ) -> Chart:
        """Validate and apply `patch`, to the current chart or to a new one. `generated_texts` are a model's own."""
        before = PendingChartVersion() if is_new_chart else self.current_version or PendingChartVersion()
        edited = self._build_patched_version(before, patch, author)
        if author == "model" or self.state.by_model:
            new_field_names = claims.list_derived_fields(edited.spec) - claims.list_derived_fields(before.spec)
            claims.validate_field_names(new_field_names, self.dataset, self.state.user_texts)
        after = self._verify_chart_text(edited, generated_texts)
        if self.state.by_model:  # so that a RenderError goes back to the executor, with nothing changed
            checks.check_and_repair_chart(self._get_chart(after.spec))
        keep_last = not self.state.versions or (is_new_chart and self.state.keeps_every_chart)
        self.state.versions[len(self.state.versions) - (not keep_last) :] = [after]
        emit_event(ChartChanged(self.chart))
        return self.chart

    def add_chart(self, spec: Spec) -> None:
        """Start a new chart from a whole spec whose texts are already verified."""
        self.state.versions.append(
            self._build_patched_version(PendingChartVersion(), [{"op": "add", "path": "", "value": spec}], "pattern")
        )

    def check_and_repair_charts(self) -> list[checks.CheckResult]:
        """Check each chart of this turn, and record the repairs."""
        results = [checks.check_and_repair_chart(chart) for chart in self.charts]
        for index, checked in enumerate(results):
            if checked.repairs:
                version = self.state.versions[index]
                self._charts.append(checked.chart)
                edits = (
                    *version.edits,
                    *(AppliedPatch(author="repair", patch=repair.patch) for repair in checked.repairs),
                )
                self.state.versions[index] = self._verify_chart_text(
                    PendingChartVersion(parent=version.parent, spec=checked.chart.spec, edits=edits)
                )
                emit_event(ChartChanged(self.charts[index]))
        return results

    def reject_ambiguous_columns(self, sql: str) -> None:
        """Raise ClarificationRequired if `sql` reads a column whose format is ambiguous."""
        if any(column.question for table in self.dataset.tables for column in table.columns):
            for _, column in self.dataset.get_referenced_columns(sql):
                if column.question:
                    raise ClarificationRequired(column.question)

    def reject_double_counting(self, sql: str) -> None:
        if error := double_counting.find_double_counting(self.dataset, sql):
            raise InvalidRequestError(error)

    def _rebuild_dataset(self) -> None:
        tables = [apply_overrides(table, self.state.semantic_overrides) for table in self.stored_dataset.tables]
        definitions = [*self.stored_dataset.definitions, *self.state.definitions]
        self.dataset = Dataset([*tables, *self.state.views], definitions)
        self._charts.clear()

    def _build_patched_version(self, version: PendingChartVersion, patch: Patch, author: str) -> PendingChartVersion:
        spec = validation.apply_patch(version.spec, patch, self.dataset)
        if spec == version.spec:
            return version
        return PendingChartVersion(
            parent=version.parent, spec=spec, edits=(*version.edits, AppliedPatch(author=author, patch=patch))
        )

    def _verify_chart_text(
        self, version: PendingChartVersion, generated_texts: Collection[str] = ()
    ) -> PendingChartVersion:
        """Return `version` with its references filled and its false claims removed.

        Raise ClarificationRequired if it reads an ambiguous column, and InvalidRequestError for the first
        MAX_CLAIM_RETRIES false `generated_texts` of a turn.
        """
        if any(column.question for table in self.dataset.tables for column in table.columns):
            for result in self._get_chart(version.spec).inlined.results:
                self.reject_ambiguous_columns(result.sql)
        review = claims.review_claims(self._get_chart(version.spec), generated_texts, self.state.user_texts)
        if review.errors and self.state.refused_claims < MAX_CLAIM_RETRIES:
            self.state.refused_claims += 1
            raise FalseClaimError(review)
        return self._build_patched_version(version, review.patch, "repair") if review.patch else version

    def _get_chart(self, spec: Spec) -> Chart:
        """Return the one Chart of `spec`, since a Chart caches its rendering."""
        cached = next((chart for chart in self._charts if chart.spec == spec), None)
        if cached is None:
            self._charts.append(cached := Chart(spec, self.dataset))
        return cached
