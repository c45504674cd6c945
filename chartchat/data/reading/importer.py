"""Import one file: detect its format by content, find its tables, and write a snapshot of each."""

import codecs
import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import duckdb

from chartchat import cancel
from chartchat.data.names import make_identifier
from chartchat.data.reading.formats import columnar, delimited, json_records, json_streaming
from chartchat.data.reading.formats.encoding import UTF8, convert_to_utf8, read_text
from chartchat.data.reading.formats.head_tail_sample import HeadTailSample, has_embedded_lines
from chartchat.data.reading.grid import Grid
from chartchat.data.reading.inference.cells import normalize_whitespace
from chartchat.data.reading.layout import table_selection
from chartchat.data.reading.options import ReadOptions
from chartchat.data.reading.raw_table import RawTable, build_parquet_relation
from chartchat.data.reading.snapshots import long_form
from chartchat.data.reading.snapshots.session import ImportSession
from chartchat.data.reading.snapshots.writer import SnapshotWriter
from chartchat.data.reading.totals import total_members
from chartchat.data.semantics.inference import infer_semantics
from chartchat.data.table import Correction, Table
from chartchat.errors import DataError

MAX_BYTES = 20_000_000_000
MAX_IN_MEMORY_BYTES = 1_000_000  # a larger text file is streamed through DuckDB if its layout allows
MAX_IRREGULAR_BYTES = 100_000_000
_MAX_LONG_CELLS = 50_000_000
_SAMPLE_BYTES = 1 << 15


