import json

import pytest

import chartchat
from chartchat import settings
from chartchat.cli.main import main
from chartchat.evals import cases, results, runner
from support import shop
from support.model_server import ModelServer

SUMS = [[town, total] for town, total in shop.BY_TOWN.items()]
BASE_CASE = {"data": ["shop.csv"], "turns": ["total takings by town"]}


def run_eval(directory, *case_fields, model="builtin", **options):
    eval_cases = [cases.Case(**{"id": str(number), **case}) for number, case in enumerate(case_fields)]
    return runner.run_cases(eval_cases, directory, settings.load_settings(model=model), **options)


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(["eval", *map(str, arguments)])
    assert exit_info.value.code == 0
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("expect", "verdict"),
    [
        ({"rows": [SUMS], "marks": ["rect"], "texts": ["Avon"]}, "right"),
        ({"sql": "SELECT town, sum(takings) FROM shop GROUP BY ALL"}, "right"),
        ({"sql": "SELECT town, avg(takings) FROM shop GROUP BY ALL"}, "wrong"),
        ({"rows": [SUMS[:2]]}, "wrong"),
        ({"rows": [[["Avon", 70], ["Bray", 225], ["Cork", 20]]]}, "wrong"),
        ({"marks": ["arc"]}, "wrong"),
        ({"no_texts": ["Cork"]}, "wrong"),
        ({"status": ["needs_input"]}, "wrong"),
    ],
)
def test_a_chart_is_graded_on_what_it_draws(shop_file, expect, verdict):
    assert run_eval(shop_file.parent, BASE_CASE | {"expect": expect}).attempts[0].verdict == verdict


def test_a_question_back_is_declined_and_the_users_store_is_left_alone(shop_file):
    run = run_eval(shop_file.parent, BASE_CASE | {"turns": ["takings by planet"]})
    assert run.compute_task_metrics()["conversation"]["declined %"] == 100
    assert chartchat.open(shop_file).id == 1


def test_contract_consistency_cost_and_prose_are_counted(monkeypatch, shop_file):
    mean = shop.plan(shop.step("apply_pattern", **shop.BAR | {"aggregate": "mean"}))
    marks = {"rationale": "", "answers": 3, "clear": 5, "careful": 4}
    replies = ["no JSON", shop.DRAW, shop.verdict(), marks, mean, shop.verdict(), marks]
    with ModelServer(monkeypatch, *replies) as server:
        judge = settings.load_settings(model=server.model)
        run = run_eval(
            shop_file.parent, BASE_CASE | {"expect": {"rows": [SUMS]}}, model=server.model, runs=2, judge=judge
        )
    task, stages = run.compute_task_metrics()["conversation"], run.compute_stage_metrics()
    assert (task["right %"], task["right every run %"], task["median calls"], task["prose, of 5"]) == (50, 0, 2.5, 4)
    assert (stages["planner"]["calls"], stages["planner"]["valid %"], stages["replanner"]["valid %"]) == (3, 66.7, 100)


def test_a_stored_turn_becomes_a_case_and_two_runs_compare(capsys, tmp_path, shop_file):
    project = chartchat.open(shop_file)
    project.ask("total takings by town")
    project.ask("only 2024")
    saved, before = tmp_path / "cases.jsonl", tmp_path / "before.json"
    saved.write_text(run_command(capsys, "--from-project", project.id))
    assert json.loads(saved.read_text())["expect"]["rows"] == [[["Avon", 150], ["Bray", 30]]]
    run_command(capsys, saved, "-o", before)
    assert results.load_results(before).compute_case_outcomes() == {"project-1-turn-2": True}
    shop.write(tmp_path, shop.SHOP.replace("100", "101"))
    assert "Broken: project-1-turn-2" in run_command(capsys, saved, "--against", before)


def test_builtin_gets_nothing_in_the_bundled_suite_wrong():
    run = runner.run_cases(cases.load_cases(cases.BUNDLED_SUITE), cases.BUNDLED_SUITE.parent, settings.load_settings())
    assert [attempt for attempt in run.attempts if attempt.verdict == "wrong"] == []
    assert run.compute_task_metrics()["conversation"]["right %"] >= 75
    assert run.compute_task_metrics()["findings"]["right %"] == 100


def test_an_invalid_case_is_reported_with_its_line_number(tmp_path):
    (tmp_path / "cases.jsonl").write_text('\n{"id": "a", "data": []}')
    with pytest.raises(chartchat.ChartChatError, match=r"Line 2 .* exactly one of"):
        cases.load_cases(tmp_path / "cases.jsonl")
