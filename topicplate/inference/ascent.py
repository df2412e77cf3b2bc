"""The loop of every optimiser: iterate until the objective settles, and keep the best restart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from topicplate.errors import require_integer, require_number, warn
from topicplate.inference.job import Job, require_unfinished

type Step[S] = Callable[[S], tuple[float, S]]  # the objective at a state, and the next state


@dataclass
class Ascent[S]:
    state: S
    trace: list[float]  # from the first state to `state`
    converged: bool


def check_stopping_rule(max_iter: int, tol: float, num_restarts: int) -> None:
    require_integer("max_iter", max_iter, 1)
    require_number("tol", tol, 0)
    require_integer("num_restarts", num_restarts, 1)


def ascend[S](
    step: Step[S],
    state: S,
    max_iter: int,
    min_gain: float,
    job: Job,
    min_iter: int = 0,
    also: Any = None,
) -> Ascent[S]:
    """Iterate until the objective `has_settled`. `also` is whatever else `step` changes."""
    with job.stage((state, state, list[float](), also)) as stage:
        state, following, trace, _ = stage.state
        require_unfinished(len(trace) - 1, max_iter)
        while not (converged := has_settled(trace, min_gain, min_iter)) and len(trace) <= max_iter:
            state, (value, following) = following, step(following)
            if np.isnan(value):
                raise FloatingPointError(f"the objective is NaN after {len(trace)} iterations")
            trace.append(float(value))
            stage.reach((state, following, trace, also))
            if len(trace) > 1:
                job.tick()
    return Ascent(state, trace, converged)


def has_settled(trace: list[float], min_gain: float, min_iter: int = 0) -> bool:
    """Whether three steps running changed the objective by less than `min_gain`.

    Small gains that grow are the way out of a saddle, such as a random start, and do not count.
    """
    changes = abs(np.diff(trace[-4:]))
    small = len(trace) > max(min_iter, 3) and changes.max() < min_gain
    return bool(small and changes[2] <= max(changes[0], min_gain / 100))


def summarise(
    ascents: Sequence[Ascent[Any]], name: str, tol: float, last: int = 1
) -> dict[str, Any]:
    """The fields of an estimate that say how the restarts went. Shorter traces end in NaN.

    The best restart is the one whose `last` values average highest.
    """
    best = int(np.argmax([np.mean(ascent.trace[-last:]) for ascent in ascents]))
    traces = np.full((len(ascents), max(len(ascent.trace) for ascent in ascents)), np.nan)
    for row, ascent in zip(traces, ascents, strict=True):
        row[: len(ascent.trace)] = ascent.trace
    if tol > 0 and not ascents[best].converged:
        warn(f"not converged after {len(ascents[best].trace) - 1:,} iterations; raise max_iter")
    return {"best_chain": best, "traces": {name: traces}, "converged": ascents[best].converged}
