"""The manual's examples run, its link targets exist, and its command reference is current."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from chartchat.cli.main import main
from chartchat.sample import SALES

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def extract_examples(page):
    """Yield each Python block of `page` as a string, and each `chart-chat` line of a bash block as an argument list."""
    for language, code in CODE_BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield code
        else:
            lines = code.replace("\\\n", " ").splitlines()
            yield from (shlex.split(line, comments=True)[1:] for line in lines if line.startswith("chart-chat "))


@pytest.mark.parametrize("page", [page for page in PAGES if any(extract_examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SALES, tmp_path)
    namespace = {}
    for example in extract_examples(page):
        if isinstance(example, str):
            exec(example, namespace)
            continue
        with pytest.raises(SystemExit) as exit_info:
            main(example)
        assert exit_info.value.code == 0, example


def test_link_targets_exist_and_the_readme_lists_every_page():
    links = {
        (page, (page.parent / target).resolve())
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    }
    assert [link for link in links if not link[1].exists()] == []
    assert {target for page, target in links if page == PAGES[0]} >= set(PAGES[1:])


def test_the_command_reference_is_current():
    arguments = ["chartchat.cli.commands.app", "utils", "docs", "--name", "chart-chat", "--title", "Command reference"]
    result = subprocess.run([sys.executable, "-m", "typer", *arguments], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == (ROOT / "docs/cli.md").read_text(encoding="utf-8").strip(), "Run `make reference`."
