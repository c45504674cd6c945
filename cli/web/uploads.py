"""Files sent by the page. Each is kept in the store, under a random id, for as long as a project reads it."""

import re
import secrets
import shutil
import time
from collections.abc import AsyncIterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from chartchat import settings
from chartchat.errors import DataError
from chartchat.projects.store import Store

MAX_NAME_BYTES = 200
PENDING_SUFFIX = ".pending"  # marks an upload that no project has read yet, which must not be deleted as unused
PENDING_TIMEOUT_SECONDS = 24 * 3600
_UPLOAD_ID = re.compile(r"[0-9a-f]{32}")
_UNSAFE_CHARACTERS = re.compile(r'[\x00-\x1f\x7f*?:"<>|]')


class UploadTooLargeError(DataError):
    def __init__(self, name: str, max_bytes: int) -> None:
        super().__init__(f"{name} is over the limit of {max_bytes / 1e9:g} GB.")


def sanitize_file_name(name: str) -> str:
    """Return the last component of `name`, without wildcards or control characters, and with its suffix kept."""
    base_name = _UNSAFE_CHARACTERS.sub("_", re.split(r"[/\\]", name)[-1]).strip(". ")
    return base_name.encode(errors="replace")[-MAX_NAME_BYTES:].decode(errors="ignore") or "data"


async def save_upload(name: str, chunks: AsyncIterable[bytes], max_bytes: int) -> str:
    """Stream `chunks` to a file called `name`, and return its upload id. Nothing is left behind on failure."""
    directory, byte_count = _get_uploads_directory() / secrets.token_hex(16), 0
    try:
        directory.parent.mkdir(exist_ok=True)
        directory.with_suffix(PENDING_SUFFIX).touch()
        directory.mkdir()
        with (directory / sanitize_file_name(name)).open("xb") as file:
            async for chunk in chunks:
                if (byte_count := byte_count + len(chunk)) > max_bytes:
                    raise UploadTooLargeError(name, max_bytes)
                file.write(chunk)
    except BaseException as error:
        _delete_upload(directory)
        if isinstance(error, OSError):
            raise DataError(f"Cannot keep a copy of {name} in the store: {error.strerror}.") from error
        raise
    return directory.name


@contextmanager
def claim_uploads(upload_ids: Sequence[str]) -> Iterator[list[Path]]:
    """Yield the paths of the pending `upload_ids`. On exit, delete every upload that no project reads."""
    directories = [_get_uploads_directory() / upload_id for upload_id in upload_ids if _UPLOAD_ID.fullmatch(upload_id)]
    markers = [directory.with_suffix(PENDING_SUFFIX) for directory in directories]
    if not markers or len(markers) < len(upload_ids) or not all(marker.exists() for marker in markers):
        raise DataError("That upload is not known. Choose the file again.")
    try:
        yield [path for directory in directories for path in directory.iterdir()]
    finally:
        for marker in markers:
            marker.unlink(missing_ok=True)
        delete_unused_uploads()


def delete_unused_uploads() -> None:
    # Markers are read before projects, so an upload that is claimed meanwhile is seen in one or the other.
    candidates = [path for path in _get_uploads_directory().glob("*/") if not _is_pending(path)]
    sources = Store(settings.get_store_directory()).list_retained_sources() if candidates else []
    used_ids = {Path(source.location).parent.name for source in sources}
    for directory in candidates:
        if directory.name not in used_ids:
            _delete_upload(directory)


def _get_uploads_directory() -> Path:
    return settings.get_store_directory() / "uploads"


def _is_pending(directory: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - directory.with_suffix(PENDING_SUFFIX).stat().st_mtime < PENDING_TIMEOUT_SECONDS
    return False


def _delete_upload(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    with suppress(OSError):
        directory.with_suffix(PENDING_SUFFIX).unlink()
