"""Headless Chromium with no network, for pages on disk or on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def dump_dom(page, *, time_zone="UTC", timeout_ms=3000):
    """Return the HTML of the file `page` after its scripts have run."""
    return _run_chromium(page, ["--dump-dom"], time_zone, timeout_ms)


def take_screenshot(page, path, *, size=(1280, 800), time_zone="UTC", timeout_ms=3000):
    _run_chromium(page, [f"--screenshot={path}", f"--window-size={size[0]},{size[1]}"], time_zone, timeout_ms)
    return Path(path)


@contextmanager
def open_page():
    """Yield a Playwright page in the Chromium on PATH."""
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=_find_chromium(), args=FLAGS)) as chromium,
    ):
        yield chromium.new_page(viewport={"width": 1360, "height": 820})


def _find_chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    return program or pytest.fail("These tests need Chromium on PATH.")


def _run_chromium(page, flags, time_zone, timeout_ms):
    address, timeout_flag = Path(page).absolute().as_uri(), f"--virtual-time-budget={timeout_ms}"
    root_flags = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [_find_chromium(), *FLAGS, *root_flags, f"--user-data-dir={profile}", timeout_flag, *flags, address]
        completed = subprocess.run(
            command, capture_output=True, env=os.environ | {"TZ": time_zone}, timeout=120, check=True
        )
    return completed.stdout.decode()
