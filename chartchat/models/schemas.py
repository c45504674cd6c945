"""Response schemas that every provider accepts, and the parsing of responses."""

import json
import re
from typing import Any

from pydantic import BaseModel, ValidationError

PORTABLE_KEYWORDS = ("type", "enum")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"?|[{}\[\]]', re.DOTALL)


def build_portable_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Return the schema of `model`, closed, with no $ref and every field required. The prompt explains the fields."""
    schema = model.model_json_schema()
    return _simplify_schema(schema, schema.get("$defs", {}))


def parse_response[T: BaseModel](text: str, model: type[T]) -> T:
    """Return `text` as a `model`, repairing fences and syntax. Raise ValueError, with a message for the model."""
    value = _load_complete_json(text)
    if isinstance(value, list):  # prose around the object comes back as several values
        value = next((item for item in reversed(value) if isinstance(item, dict)), None)
    if not isinstance(value, dict):
        raise ValueError("it holds no JSON object" if text.strip() else "it was empty")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise ValueError(format_validation_error(error)) from error


def format_validation_error(error: ValidationError) -> str:
    messages = {".".join(map(str, detail["loc"])): detail["msg"] for detail in error.errors()}
    return "; ".join(
        f"{location}: {message}" if location else message for location, message in list(messages.items())[:4]
    )


def parse_json_text(value: Any) -> Any:
    """Return `value`, parsed if it is JSON text: providers disagree on schemas of open objects."""
    if not isinstance(value, str):
        return value
    return _load_complete_json(value) or {}


def dump_compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _load_complete_json(text: str) -> Any:
    """Return the JSON in `text`, repaired. Raise ValueError if it is truncated: the missing part could be a filter."""
    import json_repair

    depth = 0
    for token in _JSON_TOKEN.findall(text, len(re.split(r"[{\[]", text, maxsplit=1)[0])):
        depth += (token in "{[") - (token in "}]" and depth > 0)
    if depth:
        raise ValueError("its JSON ends before every bracket is closed")
    return json_repair.loads(text)


def _simplify_schema(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in node:
        return _simplify_schema(definitions[node["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in node:
        return {"anyOf": [_simplify_schema(option, definitions) for option in node["anyOf"]]}
    simplified = {key: node[key] for key in PORTABLE_KEYWORDS if key in node}
    if "const" in node:
        simplified["enum"] = [node["const"]]
    if "items" in node:
        simplified["items"] = _simplify_schema(node["items"], definitions)
    if "properties" in node:
        fields = {name: _simplify_schema(field, definitions) for name, field in node["properties"].items()}
        simplified |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return simplified
