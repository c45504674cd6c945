import json

from hypothesis import given
from hypothesis import strategies as st

from chartchat.agent.response_schemas import ActionResponse
from chartchat.models import schemas

TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
WRAPPINGS = ["{}", "```json\n{}\n```", "Here is the call:\n{}\nI hope that helps."]


@given(st.dictionaries(TEXT, VALUES, max_size=3), st.booleans(), st.sampled_from(WRAPPINGS))
def test_a_valid_reply_is_read_unchanged_however_it_is_wrapped(arguments, as_text, wrapping):
    reply = json.dumps({"tool": "edit_chart", "arguments": json.dumps(arguments) if as_text else arguments})
    assert schemas.parse_response(wrapping.format(reply), ActionResponse).arguments == arguments


@given(st.text(alphabet='{}[]":,\\ \ntolfinsh1', max_size=40))
def test_any_text_is_read_or_refused_with_a_reason(text):
    try:
        assert schemas.parse_response(text, ActionResponse).tool == "finish"
    except ValueError as error:
        assert str(error)
