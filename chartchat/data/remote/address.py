"""Database addresses. Parsing removes their passwords, which are kept only in this process's memory."""

import glob
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from chartchat.redaction import register_secrets, unwrap_url

Engine = Literal["postgres", "spark", "duckdb", "sqlite", "parquet"]

_SCHEMES: dict[str, Engine] = {"postgresql": "postgres", "postgres": "postgres", "sc": "spark"}
_SECRET_OPTION = re.compile(
    r"(?<=[?&])(\w*(?:password|secret|key)(?<!sslkey))=([^&]*?)(?:&|(?=#[\w.,]*$)|$)"
    r"|;([\w-]*(?:token|password|secret|key|authorization))=([^;#]*)",
    re.IGNORECASE,
)
# The password runs to the last "@", because people paste ones that hold "@", "/" or "#" unescaped.
_USER_PASSWORD = re.compile(r"(\w[\w+]*://[^:/]*):(?!\d+/[^@]*[?;]\w+=)(.*)@", re.DOTALL)
_secrets: dict[str, dict[str, str]] = {}


@dataclass(frozen=True)
class Address:
    """`location` is a URL without its secrets, or an absolute path. `tables` are the names after a "#"."""

    engine: Engine | None
    location: str
    tables: tuple[str, ...] = ()

    @classmethod
    def parse(cls, origin: str) -> Address:
        register_secrets(origin)
        origin = unwrap_url(origin)
        is_url = "://" in origin
        origin = origin.removeprefix("jdbc:") if is_url else origin
        public, secrets = _split_secrets(origin) if is_url else (origin, {})
        location, separator, table_list = public.rpartition("#")
        if not separator or (not is_url and not _detect_file_engine(Path(location).expanduser())):
            location, table_list = public, ""
        tables = tuple(name.strip() for name in table_list.split(",") if name.strip())
        if not is_url:
            path = Path(location).expanduser().absolute()
            return cls(
                _detect_file_engine(path) or ("parquet" if _is_parquet_dataset(path) else None), str(path), tables
            )
        scheme, rest = location.rstrip("?&").split("://", 1)
        scheme = scheme.lower().split("+")[0]  # SQLAlchemy's addresses name a driver
        if secrets:
            _secrets[f"{scheme}://{rest}"] = secrets
        return cls(_SCHEMES.get(scheme), f"{scheme}://{rest}", tables)

    def __str__(self) -> str:
        return self.location + (f"#{','.join(self.tables)}" if self.tables else "")

    def list_files(self) -> list[str]:
        """Return the paths of the data files, which is empty for a server."""
        if self.engine == "parquet":
            pattern = f"{glob.escape(self.location)}/**/*" if Path(self.location).is_dir() else self.location
            matches = glob.glob(pattern, recursive=True)  # noqa: PTH207 (the pattern may start anywhere in the path)
            return sorted(file for file in matches if _is_parquet(Path(file)) and "/_temporary/" not in file)
        return [] if "://" in self.location else [self.location, f"{self.location}-wal", f"{self.location}.wal"]

    def compute_fingerprint(self) -> str:
        return fingerprint_files(self.list_files())


def get_secrets(location: str) -> dict[str, str]:
    """Return the options, such as `password`, that were given with `location` earlier in this process."""
    return _secrets.get(location, {})


def redact_secrets(text: str, location: str) -> str:
    for secret in filter(None, get_secrets(location).values()):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text


def fingerprint_files(files: Iterable[str]) -> str:
    """Return a hash of the sizes and modification times of `files`, or "" if none exists."""
    stats = [(file, Path(file).stat()) for file in files if Path(file).is_file()]
    signatures = [(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats if stat.st_size]
    return hashlib.sha256(repr(signatures).encode()).hexdigest()[:24] if signatures else ""


def _split_secrets(url: str) -> tuple[str, dict[str, str]]:
    secrets = {}
    if match := _USER_PASSWORD.match(url):
        secrets["password"] = unquote(match[2])
        url = f"{match[1]}@{url[match.end() :]}"
    for option in _SECRET_OPTION.finditer(url):
        secrets[option[1] or option[3]] = unquote(option[2] or option[4] or "")
    return _SECRET_OPTION.sub("", url), secrets


def _detect_file_engine(path: Path) -> Engine | None:
    """Return the engine of `path` from its magic bytes, since SQLite and DuckDB files both use .db."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            header = file.read(16)
    except OSError, ValueError:
        return None
    return (
        "sqlite"
        if header == b"SQLite format 3\0"
        else "duckdb"
        if header[8:12] == b"DUCK" and b"\0" in header
        else None
    )


def _is_parquet_dataset(path: Path) -> bool:
    try:
        if path.exists():
            return path.is_dir()
    except OSError:
        return False
    return any(character in str(path) for character in "*?[") and path.suffix.lower() in ("", ".parquet", ".pq")


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq") and not path.name.startswith("_") and path.is_file()
