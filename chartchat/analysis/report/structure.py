"""Validate the structure of a report's HTML before it is written."""

import json
from collections import Counter
from html.parser import HTMLParser

from chartchat.errors import RenderError

VOID_TAGS = {"meta", "img", "br"}
SCRIPT_COUNT = 3  # Vega, the charts' specs, and the code that draws them


def validate_page(page: str, chart_count: int) -> None:
    parser = _StructureParser()
    parser.feed(page)
    parser.close()
    errors = [*parser.errors, *(f"<{tag}> is never closed" for tag in parser.open_tags)]
    errors += [f"the id {name!r} is used twice" for name, uses in parser.ids.items() if uses > 1]
    errors += [f"the link #{name} leads nowhere" for name in parser.links if name not in parser.ids]
    expected = {"h1": 1, "script": SCRIPT_COUNT, "figure": chart_count}
    errors += [f"it has {parser.tags[tag]} <{tag}>, not {n}" for tag, n in expected.items() if parser.tags[tag] != n]
    if not errors and len(json.loads(parser.specs or "[]")) != chart_count:
        errors.append("a chart has no spec")
    if errors:
        raise RenderError(f"The report was not written, because {errors[0]}. Export its charts one by one instead.")


class _StructureParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []
        self.open_tags: list[str] = []
        self.links: list[str] = []
        self.ids: Counter[str] = Counter()
        self.tags: Counter[str] = Counter()
        self.specs = ""
        self._in_specs = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self.tags[tag] += 1
        self.ids.update([attributes["id"]] if "id" in attributes else [])
        self.open_tags += [] if tag in VOID_TAGS else [tag]
        self._in_specs = attributes.get("id") == "specs"
        url = attributes.get("href") or attributes.get("src") or "data:"
        if url.startswith("#"):
            self.links.append(url[1:])
        elif not url.startswith("data:"):
            self.errors.append(f"<{tag}> needs the network")
        if any(name.startswith("on") for name in attributes):
            self.errors.append(f"<{tag}> carries a script")

    def handle_endtag(self, tag: str) -> None:
        self._in_specs = False
        if self.open_tags[-1:] == [tag]:
            self.open_tags.pop()
        else:
            self.errors.append(f"</{tag}> closes nothing")

    def handle_data(self, data: str) -> None:
        self.specs += data if self._in_specs else ""
