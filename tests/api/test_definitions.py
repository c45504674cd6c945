import pytest

import chartchat
from support import shop


@pytest.fixture
def project(shop_file):
    opened = chartchat.open(shop_file)
    for text in ("yield means items", "define yield as takings / items", "Items is semi-additive"):
        opened.define(text)
    return opened


def test_definitions_are_stored_replaced_and_removed(project):
    reopened = chartchat.open(project.id)
    assert [(d.term, d.text) for d in reopened.definitions] == [
        ("yield", "takings / items"),
        ("Items", "semi-additive"),
    ]
    assert reopened.tables[0].column("items").semantics.additivity == "semi_additive"
    for term in ("YIELD", "items"):
        reopened.remove_definition(term)
    assert (project.definitions, project.tables[0].column("items").semantics.additivity) == ([], "additive")
    with pytest.raises(chartchat.ChartChatError, match="no definition"):
        project.remove_definition("yield")


def test_definitions_move_to_another_project_entirely_or_not_at_all(project, tmp_path):
    path = project.export_definitions(tmp_path / "terms.toml")
    other = chartchat.open(shop.write(tmp_path, shop.SHOP, "other.csv"))
    other.import_definitions(path)
    assert other.definitions == project.definitions
    unrelated = chartchat.open(shop.write(tmp_path, "Town,Items\nAvon,1\nBray,2\n", "items.csv"))
    with pytest.raises(chartchat.ChartChatError, match=r"Nothing was imported.*\nyield: "):
        unrelated.import_definitions(path)
    assert unrelated.definitions == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"margin = 1", r"Under \[definitions\]"),
        (b"[definitions", "not TOML"),
        (b"\xff", "UTF-8"),
        (None, "not a file"),
    ],
)
def test_a_bad_definitions_file_is_explained(project, tmp_path, content, cause):
    if content:
        (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(chartchat.ChartChatError, match=cause):
        project.import_definitions(tmp_path / "bad.toml")
