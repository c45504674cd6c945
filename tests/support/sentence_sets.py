"""Model-written, model-labelled sentences about small tables. Run this file to print the verifier's scores.

Each line of a set is a label (true or false), a table's name and a sentence, separated by tabs.
"""

import json
import re
import sys
from datetime import date
from pathlib import Path

from chartchat import facts
from chartchat.data.result import Result

DIRECTORY = Path(__file__).parents[1] / "facts" / "sentences"


def load_facts():
    """Return the facts of each table, by its name."""
    tables = {}
    for name, table in json.loads((DIRECTORY / "tables.json").read_text(encoding="utf-8")).items():
        columns, split = tuple(table["columns"]), -table["measures"]
        rows = [tuple(map(parse_cell, row)) for row in table["rows"]]
        options = {"units": table.get("units"), "additive": table.get("additive", False)}
        tables[name] = facts.from_result(Result(columns, rows, "SELECT 1"), columns[:split], columns[split:], **options)
    return tables


def parse_cell(cell):
    return date.fromisoformat(cell) if re.fullmatch(r"\d{4}-\d\d-\d\d", str(cell)) else cell


def score_sentences(path):
    """Return, for "true" and "false", the number of sentences and those that the verifier got wrong."""
    tables, scores = load_facts(), {"true": [0, []], "false": [0, []]}
    for line in filter(str.strip, path.read_text(encoding="utf-8").splitlines()):
        label, table, sentence = line.split("\t")
        errors = tables[table].verify(sentence)
        scores[label][0] += 1
        scores[label][1] += [(table, sentence, errors)] if bool(errors) == (label == "true") else []
    return scores


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(DIRECTORY.glob("*.tsv")):
        for label, (count, misses) in score_sentences(path).items():
            print(*misses, f"{path.stem}: {count - len(misses)} of {count} {label} sentences judged right", sep="\n")
