"""The query of a request does not depend on what the columns and values are called, or on the other columns."""

import csv
import random
from datetime import date, timedelta

import pytest

import chartchat
from chartchat.parser.decide import decide_request
from chartchat.parser.interpret import rank_interpretations
from chartchat.query.nodes import ColumnRef, InSet, transform_nodes

NAMES = {
    "amount": ["revenue", "shipping cost", "gross fees", "total donations"],
    "reading": ["temperature", "quality score", "humidity", "wind speed"],
    "group": ["region", "store format", "cuisine", "fuel type"],
    "series": ["channel", "sales team", "material", "tariff plan"],
    "flag": ["insured", "refunded", "certified", "expedited"],
    "date": ["date", "invoice date", "visit date", "posting date"],
}
VALUES = ["Alder", "Birch Lane", "Cobalt", "Dunmore", "Egret", "Fenwick Park", "Garnet", "Halcyon"]
DISTRACTORS = ["latitude", "batch code", "operator", "page views", "colour", "engine size", "notes", "floor"]
NAME_STYLES = [str, str.upper, lambda name: name.replace(" ", "_"), lambda name: name.title().replace(" ", "")]
TEMPLATES = [
    "{amount} by {group}",
    "average {reading} by {group} and {series}",
    "monthly {amount} for {value} in 2024",
    "top 2 {group} by median {reading}, excluding {value}",
    "{flag} rate by {series}",
    "how many rows have {reading} above 20?",
    "share of {amount} that is {value}, by {series}",
    "{amount} by {group} | only {flag} | {reading} instead",
]


def parse_templates(directory, seed):
    """Return the query of each template on a table named by `seed`, with roles in place of its names and values."""
    rng, row_rng = random.Random(seed), random.Random(0)
    names = {role: rng.choice(options) for role, options in NAMES.items()}
    values = rng.sample(VALUES, 7)
    generators = {
        "amount": lambda: row_rng.randint(100, 90000) / 100,
        "reading": lambda: row_rng.randint(10, 400) / 10,
        "group": lambda: row_rng.choice(values[:4]),
        "series": lambda: row_rng.choice(values[4:]),
        "flag": lambda: row_rng.choice(["Yes", "No"]),
        "date": lambda: date(2023, 1, 1) + timedelta(row_rng.randrange(730)),
    }
    columns = {names[role]: [generate() for _ in range(200)] for role, generate in generators.items()}
    for name in rng.sample(DISTRACTORS, rng.randint(0, 5)):
        options = rng.choice([range(1, 80), ["Iris", "Juniper", "Kestrel"]])
        columns[name] = [rng.choice(options) for _ in range(200)]
    header, style = rng.sample(list(columns), len(columns)), rng.choice(NAME_STYLES)
    path = directory / f"table{seed}.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([map(style, header), *zip(*(columns[name] for name in header), strict=True)])
    dataset = chartchat.open(path).dataset
    roles = {dataset.tables[0].column(style(name)).id: role for role, name in names.items()}

    def replace_names(node):
        if isinstance(node, InSet):
            return InSet(node.operand, tuple(values.index(item) if item in values else item for item in node.values))
        return ColumnRef(roles[node.id]) if isinstance(node, ColumnRef) else node

    queries = {}
    for template in TEMPLATES:
        definition = None
        for request in template.format(**names, value=values[0]).split(" | "):
            decision = decide_request(rank_interpretations(request, dataset, definition), dataset)
            assert decision.interpretation, f"{request}: {decision.question}"
            definition = decision.interpretation.definition
        query = transform_nodes(definition.query, replace_names)
        queries[template] = (query.dimensions, query.measures, query.where, query.limits)
    return queries


@pytest.mark.parametrize("seed", range(1, 9))
def test_renaming_shuffling_and_distractors_leave_the_query_unchanged(tmp_path, seed):
    assert parse_templates(tmp_path, seed) == parse_templates(tmp_path, 0)
