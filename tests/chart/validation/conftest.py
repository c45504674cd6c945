import pytest

from support.charts import build_shop_dataset


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return build_shop_dataset(tmp_path_factory.mktemp("shop"))
