"""The searchable sections: our guide, the schema's descriptions, and Vega-Lite's own pages once synced."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from chartchat import settings
from chartchat.docs_index import properties
from chartchat.docs_index.section import Section, split_sections
from chartchat.errors import ChartChatError

GUIDE_DIRECTORY = Path(__file__).parent / "guide"


def load_all_sections() -> list[Section]:
    return [*load_guide_sections(), *load_synced_sections(), *properties.build_property_sections()]


def load_guide_sections() -> list[Section]:
    pages = (page.read_text(encoding="utf-8").partition("\n") for page in sorted(GUIDE_DIRECTORY.glob("*.md")))
    return [section for title, _, body in pages for section in split_sections(title.removeprefix("# "), body, "guide")]


def get_synced_path() -> Path:
    return settings.get_store_directory() / "vega-lite-docs.json"


def load_synced_sections() -> list[Section]:
    file = get_synced_path()
    try:
        return [Section(**fields) for fields in json.loads(file.read_bytes())] if file.exists() else []
    except (ValueError, TypeError) as error:
        raise ChartChatError(f"{file} is damaged. Delete it, or run: chart-chat docs sync") from error


def save_synced_sections(sections: Iterable[Section]) -> None:
    temporary_path = get_synced_path().with_suffix(f".{os.getpid()}.part")
    temporary_path.write_text(json.dumps([asdict(section) for section in sections]), encoding="utf-8")
    temporary_path.replace(get_synced_path())
