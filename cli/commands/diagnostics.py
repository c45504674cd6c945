"""The checks that `doctor` runs."""

from collections.abc import Callable
from dataclasses import dataclass

from chartchat import settings
from chartchat.chart import fonts, render
from chartchat.data.reading.snapshots import store as snapshots
from chartchat.errors import ChartChatError, StoreError
from chartchat.models import selection
from chartchat.projects import database
from chartchat.projects.store import Store

SAMPLE_LETTER_BY_SCRIPT = {
    "Latin": "é",
    "Greek": "λ",
    "Cyrillic": "ж",
    "Arabic": "ع",
    "Hindi": "क",
    "Chinese": "中",
    "Korean": "한",
}


@dataclass(frozen=True)
class CheckResult:
    part: str
    ok: bool
    detail: str


def run_checks() -> list[CheckResult]:
    checks = {
        "store": _check_store,
        "renderer": _check_renderer,
        "fonts": _check_fonts,
        "terminal": _check_terminal,
        "model": _check_model,
    }
    return [_run_check(part, check) for part, check in checks.items()]


def _run_check(part: str, check: Callable[[], str]) -> CheckResult:
    try:
        return CheckResult(part, True, check())
    except ChartChatError as error:
        return CheckResult(part, False, str(error))


def _check_store() -> str:
    home = settings.get_store_directory()
    with snapshots.create_draft_directory(), database.open_transaction(home, write=True) as db:
        if (verdict := db.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
            raise StoreError(f"The store in {home} is damaged: {verdict}")
    megabytes = sum(file.stat().st_size for file in home.rglob("*") if file.is_file()) / 1e6
    project_count = len(Store(home).list_projects())
    return (
        f"{home}: format {len(database.MIGRATIONS)}, "
        f"{project_count} project{'s' * (project_count != 1)}, {megabytes:.1f} MB"
    )


def _check_renderer() -> str:
    return f"drew a test picture of {len(render.render_png({'data': {'values': [{}]}, 'mark': 'point'}, 1)):,} bytes"


def _check_fonts() -> str:
    missing_scripts = [
        script for script, letter in SAMPLE_LETTER_BY_SCRIPT.items() if fonts.find_missing_glyphs(letter)
    ]
    if missing_scripts:
        return f"none for {', '.join(missing_scripts)}; if your labels need one, install the Noto fonts"
    return f"found for {', '.join(SAMPLE_LETTER_BY_SCRIPT)}"


def _check_terminal() -> str:
    from chartchat.cli.tui import graphics

    return graphics.describe_graphics()


def _check_model() -> str:
    configured = settings.load_settings()
    if not configured.has_model:
        return "builtin, which needs no key; `chart-chat model NAME` connects a model"
    roles = {configured.get_model(role): role for role in settings.ROLES}
    probes = [selection.probe_model(configured, role) for role in roles.values()]
    return "; ".join(map(str, probes))
