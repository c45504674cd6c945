"""Recognize the requests that are not about the numbers of one chart: undo, advice, export, corrections and reports."""

import re
from typing import Any

from chartchat.agent.builtin.suggestions import describe_tables, format_advice
from chartchat.agent.plan import Plan
from chartchat.data.dataset import Dataset
from chartchat.data.table import Correction
from chartchat.parser.links import find_links

_POLITE = r"(?:(?:please|pls|ok|okay|oops|no|actually|sorry|now|just|can you|could you|would you)[,\s]+)*"
_END = r"(?:[,\s]+(?:please|pls|thanks))?[\s.!?]*"
_WHOLE_REQUESTS = {
    "undo": r"(?:undo|revert|roll back|go back|never ?mind|(?:take|put|change) (?:it|that) back"
    r"|(?:back to the )?previous version)"
    r"(?: (?:that|this|it|(?:the |my )?(?:last|previous) (?:change|step|one|edit)))?",
    "redo": r"redo(?: (?:that|it|the last (?:change|step|one)))?",
    "dashboard": r"(?:(?:make|build|create|give|show|generate)(?: me)? )?(?:an? )?(?:\w+ )?dashboard(?: (?:of|from"
    r"|for) (?:this|the|my)(?: \w+)?)?",
}
_EXPLORE = re.compile(
    r"\b(?:interesting|insights?|explore|stands? out\W*$|anything unusual|surprise me|surprising|key findings"
    r"|notable|noteworthy"
    r"|what should i know|takeaways?|what(?: i|'|)s going on|(?:find|any) patterns)"
)
_ADVISE = re.compile(
    r"\b(?:suggest(?:ions?)?|recommend(?:ations?)?|advi[cs]e|ideas?|useful|what (?:can|should|could) (?:i|you)"
    r"|where (?:do|should) i start"
    r"|wh(?:ich|at) (?:(?:kind|type)s? of )?(?:chart|graph|visuali[sz]ation)|best (?:way to|chart)|how should i"
    r"|^help\W*$|^h(?:i|ello)\W*$)"
)
_DESCRIBE = re.compile(
    r"\b(?:wh(?:at|ich) (?:columns|fields|tables|sheets|data)|(?:list|show)(?: me)? the (?:columns|fields)"
    r"|what(?: i|'|)s in th(?:is|e)"
    r"|(?:describe|summari[sz]e|about) (?:this|the) ?(?:data|dataset|file|table|\W*$))"
)
_EXPORT = re.compile(
    r"(?:^|[,;.]\s*|\s)(?:(?:and|then|now|please|can you|could you)\s+)*(?:save|export|download|write)\s+"
    r"(?:(?:it|this|that|the|a|my|chart|plot|graph|picture|image|as|to|into|in|file)\s+)*"
    r"""(?:["“'](?P<quoted>[^"”']+\.\w{2,5})["”']|(?P<path>\S+\.[A-Za-z]{2,5})|(?P<format>png|svg|pdf|html|pptx"""
    r"""|xlsx|csv|json)(?: file)?)"""
    rf"{_END}$",
    re.IGNORECASE,
)
_VAGUE_EXPORT = re.compile(rf"{_POLITE}(?:save|export|download)(?: (?:it|this|that|the chart))?{_END}")
_CORRECTIONS: list[tuple[str, str, str | None]] = [  # a field of Correction, its pattern, and its value unless matched
    (
        "date_order",
        r"\bdays? (?:comes? )?first|\bdmy\b|\bdd[/ -]mm|\bday before month|dates? (?:are|is) day[/ -]month",
        "dmy",
    ),
    (
        "date_order",
        r"\bmonths? (?:comes? )?first|\bmdy\b|\bmm[/ -]dd|\bmonth before day|dates? (?:are|is) month[/ -]day",
        "mdy",
    ),
    ("date_order", r"\byears? (?:comes? )?first|\bymd\b", "ymd"),
    (
        "decimal",
        r"decimal comma|commas? (?:\w+ ){0,2}decimal|decimal (?:mark|separator) is a comma|dots? (?:is|are) thousands",
        ",",
    ),
    (
        "decimal",
        r"decimal (?:point|dot)|(?:dot|point)s? (?:\w+ ){1,2}decimal|decimal (?:mark|separator) is a (?:point|dot)"
        r"|commas? (?:is|are) thousands|thousands comma",
        ".",
    ),
    ("header_row", r"(?:headers?|heading row|column (?:names|headings))\D*\b(?:row|line) (\d{1,6})\b", None),
    ("header_row", r"\brow (\d{1,6})\b\D*\bheader", None),
    ("cells", r"\b([a-z]{1,3}\d{1,7}:[a-z]{1,3}\d{1,7})\b", None),
    ("sentinel", r"^\W*\d[\d.,]* (?:is|means) missing", "missing"),
    ("sentinel", r"^\W*\d[\d.,]* is a (?:real )?(?:number|value)", "number"),
    ("encoding", r"\bencoding (?:is |to )?([a-z]+[-_]?\d[\w-]*)", None),
]
_COLUMN_KINDS = {
    "category": "category|categories|categorical|label|group",
    "measure": "measure|number|numeric|quantity|amount",
    "time": "date|time|year",
    "identifier": "identifier|id|code",
    "text": "text|free text",
}
_COLUMN_KIND = re.compile(
    rf"{_POLITE}(?:(?:treat|read|interpret|consider) (?P<named>.+?) as|(?P<subject>.+?) (?:is|are)) (?:an? )?"
    rf"(?:{'|'.join(f'(?P<{kind}>{words})' for kind, words in _COLUMN_KINDS.items())})(?:,? not .+)?{_END}"
)
_REPORT_TITLE = re.compile(
    rf"""{_POLITE}(?:(?:call|title|name|rename) the report(?: """
    rf"""to| as)?|(?:set|change) the report(?:'s)? title to|report title:)\s+["“']?(.+?)["”']?\s*""",
    re.IGNORECASE,
)
_CHART_NUMBERS = r"charts? #?(?P<numbers>\d+(?:(?:,| and|, and) ?\d+)*)"
_REPORT_CHARTS = {
    "delete": rf"{_POLITE}(?:delete|drop|remove) {_CHART_NUMBERS}(?: from the report)?{_END}",
    "charts": rf"{_POLITE}(?=.*\breport\b)[a-z ]*?{_CHART_NUMBERS}[a-z ]*{_END}",
}
EVERY_TABLE = re.compile(
    r"\b(?:for |of |in |from )?(?:all(?: of)?(?: the)?|every|each(?: of the)?|per) (?:sheet|tab|table|file)s?\b",
    re.IGNORECASE,
)


