from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chartchat
from chartchat import redaction
from chartchat.data.remote.address import Address, get_secrets
from chartchat.redaction import mask_passwords, register_secrets

ADDRESS = "mysql://ada:hunter2@127.0.0.1:1/shop"  # an unsupported engine, so nothing connects
WRAPPERS = [" {}", "{}\n", "'{}'", '"{}"', "DATABASE_URL={}", 'export DATABASE_URL="{}";', " url = '{}' "]


@pytest.fixture(autouse=True)
def forget_secrets(monkeypatch):
    monkeypatch.setattr(redaction, "_registered", {})


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("postgresql://ada:a/b#hunter2@127.0.0.1/shop", "postgresql://ada:***@127.0.0.1/shop"),
        ("postgresql://ada:my hunter2@127.0.0.1/shop", "postgresql://ada:***@127.0.0.1/shop"),
        ("postgresql://ada:my hunter2@localhost", "postgresql://ada:***@localhost"),
        ("postgresql://ada:123 a@b hunter2@[::1]:5432", "postgresql://ada:***@[::1]:5432"),
        ("postgresql://ada:12/hunter2@localhost/shop", "postgresql://ada:***@localhost/shop"),
        ("postgresql://ada:hunter2", "postgresql://ada:***"),
        ("postgresql:/ada:hunter2@127.0.0.1/shop", "postgresql:/ada:***@127.0.0.1/shop"),
        ("ada:a@hunter2@127.0.0.1:1/shop", "ada:***@127.0.0.1:1/shop"),
        ("sc://a:hunter2@localhost/ and sc://b:hunter2@localhost/", "sc://a:***@localhost/ and sc://b:***@localhost/"),
        ("sc://127.0.0.1:1/;token=hunter2", "sc://127.0.0.1:1/;token=***"),
        ("postgresql://localhost/?password=my hunter2&user=a", "postgresql://localhost/?password=***&user=a"),
        ("Server=localhost;Pwd=my hunter2;User Id=a", "Server=localhost;Pwd=***;User Id=a"),
        ("host=127.0.0.1 password='my hunter2'", "host=127.0.0.1 password=***"),
    ],
)
def test_only_the_password_in_a_request_is_masked(address, expected):
    assert mask_passwords(f"sales from {address} by region") == f"sales from {expected} by region"


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ada@127.0.0.1:5432/shop",
        "from postgresql://localhost:5432/shop, only ada@example.org",
        "Cannot reach http://localhost:11434. Ask ada@example.org",
        "only email:ada@example.org",
        "resets of password by day",
        "at 10:30 @ Bray",
    ],
)
def test_other_text_is_not_masked(text):
    assert mask_passwords(text) == text


@given(st.text("ab1 @/#:?&='\"", max_size=12), st.sampled_from(WRAPPERS))
def test_any_password_is_masked(password, wrapper):
    masked = mask_passwords(wrapper.format(ADDRESS.replace("hunter2", f"x{password}Z")))
    assert masked == wrapper.format(ADDRESS.replace("hunter2", "***"))


def test_a_registered_secret_is_masked_where_its_end_is_ambiguous():
    register_secrets("postgresql://localhost/shop?password=my hunter2")
    assert mask_passwords("from localhost/shop?password=my hunter2 by day") == "from localhost/shop?password=*** by day"


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_pasted_address_is_read_without_its_wrapping(wrapper):
    address = Address.parse(wrapper.format("postgresql://ada:my hunter2@127.0.0.1/shop#orders"))
    assert (address.engine, str(address)) == ("postgres", "postgresql://ada@127.0.0.1/shop#orders")
    assert get_secrets(address.location) == {"password": "my hunter2"}


@pytest.mark.parametrize(
    "address", [*(wrapper.format(ADDRESS) for wrapper in WRAPPERS), f"see {ADDRESS}", Path(ADDRESS)]
)
def test_opening_a_pasted_address_does_not_show_its_password(address):
    with pytest.raises(chartchat.ChartChatError, match="postgresql://") as caught:
        chartchat.open(address)
    assert "hunter2" not in repr(caught.value)


@pytest.mark.parametrize("address", [ADDRESS, ADDRESS.replace("hunter2", "my hunter2")])
def test_an_address_in_the_wrong_argument_is_neither_shown_nor_stored(address, shop_file, home):
    project = chartchat.open(shop_file)
    project.ask("total takings by town")
    for call in (
        project.sql,
        project.refresh,
        project.export,
        project.tables[0].column,
        lambda text: project.correct(chartchat.Correction(table=text, decimal=",")),
        lambda text: project.configure(max_calls=text),
    ):
        with pytest.raises(chartchat.ChartChatError) as caught:
            call(address)
        assert "hunter2" not in str(caught.value)
    assert "hunter2" not in project.ask(f"sales from {address}").reply
    assert b"hunter2" not in (home / "projects.sqlite").read_bytes()
