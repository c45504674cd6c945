"""RFC 6902 JSON Patch, with size limits and readable errors."""

import json
from typing import Any

import jsonpatch
from jsonpointer import JsonPointer, JsonPointerException

from chartchat.chart.spec import Patch, Spec
from chartchat.chart.validation.errors import build_validation_error
from chartchat.errors import InvalidRequestError, format_suggestion

MAX_CHARACTERS = 200_000
MAX_DEPTH = 40
MAX_OPERATIONS = 500
_REQUIRED_KEYS = {"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from", "remove": "path"}
_EXAMPLE = '[{"op": "add", "path": "/title", "value": "Sales"}]'


def apply_json_patch(spec: Spec, patch: Patch) -> Spec:
    """Return a deep copy of `spec` with `patch` applied."""
    operations = _copy_as_json(patch, "patch")
    if not isinstance(operations, list) or len(operations) > MAX_OPERATIONS:
        raise InvalidRequestError(f"A patch is a list of at most {MAX_OPERATIONS} operations, such as {_EXAMPLE}.")
    result = _copy_as_json(spec, "chart")
    for number, operation in enumerate(operations, 1):
        _validate_operation(number, operation)
        result = _apply_operation(result, operation)
        if operation["op"] in ("copy", "move"):  # each can double the size or the depth
            result = _copy_as_json(result, "chart")
        if not isinstance(result, dict):
            raise InvalidRequestError(
                'A chart is a JSON object with "data", "mark" and "encoding". Patch a part of it instead.'
            )
    return dict(_copy_as_json(result, "chart"))


def _copy_as_json(value: object, description: str) -> Any:
    if _is_deeper_than(value, MAX_DEPTH + 2 * (description == "patch")):  # a patch wraps each value twice
        raise InvalidRequestError(f"The {description} nests more than {MAX_DEPTH} levels deep. Flatten it.")
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False)
        text.encode()  # half of a surrogate pair could be neither stored nor printed
    except (TypeError, ValueError) as error:
        raise InvalidRequestError(
            f"The {description} is not plain JSON: {error}. Use text, numbers, lists and objects."
        ) from error
    if len(text) > MAX_CHARACTERS:
        raise InvalidRequestError(
            f"The {description} is over {MAX_CHARACTERS:,} characters. Rows belong in a table, not in a chart."
        )
    return json.loads(text)


def _is_deeper_than(value: object, max_depth: int) -> bool:
    level = [value]
    for _ in range(max_depth):
        containers = (item for item in level if isinstance(item, dict | list | tuple))
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return any(isinstance(item, dict | list | tuple) for item in level)


def _validate_operation(number: int, operation: Any) -> None:
    if not isinstance(operation, dict):
        raise InvalidRequestError(f"Operation {number} of the patch is not an object. Write it like {_EXAMPLE}.")
    op = operation.get("op")
    if not isinstance(op, str) or op not in _REQUIRED_KEYS:
        raise InvalidRequestError(
            f'Operation {number} of the patch has no valid "op". {format_suggestion(str(op), _REQUIRED_KEYS)}'
        )
    for key in ("path", _REQUIRED_KEYS[op]):
        if key not in operation:
            raise InvalidRequestError(f'Operation {number} of the patch, {op}, lacks "{key}". Add it.')
        if key != "value" and not (isinstance(operation[key], str) and operation[key][:1] in ("", "/")):
            raise InvalidRequestError(
                f'The "{key}" of operation {number} is not a JSON Pointer. Write it like "/encoding/x".'
            )


def _apply_operation(spec: Spec, operation: dict[str, Any]) -> Any:
    op, path = operation["op"], operation["path"]
    try:
        if _REQUIRED_KEYS[op] == "from":
            _validate_pointer(spec, operation["from"], must_exist=True)
        if op != "move":  # its target is looked up after its source is gone
            _validate_pointer(spec, path, must_exist=op not in ("add", "copy"))
        return jsonpatch.apply_patch(spec, [operation], in_place=True)
    except jsonpatch.JsonPatchTestFailed as error:
        raise build_validation_error(path, "the test failed, so nothing was changed.") from error
    except (
        jsonpatch.JsonPatchException,
        JsonPointerException,
        TypeError,
        LookupError,
        ValueError,
        RecursionError,
    ) as patch_error:
        raise build_validation_error(
            path, f"cannot {op} here ({str(patch_error)[:120]}). Check the path against the chart."
        ) from patch_error


def _validate_pointer(spec: Spec, pointer: str, *, must_exist: bool) -> None:
    """Raise InvalidRequestError if the parent of `pointer` is missing or, with `must_exist`, its target is."""
    parts = JsonPointer(pointer).parts
    node: Any = spec
    for depth, part in enumerate(parts, 1):
        parent_pointer = JsonPointer.from_parts(parts[: depth - 1]).path or "the chart"
        if not isinstance(node, dict | list):
            raise build_validation_error(
                pointer, f"{parent_pointer} is {json.dumps(node)[:40]}, not an object. Replace it with an object."
            )
        if depth == len(parts) and not must_exist:
            return
        keys = list(node) if isinstance(node, dict) else [str(index) for index in range(len(node))]
        if part not in keys:
            advice = 'Use "add" to create it' if depth == len(parts) else f"Add {part!r} whole, as an object"
            raise build_validation_error(
                pointer,
                f"{parent_pointer} has no {part!r}. {advice}. {format_suggestion(part, keys) if keys else ''}".strip(),
            )
        node = node[part] if isinstance(node, dict) else node[int(part)]
