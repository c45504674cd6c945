"""The unit of the index, and the splitting of Markdown into sections."""

import re
from dataclasses import dataclass
from typing import Literal

Origin = Literal["guide", "vega-lite", "schema"]

_HEADING_OR_CODE = re.compile(r"^```.*?^```|^#{2,4} +(?P<heading>[^\n]+)$", re.MULTILINE | re.DOTALL)
_KEYWORDS = re.compile(r"^<!-- also: (.*?) -->\n", re.MULTILINE)


@dataclass(frozen=True)
class Section:
    """`keywords` are other words for the subject: they are searched and not shown."""

    title: str
    text: str
    source: Origin
    keywords: str = ""


def split_sections(page_title: str, markdown: str, source: Origin) -> list[Section]:
    """Return a section for each heading of `markdown`, titled "Page: Heading", and one for any text above the first."""
    headings = [match for match in _HEADING_OR_CODE.finditer(markdown) if match["heading"]]
    titles = [page_title, *(f"{page_title}: {match['heading'].strip()}" for match in headings)]
    starts = [0, *(match.end() for match in headings)]
    ends = [*(match.start() for match in headings), len(markdown)]
    bodies = [markdown[start:end] for start, end in zip(starts, ends, strict=True)]
    return [
        Section(title, text, source, " ".join(_KEYWORDS.findall(body)))
        for title, body in zip(titles, bodies, strict=True)
        if (text := _KEYWORDS.sub("", body).strip())
    ]