def split_export(request: str) -> tuple[str, str | None]:
    """Return `request` without its closing "save it as PATH", and that path. A bare format saves as chart.FORMAT."""
    match = _EXPORT.search(request)
    if match is None:
        return request, None
    return request[: match.start()], match["quoted"] or match["path"] or f"chart.{match['format'].lower()}"


def plan_command(request: str, dataset: Dataset) -> Plan | None:
    """Return the plan for a request that is a command, or None for any other."""
    text = " ".join(request.lower().replace("’", "'").split())
    for intent, pattern in _WHOLE_REQUESTS.items():
        if re.fullmatch(f"{_POLITE}{pattern}{_END}", text):
            return Plan(intent=intent, sure=True)
    if title := _REPORT_TITLE.fullmatch(request.strip()):
        return Plan(intent="compose", arguments={"title": title[1]}, sure=True)
    for key, pattern in _REPORT_CHARTS.items():
        if match := re.fullmatch(pattern, text):
            return Plan(
                intent="compose", arguments={key: list(map(int, re.findall(r"\d+", match["numbers"])))}, sure=True
            )
    if _VAGUE_EXPORT.fullmatch(text):
        return Plan(intent="advise", reply='Give the file a name, such as "save it as chart.png".')
    if correction := _parse_correction(text, dataset):
        return Plan(intent="correct", correction=correction, sure=True)
    for pattern, intent in ((_EXPLORE, "explore"), (_DESCRIBE, "describe"), (_ADVISE, "advise")):  # type: ignore[assignment]
        if (match := re.search(pattern, text)) and not _has_links(match[0] if intent == "explore" else text, dataset):
            if intent == "explore":
                return Plan(intent="explore")
            return Plan(
                intent="advise", reply=describe_tables(dataset) if intent == "describe" else format_advice(dataset)
            )
    return None


def _has_links(text: str, dataset: Dataset) -> bool:
    return any(column.name.lower() in text for _, column in find_links(text, dataset).columns)


def _parse_correction(text: str, dataset: Dataset) -> Correction | None:
    changes: dict[str, Any] = {}
    for field, pattern, value in _CORRECTIONS:
        if match := re.search(pattern, text):
            changes[field] = value or (match[1].upper() if field == "cells" else match[1])
    if changes.keys() == {"date_order"} and re.search(
        r"\b(?:by|sort|highest|lowest|best|latest|newest|oldest)\b", text
    ):
        return None
    if match := _COLUMN_KIND.fullmatch(text):
        name = re.sub(r"^the | column$", "", match["named"] or match["subject"])
        named = [
            (t, c) for t in dataset.tables for c in t.columns if name in (c.name.lower(), c.id, c.id.replace("_", " "))
        ]
        if named and not changes:
            kind = next(kind for kind in _COLUMN_KINDS if match[kind])
            return Correction(table=named[0][0].name, column=named[0][1].name, kind=kind)
    if not changes:
        return None
    named = [(table, column) for table, column in find_links(text, dataset).columns if column.name.lower() in text]
    if named and not changes.keys() & {"header_row", "cells", "encoding"}:
        changes |= {"table": named[0][0].name, "column": named[0][1].name}
    elif len(dataset.tables) > 1:
        changes["table"] = next(
            (table.name for table in dataset.tables if (table.title or table.name).lower() in text), None
        )
    return Correction(**changes)
