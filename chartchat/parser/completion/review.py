"""Judge a completed definition: how plausible it is, and which words of the request it leaves unexplained."""

from chartchat.chart.definition import ChartDefinition
from chartchat.parser.completion.clauses import Clauses
from chartchat.parser.completion.dimensions import is_temporal
from chartchat.parser.lexicon import is_in_class
from chartchat.parser.words import get_root, get_singular, is_english_word, is_inflected_verb, is_plural, is_proper_noun
from chartchat.query.nodes import (
    Aggregate,
    Arithmetic,
    DateDifference,
    InPeriod,
    InSet,
    Not,
    Or,
    Query,
    Rate,
    Window,
    get_column_ids,
    is_aggregated,
    walk_nodes,
)

_BLOCKING_CLASSES = ("column", "condition", "operator", "unknown")
_CLASSIFIER_NOUNS = ("type", "kind", "category", "class", "group", "level", "status", "size")
_GROUPING_WORDS = ("by", "per", "each")
_DEGREE_WORDS = ("low", "high", "small", "large", "good", "bad", "poor")  # in "low score orders" not a cell value
_MANY_GROUPS = 100


def review_definition(clauses: Clauses, definition: ChartDefinition) -> tuple[list[int], list[int]]:
    """Add the plausibility features. Return the token indices that must be asked about, and those only to report."""
    query = definition.query
    _add_query_features(clauses, query)
    used_ids = set(get_column_ids(query))
    unused = clauses.unused + clauses.select("BIN_WIDTH")
    unused += [phrase for phrase in clauses.select("STATISTIC") if phrase.value.function != "sum"]
    for phrase in clauses.select("ENTITY"):
        column = phrase.value.column
        is_idle = (column.id not in used_ids and not column.is_unique) if column else phrase.value.key is not None
        is_head_noun = any(other.end == phrase.start for other in clauses.select("CONDITION")) and clauses.is_plural(
            phrase
        )
        clauses.features[
            "entity_idle" if not is_idle else "entity_idle_head_noun" if is_head_noun else "entity_idle_column"
        ] += 1
        clauses.features["idle_clause_score"] += max(phrase.score, 0)
        clauses.features["entity_idle_unknown"] += phrase.has_feature("entity_unknown")
        is_grouping = (
            clauses.context.get_word(phrase.start - 1) in (*_GROUPING_WORDS, "which") and phrase.value.column is None
        )
        is_modifier = any(
            other.start == phrase.end and not getattr(other.value, "marker", None)
            for other in clauses.select("DIMENSION", "MEASURE", "TIME_COLUMN")
        )
        is_each_row = (
            phrase.has_feature("entity_topic")
            and not clauses.schema.is_panel
            and clauses.context.get_word(phrase.start - 1) != "per"
            and bool(query.dimensions or not is_aggregated(query.measures[0]))
        )
        if (
            clauses.context.get_word(phrase.start - 1) == "by"
            and not is_modifier
            and is_aggregated(query.measures[0])
            and not (column and column.id in used_ids)
            and (column or clauses.schema.label_column)
            and not phrase.has_feature("entity_generic")
        ):
            unused.append(phrase)
        elif is_grouping and not (
            is_each_row or is_modifier or is_in_class(clauses.context.get_word(phrase.start), "filler")
        ):
            clauses.missing.append(phrase.start)
            unused.append(phrase)
        elif (
            phrase.has_feature("guess")
            or phrase.has_feature("entity_is_value")
            or (phrase.has_feature("entity_unknown") and phrase.has_feature("entity_doubtful"))
        ):
            unused.append(phrase)
    for phrase in clauses.select("TIME_COLUMN"):
        info = clauses.schema.columns[phrase.value.id]
        clauses.features["idle_clause_score"] += max(phrase.score, 0) * (info.id not in used_ids)
        clauses.features["time_column_plural"] += clauses.is_plural(phrase)
        clauses.features["time_column_idle"] += info.id not in used_ids and not (
            clauses.uses_time and info is clauses.time_column
        )
        if info.id not in used_ids and (
            phrase.end - phrase.start > 1
            or (phrase.has_feature("link_whole_name") and not phrase.has_feature("link_verb"))
        ):
            unused.append(phrase)
    clauses.features["unused_clause"] = len(unused)
    blocking = [position for phrase in unused for position in range(phrase.start, phrase.end)]
    reported = []
    for position in clauses.parse.skipped:
        skip_class = clauses.annotations.skip_classes[position]
        if _is_missing_classifier(clauses, position):
            clauses.features["missing_classifier"] += 1
            blocking += [position - 1, position]
            clauses.missing += [position - 1, position]
        elif skip_class != "function" and _is_dropped_subject(clauses, used_ids, position):
            clauses.features["dropped_subject"] += 1
            blocking.append(position)
            clauses.missing += [position] * (skip_class in ("neutral", "filler"))
        elif skip_class in ("function", "filler"):
            clauses.features["dangling_marker"] += _is_dangling_marker(clauses, position)
            blocking += [position] * (
                skip_class == "filler"
                and clauses.context.get_word(position - 1) == "per"
                and position - 1 in clauses.parse.skipped
            )
        elif _is_echo(clauses, query, used_ids, position):
            clauses.features[f"echo_{skip_class}"] += 1
        elif skip_class == "unknown" and _is_dimension_modifier(clauses, position):
            clauses.features["dimension_modifier"] += 1
            reported.append(position)
        elif (
            clauses.context.get_word(position) in ("sold", "bought")
            and any(p.has_feature("entity_generic") and p.end == position for p in clauses.parse.clauses)
            and not clauses.schema.table.semantics.entity
        ):
            blocking.append(position)  # "tickets sold", where the rows may be something else
        elif skip_class == "linked_filler":
            blocking += [position] * (clauses.context.get_word(position - 1) in _GROUPING_WORDS)
        else:
            is_style_request = clauses.is_edit and all(phrase.category == "EDIT" for phrase in clauses.parse.clauses)
            (
                blocking
                if skip_class in _BLOCKING_CLASSES or (is_style_request and skip_class == "style")
                else reported
            ).append(position)
    return sorted(set(blocking)), reported


