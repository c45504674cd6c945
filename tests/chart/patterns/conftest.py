import pytest

from support.drawing import build_dataset


@pytest.fixture(scope="package")
def data(tmp_path_factory):
    """Read once, since no pattern changes a table."""
    folder = tmp_path_factory.mktemp("orders")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHARTCHAT_HOME", str(folder / "home"))
        return build_dataset(folder)
