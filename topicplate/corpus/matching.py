"""Reading new documents the way a model's training documents were read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import numbered
from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError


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
    if any(not isinstance(word, str) for document in lists for word in document):
        raise InputError(
            "lists of numbers could be counts or tokens: use Corpus.from_counts or from_tokens"
        )
    return Corpus.from_tokens(documents)


def read_like(
    documents: Any,
    vocabulary: tuple[str, ...],
    preprocessing: Preprocessing | None,
    *,
    signed: bool = False,
) -> Corpus:
    """Read documents with a model's preprocessing, keeping the words that it does not know."""
    is_table = isinstance(documents, Mapping | pd.DataFrame) or is_matrix(documents)
    if isinstance(documents, Iterable) and not is_table:
        documents = [documents] if isinstance(documents, str) else list(documents)
        if _are_texts(documents):
            preprocessing = _for_texts(vocabulary, preprocessing, None)
            return Corpus._from_texts(documents, preprocessing, None, None)
        if _are_bags(documents):
            if preprocessing is not None:  # the model numbered its words in its own way
                raise InputError(
                    "bags of words need their words: use Corpus.from_bags(bags, words)"
                )
            return Corpus.from_bags(documents, vocabulary)
    corpus = as_corpus(documents, signed=signed)
    is_read_alike = preprocessing is None or corpus.preprocessing in (None, preprocessing)
    if corpus.vocabulary == vocabulary and is_read_alike:
        return corpus
    if corpus.texts is not None:  # its own frequency limits may have dropped the model's words
        preprocessing = _for_texts(vocabulary, preprocessing, corpus.preprocessing)
        return Corpus._from_texts(corpus.texts, preprocessing, corpus.ids, corpus.metadata)
    width = len(corpus.vocabulary)
    unnamed = corpus.tokens is None and corpus.vocabulary == numbered(width)
    if unnamed and (is_matrix(documents) or not all(map(str.isdigit, vocabulary))):
        if width != len(vocabulary):
            raise InputError(
                f"the counts have {width:,} unnamed columns and the model has "
                f"{len(vocabulary):,} words; give them a vocabulary"
            )
        return Corpus(corpus.counts, vocabulary, corpus.ids, corpus.metadata)
    return corpus


def _for_texts(
    vocabulary: tuple[str, ...], models: Preprocessing | None, documents: Preprocessing | None
) -> Preprocessing:
    if models is not None:
        return models.with_tokenizer_of(documents)
    if all(map(str.isdigit, vocabulary)):
        raise InputError("the model was fitted to counts with no vocabulary: it reads no text")
    # Fitted to tokens or counts: look the words up as they stand, in the vocabulary's case.
    lowercase = all(word == word.lower() for word in vocabulary)
    return replace(documents or Preprocessing(), stop_words=(), lowercase=lowercase, min_length=1)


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
