"""What a model is called with."""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import rows_of
from topicplate.models.concentration import unit_of
from topicplate.models.inputs.encoding import Encoding

CHUNK = 4096  # tokens whose rows of a table are held at once


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Data:
    """Token i is word `word[i]` of document `doc[i]`. `word` is None when simulating.

    `covariates` has a row for each document: of the model's `inputs` as `encoding` has encoded
    them, or if it lists none, of the metadata's numeric columns.
    With a `weight`, token i stands for that many: only a view with z summed out takes those.
    """

    num_documents: int = field(metadata={"static": True})
    vocabulary_size: int = field(metadata={"static": True})
    doc: Any
    word: Any = None
    covariates: dict[str, Any] = field(default_factory=dict)
    weight: Any = None
    unit: Any = 1.0  # the size of one count, for default smoothing
    encoding: Encoding = field(default=Encoding(), metadata={"static": True})

    @property
    def num_tokens(self) -> int:
        return len(self.doc)

    def with_tokens(self, doc: Any, word: Any = None) -> Data:
        """The same documents with another list of tokens."""
        word = jnp.zeros_like(doc) if word is None else word
        covariates = jax.tree.map(jnp.asarray, self.covariates)  # NumPy's take no traced index
        sizes = self.num_documents, self.vocabulary_size
        return Data(*sizes, doc, word, covariates, None, self.unit, self.encoding)

    def take(self, tokens: Any) -> Data:
        return self.with_tokens(self.doc[tokens], self.word[tokens])

    def embed(self, table: Array) -> Array:
        """counts @ table, for a guide that reads documents, with no array of D x V numbers."""
        weight = jnp.ones(self.num_tokens) if self.weight is None else self.weight
        padding = 0, -self.num_tokens % CHUNK
        chunks = [jnp.pad(a, padding).reshape(-1, CHUNK) for a in (self.doc, self.word, weight)]

        def add(sums: Array, chunk: list[Array]) -> tuple[Array, None]:
            doc, word, weight = chunk
            return sums.at[doc].add(weight[:, None] * table[word]), None

        return lax.scan(add, jnp.zeros((self.num_documents, table.shape[1])), chunks)[0]

    def with_counts(self, counts: Any, weighted: bool) -> Data:
        """The same documents with the tokens of a CSR table: each on its own, or one for a cell."""
        doc, word = rows_of(counts), counts.indices.astype(np.int32)
        if weighted:
            return replace(self, doc=doc, word=word, weight=counts.data.astype(np.float64))
        return replace(self, doc=np.repeat(doc, counts.data), word=np.repeat(word, counts.data))

    @classmethod
    def from_corpus(cls, corpus: Corpus, model: Any = None) -> Data:
        """List the tokens by document, and within one by word. Encode the model's inputs."""
        corpus.require_whole_counts("a list of tokens")
        return cls.of_tokens(corpus, model, None, None).with_counts(corpus.counts, False)

    @classmethod
    def from_cells(cls, corpus: Corpus, model: Any = None) -> Data:
        """One weighted token for each non-zero count."""
        blank = cls.of_tokens(corpus, model, None, None, unit=unit_of(corpus.counts.data))
        return blank.with_counts(corpus.counts, True)

    @classmethod
    def of_tokens(cls, corpus: Corpus, model: Any, doc: Any, word: Any, **fields: Any) -> Data:
        """A fit's Encoding in place of the `model` says that the documents are new."""
        is_new = isinstance(model, Encoding)
        encoding = model if is_new else Encoding.learn(model, corpus)
        covariates = encoding.covariates(corpus.metadata, is_new)
        num_documents, num_words = corpus.counts.shape
        return cls(num_documents, num_words, doc, word, covariates, encoding=encoding, **fields)
