"""The user's definitions and corrected column properties: storing, listing, and exchanging them as TOML."""

import re
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from pydantic import ValidationError

from chartchat.data.dataset import Dataset
from chartchat.data.semantics.overrides import SemanticOverride
from chartchat.data.table import FrozenModel, Table
from chartchat.errors import ChartChatError, InvalidRequestError, format_suggestion
from chartchat.projects.records import ProjectContents
from chartchat.query.definitions import Definition, describe_definition, get_table_definitions
from chartchat.redaction import mask_passwords

MAX_FILE_BYTES = 1_000_000
MAX_DEFINITION_CHARACTERS = 1000
_ADDITIVITY_STATEMENT = re.compile(
    r"(?P<column>.+?) is (?:(?P<additivity>(?:semi[- ]|non[- ])?additive|cumulative)|repeated per (?P<key>.+))",
    re.IGNORECASE,
)
_COLUMN_FIELDS = ("column", "repeated_per", "parent", "time_column", "main_measure")
_COLUMN_LIST_FIELDS = ("additive_within", "key")


@dataclass(frozen=True)
class DefinitionSummary:
    """`text` is the meaning of `term` as the user worded it, and `description` is how it was understood."""

    term: str
    text: str
    description: str

    def __str__(self) -> str:
        return self.description


class DefinitionsFile(FrozenModel):
    definitions: dict[str, str] = {}
    semantics: tuple[SemanticOverride, ...] = ()


def load_dataset(contents: ProjectContents) -> Dataset:
    return Dataset(contents.tables, msgspec.convert(contents.definitions, tuple[Definition, ...]))


def merge_definitions(contents: ProjectContents, added: Iterable[Definition]) -> ProjectContents:
    """Return `contents` with `added`, each replacing any earlier definition of its term on its table."""
    merged = {(d.term.casefold(), d.table): d for d in (*load_dataset(contents).definitions, *added)}
    return contents.model_copy(update={"definitions": tuple(map(msgspec.to_builtins, merged.values()))})


def add_definition(contents: ProjectContents, text: str) -> tuple[ProjectContents, DefinitionSummary]:
    """Parse `text`, a definition or a statement such as "balance is semi-additive", and add it to `contents`."""
    from chartchat.parser.definitions import parse_definition

    if len(text) > MAX_DEFINITION_CHARACTERS:
        raise InvalidRequestError(f"A definition can have up to {MAX_DEFINITION_CHARACTERS:,} characters.")
    text, dataset = mask_passwords(text.strip()), load_dataset(contents)
    if match := _ADDITIVITY_STATEMENT.fullmatch(text.rstrip(".")):
        additivity = match["additivity"] and re.sub("[- ]", "_", match["additivity"].lower())
        override = SemanticOverride.model_validate(
            {"table": "", "column": match["column"], "additivity": additivity, "repeated_per": match["key"]}
        )
        return _add_override(contents, override)
    definition = parse_definition(text, dataset)
    return merge_definitions(contents, [definition]), _summarize_definition(definition, dataset)


def remove_definition(contents: ProjectContents, term: str) -> ProjectContents:
    """Return `contents` without the definitions of `term`, or the user's overrides of the column of that name."""
    dataset, key = load_dataset(contents), term.strip().casefold()
    definitions = tuple(d for d in contents.definitions if d["term"].casefold() != key)
    removed = [o for o in _get_user_overrides(contents) if _summarize_override(o, dataset).term.casefold() == key]
    if definitions == contents.definitions and not removed:
        terms = (summary.term for summary in list_definitions(contents))
        raise InvalidRequestError(f"There is no definition of {term!r}. {format_suggestion(term, terms)}")
    return contents.model_copy(
        update={
            "definitions": definitions,
            "semantic_overrides": tuple(o for o in contents.semantic_overrides if o not in removed),
            "data_revision": contents.data_revision + bool(removed),
        }
    )


def list_definitions(contents: ProjectContents) -> list[DefinitionSummary]:
    dataset = load_dataset(contents)
    return [
        *(_summarize_definition(definition, dataset) for definition in dataset.definitions),
        *(_summarize_override(override, dataset) for override in _get_user_overrides(contents)),
    ]


