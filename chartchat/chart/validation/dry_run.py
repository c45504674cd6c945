"""The last validation step: compile the spec and run it on empty tables."""

import json
import re
from functools import lru_cache

from chartchat.chart import render
from chartchat.chart.pushdown import escaping, titles
from chartchat.chart.spec import Spec
from chartchat.chart.units import Path, iter_objects
from chartchat.chart.validation.errors import build_validation_error
from chartchat.errors import InvalidRequestError, format_suggestion

_UNKNOWN_NAME_ERROR = re.compile(r'(?:Unrecognized|Cannot find a) ([\w ]+?)(?:: | named )"?([^"]+)"?')
_KIND_NAMES = {"signal name": "parameter", "selection": "parameter"}


def validate_by_dry_run(spec: Spec) -> None:
    # A title fails only by an expression. Leaving it out saves measuring it, and a new title needs no new dry run.
    ignored_keys = (
        ("usermeta",) if any("expr" in part.body for part in iter_objects(spec.get("title"))) else ("usermeta", "title")
    )
    cause = _get_render_error(json.dumps({key: value for key, value in spec.items() if key not in ignored_keys}))
    if not cause:
        return
    if not (unknown := _UNKNOWN_NAME_ERROR.match(cause)):
        raise InvalidRequestError(f"Vega-Lite cannot draw this chart: {cause}. Fix or undo the last change.")
    kind, name = _KIND_NAMES.get(unknown[1], unknown[1]), unknown[2]
    advice = "Use one of Vega's own."
    if kind == "parameter":
        declared = [part.body["name"] for part in iter_objects(spec) if part.path[-2:-1] == ("params",)]
        advice = f"{format_suggestion(name, declared)} " if declared else 'Declare it under "params". '
        advice += f"A field is written datum.{name}, and text goes in quotes."
    raise build_validation_error(_find_name_path(spec, name), f"there is no {kind} {name!r}. {advice}")


@lru_cache(256)
def _get_render_error(spec_json: str) -> str:
    """Return Vega's error for `spec_json`, or "". Unknown functions, parameters and formats fail only at run time."""
    spec = json.loads(spec_json)
    titles.escape_titles(spec)
    for reference in (part.body for part in iter_objects(spec) if part.path[-1:] == ("data",) and "name" in part.body):
        reference["name"] += "-0"  # Vega-Lite has names of its own, such as data_1
    # Laying out guides is most of the time, and the default ones cannot fail. Disabling them can, in a layered spec.
    without_default_guides = spec | {"config": {"axis": {"disable": True}, "legend": {"disable": True}}}
    return "" if "config" not in spec and not _run_spec(without_default_guides) else _run_spec(spec)


def _run_spec(spec: Spec) -> str:
    try:
        render.render_scenegraph(escaping.escape_reserved_names(escaping.truncate_long_text(spec)))
    except render.VegaError as error:
        is_caused_by_empty_data = error.while_running and error.cause.startswith(("TypeError", "RangeError"))
        return "" if is_caused_by_empty_data else error.cause
    return ""


def _find_name_path(spec: Spec, name: str) -> Path:
    pattern = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
    texts = (((*part.path, key), value) for part in iter_objects(spec) for key, value in part.body.items())
    return next(
        (path for path, value in texts if path[-1] != "field" and isinstance(value, str) and pattern.search(value)), ()
    )
