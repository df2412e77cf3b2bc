"""A result's tables as labelled pandas frames. Topics go by name if they have names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

type Names = Sequence[str] | None


def topics_by_words(table: np.ndarray, names: Names, vocabulary: Sequence[str]) -> pd.DataFrame:
    words = pd.Index(vocabulary, name="word")
    return pd.DataFrame(table, _topics(names, len(table)), words, copy=True)


def documents_by_topics(
    table: np.ndarray, names: Names, ids: Sequence[str] | pd.Index
) -> pd.DataFrame:
    documents = ids if isinstance(ids, pd.Index) else pd.Index(ids, name="document")
    return pd.DataFrame(table, documents, _topics(names, table.shape[1]), copy=True)


def ranked(
    table: np.ndarray, names: Names, vocabulary: Sequence[str], columns: np.ndarray
) -> pd.DataFrame:
    """A row for each of the (K, n) `columns` of the table. Ranks count from 1."""
    topic, place = np.indices(columns.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "topic": _topics(names, len(table))[topic],
            "rank": place + 1,
            "word": [vocabulary[column] for column in columns.flat],
            "weight": table[topic, columns.ravel()],
        }
    )


def index_of(documents: Any, default: Sequence[str]) -> Sequence[str] | pd.Index:
    """The index of a pandas object, untouched, so that results can be joined to it."""
    return documents.index if isinstance(documents, pd.Series | pd.DataFrame) else default


def _topics(names: Names, num_topics: int) -> pd.Index:
    if names is None:
        return pd.RangeIndex(num_topics, name="topic")
    return pd.Index([name or f"topic_{k}" for k, name in enumerate(names)], name="topic")
