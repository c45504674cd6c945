import pytest

from chartchat import ChartChatError, settings


def test_precedence_is_argument_then_environment_then_saved_file(monkeypatch):
    assert settings.load_settings().model == "builtin"
    settings.save_settings({"model": "saved/one"})
    assert settings.load_settings(model=None).model == "saved/one"
    monkeypatch.setenv("CHARTCHAT_MODEL", "env/one")
    assert settings.load_settings().model == "env/one"
    assert settings.load_settings(model="given/one").model == "given/one"


def test_another_model_inherits_privacy_but_not_the_saved_server_or_roles():
    settings.save_settings(
        {"model": "a/a", "api_base": "http://localhost:1", "roles": {"writer": "b/b"}, "private": True}
    )
    chosen = settings.load_settings(model="c/c")
    assert (chosen.api_base, chosen.get_model("writer"), chosen.private) == (None, "c/c", True)


@pytest.mark.parametrize(
    ("model", "small"),
    [("ollama_chat/llama3.2:3b", True), ("x/qwen-1.5b-it", True), ("x/qwen3:14b", False), ("x/qwen3-30b-a3b", False)],
)
def test_model_size_is_inferred_from_its_name(model, small):
    assert settings.load_settings(model=model).is_small("planner") is small


def test_a_bad_value_is_named_as_it_was_given(monkeypatch):
    with pytest.raises(ChartChatError, match="Did you mean 'model'"):
        settings.load_settings(modle="x")
    monkeypatch.setenv("CHARTCHAT_MAX_SECONDS", "inf")
    with pytest.raises(ChartChatError, match="CHARTCHAT_MAX_SECONDS cannot be 'inf'"):
        settings.load_settings()


def test_overlapping_saves_keep_each_others_changes():
    base = {"model": "a/a", "vision": True}
    settings.save_settings(base)
    settings.save_settings({"model": "a/a", "roles": {"writer": "b/b"}}, base)
    settings.save_settings(base | {"roles": {"planner": "c/c"}}, base)
    assert settings.read_saved_settings() == {"model": "a/a", "roles": {"writer": "b/b", "planner": "c/c"}}


def test_a_roles_server_is_used_only_with_its_saved_model(monkeypatch):
    roles, servers = {"writer": "b/b"}, {"writer": "http://localhost:2"}
    settings.save_settings(
        {"model": "a/a", "api_base": "http://localhost:1", "roles": roles, "role_api_bases": servers}
    )
    loaded = settings.load_settings()
    assert [loaded.get_api_base(role)[-1] for role in ("planner", "writer", "critic")] == ["1", "2", "2"]
    monkeypatch.setenv("CHARTCHAT_WRITER_MODEL", "c/c")
    assert settings.load_settings().get_api_base("writer") is None
