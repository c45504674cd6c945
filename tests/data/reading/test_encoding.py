import pytest

from chartchat.data import sources
from chartchat.data.reading import importer
from chartchat.data.table import Correction
from chartchat.errors import DataError
from support.files import get_column_values, read_single_table, write_file

POLISH = "Miasto,Koszt\nŁaziska,5\nKęty,7\n"


@pytest.fixture(autouse=True)
def clear_locale(monkeypatch):
    for name in ("LC_ALL", "LC_CTYPE", "LANG"):
        monkeypatch.delenv(name, raising=False)


def test_a_pound_sign_is_read_under_a_locale_without_a_territory(tmp_path):
    table = read_single_table(write_file(tmp_path, "Item,Cost\nRent,£950\nFood,£82\n", encoding="cp1252"))
    assert (get_column_values(table, "Cost"), table.column("Cost").unit) == ([950, 82], "£")
    assert "Read as windows-1252" in table.notes[-1]


def test_the_locale_hints_the_encoding_and_is_part_of_the_cache_key(tmp_path, monkeypatch):
    path = write_file(tmp_path, "Kod,Koszt\nŁ950a,5\n", encoding="cp1250")
    assert get_column_values(read_single_table(path), "Kod") == ["£950a"]
    monkeypatch.setenv("LANG", "pl_PL.UTF-8")
    assert get_column_values(read_single_table(path), "Kod") == ["Ł950a"]


@pytest.mark.parametrize("encoding", ["windows-1250", "cp852", "utf-16-le"])
def test_a_correction_sets_the_encoding(tmp_path, encoding):
    table = read_single_table(write_file(tmp_path, POLISH, encoding=encoding), encoding=encoding)
    assert get_column_values(table, "Miasto") == ["Łaziska", "Kęty"]


def test_a_stored_encoding_does_not_garble_a_later_utf8_file(tmp_path):
    path = write_file(tmp_path, POLISH, encoding="cp1250")
    source = sources.read_source(path, corrections=[Correction(encoding="cp1250")])
    (table,) = sources.reread_source(source, location=write_file(tmp_path, POLISH, "next.csv")).tables
    assert (get_column_values(table, "Miasto"), table.notes) == (["Łaziska", "Kęty"], ())


@pytest.mark.parametrize("name", ["klingon", "base64", ""])
def test_an_unknown_encoding_is_an_error(tmp_path, name):
    with pytest.raises(DataError, match="There is no encoding"):
        read_single_table(write_file(tmp_path, POLISH), encoding=name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.csv", b"\xef\xbb\xbfTown,Cost\nAyr\xff,1\n"),
        ("late.csv", "Town,Cost\nÉvry,1\n".encode() + b"Ayr,2\n" * 50_000 + b"Ayr\xff,2\n" + b"Ayr,2\n" * 9000),
        ("lines.jsonl", b'\xef\xbb\xbf{"a": 1}\n' + b'{"a": 1}\n' * 20_000 + b'{"a": "Ayr\xff"}\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_undecodable_byte_is_an_error(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(importer, "MAX_IN_MEMORY_BYTES", 200_000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=r"not valid utf-8 \(byte 0xFF after .*Ayr.*--encoding"):
        read_single_table(tmp_path / name)
