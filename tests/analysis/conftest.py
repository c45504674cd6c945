import pytest

import chartchat
from support import findings


@pytest.fixture
def open_table(tmp_path):
    """Opens a table given as {name: values}."""
    return lambda columns, **options: chartchat.open(findings.write_table(tmp_path / "table.csv", columns), **options)
