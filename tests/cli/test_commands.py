import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pptx
import pytest

import chartchat
from chartchat.cli.main import main
from support import shop
from support.model_server import ModelServer, RawResponse


@pytest.fixture
def run(capsys, monkeypatch, tmp_path, shop_file):
    """Run a command in the folder that holds shop.csv, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, status=0):
        with pytest.raises(SystemExit) as exited:
            main(list(arguments))
        printed = capsys.readouterr()
        assert exited.value.code == status, printed
        return json.loads(printed.out) if "--json" in arguments else printed.err if status in (1, 2) else printed.out

    return run_command


def test_ask_writes_each_distinct_chart_in_its_last_state(run, tmp_path):
    out = run("ask", "shop.csv", "total takings by town", "only 2024", "total items by line", "-o", "out.csv")
    assert out.splitlines()[-2:] == ["out-1.csv", "out-2.csv"]
    assert (tmp_path / "out-1.csv").read_text().split()[-2:] == ["Avon,150", "Bray,30"]


def test_ask_stops_and_writes_nothing_when_a_request_needs_input(run, tmp_path):
    result = run(
        "ask", "shop.csv", "total takings by town", "only Narnia", "add labels", "-o", "a.png", "--json", status=3
    )
    assert [turn["status"] for turn in result["turns"]] == ["done", "needs_input"]
    assert not (tmp_path / "a.png").exists()


def test_piped_lines_are_requests(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("total takings by town\n\nonly 2024\n"))
    assert "150" in run("shop.csv").splitlines()[-1]


def test_each_step_alone(run):
    assert run("new", "shop.csv") == "1\n"
    assert "[ ] 1." in run("plan", "1", "total takings by town")
    assert "[x] 1." in run("execute", "1")
    assert "replan" in run("execute", "1", status=1)
    assert "Avon" in run("replan", "1")
    run("execute", "1", "only 2024")
    assert run("replan", "1", "--json")["charts"][0]["version"] == 2
    assert '"InPeriod"' in run("trace", "1", "--full")


def test_history_undo_redo_show_and_export(run):
    run("ask", "shop.csv", "total takings by town", "only 2024")
    assert "version 1" in run("undo", "1")
    assert "225" in run("show", "1")
    assert run("redo", "1", "--json")["version"] == 2
    assert [version["parent"] for version in run("history", "1", "--json")] == [None, 1]
    assert run("export", "1", "--all", "-o", "c.svg") == "c.svg\n"


def test_projects_are_listed_extended_and_deleted(run, tmp_path):
    run("new", "shop.csv")
    assert run("add", "1", str(shop.write(tmp_path, "Town,Goal\nAvon,300\nBray,9\n", "goals.csv"))) == "goals: 2 rows\n"
    joined = run(
        "sql", "1", "SELECT sum(takings) / max(goal) FROM shop JOIN goals USING (town) WHERE town = 'Avon'", "--json"
    )
    assert joined["rows"] == [[0.75]]
    assert "shop.csv, goals.csv" in run("list")
    run("delete", "1")
    assert run("list", "--json") == []


def test_a_correction_by_flag_is_remembered(run, tmp_path):
    shop.write(tmp_path, "Day,Visits\n01/02/2024,1\n03/02/2024,2\n", "visits.csv")
    assert "Question:" in run("data", "visits.csv")
    run("sql", "1", "SELECT max(day) FROM visits", status=3)
    assert "Question:" not in run("data", "1", "--date-order", "dmy")
    assert run("sql", "1", "SELECT max(day) FROM visits", "--json")["rows"] == [["2024-02-03"]]


def test_cells_with_markup_or_escape_codes_print_as_text(run):
    out = run("sql", "shop.csv", "SELECT '[red]x[/red] :smile:' || chr(27) || '[2J' FROM shop LIMIT 1")
    assert "[red]x[/red] :smile:" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["ask", "gone.csv", "x"], 1, "gone.csv"),
        (["show", "9"], 1, "no project 9"),
        (["show", "9" * 30], 1, "no project"),
        (["sql", "shop.csv", "DROP TABLE shop"], 1, "SELECT"),
        (["ask", "shop.csv", "total takings by town", "-o", "a.gif"], 1, "png"),
        (["exprot", "1"], 2, "export"),
        (["eval", "shop.csv"], 1, "Line 1 of shop.csv is not a case: Invalid"),
        (["eval", "-o", "shop.csv"], 2, ".json"),
        (["data", "shop.csv", "--column", "item", "--kind", "category"], 1, "Did you mean 'items'"),
        (["shop.csv", "takings by town"], 2, "ask"),
    ],
)
def test_bad_input_gets_a_clear_error(run, arguments, status, cause):
    assert cause in run(*arguments, status=status)


def test_model_tests_a_choice_finds_vision_and_saves_it(run, monkeypatch):
    monkeypatch.setattr("random.sample", lambda *_: ["red", "blue"])
    with ModelServer(monkeypatch, {"word": "ready"}, {"word": "Red and blue"}) as server:
        assert "sees pictures" in run("model", server.model)
    assert run("model", "--json").items() >= {"model": server.model, "vision": True}.items()
    with ModelServer(monkeypatch, {"word": "ready"}, RawResponse(400, "no images")):
        assert "does not see" in run("model", "openai/blind")
    with ModelServer(monkeypatch, RawResponse(401)):
        assert "key" in run("model", "openai/locked", status=1)
        assert run("doctor", "--json", status=1)[-1]["ok"] is False
    assert run("model", "--json")["model"] == "openai/blind"


def test_doctor_passes_with_builtin(run):
    assert [(part["part"], part["ok"]) for part in run("doctor", "--json")] == [
        (part, True) for part in ("store", "renderer", "fonts", "terminal", "model")
    ]


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], {"litellm", "langgraph", "duckdb", "textual", "pydantic"}),
        (["data", "1"], {"langgraph", "duckdb", "sqlglot"}),
        (["history", "1"], {"langgraph", "duckdb", "sqlglot"}),
        (["new", "shop.csv"], {"langgraph", "duckdb", "sqlglot"}),
        (["search-docs", "mark"], {"litellm", "langgraph", "duckdb"}),
        (["ask", "shop.csv", "total takings by town"], {"litellm", "textual", "vl_convert", "scipy"}),
    ],
)
def test_a_command_imports_only_what_it_needs(run, shop_file, arguments, absent):
    run("ask", "shop.csv", "total takings by town")
    program = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from chartchat.cli.main import main; main()"
    )
    completed = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=shop_file.parent, capture_output=True, text=True
    )
    loaded = set(completed.stdout.splitlines()[-1].split())
    assert (completed.returncode, "typer" in loaded) == (0, True)
    assert not absent & loaded


def test_the_shell_completes_commands():
    completion_environment = {
        "_CHART_CHAT_COMPLETE": "complete_bash",
        "COMP_WORDS": "chart-chat exp",
        "COMP_CWORD": "1",
    }
    program = "from chartchat.cli.main import main; main()"
    completed = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | completion_environment, capture_output=True, text=True
    )
    assert sorted(completed.stdout.split()) == ["explore", "export"]


def test_text_is_utf8_whatever_the_locale(tmp_path):
    path = shop.write(tmp_path, shop.SHOP.replace("Avon", "東京"))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [
        sys.executable,
        "-c",
        "from chartchat.cli.main import run_console_script; run_console_script()",
        "chat",
        path,
    ]
    request = "total takings by line, only 東京".encode()
    completed = subprocess.run(command, input=request, env=os.environ | ascii_only, capture_output=True)
    assert (completed.returncode, "東京" in completed.stdout.decode(), b"175" in completed.stdout) == (0, True, True)


def test_a_wrong_suffix_is_refused_before_any_work(run):
    assert "cannot be saved as .jpg" in run("ask", "shop.csv", "total takings by town", "-o", "a.jpg", status=1)
    assert run("list", "--json") == []


def test_errors_name_bad_paths_and_numbers(run, tmp_path):
    run("ask", "shop.csv", "total takings by town")
    assert "no version" in run("history", "1", "--go", "9" * 30, status=1)
    assert "shop.csv is not a folder" in run("export", "1", "-o", "shop.csv/a.svg", status=1)
    (tmp_path / "link.csv").symlink_to("gone.csv")
    assert "leads to no file" in run("data", "link.csv", status=1)
    assert "not valid UTF-8" in run("data", "b\udcff.csv", status=1)


def test_an_export_follows_a_changed_file_or_keeps_to_what_fits(run, tmp_path):
    run("ask", "shop.csv", "total takings by town")
    for text in (shop.SHOP + "2025-04-17,Deal,Tea,500,1\n", "Other,Columns\na,1\n"):
        shop.write(tmp_path, text)
        run("export", "1", "-o", "out.csv")
        assert "Deal,500" in (tmp_path / "out.csv").read_text()


def test_eval_never_replaces_the_data_of_a_case(run, tmp_path):
    rows = '[{"Town": "Avon", "Takings": 1}, {"Town": "Bray", "Takings": 2}]'
    data = shop.write(tmp_path, rows, "rows.json")
    case = {"id": "a", "data": ["rows.json"], "turns": ["takings by town"], "expect": {}}
    shop.write(tmp_path, json.dumps(case), "cases.jsonl")
    assert "never overwritten" in run("eval", "cases.jsonl", "-o", "rows.json", status=1)
    assert data.read_text() == rows


def test_a_ctrl_c_that_an_engine_wrapped_ends_quietly(run, monkeypatch):
    def raise_wrapped_interrupt(*_, **__):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as error:
            raise RuntimeError("Query interrupted") from error

    monkeypatch.setattr("duckdb.connect", raise_wrapped_interrupt)
    assert run("data", "shop.csv", status=130) == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_stdout_gets_one_line():
    with Path("/dev/full").open("w") as full:
        code = "from chartchat.cli.main import run_console_script; run_console_script()"
        exited = subprocess.run([sys.executable, "-c", code, "list", "--json"], stdout=full, stderr=subprocess.PIPE)
    assert exited.returncode == 1
    assert exited.stderr.decode().splitlines() == [
        "chart-chat: Cannot use a file or the output: No space left on device."
    ]


def test_a_read_only_file_is_kept(run, tmp_path):
    kept = shop.write(tmp_path, "mine", "kept.csv")
    kept.chmod(0o444)
    assert "read-only" in run("ask", "shop.csv", "total takings by town", "-o", "kept.csv", status=1)
    assert kept.read_text() == "mine"


def test_a_store_that_takes_no_snapshot_is_blamed_and_not_the_file(run, home):
    home.mkdir()
    (home / "snapshots").touch()
    assert "the store" in run("new", "shop.csv", status=1)
    assert not run("doctor", "--json", status=1)[0]["ok"]


SECRET_URL = "postgresql://ann:hunter two2@127.0.0.1:1/shop"


@pytest.mark.parametrize(
    "template",
    [
        "show URL", "list URL", "export 1 -o URL", "export 1 -o a.png --size=URL", "--URL", "docs URL", "sql 1 URL",
        "chat shop.csv URL", "ask 1 URL --json", "model URL --no-test", "mcp URL", "eval URL", "search-docs URL",
        "data 1 --table URL", "history 1 --go URL", "export 1 --json -o URL.csv",
    ],
)  # fmt: skip
def test_no_command_prints_a_password(capsys, monkeypatch, tmp_path, shop_file, template):
    monkeypatch.chdir(tmp_path)
    if " 1" in template:
        chartchat.open(shop_file).use_tool("apply_pattern", shop.BAR)
    for form in ("{}", " {}", '"{}"', "DATABASE_URL={}"):
        with pytest.raises(SystemExit):
            main([word.replace("URL", form.format(SECRET_URL)) for word in template.split()])
        printed = "".join(capsys.readouterr())
        assert printed and "hunter" not in printed and "two2" not in printed


def test_ctrl_c_during_imports_prints_nothing():
    program = (
        "import signal, sys\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'typer' and signal.raise_signal(2))\n"
        "from chartchat.cli.main import run_console_script; run_console_script()"
    )
    completed = subprocess.run([sys.executable, "-c", program, "list"], capture_output=True)
    assert (completed.returncode, completed.stderr) == (130, b"")


def test_report_says_that_it_reread_a_changed_file(capsys, tmp_path, shop_file):
    chartchat.open(shop_file).use_tool("apply_pattern", shop.BAR)
    shop_file.write_text(shop.SHOP + "2025-04-17,Deal,Tea,500,1\n")
    with pytest.raises(SystemExit):
        main(["report", "1", "-o", str(tmp_path / "report.html")])
    assert "shop.csv had changed" in capsys.readouterr().err
    assert "Deal" in (tmp_path / "report.html").read_text()


def test_refresh_revert_restores_the_previous_numbers(run, tmp_path):
    run("ask", "shop.csv", "total takings by town")
    run("refresh", "1", str(shop.write(tmp_path, shop.SHOP.replace("100", "900"), "newer.csv")))
    assert "1025" in run("show", "1")
    run("refresh", "1", "--revert")
    assert "225" in run("show", "1")


def test_encoding_corrects_a_misread_file(run, tmp_path):
    (tmp_path / "towns.csv").write_bytes("Town,Takings\nŁódź,1\nBray,2\n".encode("windows-1250"))
    assert "Łódź" not in run("data", "towns.csv", "--encoding", "windows-1252")
    assert "Łódź" in run("data", "1", "--encoding", "windows-1250")


def test_a_report_keeps_its_title_and_charts_and_loses_a_deleted_one(run, tmp_path):
    run("ask", "shop.csv", "total takings by town", "total items by line", "total takings by line")
    titles = [chart["title"] for chart in run("show", "1", "--json")["charts"]]

    def list_reported_charts(*options):
        page = (tmp_path / run("report", "1", *options).strip()).read_text()
        assert "<title>Spring review" in page
        return sorted((title for title in titles if title in page), key=page.index)

    assert list_reported_charts("--title", "Spring review", "--charts", "3, 1") == [titles[2], titles[0]]
    run("delete", "1", "--chart", "3")
    assert list_reported_charts() == titles[:1]
    assert list_reported_charts("--charts", "all") == titles[:2]
    assert "3,1,4" in run("report", "1", "--charts", "first", status=1)


def test_a_saved_theme_becomes_the_default_and_restyles_a_stored_chart(run, tmp_path):
    run("ask", "shop.csv", "total takings by town")
    run("theme", "brand", "--from", str(shop.write(tmp_path, 'palette = ["#7a1f5c"]', "brand.toml")))
    assert "* brand" in run("theme").splitlines()
    run("export", "1", "-o", "chart.svg")
    assert "#7a1f5c" in (tmp_path / "chart.svg").read_text()
    assert "brand" in run("theme", "brnd", status=1)


def test_export_writes_one_deck_on_a_template(run, tmp_path):
    template = pptx.Presentation()
    template.slide_width = 10_000_000
    template.save(tmp_path / "brand.pptx")
    run("ask", "shop.csv", "total takings by town", "total items by line")
    assert run("export", "1", "--all", "--template", "brand.pptx", "-o", "deck.pptx") == "deck.pptx\n"
    deck = pptx.Presentation(tmp_path / "deck.pptx")
    assert (len(deck.slides), deck.slide_width) == (2, 10_000_000)


QUESTION = shop.plan(intent="ask", reply="Which grouping?") | {"choices": ["takings by line", "takings by town"]}


def test_a_questions_choices_are_numbered_and_picked_by_number(run, monkeypatch):
    with ModelServer(monkeypatch, QUESTION, QUESTION, shop.DRAW, shop.verdict()) as server:
        printed = run("ask", "shop.csv", "takings", "--model", server.model, status=3)
        assert printed.splitlines() == ["Which grouping?", "  1. takings by line", "  2. takings by town"]
        question, answer = run("ask", "1", "takings", "2", "--model", server.model, "--json")["turns"]
    assert (question["choices"], answer["request"], answer["status"]) == (
        QUESTION["choices"],
        "takings by town",
        "done",
    )


def test_on_a_terminal_one_key_picks_a_choice(run, monkeypatch):
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    monkeypatch.setattr("typer.getchar", lambda: "2")
    with ModelServer(monkeypatch, QUESTION, shop.DRAW, shop.verdict()) as server:
        run("ask", "shop.csv", "takings", "--model", server.model)
    assert chartchat.open(1).turns()[-1].request == "takings by town"


def test_definitions_are_listed_used_and_moved_between_projects(run):
    run("new", "shop.csv")
    assert "basket" in run("define", "1", "basket means takings / items")
    assert run("define", "1", "--to", "terms.toml") == "terms.toml\n"
    run("new", "shop.csv")
    assert [entry["term"] for entry in run("define", "2", "--from", "terms.toml", "--json")["definitions"]] == [
        "basket"
    ]
    run("ask", "2", "basket by town")
    assert shop.plotted(chartchat.open(2).chart) == {"Avon": 25, "Bray": 10, "Cork": 4}
    assert run("define", "2", "--remove", "basket") == "There are no definitions.\n"
