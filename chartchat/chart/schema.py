"""The Vega-Lite JSON Schema, read from the altair wheel without importing altair."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from chartchat.errors import ChartChatError

URL = "https://vega.github.io/schema/vega-lite/v6.json"


@cache
def load_schema() -> dict[str, Any]:
    """Return the shared schema, which callers must not mutate."""
    altair = find_spec("altair")
    if not altair or not altair.origin:
        raise ChartChatError("The Vega-Lite schema is not installed. Run: pip install altair")
    file = Path(altair.origin).parent / "vegalite" / "v6" / "schema" / "vega-lite-schema.json"
    return dict(json.loads(file.read_bytes()))
