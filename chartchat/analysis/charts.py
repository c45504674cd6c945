"""Turn a candidate into a finding, whose chart has passed the gate and the checks."""

from chartchat.analysis.candidate import Candidate
from chartchat.analysis.finding import Finding
from chartchat.analysis.subject import list_source_tables
from chartchat.analysis.wording import format_column_name
from chartchat.chart import checks, patterns, validation
from chartchat.chart.chart import Chart
from chartchat.chart.definition import ChartDefinition
from chartchat.chart.fact_extraction import extract_chart_facts
from chartchat.data.dataset import Dataset
from chartchat.errors import InvalidRequestError
from chartchat.facts import Facts


def build_chart(definition: ChartDefinition, dataset: Dataset) -> Chart:
    """Return the checked chart of `definition`. Raise InvalidRequestError if a check finds a fatal problem."""
    patch = patterns.diff_specs({}, patterns.build_spec(definition, dataset))
    checked = checks.check_and_repair_chart(Chart(validation.apply_patch({}, patch, dataset), dataset))
    if fatal := [problem.message for problem in checked.problems if problem.fatal]:
        raise InvalidRequestError(" ".join(fatal))
    return checked.chart


def build_finding(candidate: Candidate) -> Finding:
    """Return the finding of `candidate`, with the facts that a model's rewording of it is verified against."""
    table = candidate.table
    chart = build_chart(candidate.definition, table.dataset)
    plotted_facts, columns = extract_chart_facts(chart), tuple(column.name for column in candidate.columns)
    names = (
        *columns,
        *map(format_column_name, candidate.columns),
        *(q.name for q in candidate.quantities),
        table.row_noun,
    )
    facts = plotted_facts + Facts(stated=candidate.stated_facts, names=(*names, *candidate.filtered_groups))
    sentences = candidate.sentences._replace(fact=candidate.sentences.fact or plotted_facts.summary())
    table_name = table.source.title or table.source.name if len(list_source_tables(table.dataset)) > 1 else ""
    return Finding(candidate.kind, columns, candidate.headline, sentences, chart, facts, table_name)
