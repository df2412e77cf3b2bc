"""Gibbs sampling for LDA with phi drawn, so that documents can be swept side by side."""

from dataclasses import dataclass

import jax

from topicplate.corpus.corpus import Corpus
from topicplate.inference.chain import require_capacity
from topicplate.inference.job import Job
from topicplate.inference.method import Estimate, Model, refuse
from topicplate.inference.partial_chain import PartialChain, PartialLayout
from topicplate.inference.sampling import Sampler
from topicplate.models.data import Data
from topicplate.models.lda import LDA


@dataclass(frozen=True)
class PartiallyCollapsedGibbs(Sampler):
    """Exact, with theta integrated out. One chain spans any number of devices and processes.

    It mixes more slowly than CollapsedGibbs, sweep for sweep. Its settings are `Sampler`'s.
    """

    def run(self, model: Model, corpus: Corpus, job: Job) -> Estimate:
        if type(model) is not LDA:
            refuse(self, model)
        corpus.require_whole_counts("PartiallyCollapsedGibbs")
        require_capacity(corpus.counts, model.num_topics, self.num_chains, draws_phi=True)
        data = Data.from_corpus(corpus)
        layout = PartialLayout(data, model.num_topics, job.devices)
        tokens = jax.tree.map(layout.spread, layout.tokens(data.doc, data.word))
        chains = [PartialChain(layout, tokens, job.seed, n) for n in range(self.num_chains)]
        return self._run_lda(model, corpus, chains, job)
