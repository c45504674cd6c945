"""Whatever happens to a process or its disk, no finished turn is lost and no process is left behind."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import chartchat
from support import shop

pytestmark = pytest.mark.live
REQUESTS = ["total takings by town", "split it by line", "only 2024", "total items by line", "add value labels"]
# Prints a line when it is ready, and one after each turn that has finished.
WORKER_SCRIPT = f"""
import itertools, sys, chartchat
project = chartchat.open(sys.argv[1])
chartchat.open({{file!r}}).ask({REQUESTS[0]!r})
print(project.id, flush=True)
for request in itertools.islice(itertools.cycle({REQUESTS!r}), int(sys.argv[2])):
    print(project.ask(request).status, flush=True)
"""


@pytest.fixture
def start_worker(shop_file):
    def start(target, turns):
        command = [sys.executable, "-c", WORKER_SCRIPT.format(file=str(shop_file)), str(target), str(turns)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    return start


def find_store_processes(home):
    """The live processes that were started with this store."""
    pids = []
    for directory in Path("/proc").glob("[0-9]*"):
        try:
            pids += [int(directory.name)] * (
                f"CHARTCHAT_HOME={home}\0".encode() in (directory / "environ").read_bytes()
            )
        except OSError:
            continue
    return pids


def assert_store_integrity(home):
    with closing(sqlite3.connect(home / "projects.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def assert_no_orphan_processes(home, allowed=()):
    for _ in range(100):
        if not (orphans := set(find_store_processes(home)) - set(allowed)):
            return
        time.sleep(0.05)
    pytest.fail(f"left running: {orphans}")


def test_fifty_kills_at_random_moments(start_worker, home, shop_file):
    rng, project = random.Random(8), chartchat.open(shop_file)
    project.ask(REQUESTS[0])
    own = find_store_processes(home)
    for _ in range(50):
        before = len(project.turns())
        with start_worker(project.id, 10_000) as child:
            child.stdout.readline()
            assert len(set(find_store_processes(home)) - set(own)) == 2  # the child and its renderer
            time.sleep(rng.uniform(0, 0.8))
            child.kill()
            finished = child.stdout.read().split()
        turns = project.turns()
        assert set(finished) <= {"done"}
        assert len(turns) - before in (len(finished), len(finished) + 1)  # a turn commits before it is announced
        assert project.chart.version == turns[-1].versions[-1]
        assert project.chart.png().startswith(b"\x89PNG")
        assert_no_orphan_processes(home, own)
    assert len(project.turns()) > 10
    assert_store_integrity(home)


def test_eight_processes_on_one_store(start_worker, home, shop_file):
    shared = chartchat.open(shop_file)
    children = [start_worker(shared.id if number % 2 else shop_file, 10) for number in range(8)]
    printed = [child.communicate()[0].split() for child in children]
    assert [child.returncode for child in children] == [0] * 8
    assert [len(lines) for lines in printed] == [11] * 8
    assert len(shared.turns()) == 40
    for project, *statuses in printed[::2]:
        assert statuses == [turn.status for turn in chartchat.open(project).turns()] == ["done"] * 10
    assert_store_integrity(home)
    assert_no_orphan_processes(home)


def test_a_killed_renderer_is_replaced(start_worker, home, shop_file):
    with start_worker(shop_file, 40) as child:
        child.stdout.readline()
        statuses = []
        for number in range(40):
            statuses.append(child.stdout.readline().strip())
            if number in (3, 12, 21):
                time.sleep(number / 500)
                [renderer] = set(find_store_processes(home)) - {child.pid}
                os.kill(renderer, signal.SIGKILL)
    assert statuses == ["done"] * 40
    assert_no_orphan_processes(home)


def test_a_full_disk(tmp_path, shop_file):
    """The store and an export share a small real file system, in a mount namespace of the test's own."""
    disk, other = tmp_path / "disk", shop.write(tmp_path, shop.SHOP + "2025-04-01,Deal,Tea,9,1\n", "other.csv")
    disk.mkdir()
    script = f"""
        mount -t tmpfs -o size=2m tmpfs {disk}
        run() {{ {Path(sys.executable).with_name("chart-chat")} "$@" >/dev/null; echo $?; }}
        run ask {shop_file} "total takings by town" -o {disk}/chart.png
        cp {disk}/chart.png {tmp_path}/before.png
        cat /dev/zero >{disk}/filler 2>/dev/null
        run ask 1 "only 2024"
        run export 1 -o {disk}/chart.png
        run new {other}
        run report 1 -o {disk}/report.html
        cp {disk}/chart.png {tmp_path}/after.png
        rm {disk}/filler
        run ask 1 "add value labels"
        cp -r {disk}/home/. {tmp_path}/home
    """
    ended = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", script],
        env=os.environ | {"CHARTCHAT_HOME": str(disk / "home")},
        capture_output=True,
        text=True,
    )
    errors = [line for line in ended.stderr.splitlines() if line.startswith("chart-chat:")]
    assert ended.stdout.split() == ["0", "1", "1", "1", "1", "0"], ended.stderr
    assert "Traceback" not in ended.stderr
    assert len(errors) == 4
    assert all("full" in error or "space" in error for error in errors), errors
    assert (tmp_path / "after.png").read_bytes() == (tmp_path / "before.png").read_bytes()
    project = chartchat.open(1)
    assert [turn.request for turn in project.turns()] == ["total takings by town", "add value labels"]
    assert shop.plotted(project.chart) == shop.BY_TOWN
    assert_no_orphan_processes(disk / "home")
