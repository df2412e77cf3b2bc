"""Random minibatches of documents, and the scaling that makes them unbiased."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpyro.primitives import Messenger

from topicplate.inference.kernels.expected_counts import BLOCK_CELLS, blocks_needed, pack
from topicplate.inference.programs.names import LIKELIHOOD, Names
from topicplate.inference.programs.views import Evidence

DOC_SEGMENT, WORD_SEGMENT = 16, 4


def minibatches(
    counts: sp.csr_array, whole: Evidence, size: int, rng: np.random.Generator
) -> Iterator[Evidence]:
    """Endless batches of `size` documents, padded to the largest possible so they compile once."""
    num_documents, num_words = counts.shape
    longest = np.sort(np.diff(counts.indptr))[-size:]
    word_cells = longest.sum() + (WORD_SEGMENT - 1) * min(num_words, longest.sum())
    capacities = blocks_needed(longest, DOC_SEGMENT), int(word_cells // BLOCK_CELLS) + 1
    queue = np.zeros(0, np.int32)
    while True:
        if len(queue) < size:  # what is left over is dropped, so that no document comes twice
            queue = rng.permutation(num_documents).astype(np.int32)
        rows, queue = queue[:size], queue[size:]
        tables = counts[rows], counts[rows].T.tocsr()
        by_doc, by_word = (
            pack(table.indptr, table.indices, table.data, segment, capacity)
            for table, segment, capacity in zip(
                tables, (DOC_SEGMENT, WORD_SEGMENT), capacities, strict=True
            )
        )
        weight = np.ravel(by_doc.weight)
        # Padding repeats a real token, whose probability cannot be zero.
        real = np.where(weight > 0, np.arange(len(weight)), 0)
        doc, word = np.repeat(by_doc.row, DOC_SEGMENT)[real], np.ravel(by_doc.column)[real]
        columns = {name: column[rows] for name, column in whole.covariates.items()}
        yield replace(
            whole,
            num_documents=size,
            doc=doc,
            word=word % whole.vocabulary_size,  # the counts' columns may be those of groups
            covariates=columns,
            weight=weight,
            by_doc=by_doc,
            by_word=by_word,
            rows=rows,
        )


class scale_documents(Messenger):
    """Multiply the log density of the documents' sites, and of their tokens."""

    def __init__(self, fn: Callable[..., Any], factor: float, names: Names) -> None:
        self.factor, self.likelihood = factor, names.of(LIKELIHOOD)
        super().__init__(fn)

    def process_message(self, msg: dict[str, Any]) -> None:
        plates = [frame.name for frame in msg.get("cond_indep_stack", [])]
        if msg["type"] == "sample" and ("documents" in plates or msg["name"] == self.likelihood):
            msg["scale"] = self.factor * (1 if msg["scale"] is None else msg["scale"])
