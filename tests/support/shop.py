"""A small table with sums that are easy to check, and shorthand for a stand-in model's replies."""

import json
from contextlib import contextmanager

from chartchat import events

SHOP = """Day,Town,Line,Takings,Items
2024-01-15,Avon,Tea,100,1
2024-02-20,Avon,Cake,50,2
2024-03-25,Bray,Tea,30,3
2025-01-14,Bray,Cake,40,4
2025-02-18,Cork,Tea,20,5
2025-03-19,Avon,Tea,75,6
"""
BY_TOWN = {"Avon": 225, "Bray": 70, "Cork": 20}
BAR = {"pattern": "bar", "x": "town", "y": "takings", "aggregate": "sum"}


def write(folder, text=SHOP, name="shop.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def plotted(chart):
    """The chart's numbers as {label: value}, or {(labels): value}."""
    return {row[0] if len(row) == 2 else row[:-1]: row[-1] for row in chart.numbers().result.rows}


@contextmanager
def watching():
    """A list of all that a front would show while a turn runs."""
    shown = []

    def watch(event):
        if isinstance(event, events.ChartChanged):
            shown.append(event.chart.svg())
        elif isinstance(event, events.Planned | events.StepStarted):
            shown.append(str(event))

    with events.listening(watch):
        yield shown


def step(tool, goal="Do it", **arguments):
    return {"goal": goal, "tool": tool, "arguments": json.dumps(arguments)}


def plan(*steps, intent="new", reply=""):
    return {"intent": intent, "steps": list(steps), "reply": reply, "correction": ""}


def action(tool, last=True, **arguments):
    return {"tool": tool, "arguments": json.dumps(arguments), "last": last}


def verdict(word="done", reply="Here it is.", *steps):
    return {"verdict": word, "reply": reply, "steps": list(steps)}


DRAW = plan(step("apply_pattern", **BAR))
