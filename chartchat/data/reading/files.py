"""Import a file, pipe or data frame through the snapshot cache."""

import hashlib
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from chartchat.data.reading.options import ReadOptions
from chartchat.data.reading.snapshots import store
from chartchat.data.table import Source
from chartchat.errors import DataError, find_close_matches

READER_VERSION = 10  # part of the cache key: increment it when the same file would be read differently
STDIN, FRAME = "stdin", "frame"
_INPUT_FILENAME = "input"  # the saved copy of a pipe or frame, which a correction reads again


def read_origin(origin: object, options: ReadOptions, *, force: bool = False) -> Source:
    """Import `origin`: a path, "-" or a data frame. With `force`, a file is cached by content, not by metadata."""
    if not isinstance(origin, str | Path):
        from chartchat.data.reading.formats.columnar import write_frame

        return _read_spooled_input(FRAME, lambda path: write_frame(origin, path), options)
    if str(origin) == "-":
        return _read_pipe(None, options)
    path = Path(origin).expanduser().absolute()
    if re.search("[\ud800-\udfff]", str(path)):
        raise DataError(f"The path of {origin} is not valid UTF-8, so it cannot be stored. Rename it.")
    try:
        if path.is_dir() or not path.exists():
            raise DataError(_describe_invalid_path(origin, path))
        return _read_file(path, options, force) if path.is_file() else _read_pipe(path, options)
    except OSError as error:
        raise DataError(f"Cannot read {path.name}: {error.strerror or error}.") from error


def read_parquet_stream(write_parquet: Callable[[Path], object]) -> Source:
    """Import the Parquet file that `write_parquet` writes to the path that it is given."""
    return _read_spooled_input(FRAME, write_parquet, ReadOptions())


def reread_spooled_input(source: Source, options: ReadOptions) -> Source:
    """Import the saved copy of the pipe or frame that `source` came from."""
    input_copy = Path(source.tables[0].path or "").with_name(_INPUT_FILENAME)
    return _read_spooled_input(source.location, lambda path: shutil.copyfile(input_copy, path), options)


def _read_file(path: Path, options: ReadOptions, force: bool) -> Source:
    stamp = get_file_stamp(path)
    # A program can restore a file's mtime after a write, but not its ctime.
    version = _compute_digest(path) if force else path.stat().st_ctime_ns
    cache_key = _build_cache_key(str(path), f"{stamp}-{version}", options)
    if cached := store.find_snapshot(cache_key):
        return cached
    with store.create_draft_directory() as directory:
        source = _import_file(path, Source(location=str(path), stamp=stamp, tables=()), directory, options)
        if get_file_stamp(path) != stamp:
            raise DataError(f"{path.name} changed while it was being read. Try again once it is saved.")
        return store.publish_snapshot(directory, cache_key, source)


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_pipe(pipe: Path | None, options: ReadOptions) -> Source:
    from chartchat.data.reading.importer import spool_stream

    if pipe is None:
        return _read_spooled_input(STDIN, lambda path: spool_stream(sys.stdin.buffer, path, STDIN), options)
    with pipe.open("rb") as stream:
        return _read_spooled_input(STDIN, lambda path: spool_stream(stream, path, STDIN), options)


def _read_spooled_input(location: str, write_input: Callable[[Path], object], options: ReadOptions) -> Source:
    """Import an input that has no path. `write_input` saves it, and its content digest is the cache key."""
    with store.create_draft_directory() as directory:
        try:
            write_input(directory / _INPUT_FILENAME)
        except OSError as error:
            raise DataError(f"Cannot keep the data from {location}: {error.strerror}.") from error
        cache_key = _build_cache_key(location, _compute_digest(directory / _INPUT_FILENAME), options)
        empty_source = Source(location=location, tables=())
        return store.find_snapshot(cache_key) or store.publish_snapshot(
            directory, cache_key, _import_file(directory / _INPUT_FILENAME, empty_source, directory, options)
        )


def _import_file(path: Path, empty_source: Source, directory: Path, options: ReadOptions) -> Source:
    from chartchat.data.reading.importer import FileImporter

    with store.create_draft_directory() as temp_directory:
        importer = FileImporter(Path(empty_source.location).name, directory, temp_directory, options)
        tables = importer.import_tables(path)
    return empty_source.model_copy(update={"tables": tuple(tables), "corrections": tuple(importer.corrections)})


def _describe_invalid_path(origin: object, path: Path) -> str:
    if str(origin).lower().startswith(("http://", "https://")):
        return "Web addresses are not fetched. Download the file, and name it."
    if path.is_dir():
        return f"{origin} is a folder. Name the files in it."
    if path.is_symlink():
        return f"{origin} is a link that leads to no file."
    suggestions = find_close_matches(path.name, (file.name for file in path.parent.glob("*")), 1)
    return f"There is no file {origin}." + (f" Did you mean {suggestions[0]}?" if suggestions else "")


def get_file_stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}-{status.st_mtime_ns}"


def _build_cache_key(location: str, stamp: str, options: ReadOptions) -> str:
    return hashlib.sha256(repr((READER_VERSION, location, stamp, options)).encode()).hexdigest()[:32]
