"""The loop of every optimiser: iterate until the objective settles, and keep the best restart."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from topicplate.corpus.store import Store
from topicplate.corpus.tuples import Tuples
from topicplate.errors import InputError, warn
from topicplate.inference.dirichlet import Dirichlets
from topicplate.inference.drivers import completion, snapshot, tracking
from topicplate.inference.drivers.averages import Averages, Point
from topicplate.inference.drivers.first_topics import Weights
from topicplate.inference.drivers.job import Job, require_unfinished
from topicplate.inference.drivers.protocol import Optimiser, Stopping
from topicplate.inference.drivers.starts import Start
from topicplate.inference.drivers.summary import aligned_draws, summarise
from topicplate.inference.estimate import Estimate
from topicplate.inference.structure.record import Structure

DERIVED_DRAWS = 200  # of Dirichlets, over which a site that is computed from them is averaged


class Restarts(NamedTuple):
    states: list[Any]
    best: int
    traces: dict[str, np.ndarray]  # a shorter restart's end in NaN
    converged: bool


def optimise(
    method: Optimiser, structure: Structure, corpus: Any, job: Job, given: Weights | None = None
) -> Estimate:
    """`given` weights take the place of the usual start."""
    states, best, traces, converged = climb(method, structure, corpus, job, given)
    runs = [_read(method, structure, states.pop(0), job.rng(n, 0, 1)) for n in range(len(states))]
    fields = summarise(structure, runs, best, method.finds_mode)
    if runs[0].draws:
        fields |= aligned_draws(
            structure, runs, tracking.matches(fields["chain_topic_word"], best), {}
        )
    return Estimate(**fields, traces=traces, converged=converged)


def climb(
    method: Optimiser, structure: Structure, corpus: Any, job: Job, given: Weights | None = None
) -> Restarts:
    data, min_gain = method.prepare(structure, corpus, job.devices), method.tol * _size(corpus, job)
    rule, states, all_traces, num_reported = method.stopping(data), list[Any](), list[Any](), 0
    for number in range(method.num_restarts):
        previous = states[-1] if states else None
        start = Start(
            method, structure, corpus, data, job.devices, job.seed, number, previous, given
        )
        state = method.init(job.key(number, 0), structure, data, start)
        del start
        done, traces = 0, dict[str, list[float]]()
        if saved := job.journal.begin(method.num_restarts * snapshot.size_of(state)):
            state, done, traces = (
                snapshot.restore(state, saved["state"]),
                saved["done"],
                saved["traces"],
            )
        require_unfinished(len(_objective(traces)) - 1, rule.max_iter)
        while len(trace := _objective(traces)) <= rule.max_iter and not has_settled(
            trace, min_gain, rule
        ):
            state, traced = method.step(job.key(number, done := done + 1), state, data)
            for name, value in traced.items():
                traces.setdefault(name, []).append(float(value))
                if np.isnan(traces[name][-1]):
                    raise InputError(f"{name} is NaN after {done:,} steps")
            job.journal.reach(partial(_capture, state, done, traces))
            if not traced or trace:  # the first value is that of the start
                job.report(num_reported := num_reported + 1, None)
        job.journal.end()
        states.append(state)
        all_traces.append(traces)

    objectives = list(map(_objective, all_traces))
    best = int(np.argmax([np.mean(trace[-rule.window :]) for trace in objectives]))
    converged = has_settled(objectives[best], min_gain, rule)
    if method.tol > 0 and not converged:
        warn(f"not converged after {len(objectives[best]) - 1:,} iterations; raise max_iter")
    joined = {name: _joined([traces[name] for traces in all_traces]) for name in all_traces[0]}
    return Restarts(states, best, joined, converged)


def has_settled(trace: list[float], min_gain: float, rule: Stopping) -> bool:
    """Whether the objective's last few changes were all under `min_gain`.

    Small gains that grow are the way out of a saddle, such as a random start, and do not count.
    """
    needed = (rule.patience + 1) * rule.window
    if len(trace) % rule.window or len(trace) < max(needed, rule.min_iter):
        return False
    changes = abs(np.diff(np.reshape(trace[-needed:], (-1, rule.window)).mean(1)))
    return bool(changes.max() < min_gain and changes[-1] <= max(changes[0], min_gain / 100))


def _objective(traces: dict[str, list[float]]) -> list[float]:
    return next(iter(traces.values()), [])


def _capture(state: Any, done: int, traces: dict[str, list[float]]) -> dict[str, Any]:
    return {"state": snapshot.capture(state), "done": done, "traces": traces}


def _size(corpus: Any, job: Job) -> float:
    if isinstance(corpus, Store):
        return corpus.num_tokens
    return (
        corpus.weight.sum() if isinstance(corpus, Tuples) else job.devices.sum(corpus.counts.sum())
    )


def _joined(traces: list[list[float]]) -> np.ndarray:
    longest = max(map(len, traces))
    return np.array([[*trace, *[np.nan] * (longest - len(trace))] for trace in traces])


def _read(
    method: Optimiser, structure: Structure, state: Any, rng: np.random.Generator
) -> Averages | Point:
    complete = partial(completion.with_tables, structure, None)
    if (draws := method.draws(state)) is not None:
        averages = Averages(structure, None, getattr(method, "keep_draws", False))
        for reading, drawn in draws:
            averages.add(complete(reading), drawn)
        return averages
    derive = partial(completion.derived, structure, None, rng=rng, all_sites=False)
    completion.warn_of_unlearned(structure, reading := method.read(state))
    reading = complete(reading)
    found = derive(reading)
    sums = {name: np.array(found[name], np.float64) for name in found.keys() - reading.keys()}
    repeats = DERIVED_DRAWS if any(isinstance(reading.get(n), Dirichlets) for n in found) else 1
    for found in (derive(reading) for _ in range(repeats - 1)):
        sums = {name: sums[name] + found[name] for name in sums}
    return Point(structure, reading | {name: sums[name] / repeats for name in sums})
