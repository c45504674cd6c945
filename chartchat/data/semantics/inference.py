"""Infer the semantics of a profiled table and of each of its columns."""

from collections.abc import Mapping, Sequence
from typing import Literal

from chartchat.data.names import split_words
from chartchat.data.semantics import additivity, categories, grain, quantities, vocabulary
from chartchat.data.semantics.geography import infer_geography
from chartchat.data.semantics.sample import Sample, SqlRunner, fetch_sample
from chartchat.data.semantics.vocabulary import split_singular_words
from chartchat.data.table import Column, ColumnSemantics, Table, TableSemantics

VERSION = 1  # stored with each table; one whose version is 0 has no semantics yet
_PERSON_WORDS = vocabulary.make_word_set("age gender sex marital")


def infer_semantics(
    table: Table, run_sql: SqlRunner, relation: str, inherited: Mapping[str, Column] | None = None
) -> Table:
    """Return `table` with `semantics` set on it and on each column. This runs one LIMIT query on `relation`.

    For a view, `inherited` maps the id of each column that passes through unchanged to its source column.
    """
    sample = fetch_sample(table, run_sql, relation)
    hints = _collect_hints(table)
    label = _find_value_label(table)
    known = _get_view_semantics(table, inherited or {}) if table.sql else {}
    table = _replace_semantics(
        table, [known.get(c.id) or _classify_column(c, table, sample, label, hints) for c in table.columns]
    )
    time_column = grain.select_time_column(table.columns, table.row_count)
    key = grain.find_key(table, time_column, sample)
    entity = grain.infer_row_entity(table, key, grain.find_document_column(table, time_column, sample))
    context = additivity.GrainContext(table, sample, key, time_column)
    parents = categories.find_parents(table.columns, sample)
    updates = [
        additivity.refine_additivity(column, context)
        if column.semantics.additivity
        else {"parent": parents.get(column.id)}
        for column in table.columns
    ]
    table = _replace_semantics(
        table,
        [column.semantics.model_copy(update=update) for column, update in zip(table.columns, updates, strict=True)],
    )
    measures = [c for c in table.columns if c.semantics.additivity and not c.semantics.geography]
    measures = [column for column in measures if column.id not in {part.id for part in key}]
    main_measure = min(measures, key=lambda c: (2 * c.missing > table.row_count, rank_measure(c)), default=None)
    semantics = TableSemantics(
        entity=entity,
        key=tuple(column.id for column in key),
        time_column=time_column.id if time_column else None,
        main_measure=main_measure.id if main_measure else None,
        version=VERSION,
    )
    return table.model_copy(update={"semantics": semantics})


def rank_measure(column: Column) -> tuple[int, ...]:
    """Return a sort key that puts first the measure most often asked about: Sales, then Profit, then Units."""
    words, semantics = split_singular_words(column.name), column.semantics
    precedence = vocabulary.MAIN_MEASURE_WORDS
    is_amount = semantics.additivity != "non_additive" or semantics.quantity == "money"
    position = next((index for index, word in enumerate(precedence) if word in words and is_amount), len(precedence))
    return (
        column.distinct < 2,
        bool(semantics.positive_values) or not {"rank", "ranking", "age"}.isdisjoint(words),
        not vocabulary.SECONDARY_WORDS.isdisjoint(words) or semantics.additivity == "repeated",
        bool(semantics.additive_within),
        {"money": 0, "unit_price": 2}.get(semantics.quantity or "", 1 if is_amount else 3),
        position,
        len(words) if position < len(precedence) else 0,
    )


def _collect_hints(table: Table) -> quantities.TableHints:
    words = {word for column in table.columns for word in split_singular_words(column.name)}
    measure_words = {word for c in table.columns if c.kind == "measure" for word in split_singular_words(c.name)}
    return quantities.TableHints(
        describes_people=not words.isdisjoint(_PERSON_WORDS),
        has_time=any(column.kind == "time" for column in table.columns),
        has_money=not measure_words.isdisjoint(vocabulary.MONEY_WORDS | vocabulary.UNIT_PRICE_WORDS),
    )


def _find_sibling_name(column: Column, table: Table) -> str | None:
    """For a name such as `annual_total`, return that of the measure that it totals, such as `annual_salary`."""
    *prefix, last = split_singular_words(column.name) or ("",)
    if last != "total" or not prefix:
        return None
    siblings = (c for c in table.columns if c.kind == "measure" and list(split_singular_words(c.name)[:-1]) == prefix)
    return next((c.name for c in siblings if split_singular_words(c.name)[-1] in vocabulary.PAY_WORDS), None)


def _replace_semantics(table: Table, semantics: Sequence[ColumnSemantics]) -> Table:
    pairs = zip(table.columns, semantics, strict=True)
    return table.model_copy(update={"columns": tuple(c.model_copy(update={"semantics": s}) for c, s in pairs)})


