"""The chains of a Gibbs sampler on plain LDA, as the host drives them."""

from collections import defaultdict
from typing import Any

import numpy as np

from topicplate.inference.assignments import Margins, PosteriorMean
from topicplate.inference.chain import BaseChain
from topicplate.inference.devices import Devices
from topicplate.inference.method import Beliefs
from topicplate.inference.tracking import Tracker
from topicplate.models.concentration import compact
from topicplate.models.lda import LDA


class LDARun:
    """A chain, with its current priors and what has been recorded of it."""

    SAVED = ("chain", "alpha", "eta", "traces", "label", "means")

    def __init__(
        self, chain: BaseChain, model: LDA, margins: Margins, learning: list[int], devices: Devices
    ) -> None:
        """The priors are updated after the sweeps listed in `learning`."""
        self.chain, self.model, self.margins, self.learning = chain, model, margins, learning
        self.alpha, self.eta = model.priors(len(margins.frequencies))
        self.traces: dict[str, list[float]] = defaultdict(list)
        self.label, self.add_up = np.arange(model.num_topics), devices.sum
        self.means: Any = None
        self.frozen: Any = None  # the kernel's priors, once draws are kept

    def prepare_for(self, saved: dict[str, Any]) -> None:
        if saved["means"]:
            self._begin_means(saved["alpha"], saved["eta"])

    def _begin_means(self, alpha: np.ndarray, eta: np.ndarray) -> None:
        labels_are_free = self.model.alpha is None or np.ptp(alpha) == 0
        self.means = PosteriorMean(alpha, eta, self.margins, bool(labels_are_free))
        self.frozen = self.chain.priors(alpha, eta)

    def advance(self, until: int) -> None:
        num_sweeps = until - self.chain.num_sweeps
        priors = self.frozen or self.chain.priors(self.alpha, self.eta)
        self.acceptance = float(self.chain.advance(priors, until).accepted.mean()) / num_sweeps

    def warm(self) -> None:
        draw = self.chain.draw()
        self.traces["warmup_log_joint"].append(draw.log_joint(self.alpha, self.eta, self.add_up))
        if self.chain.num_sweeps in self.learning:
            self.alpha, self.eta = draw.learn(self.model, self.alpha, self.eta, self.add_up)

    def keep(self, tracker: Tracker, number: int) -> None:
        if self.means is None:
            self._begin_means(self.alpha, self.eta)
        draw = self.chain.draw()
        self.label = self.means.add(draw)
        self.traces["log_joint"].append(draw.log_joint(self.alpha, self.eta, self.add_up))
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
            run.chain.relabel(np.argsort(order))
    if model.eta is None:
        eta = np.mean([run.eta for run in runs], 0)
    for run in runs:
        run.alpha, run.eta = alpha, eta


def summarise_runs(runs: list[LDARun], best: int) -> dict[str, Any]:
    means = runs[best].means
    return {
        "chain_topic_word": np.stack([run.means.topic_word() for run in runs]),
        "doc_topic": means.doc_topic(),
        "variances": means.variances(),
        "parameters": {"alpha": means.mean_alpha(), "eta": compact(runs[best].eta)},
        "topic_axes": {"theta": -1, "phi": -2},
    }
