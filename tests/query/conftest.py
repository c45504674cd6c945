import pytest

import chartchat
from chartchat.query.resolve import resolve_query


@pytest.fixture
def open_csv(tmp_path):
    """Return a function that opens CSV texts, given by table name, and returns a resolver of queries over them."""

    def open_tables(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        dataset = chartchat.open(*(tmp_path / f"{name}.csv" for name in texts)).dataset
        return lambda query: resolve_query(query, dataset)

    return open_tables
