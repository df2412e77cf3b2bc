"""The loop of every optimiser: iterate until the objective settles, and keep the best restart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from topicplate.errors import require_integer, require_number, warn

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
    tick: Callable[[], None],
    min_iter: int = 0,
) -> Ascent[S]:
    """Iterate until three steps running change the objective by less than `min_gain`.

    Small gains that grow are the way out of a saddle, such as a random start, and do not count.
    """
    trace: list[float] = []
    while True:
        value, following = step(state)
        if np.isnan(value):
            raise FloatingPointError(f"the objective is NaN after {len(trace)} iterations")
        trace.append(value)
        changes = abs(np.diff(trace[-4:]))
        small = len(trace) > max(min_iter, 3) and changes.max() < min_gain
        converged = bool(small and changes[2] <= max(changes[0], min_gain / 100))
        if converged or len(trace) > max_iter:
            return Ascent(state, trace, converged)
        state = following
        tick()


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
