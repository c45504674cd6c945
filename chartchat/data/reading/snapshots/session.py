"""The DuckDB connection of one import, with cancellation and progress."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from chartchat import cancel
from chartchat.data import engine
from chartchat.data.engine import quote_literal
from chartchat.events import Progress, emit_event

_POLL_SECONDS = 0.1


class ImportSession:
    def __init__(self, temp_directory: Path) -> None:
        self.temp_directory = temp_directory
        self.database = engine.open_connection()
        # DuckDB refuses this in a notebook that lacks ipywidgets. Progress is then reported without a fraction.
        with suppress(duckdb.InvalidInputException):
            self.database.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")

    def run_sql(self, sql: str) -> list[tuple[Any, ...]]:
        with cancel.interruptible(self.database.interrupt):
            return self.database.execute(sql).fetchall()

    def rewrite_parquet(self, select: str, path: Path) -> None:
        """Replace the file at `path` with the result of `select`, which may read it."""
        temp_path = self.temp_directory / "rewritten.parquet"
        self.write_parquet(select, temp_path, "Cleaning")
        temp_path.replace(path)

    def write_parquet(self, select: str, path: Path, stage: str) -> None:
        """Write `select` to `path` on a worker thread, while this one reports `stage` and handles cancellation."""
        options = "FORMAT parquet, COMPRESSION lz4, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT 4096"
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(self.database.execute, f"COPY ({select}) TO {quote_literal(str(path))} ({options})")
            try:
                while not wait([job], _POLL_SECONDS).done:
                    cancel.raise_if_cancelled()
                    percent = self.database.query_progress()
                    emit_event(Progress(stage, min(percent / 100, 1) if percent >= 0 else None))
            finally:
                while not job.done():
                    self.database.interrupt()
                    wait([job], _POLL_SECONDS)
            job.result()
