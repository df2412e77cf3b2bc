"""Collapsed Gibbs sampling for LDA."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.errors import require_integer, require_number, warn
from topicplate.inference.assignments import Draw, PosteriorMean
from topicplate.inference.chain import Chain, Layout, kernel_priors, require_capacity
from topicplate.inference.kernels.block import MAX_BLOCK_SIZE
from topicplate.inference.method import Estimate, Model, Report, refuse, threads
from topicplate.models.concentration import compact
from topicplate.models.data import Data
from topicplate.models.lda import LDA

ROUND = 10  # the most sweeps between two rotations of the lanes, and two updates of the priors
# The priors are learned over this part of the warm-up. Before it, topics form under the smooth
# defaults, which leads to better modes; after it, the chains settle under the shared values.
LEARN_FROM, FREEZE_AT = 0.25, 0.8


@dataclass(frozen=True)
class CollapsedGibbs:
    """Exact sampling of the tokens' topics, with theta and phi integrated out.

    Each chain makes `num_warmup + num_samples` sweeps and keeps every `thinning`-th of the last
    `num_samples`, and the last. `block_size` tokens are drawn at once; 1 is the textbook sampler.
    """

    num_warmup: int = 200
    num_samples: int = 200
    num_chains: int = 2
    thinning: int = 5
    block_size: int | None = None

    def __post_init__(self) -> None:
        require_integer("num_warmup", self.num_warmup, 0)
        for name in ("num_samples", "num_chains", "thinning"):
            require_integer(name, getattr(self, name), 1)
        if self.block_size is not None:
            require_integer("block_size", self.block_size, 1)
            require_number("block_size", self.block_size, 1, MAX_BLOCK_SIZE)

    def run(self, model: Model, corpus: Corpus, seed: int, report: Report) -> Estimate:
        if type(model) is not LDA:
            refuse(self, model)
        corpus.require_whole_counts("CollapsedGibbs")
        require_capacity(corpus.counts, model.num_topics, self.num_chains)
        layout = Layout(Data.from_corpus(corpus), model.num_topics, self.block_size)
        runs = [_Run(Chain(layout, seed, n), model, corpus) for n in range(self.num_chains)]

        end = self.num_warmup + self.num_samples
        kept = {*range(self.num_warmup + self.thinning, end, self.thinning), end}
        warming = {*range(ROUND, self.num_warmup, ROUND), self.num_warmup} - {0}
        learning = {stop for stop in warming if LEARN_FROM <= stop / self.num_warmup <= FREEZE_AT}
        if model.alpha is not None and model.eta is not None:
            learning = set()
        elif not learning:
            warn(f"a warm-up of {self.num_warmup} sweeps is too short to learn the priors")

        with threads() as pool:
            for start, stop in pairwise([0, *sorted(warming | kept)]):
                for until in (*range(start + ROUND, stop, ROUND), stop):
                    list(pool.map(_Run.advance, runs, [until] * len(runs)))
                    report(until, end)
                observe = _Run.keep if stop in kept else _Run.learn if stop in learning else None
                list(pool.map(observe or _Run.warm, runs))
                if learning and stop == max(learning):
                    _share_priors(runs, model)
        return _estimate(runs)


class _Run:
    """A chain, with its current priors and what has been recorded of it."""

    def __init__(self, chain: Chain, model: LDA, corpus: Corpus) -> None:
        self.chain, self.model, self.counts = chain, model, corpus.counts
        self.set_priors(*model.priors(len(corpus.vocabulary)))
        self.traces: dict[str, list[float]] = defaultdict(list)
        self.mean: PosteriorMean | None = None

    def set_priors(self, alpha: np.ndarray, eta: np.ndarray) -> None:
        self.alpha, self.eta, self.priors = alpha, eta, kernel_priors(alpha, eta)

    def advance(self, until: int) -> None:
        num_sweeps = until - self.chain.num_sweeps
        self.acceptance = float(self.chain.advance(self.priors, until).accepted.mean()) / num_sweeps

    def warm(self) -> Draw:
        draw = self.chain.draw()
        self.traces["warmup_log_joint"].append(draw.log_joint(self.alpha, self.eta))
        return draw

    def learn(self) -> None:
        self.set_priors(*self.warm().learn(self.model, self.alpha, self.eta))

    def keep(self) -> None:
        if self.mean is None:
            labels_are_free = self.model.alpha is None or np.ptp(self.alpha) == 0
            self.mean = PosteriorMean(self.alpha, self.eta, self.counts, bool(labels_are_free))
        draw = self.chain.draw()
        self.mean.add(draw)
        self.traces["log_joint"].append(draw.log_joint(self.alpha, self.eta))
        self.traces["acceptance"].append(self.acceptance)


def _share_priors(runs: list[_Run], model: LDA) -> None:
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


def _estimate(runs: list[_Run]) -> Estimate:
    traces = {name: np.array([run.traces[name] for run in runs]) for name in runs[0].traces}
    means = [run.mean for run in runs if run.mean]
    best = int(traces["log_joint"].mean(1).argmax())
    return Estimate(
        chain_topic_word=np.stack([mean.topic_word() for mean in means]),
        best_chain=best,
        doc_topic=means[best].doc_topic(),
        parameters={
            "alpha": means[best].mean_alpha(),
            "eta": compact(runs[best].eta),
        },
        traces=traces,
    )
