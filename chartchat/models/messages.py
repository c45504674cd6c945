"""The messages that are sent to a model, and its completion."""

import base64
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str
    png: bytes | None = None  # providers accept images in user messages only

    def to_request_format(self) -> dict[str, Any]:
        if self.png is None:
            return {"role": self.role, "content": self.text}
        url = "data:image/png;base64," + base64.b64encode(self.png).decode()
        parts = [{"type": "text", "text": self.text}, {"type": "image_url", "image_url": {"url": url}}]
        return {"role": self.role, "content": parts}


@dataclass(frozen=True)
class Completion:
    """`finish_reason` is "stop" only if the model ended its reply itself. `detail` is the provider's own reason."""

    text: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0
    finish_reason: Literal["stop", "length", "refusal", "error"] = "error"
    detail: str = ""
