import pytest

import chartchat


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project_id(shop_file):
    """The id of a project that has one chart."""
    project = chartchat.open(shop_file)
    project.ask("total takings by town")
    return project.id
