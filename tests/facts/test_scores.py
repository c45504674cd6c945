"""The verifier's scores on seeded corruptions and true rewordings, and that no text can make it raise."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartchat import facts
from chartchat.data.result import Result
from chartchat.facts import lexicon
from chartchat.facts.sentence import CUE_TAGS
from support import sentence_sets, summaries

SETS = sorted(path.stem for path in summaries.FORMS.glob("*.txt"))
PIECES = sorted({*lexicon.TAGS, *lexicon.UNITS, *lexicon.SCALES, *lexicon.CARDINALS, *lexicon.ORDINALS})
CUES = sorted(word for word, tags in lexicon.TAGS.items() if tags & set(CUE_TAGS))
MARKS = [
    *",;:()/.?—+\n",
    "and",
    "than",
    "{f1}",
    "[[",
    "]]",
    "{f2.name}",
    "0",
    "4",
    "12%",
    "$1.2M",
    "1e+999",
    "2024",
    "31 Feb",
    "Q4",
]
CELLS = st.none() | st.integers(-3, 3) | st.floats(-1e18, 1e18)
LABELS = st.sampled_from([["Avon", "Bray", "top", "A", "", None], [1, 2, 2.5, None], [2023, 2024], [True, False]])


@pytest.mark.parametrize("name", SETS)
def test_99_percent_of_corruptions_are_rejected(name):
    missed = summaries.missed(name, 300)
    assert len(missed) <= 3, missed


@pytest.mark.parametrize("name", SETS)
def test_98_percent_of_true_rewordings_are_accepted(name):
    refused = summaries.refused(name, 300)
    assert len(refused) <= 6, refused


@st.composite
def results(draw):
    """Small results with what real ones have: blanks, zeros, ties, repeats, and no rows at all."""
    axes = [draw(LABELS) for _ in range(draw(st.integers(0, 2)))]
    measures = ["Sales", "Cost"][: draw(st.integers(0 if axes else 1, 2))]
    rows = draw(st.lists(st.tuples(*map(st.sampled_from, axes), *[CELLS] * len(measures)), max_size=9))
    labels = ["Town", "Year"][: len(axes)]
    return facts.from_result(Result((*labels, *measures), rows, ""), labels, measures, additive=draw(st.booleans()))


@settings(max_examples=150)
@given(results(), st.text(), st.integers(0, 10**6))
def test_verify_never_raises(known, text, seed):
    rng = random.Random(seed)
    pools = [
        PIECES,
        CUES,
        MARKS,
        MARKS,
        ["Avon", "Bray", "Town", "Sales", "2023", "2", "every", "other"],
    ]
    salads = [" ".join(rng.choice(rng.choice(pools)) for _ in range(rng.randrange(1, 16))) for _ in range(10)]
    for written in (text, *salads):
        assert isinstance(known.verify(written, quoted=[salads[0]], names=[text[:3]]), list)


def test_a_long_list_of_groups_is_read():
    towns = [f"Town{number}" for number in range(400)]
    known = facts.from_result(Result(("Town", "Sales"), [(town, at) for at, town in enumerate(towns)], ""))
    assert known.verify(f"{', '.join(towns[:-1])} and {towns[-1]} are shown.") == []
    assert known.verify(f"{', '.join(towns[:200])} are highest.")


@pytest.mark.parametrize("scene", summaries.SCENES.values())
def test_the_plain_summary_passes_its_own_verifier(scene):
    for seed in range(20):
        known = scene(random.Random(seed)).facts
        assert known.verify(known.summary()) == []


@pytest.mark.parametrize("path", sorted(sentence_sets.DIRECTORY.glob("*.tsv")), ids=lambda path: path.stem)
def test_model_written_sentences_are_judged_as_labelled(path):
    for count, misses in sentence_sets.score_sentences(path).values():
        assert len(misses) <= 0.05 * count, misses
