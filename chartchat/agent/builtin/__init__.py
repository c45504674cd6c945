"""The planner that needs no model: commands, pending questions and analyses, over `chartchat.parser`."""

from chartchat.agent.builtin.planner import plan_request
from chartchat.agent.builtin.suggestions import list_suggestions

__all__ = ["list_suggestions", "plan_request"]