def export_definitions(contents: ProjectContents, path: str | Path, protect: Collection[Path]) -> Path:
    import tomli_w

    from chartchat.chart.export import write_atomically

    if Path(path).suffix.lower() != ".toml":
        raise InvalidRequestError("Definitions are saved as TOML. End the name with .toml.")
    file = DefinitionsFile(
        definitions={d["term"]: d["text"] for d in contents.definitions}, semantics=_get_user_overrides(contents)
    )
    return write_atomically(path, tomli_w.dumps(file.model_dump(exclude_defaults=True)).encode(), protect)


def import_definitions(contents: ProjectContents, path: str | Path) -> tuple[ProjectContents, list[DefinitionSummary]]:
    """Add every entry of the TOML file `path`. Raise InvalidRequestError, naming each, if any does not fit the data."""
    file, summaries, errors = _read_file(Path(path).expanduser()), [], []
    entries: list[SemanticOverride | str] = [*file.semantics, *file.definitions]
    for entry in entries:
        try:
            if isinstance(entry, str):
                contents, summary = add_definition(contents, f"{entry} means {file.definitions[entry]}")
            else:
                contents, summary = _add_override(contents, entry)
            summaries.append(summary)
        except ChartChatError as error:
            errors.append(f"{entry if isinstance(entry, str) else entry.column or entry.table}: {error}")
    if errors:
        raise InvalidRequestError("\n".join([f"Nothing was imported. Fix or remove these entries of {path}:", *errors]))
    return contents, summaries


def resolve_override(override: SemanticOverride, table: Table) -> SemanticOverride:
    """Return `override` for `table`, with column ids in place of names. Raise DataError for an unknown column."""
    values = override.model_dump(exclude_none=True)
    ids = {name: table.column(values[name]).id for name in _COLUMN_FIELDS if name in values}
    id_lists = {name: tuple(table.column(n).id for n in values[name]) for name in _COLUMN_LIST_FIELDS if name in values}
    return override.model_copy(update={"table": table.name, **ids, **id_lists})


def _add_override(contents: ProjectContents, override: SemanticOverride) -> tuple[ProjectContents, DefinitionSummary]:
    """Another project's table has another name, so an unknown table stands for the first that has the column."""
    dataset, name = load_dataset(contents), (override.column or "").casefold()
    named = [table for table in dataset.tables if table.name == override.table]
    having = [table for table in dataset.tables if any(name in (c.id, c.name.casefold()) for c in table.columns)]
    resolved = resolve_override(override, next(iter(named or having), dataset.get_table()))
    return contents.with_overrides([resolved]), _summarize_override(resolved, dataset)


def _get_user_overrides(contents: ProjectContents) -> tuple[SemanticOverride, ...]:
    return tuple(override for override in contents.semantic_overrides if override.author == "user")


def _summarize_definition(definition: Definition, dataset: Dataset) -> DefinitionSummary:
    tables = [table for table in dataset.tables if get_table_definitions([definition], table)]
    unused = f"{definition.term} means {definition.text} (not in use: the data no longer has its columns)"
    return DefinitionSummary(
        definition.term, definition.text, describe_definition(definition, tables[0]) if tables else unused
    )


def _summarize_override(override: SemanticOverride, dataset: Dataset) -> DefinitionSummary:
    names = {(table.name, column.id): column.name for table in dataset.tables for column in table.columns}
    term = names.get((override.table, override.column or ""), override.column or override.table)
    properties = override.model_dump(mode="json", exclude_none=True, exclude={"table", "column", "author"})
    text = ", ".join(
        str(value).replace("_", "-") if name == "additivity" else f"{name.replace('_', ' ')} {value}"
        for name, value in properties.items()
    )
    return DefinitionSummary(term, text, f"{term}: {text}")


def _read_file(path: Path) -> DefinitionsFile:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise InvalidRequestError(f"{path} is not a file of up to {MAX_FILE_BYTES:,} bytes.")
        return DefinitionsFile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InvalidRequestError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        detail = error.errors()[0]
        raise InvalidRequestError(
            f"{path}: {'.'.join(map(str, detail['loc']))}: {detail['msg']}. "
            'Under [definitions], write one line for each term, such as margin = "profit / revenue".'
        ) from error
    except (ValueError, RecursionError) as error:
        raise InvalidRequestError(f"{path} is not TOML in UTF-8: {error}.") from error
