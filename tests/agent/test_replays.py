"""Replies that a strong model wrote from our prompts alone, played back. Expected figures come from plain Python."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

import chartchat
from chartchat.sample import SALES
from support import shop
from support.model_server import ModelServer

ROWS = list(csv.DictReader(SALES.read_text(encoding="utf-8").splitlines()))
TARGETS = {"North": 260_000, "South": 150_000, "East": 190_000, "West": 300_000}


def compute_totals(measure, get_key, predicate=lambda row: True):
    totals = Counter()
    for row in filter(predicate, ROWS):
        totals[get_key(row)] += float(row[measure].replace("$", "").replace(",", ""))
    return totals


@pytest.fixture
def replay(monkeypatch):
    def run_replay(name, *more_files):
        turns = json.loads((Path(__file__).with_name("replays") / f"{name}.json").read_text(encoding="utf-8"))
        replies = [reply for turn in turns for reply in turn["replies"]]
        with ModelServer(monkeypatch, *replies) as server:
            project = chartchat.open(SALES, *more_files, model=server.model, vision=True)
            last = [project.ask(turn["request"]) for turn in turns][-1]
        assert len(server.requests) == len(replies)  # no reply had to go back
        return last, project

    return run_replay


def test_a_join_through_a_view(replay, tmp_path):
    text = "Region,Target\n" + "".join(f"{region},${target}\n" for region, target in TARGETS.items())
    turn, _ = replay("join", shop.write(tmp_path, text, "targets.csv"))
    gaps = {
        region: total / TARGETS[region] - 1
        for region, total in compute_totals("Revenue", lambda r: r["Region"]).items()
    }
    assert shop.plotted(turn.chart) == pytest.approx(gaps)
    assert f"South at {gaps['South']:.1%}" in turn.reply
    across = [label.text for label in sorted(turn.chart.scene.get_axis_labels()[0], key=lambda label: label.x)]
    assert across == sorted(gaps, key=gaps.get, reverse=True)


def test_a_ratio_and_a_follow_up(replay):
    turn, _ = replay("margin")
    profit, revenue = (
        compute_totals(name, lambda row: row["Product"], lambda row: row["Channel"] == "Online")
        for name in ("Profit", "Revenue")
    )
    assert shop.plotted(turn.chart) == pytest.approx({name: 100 * profit[name] / revenue[name] for name in profit})
    assert turn.chart.title == "Margin by product"


def test_a_docs_search_and_a_refused_patch(replay):
    turn, project = replay("docs_and_refusal")
    assert [call.ok for call in project.trace() if call.name == "edit_chart"] == [False, True]
    assert any("interpolate" in call.reply for call in project.trace() if call.name == "search_vega_lite_docs")
    assert turn.chart.spec["mark"]["interpolate"] == "monotone"


def test_a_question(replay):
    turn, _ = replay("answer")
    west = compute_totals("Revenue", lambda row: row["Date"][:4], lambda row: row["Region"] == "West")
    assert (turn.status, turn.chart) == ("answered", None)
    assert f"${west['2025']:,.0f} in 2025, compared with ${west['2024']:,.0f} in 2024" in turn.reply


def test_a_column_that_is_not_there(replay):
    turn, _ = replay("missing_column")
    assert (turn.status, "no salesperson column" in turn.reply) == ("needs_input", True)
