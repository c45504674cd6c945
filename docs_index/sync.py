"""Adds Vega-Lite's own pages to the search, with their property tables and examples filled in."""

import io
import json
import re
import tarfile
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from chartchat import cancel
from chartchat.docs_index import corpus, properties
from chartchat.docs_index.section import Section, split_sections
from chartchat.errors import ChartChatError
from chartchat.events import Progress, emit_event

VERSION = "6.4.3"
ARCHIVE_URL = f"https://github.com/vega/vega-lite/archive/refs/tags/v{VERSION}.tar.gz"
_INCLUDED_PATHS = re.compile(r"site/docs/.+\.md|examples/specs/.+\.vl\.json")
_MAX_EXAMPLE_CHARACTERS = 1500

_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
_TABLE = re.compile(r"\{%-? *include table\.html(.*?)%\}", re.DOTALL)
_EXAMPLE = re.compile(r'<(div|span)([^>]*class="vl-example[^>]*)>\s*</\1>')
_JEKYLL_MARKUP = re.compile(
    r"^#+ Documentation Overview$|^- TOC$|<!--.*?-->|\{%.*?%\}|\{\{ *site\.\w+ *\}\}|\{[:.][#. a-z][^}\n]*\}",
    re.MULTILINE | re.DOTALL,
)


def sync_docs(directory: Path | None = None) -> int:
    """Replace the synced sections with those of the Vega-Lite repository in `directory`, or of a download. Return their
    count.
    """
    files = _download_repository() if directory is None else _read_repository(directory)
    pages = sorted(name for name in files if name.endswith(".md"))
    sections = [section for name in pages for section in _parse_page(name, files)]
    if not sections:
        raise ChartChatError(
            f"{directory or ARCHIVE_URL} has no pages in site/docs. Give a copy of Vega-Lite's repository."
        )
    corpus.save_synced_sections(sections)
    return len(sections)


def _read_repository(directory: Path) -> dict[str, str]:
    paths = [*directory.glob("site/docs/**/*.md"), *directory.glob("examples/specs/**/*.vl.json")]
    try:
        return {path.relative_to(directory).as_posix(): path.read_text("utf-8", "replace") for path in paths}
    except OSError as error:
        raise ChartChatError(f"Cannot read {error.filename}: {error.strerror}. Check the folder.") from error


def _download_repository() -> dict[str, str]:
    """Return the included files of the archive by path. It is streamed, and nothing is written to disk."""
    emit_event(Progress(f"Downloading Vega-Lite {VERSION}"))
    files = {}
    try:
        with urlopen(ARCHIVE_URL, timeout=30) as response, tarfile.open(fileobj=response, mode="r|gz") as archive:
            for member in archive:
                cancel.raise_if_cancelled()
                name = member.name.partition("/")[2]
                if member.isfile() and _INCLUDED_PATHS.fullmatch(name):
                    files[name] = (archive.extractfile(member) or io.BytesIO()).read().decode("utf-8", "replace")
    except (OSError, HTTPException, tarfile.TarError) as error:
        raise ChartChatError(
            f"Cannot download {ARCHIVE_URL}: {error}. With a copy of the repository, "
            f"run: chart-chat docs sync --from DIR"
        ) from error
    return files


def _parse_page(name: str, files: Mapping[str, str]) -> list[Section]:
    front_matter = _FRONT_MATTER.match(files[name])
    title = re.search(r"^title: *(.+)", front_matter[1], re.MULTILINE) if front_matter else None
    text = _TABLE.sub(lambda table: _render_property_table(table[1]), _FRONT_MATTER.sub("", files[name]))
    text = properties.strip_links(
        _EXAMPLE.sub(lambda match: _render_example(match[2], files), _JEKYLL_MARKUP.sub("", text))
    )
    return split_sections(title[1] if title else Path(name).stem, re.sub(r"\n{3,}", "\n\n", text), "vega-lite")


def _render_property_table(attributes: str) -> str:
    property_schemas = properties.get_definition_properties(_get_attribute(attributes, "source"))
    names = [name.strip() for name in _get_attribute(attributes, "props").split(",")]
    return "\n".join(
        f"- {properties.describe_property(name, property_schemas[name])}" for name in names if name in property_schemas
    )


def _render_example(attributes: str, files: Mapping[str, str]) -> str:
    """Return the example's spec on one line, with named data, since validation rejects URLs and inline rows."""
    path = Path(
        "examples/specs", _get_attribute(attributes, "data-dir"), _get_attribute(attributes, "data-name") + ".vl.json"
    )
    try:
        spec = json.loads(files[path.as_posix()], object_hook=_replace_data_source)
    except KeyError, ValueError:
        return ""
    text = json.dumps(spec, separators=(",", ":"), ensure_ascii=False)
    return f"```json\n{text}\n```" if len(text) <= _MAX_EXAMPLE_CHARACTERS else ""


def _replace_data_source(node: dict[str, object]) -> dict[str, object]:
    if isinstance(data := node.get("data"), dict) and data.keys() & {"url", "values"}:
        node["data"] = {"name": "table"}
    return {key: value for key, value in node.items() if key not in ("$schema", "description")}


def _get_attribute(attributes: str, name: str) -> str:
    match = re.search(rf'{name} *= *"([^"]*)"', attributes)
    return match[1] if match else ""
