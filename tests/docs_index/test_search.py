import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from chartchat.docs_index import corpus, sync
from chartchat.docs_index.search import CHARACTERS_PER_TOKEN, search_sections
from chartchat.errors import ChartChatError

PAGE = """---
title: Quokka
---
A [quokka](quokka.html) mark.

{:#properties}
## Quokka Properties
{% include table.html props="cornerRadius,unheardOf" source="MarkDef" %}

## Quokka Example
<span class="vl-example" data-name="hop"></span>
```js
## not a heading
```
"""
REPOSITORY = {
    "site/docs/mark/quokka.md": PAGE,
    "examples/specs/hop.vl.json": json.dumps({"$schema": "v6", "data": {"url": "cars.json"}, "mark": "bar"}),
}


@pytest.fixture
def repository(tmp_path):
    for name, text in REPOSITORY.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def serve(monkeypatch):
    """Points the download at a loopback server that answers with the given status and body."""

    def start(status, body):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body)

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=lambda: (server.handle_request(), server.server_close()), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(sync, "ARCHIVE_URL", f"http://127.0.0.1:{server.server_port}/vega-lite.tar.gz")

    return start


def build_archive():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in REPOSITORY.items():
            member = tarfile.TarInfo(f"vega-lite-6/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("file", "share"), [("queries.tsv", 0.9), ("paraphrases.tsv", 0.8), ("untuned.tsv", 0.5), ("fresh.tsv", 0.85)]
)
def test_everyday_wording_finds_its_section(file, share):
    cases = [line.split("\t") for line in Path(__file__).with_name(file).read_text("utf-8").splitlines()]
    assert {title for _, title in cases} <= {section.title for section in corpus.load_guide_sections()}
    missed = [
        query for query, title in cases if title not in [section.title for section in search_sections(query, limit=3)]
    ]
    assert len(missed) <= len(cases) * (1 - share), missed


def test_a_property_is_found_by_its_name_or_a_near_one():
    (exact, *_) = search_sections("cornerRadiusTopLeft")
    assert exact.source == "schema" and exact.text.startswith("`cornerRadiusTopLeft` (number")
    assert search_sections("labelRotation")[0].title == "Axes: Label angle"


@given(st.text(), st.integers(30, 2000))
@example('"bar" AND (NEAR* -x:^ {a}', 100)
@example("running total", 60)
def test_any_text_is_accepted_and_results_fit_the_budget(query, budget):
    matches = search_sections(query, budget=budget)
    assert sum(len(section.title) + len(section.text) for section in matches) <= budget * CHARACTERS_PER_TOKEN
    assert all(section.text.count("```") % 2 == 0 for section in matches)


def test_sync_fills_in_tables_and_examples(repository):
    assert search_sections("quokka") == []
    assert sync.sync_docs(repository) == 3
    matches = {section.title: section.text for section in search_sections("quokka")}
    assert matches["Quokka"] == "A quokka mark."
    assert matches["Quokka: Quokka Properties"].startswith("- `cornerRadius` (number | ExprRef): The radius")
    assert '{"data":{"name":"table"},"mark":"bar"}' in matches["Quokka: Quokka Example"]


def test_a_wrong_directory_keeps_the_synced_sections(repository):
    sync.sync_docs(repository)
    with pytest.raises(ChartChatError, match="no pages in site/docs"):
        sync.sync_docs(repository / "site")
    assert search_sections("quokka")


def test_sync_downloads_the_repository(serve):
    serve(200, build_archive())
    assert sync.sync_docs() == 3


@pytest.mark.parametrize(("status", "body"), [(404, b""), (200, b"<html>"), (200, build_archive()[:150])], ids=range(3))
def test_a_failed_download_suggests_a_local_directory(serve, status, body):
    serve(status, body)
    with pytest.raises(ChartChatError, match="--from DIR"):
        sync.sync_docs()
