import os

import pytest
from hypothesis import HealthCheck, settings

from support import shop

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Point CHARTCHAT_HOME at an empty directory, and unset inherited settings and API keys."""
    for name in list(os.environ):
        if name.startswith("CHARTCHAT_") or name.endswith(("_API_KEY", "_API_BASE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CHARTCHAT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OLLAMA_API_BASE", "disabled:")  # not a URL, so that no test reaches a real local server
    return tmp_path / "home"


@pytest.fixture
def shop_file(tmp_path):
    return shop.write(tmp_path)