def _add_query_features(clauses: Clauses, query: Query) -> None:
    schema, features = clauses.schema, clauses.features
    is_grouped = is_aggregated(query.measures[0])
    measure_ids = {column_id for measure in query.measures for column_id in get_column_ids(measure)}
    features["second_dimension"] = len(query.dimensions) > 1
    features["third_dimension"] = len(query.dimensions) > 2
    features["several_measures"] = len(query.measures) - 1 if is_grouped else 0
    features["several_measures_alone"] = is_grouped and len(query.measures) > 1 and not query.dimensions
    features["no_dimension"] = is_grouped and not query.dimensions and not clauses.is_question
    features["chart_without_dimension"] = (
        is_grouped
        and not query.dimensions
        and clauses.wants_chart
        and clauses.kind not in ("kpi", "funnel", "waterfall", "choropleth", "point_map")
    )
    features["question_with_bare_dimension"] = (
        clauses.is_question
        and not clauses.select("RANKING")
        and any(dimension.marker is None for dimension in clauses.get_values("DIMENSION"))
    )
    for dimension in query.dimensions:
        info = schema.get_column(dimension)
        pinned = any(
            isinstance(test, InSet) and test.operand == dimension and len(test.values) == 1 for test in query.where
        )
        features["dimension_pinned"] += pinned and not clauses.is_edit
        features["dimension_is_measured"] += (
            is_grouped and bool(measure_ids & set(get_column_ids(dimension))) and not is_temporal(schema, dimension)
        )
        if info and is_grouped and not info.is_time:
            features["dimension_many_groups"] += info.column.distinct > _MANY_GROUPS and not (
                query.limits or query.order_by or query.having
            )
            features["dimension_counts_ones"] += info.is_unique and all(
                getattr(m, "function", "") in ("count", "distinct") for m in query.measures
            )
            features["dimension_is_key"] += info.is_unique and info.column.kind == "identifier" and not query.limits
            features["dimension_is_label_with_other"] += (
                info.is_unique and len(query.dimensions) > 1 and not query.limits
            )
    for node in walk_nodes(query):
        if isinstance(node, Aggregate) and (info := schema.get_column(node.operand)):
            is_summable = info.is_additive or info.column.semantics.is_summable
            features["sum_of_non_additive"] += node.function == "sum" and not is_summable
    for phrase in clauses.select("DIMENSION"):
        is_bare = phrase.value.marker is None and not phrase.has_feature("group_periodic")
        features["bare_dimension_verb"] += is_bare and phrase.has_feature("link_verb")
        features["bare_dimension_bins"] += is_bare and phrase.has_feature("rule_group_into_bins")
        features["bare_dimension_head_noun"] += (
            is_bare
            and len(query.dimensions) > 1
            and any(other.end == phrase.start for other in clauses.select("CONDITION"))
        )
        features["ranking_of_continuous"] += bool(clauses.select("RANKING")) and phrase.has_feature(
            "group_continuous_number"
        )
        is_object = clauses.context.get_word(phrase.start - 1) in ("for", "from", "with", "on", "to")
        features["bare_dimension_before_condition"] += (
            is_bare and is_object and any(other.start == phrase.end for other in clauses.select("CONDITION"))
        )
        features["bare_dimension_is_denominator"] += (
            is_bare and bool(features["conditional_share"]) and clauses.is_plural(phrase)
        )
        features["bare_dimension_continuous"] += is_bare and phrase.has_feature("group_continuous_number")
        features["dimension_is_row"] += phrase.has_feature("rule_group_by_row") and len(query.dimensions) + is_bare > 1
        features["continuous_by_continuous"] += phrase.has_feature("group_continuous_number") and any(
            not is_aggregated(m) for m in clauses.get_values("MEASURE")
        )
        features["bare_dimension_date"] += is_bare and phrase.has_feature("group_date")
        features["bare_dimension_in_edit"] += is_bare and clauses.is_edit and "instead" not in clauses.cues
        features["bare_dimension_after_dimension"] += is_bare and any(
            other.end == phrase.start for other in clauses.select("DIMENSION")
        )
    for phrase in clauses.select("MEASURE"):
        features["measure_verb"] += phrase.has_feature("link_verb") and phrase.end - phrase.start == 1
        features["measure_after_dimension"] += any(other.end == phrase.start for other in clauses.select("DIMENSION"))
    features["bound_on_shown_after_entity"] = any(
        phrase.has_feature("rule_compare_shown_measure")
        and entity.end <= phrase.start
        and entity.value.key not in query.dimensions
        for phrase in clauses.select("CONDITION")
        for entity in clauses.select("ENTITY")
    )
    features["bound_on_new_measure"] = not clauses.is_edit and any(
        p.has_feature("rule_compare_shown_measure") for p in clauses.select("CONDITION")
    )
    features["dimension_is_date_of_filter"] = any(
        phrase.has_feature("group_date")
        and clauses.context.get_word(phrase.start - 1) == ","
        and any(isinstance(test, InPeriod) for test in query.where)
        for phrase in clauses.select("DIMENSION")
    )
    columns = [frozenset(get_column_ids(test)) for test in query.where]
    for phrase in clauses.select("CONDITION"):
        is_listed = clauses.context.get_word(phrase.start - 1) == "and" and any(
            other.end == phrase.start - 1 for other in clauses.select("DIMENSION")
        )
        is_common_noun = (
            phrase.end - phrase.start == 1
            and not is_proper_noun(clauses.context.get_word(phrase.start))
            and clauses.context.tokens[phrase.start].source.islower()
        )
        is_grouping = clauses.context.get_word(phrase.start - 1) in (*_GROUPING_WORDS, "which") and phrase.has_feature(
            "rule_read_value"
        )
        features["unconfirmed"] += (
            is_grouping
            and is_common_noun
            and not (clauses.is_plural(phrase) or any(other.start == phrase.end for other in clauses.phrases))
        )
        features["flag_after_dimension"] += is_listed and phrase.has_feature("rule_filter_by_flag")
        is_degree = phrase.end - phrase.start == 1 and clauses.context.get_word(phrase.start) in _DEGREE_WORDS
        features["unconfirmed"] += (
            is_degree
            and any(other.start == phrase.end for other in clauses.select("MEASURE"))
            and bool(clauses.select("ENTITY"))
        )
    named = [phrase.value for phrase in clauses.select("CONDITION")]
    features["unconfirmed"] += "never" in clauses.skipped_words or bool(
        features["bare_dimension_continuous"] and not (clauses.kind or clauses.select("COUNT"))
    )
    features["unconfirmed"] += sum(isinstance(test, InPeriod | Or) for test in named) > 2
    features["unconfirmed"] += any(
        ranking.end == entity.start
        and clauses.is_plural(entity)
        and not ranking.value.count
        and not clauses.select("MEASURE")
        for ranking in clauses.select("RANKING")
        for entity in clauses.select("ENTITY")
    )
    features["unconfirmed"] += any(phrase.has_feature("inside_keyword") for phrase in clauses.select("RANKING"))
    features["unconfirmed"] += not (query.dimensions or clauses.names_rows) and any(
        (limit.top or limit.bottom or 0) > 1 for limit in query.limits
    )
    features["column_kept_and_excluded"] = any(
        isinstance(a, Not) and isinstance(b, InSet) and get_column_ids(a) == get_column_ids(b)
        for a in named
        for b in named
    )
    features["period_named_twice"] = sum(isinstance(test, InPeriod) for test in named) > 1
    features["column_filtered_twice"] = len(columns) - len(set(columns))
    is_subject = any(dimension.marker == "which" for dimension in clauses.get_values("DIMENSION"))
    is_extreme = any(
        phrase.has_feature("rule_aggregate_extreme") or phrase.has_feature("rule_aggregate_superlative")
        for phrase in clauses.select("MEASURE")
    )
    has_subject = (
        is_subject
        or any(d.marker is None for d in clauses.get_values("DIMENSION"))
        or bool(clauses.select("ENTITY"))
        or "who" in clauses.cues
    )
    has_subject |= any(is_in_class(word, "row_noun") and word != "value" for word in clauses.skipped_words)
    features["extreme_with_subject"] = (
        is_extreme and has_subject and not any(r.direction for r in clauses.get_values("RANKING"))
    )
    features["which_without_selection"] = is_subject and not (
        query.limits or query.order_by or query.having or query.where
    )


