"""The chains of CollapsedGibbs on plain LDA, as the host drives them."""

from collections import defaultdict
from typing import Any

import numpy as np
import scipy.sparse as sp

from topicplate.inference.assignments import PosteriorMean
from topicplate.inference.chain import Chain, kernel_priors
from topicplate.inference.method import Beliefs
from topicplate.inference.tracking import Tracker
from topicplate.models.concentration import compact
from topicplate.models.lda import LDA


class LDARun:
    """A chain, with its current priors and what has been recorded of it."""

    def __init__(self, chain: Chain, model: LDA, counts: sp.csr_array, learning: list[int]) -> None:
        """The priors are updated after the sweeps listed in `learning`."""
        self.chain, self.model, self.counts, self.learning = chain, model, counts, learning
        self.set_priors(*model.priors(counts.shape[1]))
        self.traces: dict[str, list[float]] = defaultdict(list)
        self.label = np.arange(model.num_topics)

    def set_priors(self, alpha: np.ndarray, eta: np.ndarray) -> None:
        self.alpha, self.eta, self.priors = alpha, eta, kernel_priors(alpha, eta)

    def advance(self, until: int) -> None:
        num_sweeps = until - self.chain.num_sweeps
        self.acceptance = float(self.chain.advance(self.priors, until).accepted.mean()) / num_sweeps

    def warm(self) -> None:
        draw = self.chain.draw()
        self.traces["warmup_log_joint"].append(draw.log_joint(self.alpha, self.eta))
        if self.chain.num_sweeps in self.learning:
            self.set_priors(*draw.learn(self.model, self.alpha, self.eta))

    def keep(self, tracker: Tracker, number: int) -> None:
        if "log_joint" not in self.traces:
            labels_are_free = self.model.alpha is None or np.ptp(self.alpha) == 0
            self.means = PosteriorMean(self.alpha, self.eta, self.counts, bool(labels_are_free))
        draw = self.chain.draw()
        self.label = self.means.add(draw)
        self.traces["log_joint"].append(draw.log_joint(self.alpha, self.eta))
        self.traces["acceptance"].append(self.acceptance)
        order, table = np.argsort(self.label), self.chain.tables()[1]
        mass = draw.totals[order] + self.eta.sum()

        def means_at(words: np.ndarray) -> np.ndarray:
            return (table[words, order[:, None]] + self.eta[words]) / mass[:, None]

        tracker.record(number, means_at, mass, draw.totals[order] / draw.totals.sum())

    def beliefs(self, names: tuple[str, ...] = ("theta", "phi")) -> Beliefs:
        order, (doc, word) = np.argsort(self.label), self.chain.tables()
        beliefs: Beliefs = {}
        for name in names:
            table = (doc + self.alpha)[:, order] if name == "theta" else word.T[order] + self.eta
            beliefs[name] = table / table.sum(1, keepdims=True), table.sum(1)
        return beliefs


def share_priors(runs: list[LDARun], model: LDA) -> None:
    """Freeze one value of each learned prior, so that all chains sample one posterior."""
    alpha, eta = runs[0].alpha, runs[0].eta
    if model.alpha is None:
        orders = [np.argsort(-run.alpha, kind="stable") for run in runs]
        alpha = np.mean([run.alpha[order] for run, order in zip(runs, orders, strict=True)], 0)
        for run, order in zip(runs, orders, strict=True):
            run.chain.assign(np.argsort(order).astype(np.int32)[np.asarray(run.chain.state.z)])
    if model.eta is None:
        eta = np.mean([run.eta for run in runs], 0)
    for run in runs:
        run.set_priors(alpha, eta)


def summarise_runs(runs: list[LDARun], best: int) -> dict[str, Any]:
    means = runs[best].means
    return {
        "chain_topic_word": np.stack([run.means.topic_word() for run in runs]),
        "doc_topic": means.doc_topic(),
        "variances": means.variances(),
        "parameters": {"alpha": means.mean_alpha(), "eta": compact(runs[best].eta)},
        "topic_axes": {"theta": -1, "phi": -2},
    }