def _classify_column(
    column: Column, table: Table, sample: Sample, value_label: str | None, hints: quantities.TableHints
) -> ColumnSemantics:
    """Return the semantics that follow from `column` alone."""
    geography, positive_values = infer_geography(column), categories.find_positive_values(column)
    if column.kind != "measure" or categories.is_numeric_identifier(column, table.row_count):
        polarity = infer_polarity(f"{column.name} {positive_values[0]}") if positive_values else None
        entity = categories.infer_entity(column)
        return ColumnSemantics(positive_values=positive_values, polarity=polarity, entity=entity, geography=geography)
    if geography:
        return ColumnSemantics(quantity="reading", additivity="non_additive", geography=geography)
    is_generic = additivity.has_generic_name(column) or (bool(table.long_of) and column.id == "value")
    label = value_label if additivity.has_generic_name(column) else None
    name = label or _find_sibling_name(column, table) or column.name
    values = [value for value in sample.values.get(column.id, ())[:500] if value is not None]
    semantics = quantities.classify_measure(column, name, values, hints)
    if is_generic and not label and semantics.confidence <= quantities.ASSUMED:
        semantics = _classify_generic_value(column, table) or semantics
    if positive_values and _is_flag_name(name, semantics):
        semantics = ColumnSemantics(
            quantity="rate", additivity="non_additive", is_summable=True, positive_values=positive_values
        )
    return semantics.model_copy(update={"label": label, "polarity": infer_polarity(name)})


def _is_flag_name(name: str, semantics: ColumnSemantics) -> bool:
    """Return whether a 0/1 column is a flag, and not a count such as "Defects" that happens to stay below 2."""
    words = split_singular_words(name)
    is_count = list(words[-1:]) != split_words(name)[-1:]  # a plural
    return words[:1] in (("is",), ("has",)) or not (
        is_count or vocabulary.COUNT_WORDS.intersection(words) or semantics.quantity == "money"
    )


def _find_value_label(table: Table) -> str | None:
    """Return the one indicator that `table` holds, where a constant column names it."""
    constants = (c for c in table.columns if c.distinct == 1 and c.values and additivity.is_indicator_column(c))
    return next((str(column.values[0]) for column in constants), None)


def _classify_generic_value(column: Column, table: Table) -> ColumnSemantics | None:
    """Classify a column named "Value" by its indicators, else by the table's constant columns and title."""
    texts = [other for other in table.columns if other.type == "text"]
    indicators = [str(value) for other in texts if additivity.is_indicator_column(other) for value in other.values]
    constants = [str(other.values[0]) for other in texts if other.distinct == 1 and other.values]
    names = indicators or [*constants, (table.title or table.name).removesuffix(" (long)")]
    results = [quantities.classify_measure(column, name, (), quantities.TableHints()) for name in names]
    named = [result for result in results if result.confidence > quantities.ASSUMED]
    result = next((result for result in named if result.additivity == "non_additive"), named[0] if named else None)
    if result and indicators:  # one of several indicators may well be additive
        return result.model_copy(update={"quantity": None, "is_summable": True, "confidence": quantities.ASSUMED})
    if any(map(additivity.is_stock_name, names)) and not (result and result.additivity == "non_additive"):
        return ColumnSemantics(quantity="count", additivity="semi_additive", confidence=quantities.LIKELY)
    return result


def infer_polarity(name: str) -> Literal["higher_is_better", "lower_is_better"] | None:
    """Return whether more of what `name` measures is good or bad, where its words say."""
    words = split_singular_words(name.partition(" per ")[0])
    if not vocabulary.ADVERSE_WORDS.isdisjoint(words):
        return "lower_is_better"
    return None if vocabulary.FAVOURABLE_WORDS.isdisjoint(words) else "higher_is_better"


def _get_view_semantics(view: Table, inherited: Mapping[str, Column]) -> dict[str, ColumnSemantics]:
    """Return the semantics that the SQL of `view` determines, by column id."""
    import sqlglot
    from sqlglot import exp

    known = {}
    for column_id, source in inherited.items():
        semantics = source.semantics
        if semantics.additivity == "repeated":  # the view's own sample shows whether the value still repeats
            semantics = semantics.model_copy(update={"additivity": "additive", "repeated_per": None})
        if semantics.additivity or semantics.entity or semantics.positive_values:
            known[column_id] = semantics
    tree = sqlglot.parse_one(view.sql or "", read="duckdb")
    projections = tree.selects if isinstance(tree, exp.Query) and not tree.is_star else []
    for column, projection in zip(view.columns, projections, strict=False):
        if column.kind != "measure":
            continue
        window = projection.find(exp.Window)
        is_ratio = any(division.right.find(exp.Column, exp.AggFunc) for division in projection.find_all(exp.Div))
        if is_ratio or projection.find(exp.Avg, exp.Median, exp.Quantile, exp.PercentileCont, exp.Stddev, exp.Corr):
            known[column.id] = ColumnSemantics(quantity="rate" if is_ratio else None, additivity="non_additive")
        elif window and window.args.get("order") and not window.args.get("spec") and isinstance(window.this, exp.Sum):
            known[column.id] = ColumnSemantics(additivity="cumulative")
    return known
