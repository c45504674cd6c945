import pytest

from chartchat.data.dataset import Dataset
from support.tables import ORDERS, create_snapshot


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    return Dataset([create_snapshot(tmp_path_factory.mktemp("orders"), "shop", ORDERS)])
