"""Reading new documents the way a model's training documents were read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus, checked_texts
from topicplate.corpus.counting import numbered
from topicplate.corpus.lookup import Lookup
from topicplate.corpus.text import Preprocessing, is_missing
from topicplate.errors import InputError

_lookup = lru_cache(maxsize=1)(Lookup)  # one job may read its texts several times


def as_corpus(documents: Any, *, signed: bool = False, **text_limits: Any) -> Corpus:
    """Take a corpus as it is; read a matrix, frame, texts, tokens or bags with the defaults.

    Only a linear method may ask for a `signed` matrix, whose entries can be negative.
    """
    if isinstance(documents, Corpus):
        return documents
    if is_matrix(documents):
        return Corpus._from_matrix(documents, None, None, None, signed)
    if isinstance(documents, pd.DataFrame):
        return Corpus.from_frame(documents, **text_limits)
    if isinstance(documents, str | Mapping) or not isinstance(documents, Iterable):
        raise InputError(f"expected a Corpus or a list, not one {type(documents).__name__}")
    documents = list(documents)
    if _are_texts(documents):
        return Corpus.from_texts(documents, **text_limits)
    if _are_bags(documents):
        return Corpus.from_bags(documents)
    lists = (document for document in documents if isinstance(document, Iterable))
    if not all(isinstance(word, str) or is_missing(word) for words in lists for word in words):
        raise InputError(
            "lists of numbers could be counts or tokens: use Corpus.from_counts or from_tokens"
        )
    return Corpus.from_tokens(documents)


def read_like(
    documents: Any,
    vocabulary: tuple[str, ...],
    preprocessing: Preprocessing | None,
    word_numbers: np.ndarray | None = None,
    *,
    signed: bool = False,
) -> Corpus:
    """Read documents with a model's preprocessing, keeping the words that it does not know."""
    is_table = isinstance(documents, Mapping | pd.DataFrame) or is_matrix(documents)
    if isinstance(documents, Iterable) and not is_table:
        documents = [documents] if isinstance(documents, str) else list(documents)
        if _are_texts(documents):
            return _read_texts(documents, vocabulary, preprocessing)
        if _are_bags(documents):
            return _read_bags(documents, vocabulary, preprocessing, word_numbers)
    corpus = as_corpus(documents, signed=signed)
    is_read_alike = preprocessing is None or corpus.preprocessing in (None, preprocessing)
    if corpus.vocabulary == vocabulary and is_read_alike:
        return corpus
    if corpus.texts is not None:  # its own frequency limits may have dropped the model's words
        read = _read_texts(corpus.texts, vocabulary, preprocessing, corpus.preprocessing)
        return replace(read, ids=corpus.ids, metadata=corpus.metadata)
    width = len(corpus.vocabulary)
    unnamed = corpus.tokens is None and corpus.vocabulary == numbered(width)
    if unnamed and (is_matrix(documents) or not all(map(str.isdigit, vocabulary))):
        if width != len(vocabulary):
            raise InputError(
                f"the counts have {width:,} unnamed columns and the model has "
                f"{len(vocabulary):,} words; give them a vocabulary"
            )
        return Corpus(corpus.counts, vocabulary, corpus.ids, corpus.metadata)
    ours, theirs = _first_number(vocabulary), _first_number(corpus.vocabulary)
    if corpus.tokens is None and {ours, theirs} == {0, 1}:
        raise InputError(
            f"the model's words are numbered from {ours} and those of the counts from {theirs}, so "
            "they may be one apart; read both SVMlight files with first_word (--first-word)"
        )
    return corpus


def _first_number(vocabulary: tuple[str, ...]) -> int | None:
    """0 or 1, if the words have no names but their numbers from there."""
    numbers = numbered(len(vocabulary) + 1)
    return 0 if vocabulary == numbers[:-1] else 1 if vocabulary == numbers[1:] else None


def _read_texts(
    texts: Iterable[str],
    vocabulary: tuple[str, ...],
    models: Preprocessing | None,
    documents: Preprocessing | None = None,
) -> Corpus:
    if models is not None:
        return Corpus._from_texts(texts, models.with_tokenizer_of(documents), None, None)
    if all(map(str.isdigit, vocabulary)):
        raise InputError("the model was fitted to counts with no vocabulary: it reads no text")
    if documents is not None and documents.tokenizer_name is not None:
        lowercase = all(word == word.lower() for word in vocabulary)
        own = replace(documents, stop_words=(), lowercase=lowercase, min_length=1)
        return Corpus._from_texts(texts, own, None, None)
    texts = checked_texts(texts)
    return replace(Corpus.from_tokens(map(_lookup(vocabulary).split, texts)), texts=texts)


def _read_bags(
    bags: list[Any],
    vocabulary: tuple[str, ...],
    preprocessing: Preprocessing | None,
    numbers: np.ndarray | None,
) -> Corpus:
    """Bags keep the numbers of the training bags, though the model may lack some of those words."""
    if preprocessing is not None or (numbers is not None and (numbers < 0).any()):
        raise InputError("bags of words need their words: use Corpus.from_bags(bags, words)")
    if numbers is None:
        return Corpus.from_bags(bags, vocabulary)
    corpus, names = Corpus.from_bags(bags), dict(zip(numbers.tolist(), vocabulary, strict=True))
    words = (names.get(number, f"<word {number}>") for number in range(len(corpus.vocabulary)))
    return replace(corpus, vocabulary=tuple(words))


def is_matrix(documents: Any) -> bool:
    is_dense = isinstance(documents, np.ndarray) and documents.dtype.kind in "biuf"
    if isinstance(documents, pd.DataFrame):
        return all(dtype.kind in "biuf" for dtype in documents.infer_objects().dtypes)
    return is_dense or sp.issparse(documents)


def _are_bags(documents: list[Any]) -> bool:
    first = next((bag[0] for bag in documents if isinstance(bag, list | tuple) and bag), None)
    return isinstance(first, tuple) and len(first) == 2 and isinstance(first[0], Integral)


def _are_texts(documents: list[Any]) -> bool:
    return all(isinstance(text, str) or not isinstance(text, Iterable) for text in documents)