def _is_dropped_subject(clauses: Clauses, used_ids: set[str], position: int) -> bool:
    """Return whether the skipped token `position` is the noun that the request ranks, counts or groups by."""
    context, word = clauses.context, clauses.context.get_word(position)
    is_repeated = any(position in context.mentions.get(column_id, ()) for column_id in used_ids)
    is_about_chart = (
        is_in_class(word, "filler") and get_root(word) not in clauses.schema.topic_roots and not is_plural(word)
    )
    if is_repeated or is_about_chart or is_inflected_verb(word) or not word.isalpha():
        return False
    previous = next((phrase for phrase in clauses.parse.clauses if phrase.end == position), None)
    if previous and previous.category in ("RANKING", "COUNT"):
        return is_plural(word) and (
            previous.category == "RANKING"
            or get_root(word) not in clauses.schema.topic_roots
            or position in context.name_positions
        )
    is_modifier = any(phrase.start == position + 1 for phrase in clauses.select("DIMENSION", "MEASURE", "ENTITY"))
    is_each_row = (
        get_root(word) in clauses.schema.topic_roots
        and not clauses.schema.is_panel
        and context.get_word(position - 1) == "each"
    )
    return context.get_word(position - 1) in ("per", "each", "which") and not (is_modifier or is_each_row)


