import pytest

from support.charts import shop


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return shop(tmp_path_factory.mktemp("shop"))
