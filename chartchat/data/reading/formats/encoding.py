"""Decode text files. Every later stage reads UTF-8."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import chardetng_py  # type: ignore[import-untyped]
import webencodings

from chartchat import cancel
from chartchat.errors import DataError
from chartchat.events import Progress, emit_event

UTF8 = "utf-8"
_CHUNK_BYTES = 1 << 17  # fits the CPU cache, which doubles the conversion speed
_NON_ASCII = bytes(range(0x80, 0x100))
_UTF8_CONTINUATION = bytes(range(0x80, 0xC0))


def convert_to_utf8(path: Path, output_path: Path, title: str, override: str | None, tld: str) -> tuple[Path, str]:
    """Return the path of the text in UTF-8, which is `path` or else `output_path`, and its original encoding.

    `tld` is the detector's hint. `override` replaces the detected encoding, unless the file is evidently UTF-8: a
    stored correction also applies to a project's other files and to later versions of this one.
    """
    with path.open("rb") as file:
        sample = _read_sample(file)
        encoding = webencodings.lookup(chardetng_py.detect(sample, allow_utf8=True, tld=tld.encode()))
        if override and not (sample and encoding.name == UTF8):
            encoding = webencodings.Encoding(override, codecs.lookup(override))
        file.seek(0)
        try:
            texts, encoding = webencodings.iter_decode(_iter_chunks(file), encoding, errors="strict")
            if encoding.codec_info.name == UTF8:
                return path, UTF8
            with output_path.open("wb") as output:
                for count, text in enumerate(texts, 1):
                    output.write(text.encode())
                    if count % 128 == 0:
                        emit_event(Progress("Converting the text", file.tell() / path.stat().st_size))
        except UnicodeError as error:
            raise build_decode_error(title, encoding.name, error) from error
    return output_path, encoding.name


def read_text(path: Path, title: str, start: int = 0, size: int = -1) -> str:
    """Decode `size` bytes of a UTF-8 file from the offset `start`, without a character that either bound splits."""
    with path.open("rb") as file:
        file.seek(start)
        content = file.read(size).lstrip(_UTF8_CONTINUATION) if start else file.read(size)
    try:
        return codecs.getincrementaldecoder("utf-8-sig")().decode(content, final=size < 0)
    except UnicodeError as error:
        raise build_decode_error(title, UTF8, error) from error


def build_decode_error(title: str, encoding: str, error: UnicodeError) -> DataError:
    detail = ""
    if isinstance(error, UnicodeDecodeError):
        encoding = encoding if error.encoding == "charmap" else error.encoding  # a byte-order mark overrides it
        context = error.object[max(0, error.start - 30) : error.start].decode("ascii", "ignore").rpartition("\n")[2]
        detail = f" (byte 0x{error.object[error.start]:02X}{f' after {context!r}' if context else ''})"
    return DataError(
        f"{title} is not valid {encoding}{detail}. Save it as UTF-8, or name its encoding with --encoding."
    )


def _iter_chunks(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK_BYTES):
        cancel.raise_if_cancelled()
        yield chunk


def _read_sample(file: BinaryIO) -> bytes:
    """Return two chunks from the first one that is not ASCII, cut at a character boundary."""
    first = next((chunk for chunk in _iter_chunks(file) if not chunk.isascii()), b"")
    second = file.read(_CHUNK_BYTES)
    return first + (second.rstrip(_NON_ASCII) if len(second) == _CHUNK_BYTES else second)
