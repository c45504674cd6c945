"""Projects, turns, tabs and downloads, through the API that the page calls."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import chartchat
from chartchat.cli.web.server import WebServer
from support import shop
from support.model_server import ModelServer, RawResponse
from support.shop import BY_TOWN
from support.web import ApiClient

IN_2024 = {"Avon": 150, "Bray": 30}


def test_an_upload_becomes_a_project_whose_copy_is_deleted_with_it(api, home):
    assert api.post("projects", uploads=[api.upload("Shop 2024.csv", shop.SHOP)]) == {"id": 1}
    state = api.get("projects/1")
    assert (state["name"], state["tables"][0]["row_count"]) == ("Shop 2024.csv", 6)
    assert api.get("projects/1/tables")[0]["sample"]["rows"][0] == ["2024-01-15", "Avon", "Tea", "100", "1"]
    assert api.ask(state["suggestions"][0])["turns"][0]["status"] == "done"
    assert [(entry["id"], entry["chart_count"]) for entry in api.get("projects")] == [(1, 1)]
    api.request("DELETE", "projects/1")
    assert api.get("projects") == list((home / "uploads").iterdir()) == []


def test_a_question_about_the_reading_has_answers_that_correct_it(api):
    api.post("projects", uploads=[api.upload("visits.csv", "Day,Visits\n01/02/2024,1\n03/02/2024,2\n")])
    (question,) = api.get("projects/1")["questions"]
    answers = {answer["label"]: answer["correction"] for answer in question["answers"]}
    assert api.post("projects/1/corrections", **answers["Day first"])["state"]["questions"] == []
    assert api.get("projects/1/tables")[0]["sample"]["rows"][1][0] == "2024-02-03"


def test_files_are_reread_replaced_and_added(api, project, shop_file):
    shop_file.write_text(shop.SHOP + "2025-05-01,Cork,Tea,1,1\n")
    assert "had changed" in api.post("projects/1/catch-up")["notes"][0]
    assert api.get_numbers(api.get("projects/1"))["Cork"] == 21
    state = api.post("projects/1/refresh", uploads=[api.upload("may.csv", shop.SHOP + "2025-05-01,Cork,Tea,5,1\n")])
    assert api.get_numbers(state["state"])["Cork"] == 25
    added = api.post("projects/1/sources", uploads=[api.upload("goals.csv", "Town,Goal\nAvon,3\nBray,9\n")])
    assert (added["message"], added["state"]["name"]) == ("Added goals: 2 rows.", "may.csv, goals.csv")


def test_a_turn_its_tabs_and_its_history(api, project):
    assert api.get("projects/1/completions", text="only av")[0] == {"start": 5, "text": "Avon", "description": "Town"}
    assert [call["name"] for call in api.get("projects/1/trace")["calls"]] == ["apply_pattern"]
    state = api.ask("only 2024")
    assert api.get_numbers(state) == IN_2024
    assert [step["state"] for step in state["turns"][-1]["steps"]] == ["ok"]
    assert dict(project.sql(api.get("projects/1/versions/2/sql")["text"]).rows) == IN_2024
    undone = api.post("projects/1/undo")["state"]
    assert (api.get_numbers(undone), undone["can_undo"], undone["can_redo"]) == (BY_TOWN, False, True)
    api.ask("only 2025")
    assert [entry["is_branch"] for entry in api.get("projects/1/history")] == [False, False, True]
    assert api.get_numbers(api.post("projects/1/versions/2/checkout")["state"]) == IN_2024


def test_the_stream_reports_a_write_by_another_front_end(api, project):
    statuses = api.iter_statuses()
    first = next(statuses)
    project.ask("only 2024")
    assert next(statuses)["revision"] > first["revision"]
    assert api.get_numbers(api.get("projects/1")) == IN_2024


def test_the_stream_carries_the_plan_and_the_draft_and_stop_keeps_the_last_chart(project, monkeypatch):
    by_line = shop.plan(shop.step("apply_pattern", "Draw the lines", **shop.BAR | {"x": "line"}))
    with (
        ModelServer(monkeypatch, by_line, RawResponse(delay=600)) as model,
        ThreadPoolExecutor() as pool,
        closing(WebServer({"model": model.model})) as server,
    ):
        api = ApiClient(server.get_url())
        turn = pool.submit(api.ask, "by line instead")
        activities = (status["activity"] for status in api.iter_statuses() if status["activity"])
        activity = next(entry for entry in activities if "replanner" in entry["stage"])
        assert activity["steps"][0]["state"] == "ok" and "Cake" in str(activity["draft"]["spec"]["datasets"])
        api.post("projects/1/stop")
        state = turn.result()
        assert (state["turns"][-1]["reply"], api.get_numbers(state)) == ("Stopped.", BY_TOWN)


def test_the_model_picker_says_what_is_sent_and_saves_a_tested_model(api, project, monkeypatch):
    with ModelServer(monkeypatch, {"word": "ready"}, {"word": "grey"}) as model:
        monkeypatch.setenv("OLLAMA_API_BASE", model.url.removesuffix("/v1"))
        assert api.get("config")["model"] == "builtin" and not model.get_paths
        model.installed_models = ["qwen3:8b"]
        picker = api.get("models")
        assert "ollama_chat/qwen3:8b" in [entry["name"] for entry in picker["models"]]
        assert picker["current"] == "builtin" and "column names" in picker["disclosures"]["model"]
        assert not model.requests and api.get("projects/1")["model"] == "builtin"
        api.post("models", name=model.model)
    assert api.get("projects/1")["model"] == chartchat.open(1).settings.model == model.model


def test_a_chart_downloads_under_its_title(api, project):
    def download(suffix):
        response = api.http.get("api/projects/1/versions/1/download", params={"suffix": suffix})
        assert response.headers["Content-Disposition"].endswith(f"takings-by-town{suffix}")
        return response.content

    assert b"Avon,225" in download(".csv") and download(".png").startswith(b"\x89PNG")
    deck = zipfile.ZipFile(io.BytesIO(api.http.get("api/projects/1/deck").content))
    assert any(b"<c:v>225" in deck.read(name) for name in deck.namelist() if name.startswith("ppt/charts/chart"))
