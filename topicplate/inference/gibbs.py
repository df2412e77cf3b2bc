"""Collapsed Gibbs sampling for LDA, and for programs edited from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.errors import require_integer, require_number, warn
from topicplate.inference.assignments import PosteriorMean
from topicplate.inference.chain import Chain, Layout, kernel_priors, require_capacity
from topicplate.inference.kernels.block import MAX_BLOCK_SIZE
from topicplate.inference.method import Estimate, Model, Report, best_method, refuse, threads
from topicplate.inference.programs.gibbs_run import ProgramRun, ProgramSampler
from topicplate.inference.programs.program import Program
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
    In an edited program, NUTS moves the other sites after every `sweeps_per_move` sweeps.
    """

    num_warmup: int = 200
    num_samples: int = 200
    num_chains: int = 2
    thinning: int = 5
    block_size: int | None = None
    sweeps_per_move: int = 2

    def __post_init__(self) -> None:
        require_integer("num_warmup", self.num_warmup, 0)
        for name in ("num_samples", "num_chains", "thinning", "sweeps_per_move"):
            require_integer(name, getattr(self, name), 1)
        if self.block_size is not None:
            require_integer("block_size", self.block_size, 1)
            require_number("block_size", self.block_size, 1, MAX_BLOCK_SIZE)

    def run(self, model: Model, corpus: Corpus, seed: int, report: Report) -> Estimate:
        if best_method(model) == "EM":
            refuse(self, model)
        corpus.require_whole_counts("CollapsedGibbs")
        require_capacity(corpus.counts, getattr(model, "num_topics", 1), self.num_chains)
        data = Data.from_corpus(corpus)
        if type(model) is LDA:
            return self._run_lda(model, corpus, data, seed, report)
        program = Program(model, data)
        require_capacity(corpus.counts, program.num_topics, self.num_chains)
        if (plain := program.as_lda(data)) is not None:
            return self._run_lda(plain, corpus, data, seed, report)
        hold = int(LEARN_FROM * self.num_warmup)
        sampler = ProgramSampler(program, data, hold, self.num_warmup, self.sweeps_per_move)
        runs = [
            ProgramRun(chain, sampler) for chain in self._chains(data, program.num_topics, seed)
        ]
        return sampler.estimate(runs, *self._drive(runs, report))

    def _run_lda(
        self, model: LDA, corpus: Corpus, data: Data, seed: int, report: Report
    ) -> Estimate:
        learning = [s for s in self._warm_stops() if LEARN_FROM <= s / self.num_warmup <= FREEZE_AT]
        if model.alpha is not None and model.eta is not None:
            learning = []
        elif not learning:
            warn(f"a warm-up of {self.num_warmup} sweeps is too short to learn the priors")
        chains = self._chains(data, model.num_topics, seed)
        runs = [_Run(chain, model, corpus, learning) for chain in chains]

        def after(stop: int) -> None:
            if [stop] == learning[-1:]:
                _share_priors(runs, model)

        return _estimate(runs, *self._drive(runs, report, after))

    def _chains(self, data: Data, num_topics: int, seed: int) -> list[Chain]:
        layout = Layout(data, num_topics, self.block_size)
        return [Chain(layout, seed, number) for number in range(self.num_chains)]

    def _warm_stops(self) -> list[int]:
        return [*range(ROUND, self.num_warmup, ROUND), self.num_warmup] if self.num_warmup else []

    def _drive(
        self, runs: Sequence[Any], report: Report, after: Callable[[int], None] = lambda _: None
    ) -> tuple[dict[str, np.ndarray], int]:
        """Run the chains side by side, in step. Return their traces, and which chain is best."""
        end = self.num_warmup + self.num_samples
        kept = [*range(self.num_warmup + self.thinning, end, self.thinning), end]

        def proceed(run: Any, until: int, stop: int) -> None:
            run.advance(until)
            if until == stop:
                (run.keep if stop > self.num_warmup else run.warm)()

        with threads() as pool:
            for start, stop in pairwise([0, *self._warm_stops(), *kept]):
                for until in (*range(start + ROUND, stop, ROUND), stop):
                    list(pool.map(partial(proceed, until=until, stop=stop), runs))
                    report(until, end)
                after(stop)
        traces = {name: np.array([run.traces[name] for run in runs]) for name in runs[0].traces}
        return traces, int(traces["log_joint"].mean(1).argmax())


class _Run:
    """A chain, with its current priors and what has been recorded of it."""

    def __init__(self, chain: Chain, model: LDA, corpus: Corpus, learning: list[int]) -> None:
        self.chain, self.model, self.counts, self.learning = chain, model, corpus.counts, learning
        self.set_priors(*model.priors(len(corpus.vocabulary)))
        self.traces: dict[str, list[float]] = defaultdict(list)
        self.mean: PosteriorMean | None = None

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


def _estimate(runs: list[_Run], traces: dict[str, np.ndarray], best: int) -> Estimate:
    means = [run.mean for run in runs if run.mean]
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