@dataclass
class FileImporter:
    """`title` is the file name for messages. After the import, `corrections` are the ones to store."""

    title: str
    output_directory: Path
    temp_directory: Path
    options: ReadOptions

    def __post_init__(self) -> None:
        self.corrections: list[Correction] = list(self.options.corrections)
        self._file_notes: list[str] = []  # added to every table
        self._session = ImportSession(self.temp_directory)

    def import_tables(self, path: Path) -> list[Table]:
        try:
            return self._import_by_format(path)
        except duckdb.Error as error:
            raise DataError(f"{self.title} cannot be read: {_summarize_error(error)}") from error
        finally:
            self._session.database.close()

    def _import_by_format(self, path: Path) -> list[Table]:
        size = path.stat().st_size
        check_size(self.title, size)
        with path.open("rb") as file:
            magic = file.read(8)
        if magic.startswith(b"PAR1"):
            return self._write_snapshots(
                self._assign_names([columnar.read_parquet(path, self.title, self._session.database)])
            )
        if (inner := self._extract_archive(path, magic)) is not None:
            return self._import_by_format(inner)
        if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from chartchat.data.reading.formats import workbook

            return self._write_snapshots(self._stage_grids(list(workbook.read_grids(path, self.title))))
        json_records.check_document_size(path, self.title)
        self._reject_binary(path)
        path, encoding = convert_to_utf8(
            path, self.temp_directory / "utf8", self.title, self.options.encoding, self.options.tld
        )
        if encoding != UTF8:
            self._file_notes.append(f"Read as {encoding}. If letters look wrong, name the encoding with --encoding.")
        return self._import_text(path)

    def _import_text(self, path: Path) -> list[Table]:
        sample = read_text(path, self.title, 0, _SAMPLE_BYTES)
        if not sample.strip():
            raise DataError(f"{self.title} is empty.")
        if re.match(r"(?i)\s*<(?:\?xml|!doctype|html|table|head|meta)", sample):
            raise DataError(f"{self.title} is a web page or XML. Open it in a spreadsheet, and save it as xlsx or CSV.")
        if not json_records.is_json(sample, Path(self.title).suffix.lower()):
            return self._import_delimited(path, delimited.detect_dialect(sample))
        if path.stat().st_size > MAX_IN_MEMORY_BYTES:
            # The parser below handles what DuckDB rejects: a field that the sample lacks, or invalid JSON.
            with suppress(duckdb.InvalidInputException, duckdb.BinderException):
                if raw_tables := json_streaming.read_tables(path, self.title, self.temp_directory):
                    return self._write_snapshots(self._assign_names(raw_tables))
        detected = json_records.read_tables(path, self.title, self.temp_directory)
        if raw_tables := [table for table in detected if isinstance(table, RawTable)]:
            return self._write_snapshots(self._assign_names(raw_tables))
        return self._write_snapshots(self._stage_grids([table for table in detected if isinstance(table, Grid)]))

    def _extract_archive(self, path: Path, magic: bytes) -> Path | None:
        """Extract the only file in a .gz or .zip archive and return its path, or None if `path` is no archive."""
        try:
            if magic.startswith(b"\x1f\x8b") and path.name != "unpacked":
                self.title = self.title.removesuffix(".gz")
                with gzip.open(path) as file:
                    return spool_stream(file, self.temp_directory / "unpacked", self.title)
            if not self.title.lower().endswith(".zip") or path.name == "unpacked":
                return None
            with zipfile.ZipFile(path) as archive:
                entries = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
                if len(entries) != 1:
                    raise DataError(f"{self.title} holds {len(entries)} files. Unpack it, and name the ones to read.")
                self.title = Path(entries[0].filename).name
                with archive.open(entries[0]) as member:
                    return spool_stream(member, self.temp_directory / "unpacked", self.title)
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError) as error:
            raise DataError(f"{self.title} cannot be unpacked: it is cut short or has a password.") from error

    def _reject_binary(self, path: Path) -> None:
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        if self.options.encoding or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return
        control_count = len(re.findall(b"[\x00-\x08\x0e-\x19]", sample))
        if control_count > max(2, len(sample) / 100) or sample.startswith((b"%PDF", b"\x89PNG", b"\xff\xd8\xff")):
            raise DataError(f"{self.title} is a binary file, not a table. Save it as CSV, Excel, JSON or Parquet.")

    def _import_delimited(self, path: Path, dialect: delimited.Dialect) -> list[Table]:
        size, cause = path.stat().st_size, "it holds several tables, comments, sections or subtotals"
        if size > MAX_IN_MEMORY_BYTES:
            try:
                for raw_table in self._iter_streaming_tables(path, dialect):
                    try:
                        tables = self._write_snapshots([raw_table])
                    except duckdb.InvalidInputException as error:
                        cause = _summarize_error(error)
                        continue
                    if not self._is_irregular(tables[0], raw_table, size):
                        return tables
                    break
            except DataError:
                if size > MAX_IRREGULAR_BYTES:
                    raise
        if size > MAX_IRREGULAR_BYTES:
            raise DataError(f"{self.title} is over 100 MB, so it must be one plain table, but {cause.rstrip('.')}.")
        parsed = delimited.parse_text(read_text(path, self.title), dialect, self.title)
        detected = self._select_tables([parsed.grid])
        if not any(correction.cells for correction in self.corrections):
            for table in detected:
                parsed.validate_block(table.block)
                table.block.ends_in_partial_row = parsed.ends_in_partial_row(table.block)
        return self._write_snapshots(
            [table.to_raw_table(self.temp_directory, delimiter=dialect.delimiter) for table in detected]
        )

    def _iter_streaming_tables(self, path: Path, dialect: delimited.Dialect) -> Iterator[RawTable]:
        """Yield ways to stream the file, fastest first, if its head and tail show one contiguous table."""
        sample = HeadTailSample.from_file(path, dialect, self.title)
        if any((correction.cells or "")[-1:].isdigit() for correction in self.corrections):
            return
        table, *others = self._select_tables([sample.parsed.grid])
        if not others and sample.is_contiguous(table.block):
            sample.parsed.validate_block(table.block)
            table.block.ends_in_partial_row = sample.parsed.ends_in_partial_row(table.block)
            for relation in sample.iter_relations(table.block, self.temp_directory):
                yield table.to_raw_table(self.temp_directory, relation, dialect.delimiter)

    def _is_irregular(self, table: Table, raw_table: RawTable, size: int) -> bool:
        """Return whether the streamed `table` has rows that need layout detection over the whole file."""
        relation, run_sql = build_parquet_relation(Path(table.path or "")), self._session.run_sql
        return total_members.has_subtotals(run_sql, relation, table.columns, table.row_count) or has_embedded_lines(
            run_sql, relation, table, raw_table, is_certain=size > MAX_IRREGULAR_BYTES
        )

    def _select_tables(self, grids: list[Grid]) -> list[table_selection.DetectedTable]:
        selection = table_selection.select_tables(grids, self.title, self.options)
        self.corrections = selection.corrections
        return selection.tables

    def _stage_grids(self, grids: list[Grid]) -> list[RawTable]:
        return [table.to_raw_table(self.temp_directory) for table in self._select_tables(grids)]

    def _assign_names(self, raw_tables: list[RawTable]) -> list[RawTable]:
        if any(correction.header_row or correction.cells for correction in self.corrections if not correction.table):
            raw_tables[0].notes.append("Its columns come with their names, so a header row or range does not apply.")
        names = self.options.assign_table_names(
            [(raw_table.title, [heading.name for heading in raw_table.headings]) for raw_table in raw_tables]
        )
        for raw_table, name in zip(raw_tables, names, strict=True):
            raw_table.name, raw_table.title = name, normalize_whitespace(raw_table.title)
        return raw_tables

    def _write_snapshots(self, raw_tables: list[RawTable]) -> list[Table]:
        for raw_table in raw_tables:
            raw_table.notes = [*raw_table.notes, *self._file_notes]
        tables = [
            SnapshotWriter(
                self._session, self.options, raw_table, self.output_directory / f"{index}.parquet"
            ).write_table()
            for index, raw_table in enumerate(raw_tables)
        ]
        tables += list(self._write_long_forms(tables, raw_tables))
        return [infer_semantics(t, self._session.run_sql, build_parquet_relation(Path(t.path or ""))) for t in tables]

    def _write_long_forms(self, tables: list[Table], raw_tables: list[RawTable]) -> Iterator[Table]:
        reserved_names = [*self.options.reserved_names, *(table.name for table in tables)]
        for index, table in enumerate(tables):
            is_within_limit = table.row_count * len(table.columns) <= _MAX_LONG_CELLS
            if is_within_limit and (raw_table := long_form.build_long_form(table, raw_tables[index].title_measure)):
                name = f"{table.name}_long"
                raw_table.name = make_identifier(name, reserved_names) if name in reserved_names else name
                path = self.output_directory / f"{index}-long.parquet"
                long_table = SnapshotWriter(self._session, self.options, raw_table, path).write_table(repair=False)
                yield long_form.copy_column_metadata(long_table, table)


def check_size(title: str, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{title} is over {MAX_BYTES // 10**9} GB. Keep data of that size as Parquet in a folder.")


def spool_stream(stream: IO[bytes] | gzip.GzipFile, path: Path, title: str) -> Path:
    with path.open("wb") as output:
        while chunk := stream.read(1 << 20):
            cancel.raise_if_cancelled()
            check_size(title, output.tell())
            output.write(chunk)
    return path


def _summarize_error(error: duckdb.Error) -> str:
    lines = [line for line in str(error).splitlines()[:3] if not line.startswith("Original Line")]
    return normalize_whitespace(" ".join(lines)).removeprefix("Invalid Input Error: ")[:240]
