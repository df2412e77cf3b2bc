"""The loop of every sampler: chains side by side, a warm-up, and kept draws."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Any

import jax
import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, warn
from topicplate.inference.drivers import completion, snapshot, tracking, whole_draws
from topicplate.inference.drivers.averages import Averages
from topicplate.inference.drivers.job import Job, require_unfinished
from topicplate.inference.drivers.protocol import Reading, Sampler
from topicplate.inference.drivers.schedule import FEWEST_SAMPLES, Schedule, has_mixed
from topicplate.inference.drivers.starts import Start
from topicplate.inference.drivers.summary import aligned_draws, for_intervals, summarise
from topicplate.inference.estimate import Estimate
from topicplate.inference.kernels import native
from topicplate.inference.kernels.threads import threads
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES
from topicplate.inference.svd import one_blas_thread

WORK_PER_CALL = 4e9  # tokens x (K + 50): about a second on a core, so that Ctrl-C is heard
# In nats per token. Modes of real text differ by less, and the first chain's mode recurs best.
CLEARLY_BETTER = 0.05


def sample(method: Sampler, structure: Structure, corpus: Corpus, job: Job) -> Estimate:
    schedule = Schedule(method, structure, job.devices.sum(corpus.counts.sum(dtype=float)))
    stride, chains = _stride(method, structure, corpus, job), range(method.num_chains)
    with threads(job.devices.most_threads) as pool, one_blas_thread():
        run = _Run(schedule, structure, corpus, job, pool)
        done = run.resume()
        while done < schedule.end:
            until = min(done + stride, stop := schedule.next_stop(done))
            list(pool.map(partial(run.advance, done=done, until=until), chains))
            if until == stop <= run.method.num_warmup:
                list(pool.map(run.watch, chains))
                run.decide()
                run.states = list(run.method.adapt(run.states, run.data, until))
            elif until == stop:
                run.followed = run.followed or tracking.follow([run.pilot(n) for n in chains])
                list(pool.map(partial(run.keep, done=until), chains))
            job.journal.reach(partial(run.capture, done := until))
            job.report(done, None if schedule.is_open else schedule.end)
    job.journal.end()
    return run.estimate()


def _stride(method: Sampler, structure: Structure, corpus: Corpus, job: Job) -> int:
    """The steps in one call. Results depend on it, so it never follows a clock."""
    work = (
        job.devices.sum(corpus.counts.sum()) * (structure.num_topics + 50) / job.devices.mesh.size
    )
    most = WORK_PER_CALL * (1 if native.on_cpu() else 30) // work
    return int(np.clip(most, 1, method.most_steps))


class _Run:
    """The chains' states, and what has been recorded of them."""

    def __init__(
        self, schedule: Schedule, structure: Structure, corpus: Corpus, job: Job, pool: Executor
    ) -> None:
        self.schedule, self.structure, self.job, method = schedule, structure, job, schedule.method
        chains, counts, devices = range(method.num_chains), corpus.counts, job.devices
        self.on_disk = whole_draws.allocate(
            structure, len(chains), len(schedule.kept), method.keep_draws
        )
        tokens = structure.sample.with_counts(counts, weighted=not method.needs_whole_counts)
        self.data = data = method.prepare(structure, tokens, devices)
        del tokens
        starts = [Start(method, structure, corpus, data, devices, job.seed, n) for n in chains]
        list(pool.map(partial(Start.work_out, with_z=method.needs_whole_counts), starts))
        self.states = [method.init(job.key(n, 0), structure, data, starts.pop(0)) for n in chains]
        frequencies, self.doc_shares = devices.sum(counts.sum(0)), counts.sum(1) / counts.sum()
        self.averages = [Averages(structure, frequencies, bool(method.keep_draws)) for _ in chains]
        self.traces: list[dict[str, list[Any]]] = [{} for _ in chains]
        self.recent: list[dict[str, list[Any]]] = [{} for _ in chains]  # since the last kept draw
        self.followed: dict[str, Any] = {}

    @property
    def method(self) -> Sampler:
        return self.schedule.method

    def advance(self, chain: int, done: int, until: int) -> None:
        key = self.job.key(chain, until)
        state, traced = self.method.advance(key, self.states[chain], self.data, until - done)
        self.states[chain] = jax.block_until_ready(state)
        for name, values in traced.items() if until > self.method.num_warmup else ():
            self.recent[chain].setdefault(name, []).extend(np.ravel(values).tolist())

    def watch(self, chain: int) -> None:
        """Trace the log joint during the warm-up, if that costs little or the schedule needs it."""
        if self.schedule.is_open or (self.structure.is_lda and self.method.needs_whole_counts):
            self._trace(chain, "warmup_log_joint", self._log_joint(self._read(chain)))

    def decide(self) -> None:
        self.schedule.decide([own.get("warmup_log_joint", []) for own in self.traces])

    def pilot(self, chain: int) -> Reading:
        reading = self._read(chain)
        return reading if "phi" in reading else self._derived(chain, 0, reading)

    def keep(self, chain: int, done: int) -> None:
        reading, recent, averages = self._read(chain), self.recent[chain], self.averages[chain]
        drawn = self._derived(chain, done, reading)
        for name, values in recent.items():  # so a divergence between two kept draws counts too
            is_flag = all(isinstance(value, bool) for value in values)
            summed = any(values) if is_flag else np.mean(values)
            self._trace(chain, name, values[-1] if name in ("log_joint", "log_density") else summed)
        if not recent.keys() & {"log_joint", "log_density"}:
            self._trace(chain, "log_joint", self._log_joint(reading))
        recent.clear()
        columns = self.followed["columns"][chain]
        averages.add(
            reading, drawn, partial(tracking.track, drawn | reading, columns, self.doc_shares)
        )
        for name in SIDES if self.method.keep_draws else ():
            draws = averages.saved["draws"][name]
            draws[-1] = draws[-1].astype(np.float32)
            if self.on_disk:
                self.on_disk[name][chain, len(averages.orders) - 1] = draws.pop()

    def capture(self, done: int) -> dict[str, Any]:
        states, averages = map(snapshot.capture, self.states), [a.saved for a in self.averages]
        records = {name: getattr(self, name) for name in ("traces", "recent", "followed")}
        return {"done": done, "states": list(states), "averages": averages, **records}

    def resume(self) -> int:
        """Take up the journal's record, if it has one. Return the steps that were made."""
        sums = 16 * len(self.states) * sum(self.structure.sites[name].size for name in SIDES)
        if (saved := self.job.journal.begin(snapshot.size_of(self.states) + sums)) is None:
            return 0
        self.states = list(map(snapshot.restore, self.states, saved["states"], strict=True))
        self.traces, self.recent, self.followed = (
            saved[n] for n in ("traces", "recent", "followed")
        )
        for averages, own in zip(self.averages, saved["averages"], strict=True):
            averages.saved = own
        self.decide()
        require_unfinished(done := saved["done"], self.schedule.end)
        if len(self.averages[0].saved["orders"]) != sum(n <= done for n in self.schedule.kept):
            raise InputError("a run can be extended only from a num_samples that thinning divides")
        return done

    def estimate(self) -> Estimate:
        completion.warn_of_unlearned(self.structure, self.method.read(self.states[0]))
        self.states = []  # to make room
        traces = {name: np.array([own[name] for own in self.traces]) for name in self.traces[0]}
        scores = np.mean(traces.get("log_joint", traces.get("log_density")), 1)  # type: ignore[arg-type]
        if getattr(self.method, "start", None) != "random":
            scores[0] += CLEARLY_BETTER * self.schedule.num_tokens
        best = int(scores.argmax())
        if (diverging := traces.get("diverging", np.zeros(0))).any():
            warn(
                f"NUTS diverged before {diverging.sum():,} of {diverging.size:,} kept draws, "
                "which may be biased; lengthen the warm-up, raise target_accept_prob or "
                "reparameterise"
            )
        fields, rng = summarise(self.structure, self.averages, best), self.job.rng(best, 0, 2)
        tracked = [averages.record["tracked"] for averages in self.averages]
        matches, columns, draws = tracking.finish(
            self.followed, tracked, fields["chain_topic_word"], best, rng
        )
        fields |= aligned_draws(self.structure, self.averages, matches, self.on_disk)
        fields["draws"] |= draws
        fields |= for_intervals(self.structure, self.averages[best], fields["parameters"])
        if (converged := self.method.judge(traces)) is None:
            converged = self._judge(fields, best) and not diverging.any()
        return Estimate(**fields, top_word_columns=columns, traces=traces, converged=converged)

    def _judge(self, fields: dict[str, Any], best: int) -> bool | None:
        """A warm-up that a user set gets no verdict here: `diagnose` gives one."""
        if self.schedule.has_settled is None:
            return None
        method, unmixed = self.method, " and ".join(self._unmixed(fields, best))
        trouble = f"the draws of {unmixed} have not mixed" if unmixed else ""
        trouble = trouble if self.schedule.has_settled else "the chains are still climbing"
        if trouble:
            warn(
                f"not converged: {trouble}; try num_warmup={4 * method.num_warmup} and "
                f"num_samples={4 * max(method.num_samples, FEWEST_SAMPLES)}"
            )
        return not trouble

    def _unmixed(self, fields: dict[str, Any], best: int) -> Iterator[str]:
        """Among the global sites that a user would report: numbers, and those with a topic axis."""
        structure = self.structure
        for name in sorted(fields["draws"].keys() & structure.sites.keys() - set(SIDES)):
            draws = fields["draws"][name]
            is_reported = draws.ndim == 2 or name in fields["topic_axes"]
            is_reported &= structure.is_global(name) and not structure.sites[name].is_learned
            should_move = name in structure.latents or np.ptp(draws, 1).any()
            if is_reported and should_move and not has_mixed(draws[best]):
                yield name

    def _read(self, chain: int) -> Reading:
        return completion.with_tables(
            self.structure, self.data, self.method.read(self.states[chain])
        )

    def _derived(self, chain: int, done: int, reading: Reading) -> Reading:
        rng, all_sites = self.job.rng(chain, done, 1), bool(self.method.keep_draws)
        return completion.derived(self.structure, self.data, reading, rng, all_sites)

    def _log_joint(self, reading: Reading) -> float:
        return completion.log_joint(self.structure, self.data, reading, self.job.devices.sum)

    def _trace(self, chain: int, name: str, value: Any) -> None:
        self.traces[chain].setdefault(name, []).append(np.asarray(value).item())
