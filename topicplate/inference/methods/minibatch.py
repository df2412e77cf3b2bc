"""Random minibatches of documents, and the scaling that makes them unbiased."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpyro.primitives import Messenger

from topicplate.inference.kernels.table import minibatch_cells, weighted_tokens
from topicplate.inference.structure.names import LIKELIHOOD, Names
from topicplate.inference.structure.views import Evidence


class Minibatches:
    """What a pass leaves over is dropped, so that no document comes twice in a batch."""

    def __init__(self, counts: sp.csr_array, whole: Evidence, size: int) -> None:
        self.counts, self.whole, self.size = counts, whole, size
        self.largest_rows = np.sort(np.diff(counts.indptr))[-size:]

    def __call__(self, entropy: int, step: int) -> Evidence:
        whole, (number, place) = self.whole, divmod(step, self.counts.shape[0] // self.size)
        rows = _order(whole.num_documents, entropy, number)[place * self.size :][: self.size]
        by_doc, by_word = minibatch_cells(self.counts[rows], self.largest_rows)
        doc, column, weight = weighted_tokens(by_doc)
        return replace(
            whole,
            num_documents=self.size,
            doc=doc,
            word=column % whole.vocabulary_size,  # the counts' columns may be those of groups
            covariates={name: values[rows] for name, values in whole.covariates.items()},
            weight=weight,
            by_doc=by_doc,
            by_word=by_word,
            rows=rows,
        )


@lru_cache(1)
def _order(size: int, entropy: int, number: int) -> np.ndarray:
    return np.random.default_rng([entropy, number]).permutation(size).astype(np.int32)


class scale_documents(Messenger):
    """Multiply the log density of the documents' sites, and of their tokens."""

    def __init__(self, fn: Callable[..., Any], factor: float, names: Names) -> None:
        self.factor, self.likelihood = factor, names.of(LIKELIHOOD)
        super().__init__(fn)

    def process_message(self, msg: dict[str, Any]) -> None:
        plates = [frame.name for frame in msg.get("cond_indep_stack", [])]
        if msg["type"] == "sample" and ("documents" in plates or msg["name"] == self.likelihood):
            msg["scale"] = self.factor * (1 if msg["scale"] is None else msg["scale"])
