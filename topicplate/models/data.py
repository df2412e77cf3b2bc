"""What a model is called with."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import rows_of
from topicplate.models.concentration import unit_of


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Data:
    """Token i is word `word[i]` of document `doc[i]`. `word` is None when simulating.

    `covariates` has the numeric columns of the corpus's metadata, a row for each document.
    With a `weight`, token i stands for that many: only a view with z summed out takes those.
    """

    num_documents: int = field(metadata={"static": True})
    vocabulary_size: int = field(metadata={"static": True})
    doc: Any
    word: Any = None
    covariates: dict[str, Any] = field(default_factory=dict)
    weight: Any = None
    unit: Any = 1.0  # the size of one count, for default smoothing

    @property
    def num_tokens(self) -> int:
        return len(self.doc)

    def with_tokens(self, doc: Any, word: Any = None) -> "Data":
        """The same documents with another list of tokens."""
        word = jnp.zeros_like(doc) if word is None else word
        covariates = jax.tree.map(jnp.asarray, self.covariates)  # NumPy's take no traced index
        return Data(
            self.num_documents, self.vocabulary_size, doc, word, covariates, None, self.unit
        )

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> "Data":
        """List the tokens by document, and within one by word."""
        corpus.require_whole_counts("a list of tokens")
        counts = corpus.counts
        doc = np.repeat(rows_of(counts), counts.data)
        word = np.repeat(counts.indices.astype(np.int32), counts.data)
        return cls(len(corpus), len(corpus.vocabulary), doc, word, numeric_columns(corpus.metadata))

    @classmethod
    def from_cells(cls, corpus: Corpus) -> "Data":
        """One weighted token for each non-zero count."""
        counts = corpus.counts
        word = counts.indices.astype(np.int32)
        weight = counts.data.astype(np.float64)
        return cls(
            len(corpus),
            len(corpus.vocabulary),
            rows_of(counts),
            word,
            numeric_columns(corpus.metadata),
            weight,
            unit_of(weight),
        )


def numeric_columns(metadata: pd.DataFrame) -> dict[str, np.ndarray]:
    """Integers stay integers, so that they can index; a missing value is NaN."""

    def array(column: pd.Series) -> np.ndarray:
        is_index = column.dtype.kind in "biu" and not column.hasnans and abs(column).max() < 2**31
        return column.to_numpy(np.int32) if is_index else column.to_numpy(float, na_value=np.nan)

    return {
        str(name): array(column) for name, column in metadata.items() if column.dtype.kind in "biuf"
    }
