"""Word normalization: case and accent folding, lemmas, stems and identifier splitting."""

import re
import threading
import unicodedata
from functools import lru_cache

import simplemma
import Stemmer

_CAMEL_CASE_BOUNDARY = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d)|(?<=\d)(?=nm|cd)"
)
_WORD = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+")
_STEMMER = Stemmer.Stemmer("english")
_STEMMER_LOCK = threading.Lock()  # a Stemmer instance is not thread-safe


def fold_text(text: str) -> str:
    """Return `text` in lower case and without diacritics."""
    if text.isascii():
        return text.lower()
    return "".join(char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))


def split_words(text: str) -> list[str]:
    """Return the folded alphanumeric runs of `text`."""
    return _WORD.findall(fold_text(text).replace("'", "").replace("’", ""))


def split_identifier(name: str) -> list[str]:
    """Return the folded words of the column or table `name`, split at camel-case boundaries too."""
    return split_words(
        _CAMEL_CASE_BOUNDARY.sub(
            " ", re.sub(r"(?<=[a-z])/(?=[A-Za-z])", " per ", name).replace("%", " percent ").replace("#", " number ")
        )
    )


@lru_cache(maxsize=20_000)
def is_english_word(word: str) -> bool:
    """Return whether the dictionary has `word`, as a common word or as a proper name."""
    return word.isalpha() and simplemma.is_known(word, lang="en", low_memory=True)


@lru_cache(maxsize=20_000)
def get_lemma(word: str) -> str:
    return simplemma.lemmatize(word, lang="en", low_memory=True).lower() if word.isalpha() and len(word) > 2 else word


def is_proper_noun(word: str) -> bool:
    """Return whether `word` is absent from the dictionary, or is there only as a name."""
    return word.isalpha() and (
        not is_english_word(word) or simplemma.lemmatize(word, lang="en", low_memory=True).istitle()
    )


def get_stem(word: str) -> str:
    with _STEMMER_LOCK:
        return str(_STEMMER.stemWord(word))


@lru_cache(maxsize=20_000)
def get_root(word: str) -> str:
    """Return the stem of the lemma of `word`, which is equal for "sold", "sells" and "selling"."""
    return get_stem(get_lemma(word))


@lru_cache(maxsize=20_000)
def get_singular(word: str) -> str:
    """Return the singular of a regular plural, and any other `word` unchanged."""
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    lemma = get_lemma(word)
    return lemma if lemma != word and lemma[:2] == word[:2] else word[:-1]


def is_plural(word: str) -> bool:
    return get_singular(word) != word or word in ("people", "men", "women", "children", "staff")


def is_verb_form(word: str) -> bool:
    """Return whether `word` is a form of a lemma that also has a present participle."""
    lemma = get_lemma(word)
    participles = (f"{lemma}ing", f"{lemma[:-1]}ing", f"{lemma}{lemma[-1]}ing")
    return word in participles or any(is_english_word(form) and get_lemma(form) == lemma for form in participles)


def is_inflected_verb(word: str) -> bool:
    """Return whether `word` is a past form or a participle."""
    return word.endswith(("ed", "ing")) or (
        get_lemma(word) != word and not is_plural(word) and not word.endswith(("er", "est"))
    )
