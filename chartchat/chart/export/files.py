"""Atomic file writes."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from chartchat.errors import RenderError


def write_atomically(path: str | Path, content: bytes, protect: Collection[Path] = ()) -> Path:
    """Replace `path` atomically. Raise RenderError if it is, or links to, a file in `protect`."""
    path = Path(path).expanduser()
    try:
        target = path.resolve()
        if any(is_same_file(target, Path(source)) for source in protect):
            raise RenderError(f"{path} is a source of this project, and is never overwritten. Choose another name.")
        if target.exists() and not target.is_file():
            raise RenderError(f"{path} is not a plain file. Choose another name.")
        # A rename needs only write permission on the directory, so check the file's own mode.
        if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise RenderError(f"{path} is read-only. Choose another name.")
        target.parent.mkdir(parents=True, exist_ok=True)
        _replace_file(target, content)
    except FileExistsError as error:
        raise RenderError(f"Cannot write {path}: {error.filename} is not a folder. Choose another path.") from error
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise RenderError(f"Cannot write {path}: {cause}. Choose another path.") from error
    return path


def is_same_file(target: Path, source: Path) -> bool:
    try:
        return target.samefile(source)
    except OSError:
        return target == source.resolve()


def _replace_file(target: Path, content: bytes) -> None:
    temporary_path = target.with_name(f".chartchat-{os.urandom(6).hex()}.part")
    try:
        with temporary_path.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary_path)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)
