"""Collapsed Gibbs sampling for LDA, and for programs edited from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.errors import require_integer, require_number, warn
from topicplate.files import PathLike
from topicplate.inference.chain import Chain, Layout, require_capacity
from topicplate.inference.kernels.block import MAX_BLOCK_SIZE
from topicplate.inference.lda_run import LDARun, share_priors, summarise_runs
from topicplate.inference.method import Estimate, Model, Report, best_method, refuse, threads
from topicplate.inference.programs.gibbs_run import ProgramRun, ProgramSampler
from topicplate.inference.programs.program import Program
from topicplate.inference.tracking import Tracker, allocate_draws, draw_simplex
from topicplate.models.data import Data
from topicplate.models.lda import LDA

ROUND = 10  # the most sweeps between two rotations of the lanes, and two updates of the priors
# The priors are learned over this part of the warm-up. Before it, topics form under the smooth
# defaults, which leads to better modes; after it, the chains settle under the shared values.
LEARN_FROM, FREEZE_AT = 0.5, 0.9
HOLD_UNTIL = 0.25  # the same for the sites of an edited program, whose NUTS needs longer to adapt


@dataclass(frozen=True)
class CollapsedGibbs:
    """Exact sampling of the tokens' topics, with theta and phi integrated out.

    Each chain makes `num_warmup + num_samples` sweeps and keeps every `thinning`-th of the last
    `num_samples`, and the last. `block_size` tokens are drawn at once; 1 is the textbook sampler.
    In an edited program, NUTS moves the other sites after every `sweeps_per_move` sweeps.
    `keep_draws` keeps whole draws of theta and phi: in memory if True, or in the given folder.
    """

    num_warmup: int = 200
    num_samples: int = 200
    num_chains: int = 2
    thinning: int = 5
    block_size: int | None = None
    sweeps_per_move: int = 2
    keep_draws: bool | PathLike = False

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
        hold = int(HOLD_UNTIL * self.num_warmup)
        sampler = ProgramSampler(program, data, hold, self.num_warmup, self.sweeps_per_move)
        runs = [
            ProgramRun(chain, sampler) for chain in self._chains(data, program.num_topics, seed)
        ]
        return self._drive(runs, data, program.num_topics, seed, report, sampler.summarise)

    def _run_lda(
        self, model: LDA, corpus: Corpus, data: Data, seed: int, report: Report
    ) -> Estimate:
        learning = [s for s in self._warm_stops() if LEARN_FROM <= s / self.num_warmup <= FREEZE_AT]
        if model.alpha is not None and model.eta is not None:
            learning = []
        elif not learning:
            warn(f"a warm-up of {self.num_warmup} sweeps is too short to learn the priors")
        chains = self._chains(data, model.num_topics, seed)
        runs = [LDARun(chain, model, corpus.counts, learning) for chain in chains]

        def after(stop: int) -> None:
            if [stop] == learning[-1:]:
                share_priors(runs, model)

        return self._drive(runs, data, model.num_topics, seed, report, summarise_runs, after)

    def _chains(self, data: Data, num_topics: int, seed: int) -> list[Chain]:
        layout = Layout(data, num_topics, self.block_size)
        return [Chain(layout, seed, number) for number in range(self.num_chains)]

    def _warm_stops(self) -> list[int]:
        return [*range(ROUND, self.num_warmup, ROUND), self.num_warmup] if self.num_warmup else []

    def _drive(
        self,
        runs: Sequence[LDARun | ProgramRun],
        data: Data,
        num_topics: int,
        seed: int,
        report: Report,
        summarise: Callable[[Any, int], dict[str, Any]],
        after: Callable[[int], None] = lambda _: None,
    ) -> Estimate:
        """Run the chains side by side, in step."""
        end = self.num_warmup + self.num_samples
        kept = [*range(self.num_warmup + self.thinning, end, self.thinning), end]
        shapes = {
            "theta": (data.num_documents, num_topics),
            "phi": (num_topics, data.vocabulary_size),
        }
        whole = allocate_draws(
            {n: (len(runs), len(kept), *s) for n, s in shapes.items()}, self.keep_draws
        )
        tracker = Tracker(len(runs), seed)

        def observe(chain: int, stop: int) -> None:
            if stop <= self.num_warmup:
                return runs[chain].warm()
            runs[chain].keep(tracker, chain)
            for name, belief in runs[chain].beliefs().items() if whole else ():
                rng = np.random.default_rng([seed, chain, stop, len(name)])
                whole[name][chain, kept.index(stop)] = draw_simplex(*belief, rng)

        def proceed(chain: int, until: int, stop: int) -> None:
            runs[chain].advance(until)
            if until == stop != kept[0]:
                observe(chain, stop)

        with threads() as pool:
            for start, stop in pairwise([0, *self._warm_stops(), *kept]):
                for until in (*range(start + ROUND, stop, ROUND), stop):
                    list(pool.map(partial(proceed, until=until, stop=stop), range(len(runs))))
                    if until == kept[0]:  # the tracker sees every chain before it records any
                        tracker.follow(
                            [run.beliefs(("phi",))["phi"][0].astype("f") for run in runs]
                        )
                        list(pool.map(partial(observe, stop=stop), range(len(runs))))
                    report(until, end)
                after(stop)
        traces = {name: np.array([run.traces[name] for run in runs]) for name in runs[0].traces}
        best = int(traces["log_joint"].mean(1).argmax())
        fields = summarise(runs, best)
        draws = fields.get("draws", {}) | whole
        fields |= tracker.finish(fields["chain_topic_word"], best, draws, fields["topic_axes"])
        return Estimate(**fields, best_chain=best, traces=traces)