def _is_dangling_marker(clauses: Clauses, position: int) -> bool:
    """Return whether the skipped token `position` is "by" or the like, and is followed by no measure or grouping."""
    if clauses.context.get_word(position) not in _GROUPING_WORDS:
        return False
    following = next((phrase for phrase in clauses.parse.clauses if phrase.start > position), None)
    if clauses.context.get_word(position) == "each" and clauses.context.get_word(position + 1) in ("", ",", "?", "."):
        return False
    if (
        following
        and following.category == "CONDITION"
        and following.has_feature("rule_read_value")
        and clauses.context.get_word(position) == "by"
    ):
        return False  # "books by Austen"
    return following is None or following.category not in (
        "MEASURE",
        "COUNT",
        "STATISTIC",
        "DIMENSION",
        "EDIT",
        "OPERATION",
    )


def _is_dimension_modifier(clauses: Clauses, position: int) -> bool:
    """Return whether token `position` is a common noun between "by" and a whole column name, as in "by cab color"."""
    context = clauses.context
    word, source = context.get_word(position), context.tokens[position].source
    is_noun = (
        source.islower() and is_english_word(word) and not (is_inflected_verb(word) or is_in_class(word, "restrictive"))
    )
    following = [
        phrase
        for phrase in clauses.select("DIMENSION")
        if phrase.start == position + 1 and phrase.has_feature("link_whole_name")
    ]
    return (
        is_noun
        and bool(following)
        and context.get_word(position - 1) in _GROUPING_WORDS
        and not word.endswith(("ous", "al", "ive", "ent", "ic"))
    )


