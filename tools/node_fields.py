"""Lets a pydantic model, such as a stored draft, hold the msgspec nodes of a query or a chart definition."""

from typing import Any

import msgspec
from pydantic import GetPydanticSchema
from pydantic_core import CoreSchema, core_schema


def _build_node_schema(annotation: Any, _handler: object) -> CoreSchema:
    def convert_value(value: Any, info: core_schema.ValidationInfo) -> Any:
        return msgspec.convert(value, annotation) if info.mode == "json" else value

    serializer = core_schema.plain_serializer_function_ser_schema(msgspec.to_builtins, when_used="json")
    return core_schema.with_info_plain_validator_function(convert_value, serialization=serializer)


NODE_FIELD = GetPydanticSchema(_build_node_schema)  # use as Annotated[Query, NODE_FIELD]
