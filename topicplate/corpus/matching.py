"""Reading new documents the way a model's training documents were read."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import numbered
from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError


def as_corpus(documents: Any, *, signed: bool = False) -> Corpus:
    """Take a corpus as it is; read a matrix, texts or token lists with the default settings.

    Only a linear method may ask for a `signed` matrix, whose entries can be negative.
    """
    if isinstance(documents, Corpus):
        return documents
    if is_matrix(documents):
        return Corpus._from_matrix(documents, None, None, None, signed)
    if isinstance(documents, str | Mapping) or not isinstance(documents, Iterable):
        raise InputError(f"expected a Corpus or a list, not one {type(documents).__name__}")
    documents = list(documents)
    if _are_texts(documents):
        return Corpus.from_texts(documents)
    if any(not isinstance(word, str) for document in documents for word in document):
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
    if not isinstance(documents, Corpus | Mapping) and not is_matrix(documents):
        documents = [documents] if isinstance(documents, str) else list(documents)
        if _are_texts(documents):
            return _retokenise(documents, None, None, vocabulary, preprocessing)
    corpus = as_corpus(documents, signed=signed)
    if corpus.vocabulary == vocabulary:
        return corpus
    if corpus.texts is not None:  # its own frequency limits may have dropped the model's words
        return _retokenise(corpus.texts, corpus.ids, corpus.metadata, vocabulary, preprocessing)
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


def _retokenise(
    texts: Iterable[str],
    ids: Any,
    metadata: Any,
    vocabulary: tuple[str, ...],
    preprocessing: Preprocessing | None,
) -> Corpus:
    if preprocessing is None:
        if all(map(str.isdigit, vocabulary)):
            raise InputError("the model was fitted to counts with no vocabulary: it reads no text")
        # Fitted to tokens or counts: look the words up as they stand, in the vocabulary's case.
        preprocessing = Preprocessing((), all(word == word.lower() for word in vocabulary), 1)
    return Corpus._from_texts(texts, preprocessing, ids, metadata)


def is_matrix(documents: Any) -> bool:
    is_dense = isinstance(documents, np.ndarray) and documents.dtype.kind in "biuf"
    return is_dense or sp.issparse(documents) or isinstance(documents, pd.DataFrame)


def _are_texts(documents: list[Any]) -> bool:
    return all(isinstance(text, str) or not isinstance(text, Iterable) for text in documents)