def _is_missing_classifier(clauses: Clauses, position: int) -> bool:
    """Return whether a word such as "type" was dropped after a column of individuals, as in "by customer type"."""
    if get_singular(clauses.context.get_word(position)) not in _CLASSIFIER_NOUNS:
        return False
    columns = [
        clauses.schema.get_column(phrase.value.expression)
        for phrase in clauses.select("DIMENSION")
        if phrase.end == position
    ]
    return any(info and not info.is_numeric and info.column.distinct > 30 for info in columns)


def _is_echo(clauses: Clauses, query: Query, used_ids: set[str], position: int) -> bool:
    """Return whether the skipped token `position` only repeats something that `query` already holds."""
    context = clauses.context
    word = context.get_word(position)
    named_ids = {column_id for column_id in used_ids if position in context.mentions.get(column_id, ())}
    if clauses.annotations.skip_classes[position] == "condition" or (
        is_in_class(word, "restrictive") and is_inflected_verb(word)
    ):
        tests = [*query.where, *query.dimensions, *(node for node in walk_nodes(query) if isinstance(node, Rate))]
        named_ids &= {column_id for test in tests for column_id in get_column_ids(test)}
        if any(
            phrase.category == "VALUE" and phrase.start <= position < phrase.end and phrase.score > -0.5
            for phrase in clauses.annotations.phrases
        ):
            named_ids = set()
    if named_ids and word not in ("best", "better"):  # their lemma is "good", which links to goods
        return True
    if word == "or":
        return all(
            any(position + step in context.mentions.get(column_id, ()) for column_id in used_ids) for step in (-1, 1)
        )
    root, nodes = get_root(word), list(walk_nodes(query))
    used_positions = set(range(len(context.tokens))) - set(clauses.parse.skipped)
    if (
        word.isalpha()
        and word not in ("not", "no", "without")
        and any(get_root(context.get_word(other)) == root for other in used_positions)
    ):
        return True
    if root in ("rate", "ratio", "percent", "percentag", "%"):
        is_rate = any(
            info.column.semantics.quantity == "rate" for info in clauses.schema.get_columns(query.measures[0])
        )
        return is_rate or any(isinstance(node, Rate | Window | Arithmetic) for node in nodes)
    if root in ("last", "latest", "recent", "current"):
        semantics = [info.column.semantics for info in clauses.schema.get_columns(query.measures[0])]
        return any(item.additivity in ("cumulative", "semi_additive") for item in semantics) or any(
            isinstance(n, Aggregate) and n.function == "max" for n in nodes
        )
    if root in ("durat", "length", "time"):
        return any(isinstance(node, DateDifference) for node in nodes)
    return root == "date" and any(clauses.schema.columns[i].is_time for i in used_ids if i in clauses.schema.columns)
