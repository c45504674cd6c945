from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chartchat.data import remote, sources
from chartchat.data.remote.address import Address, get_secrets, redact_secrets
from chartchat.errors import DataError

PLAIN = "postgresql://ada@127.0.0.1:5432/shop"


@pytest.mark.parametrize(
    ("given_url", "kept", "secrets"),
    [
        ("postgresql://ada:p%40ss@127.0.0.1:5432/shop", PLAIN, {"password": "p@ss"}),
        ("postgresql+psycopg://ada:a/b#c@d@127.0.0.1:5432/shop#x,y", f"{PLAIN}#x,y", {"password": "a/b#c@d"}),
        (f"{PLAIN}?password=a@b&sslmode=require", f"{PLAIN}?sslmode=require", {"password": "a@b"}),
        (f"{PLAIN}?sslkey=k.pem&sslpassword=pw#x", f"{PLAIN}?sslkey=k.pem#x", {"sslpassword": "pw"}),
        ("postgresql://127.0.0.1:5432/shop?user=a@b", "postgresql://127.0.0.1:5432/shop?user=a@b", {}),
        (f"jdbc:{PLAIN}?password=pw", PLAIN, {"password": "pw"}),
        ("sc://127.0.0.1:1/;token=t0k;user_id=a@b#s.t", "sc://127.0.0.1:1/;user_id=a@b#s.t", {"token": "t0k"}),
    ],
)
def test_secrets_leave_the_address_and_stay_in_memory(given_url, kept, secrets):
    address = Address.parse(given_url)
    assert str(address) == kept
    assert get_secrets(Address.parse(kept).location) == secrets


@given(st.text(min_size=1), st.sampled_from([str, quote]))
def test_no_password_survives_in_an_address(password, encode):
    assert str(Address.parse(PLAIN.replace("ada", f"ada:x{encode(password)}"))) == PLAIN


def test_a_message_is_cleared_of_the_password():
    Address.parse(PLAIN.replace("ada", "ada:hunter2"))
    assert redact_secrets('bad value "hunter2"', PLAIN) == 'bad value "***"'


MISTYPED = [
    "host=127.0.0.1 password=hunter2",
    "postgresql:/ada:hunter2@127.0.0.1/shop",
    "ada:a@hunter2@127.0.0.1:1/shop",
]


@pytest.mark.parametrize("address", MISTYPED)
def test_a_mistyped_address_is_refused_without_its_password(address):
    with pytest.raises(DataError, match=r"\*\*\*.*postgresql://user@host") as caught:
        sources.read_source(address)
    assert "hunter2" not in str(caught.value)


def test_an_unknown_database_is_named_without_its_password():
    url = "mysql://ada:hunter2@127.0.0.1/shop"
    assert remote.is_database_target(url)
    with pytest.raises(DataError, match=r"mysql://ada@127\.0\.0\.1/shop\. .*postgresql://"):
        remote.read_database(url)


@pytest.mark.parametrize(
    "name", ["a.csv", "a #1.csv", "data[1].parquet", "missing.parquet", "*.csv", "\0", "x" * 5000], ids=len
)
def test_ordinary_files_are_left_to_the_reader(tmp_path, name):
    for existing in ("a.csv", "a #1.csv", "data[1].parquet"):
        (tmp_path / existing).write_text("name,my DUCK\n")
    assert not remote.is_database_target(f"{tmp_path}/{name}")
