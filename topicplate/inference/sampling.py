"""The schedule that the Gibbs samplers share: warm up, learn the priors, keep draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.errors import require_integer, warn
from topicplate.files import PathLike
from topicplate.inference.assignments import Margins
from topicplate.inference.chain import BaseChain
from topicplate.inference.job import Job, require_same_draws
from topicplate.inference.kernels import native
from topicplate.inference.lda_run import LDARun, share_priors, summarise_runs
from topicplate.inference.method import Estimate, threads
from topicplate.inference.tracking import Tracker, allocate_draws, draw_simplex
from topicplate.models.lda import LDA

ROUND = 10  # the most sweeps between two rotations of the lanes, and two updates of the priors
# The priors are learned over this part of the warm-up. Before it, topics form under the smooth
# defaults, which leads to better modes; after it, the chains settle under the shared values.
LEARN_FROM, FREEZE_AT = 0.5, 0.9
WORK_PER_CALL = 4e9  # tokens x (K + 50): about a second on a core, so that Ctrl-C is heard


@dataclass(frozen=True)
class Sampler:
    """Each chain makes `num_warmup + num_samples` sweeps and keeps every `thinning`-th of the last
    `num_samples`, and the last.

    `keep_draws` keeps whole draws of theta and phi: in memory if True, or in the given folder.
    """

    num_warmup: int = 200
    num_samples: int = 200
    num_chains: int = 2
    thinning: int = 5
    keep_draws: bool | PathLike = False

    def __post_init__(self) -> None:
        require_integer("num_warmup", self.num_warmup, 0)
        for name in ("num_samples", "num_chains", "thinning"):
            require_integer(name, getattr(self, name), 1)

    def _run_lda(
        self, model: LDA, corpus: Corpus, chains: Sequence[BaseChain], job: Job
    ) -> Estimate:
        learning = [s for s in self._warm_stops() if LEARN_FROM <= s / self.num_warmup <= FREEZE_AT]
        if model.alpha is not None and model.eta is not None:
            learning = []
        elif not learning:
            warn(f"a warm-up of {self.num_warmup} sweeps is too short to learn the priors")
        margins = Margins(corpus.counts.sum(1), job.devices.sum(corpus.counts.sum(0)))
        runs = [LDARun(chain, model, margins, learning, job.devices) for chain in chains]

        def after(stop: int) -> None:
            if [stop] == learning[-1:]:
                share_priors(runs, model)

        return self._drive(runs, corpus, model.num_topics, job, summarise_runs, after)

    def _warm_stops(self) -> list[int]:
        return [*range(ROUND, self.num_warmup, ROUND), self.num_warmup] if self.num_warmup else []

    def _drive(
        self,
        runs: Sequence[Any],
        corpus: Corpus,
        num_topics: int,
        job: Job,
        summarise: Callable[[Any, int], dict[str, Any]],
        after: Callable[[int], None] = lambda _: None,
    ) -> Estimate:
        """Run the chains side by side, in step."""
        end = self.num_warmup + self.num_samples
        kept = [*range(self.num_warmup + self.thinning, end, self.thinning), end]
        numbers = {stop: number for number, stop in enumerate(kept)}
        shapes = {
            "theta": (len(runs), len(kept), len(corpus), num_topics),
            "phi": (len(runs), len(kept), num_topics, len(corpus.vocabulary)),
        }
        whole = allocate_draws(shapes, self.keep_draws)
        tracker = Tracker(len(runs), job.seed)

        def observe(chain: int, stop: int) -> None:
            if stop <= self.num_warmup:
                return runs[chain].warm()
            runs[chain].keep(tracker, chain)
            for name, (mean, mass) in runs[chain].beliefs().items() if whole else ():
                rng = np.random.default_rng([job.seed, chain, stop, len(name)])
                whole[name][chain, numbers[stop]] = draw_simplex(mean, mass, rng)

        def proceed(chain: int, until: int, observes: bool) -> None:
            runs[chain].advance(until)
            if observes:
                observe(chain, until)

        stride, stops = _stride(corpus, num_topics, job), [0, *self._warm_stops(), *kept]
        pauses = [p for a, b in pairwise(stops) for p in (*range(a + stride, b, stride), b)]
        stop_set = set(stops)
        with threads(job.devices.most_threads) as pool, job.stage((0, runs, tracker)) as stage:
            require_same_draws(stage.state[0], len(tracker.records[0]), kept)
            for until in [pause for pause in pauses if pause > stage.state[0]]:
                is_stop, chains = until in stop_set, range(len(runs))
                is_first = until in numbers and not tracker.columns
                step = partial(proceed, until=until, observes=is_stop and not is_first)
                list(pool.map(step, chains))
                if is_first:  # the tracker sees every chain before it records any
                    tracker.follow([run.beliefs(("phi",))["phi"][0].astype("f") for run in runs])
                    list(pool.map(partial(observe, stop=until), chains))
                after(until)
                stage.reach((until, runs, tracker))
                job.report(until, end)
        traces = {name: np.array([run.traces[name] for run in runs]) for name in runs[0].traces}
        best = int(traces["log_joint"].mean(1).argmax())
        fields = summarise(runs, best)
        draws = fields.get("draws", {}) | whole
        fields |= tracker.finish(fields["chain_topic_word"], best, draws, fields["topic_axes"])
        return Estimate(**fields, best_chain=best, traces=traces)


def _stride(corpus: Corpus, num_topics: int, job: Job) -> int:
    """The sweeps in one call. Results depend on it, so it never follows a clock."""
    work = job.devices.sum(corpus.counts.sum()) * (num_topics + 50) / job.devices.mesh.size
    return int(np.clip(WORK_PER_CALL * (1 if native.on_cpu() else 30) // work, 1, ROUND))
