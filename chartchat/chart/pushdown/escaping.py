"""Rewrites the names and values that Vega cannot draw: JavaScript's reserved property names, and very long text."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from chartchat.chart.expression import unquote_string
from chartchat.chart.pushdown import views
from chartchat.chart.spec import Spec

MAX_LABEL_LENGTH = 200  # characters of a value in the data
MAX_TEXT_LENGTH = 1000  # characters of a title or other text in the spec

# Vega indexes plain objects by field name and by value, so it finds these on Object.prototype.
_RESERVED_NAMES = frozenset({
    "__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__", "__proto__", "constructor",
    "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString", "toString", "valueOf",
})  # fmt: skip
_SUFFIX = "\u200a"  # a hair space, which Vega trims from labels
_ANY_RESERVED_NAME = re.compile("|".join(_RESERVED_NAMES))
_TEXT_KEYS = ("title", "subtitle", "text", "value", "datum", "domain", "sort", "values", "description")
_TOKEN = re.compile(rf"(?P<string>{views.STRING})|\bdatum\s*\.\s*(?P<field>[\w$]+)")
_DERIVED_NAME = re.compile(rf"([a-z0-9]+_)({_ANY_RESERVED_NAME.pattern})(_start|_end)?")


def escape_reserved_names(spec: Spec) -> Spec:
    """Return `spec` with a suffix on each field name and value, such as "constructor", that would break Vega."""
    if not _ANY_RESERVED_NAME.search(json.dumps(spec)):
        return spec
    return dict(_map_strings(spec, _escape_name))


def unescape_value(value: Any) -> Any:
    """Invert `escape_reserved_names` for one value."""
    return value[:-1] if isinstance(value, str) and value[-1:] == _SUFFIX and value[:-1] in _RESERVED_NAMES else value


def truncate_long_text(spec: Spec) -> Spec:
    """Return `spec` with long values and titles truncated: Vega takes seconds to measure each. Values stay distinct."""
    rows = (row for dataset in spec.get("datasets", {}).values() if isinstance(dataset, list) for row in dataset)
    labels = shorten_values(cell for row in rows for cell in row.values())

    def truncate_string(text: str, key: str) -> str:
        return labels.get(text) or (truncate_label(text, MAX_TEXT_LENGTH) if key in _TEXT_KEYS else text)

    untouched = {} if labels else {key: spec[key] for key in ("datasets",) if key in spec}
    return spec | dict(_map_strings({key: spec[key] for key in spec if key not in untouched}, truncate_string))


def shorten_values(values: Iterable[object]) -> dict[str, str]:
    """Return a distinct truncated label for each text in `values` that is longer than MAX_LABEL_LENGTH."""
    labels = {}
    counts: Counter[str] = Counter()
    for value in sorted({value for value in values if type(value) is str and len(value) > MAX_LABEL_LENGTH}):
        counts[label := truncate_label(value)] += 1
        labels[value] = label if counts[label] == 1 else f"{label} ({counts[label]})"
    return labels


def truncate_label(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def _escape_name(text: str, key: str) -> str:
    if text in _RESERVED_NAMES:
        return text + _SUFFIX
    # Vega-Lite derives names such as sum_constructor from a field, and an expression may read them.
    derived = _DERIVED_NAME.fullmatch(text) if key in ("field", "as", "groupby", "") else None
    return f"{derived[1]}{derived[2]}{_SUFFIX}{derived[3] or ''}" if derived else text


def _map_strings(value: Any, function: Callable[[str, str], str], key: str = "", *, is_data: bool = False) -> Any:
    """Return a copy of `value` with `function(text, key)` applied to each string, in expressions too.

    Object keys, and the strings and field names in an expression, are passed with the key "".
    """
    if isinstance(value, str):
        if key in views.EXPRESSION_KEYS and not is_data:
            return _TOKEN.sub(lambda match: _map_token(match, function), value)
        return function(value, "cell" if is_data else key)
    if isinstance(value, list):
        return [_map_strings(item, function, key, is_data=is_data) for item in value]
    if not isinstance(value, dict) or key == "usermeta":
        return value
    is_data = is_data or key in ("datasets", "values")
    return {function(name, ""): _map_strings(item, function, name, is_data=is_data) for name, item in value.items()}


def _map_token(match: re.Match[str], function: Callable[[str, str], str]) -> str:
    text = match["field"] or unquote_string(match["string"])
    mapped = function(text, "")
    if mapped == text:
        return match[0]
    literal = json.dumps(mapped, ensure_ascii=False)
    return f"datum[{literal}]" if match["field"] else literal
