"""Aligning topics between fits, and across draws from any sampler."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from topicplate.errors import InputError
from topicplate.inference.labels import overlap, partners, reorder
from topicplate.results.fit import Fit


class Alignment(NamedTuple):
    partner: np.ndarray  # for each topic of the first fit, its match in the second, or -1
    similarity: np.ndarray  # of every pair: 1 if equal, 0 if they share no word


def align(first: Fit, second: Fit) -> Alignment:
    """Match two fits' topics one to one. They may differ in K and in vocabulary."""
    for fit in first, second:
        require_fit(fit, "aligning")
    _, mine, theirs = np.intersect1d(first.vocabulary, second.vocabulary, True, True)
    if len(mine) == 0:
        raise InputError("the two fits have no word in common")
    similarity = overlap(first.topic_word[:, mine], second.topic_word[:, theirs])
    return Alignment(partners(similarity), similarity)


def align_draws(
    draws: Mapping[str, Any], topic_axes: Mapping[str, int] | None = None
) -> dict[str, np.ndarray]:
    """Give the topics the same labels in all (chains, draws, ...) of an MCMC run.

    Each draw of `phi` is matched to the mean of those before it. The match applies to `theta`,
    to the values of `z`, and to the sites that `topic_axes` declares, with axes counted from the
    end. Use it only where the labels mean nothing: under priors that treat all topics alike.
    """
    axes = {"phi": -2, "theta": -1, **(topic_axes or {})}
    aligned = {name: np.array(values) for name, values in draws.items()}
    if "phi" not in aligned or aligned["phi"].ndim != 4 or max(axes.values()) >= 0:
        raise InputError("expected phi as (chains, draws, topics, words), and negative topic axes")
    total = aligned["phi"][0, 0].astype(np.float64)
    for at in np.ndindex(aligned["phi"].shape[:2]):
        order = partners(overlap(total, aligned["phi"][at]))
        for name, value in reorder({n: a[at] for n, a in aligned.items()}, axes, order).items():
            aligned[name][at] = np.argsort(order)[value] if name == "z" else value
        total += aligned["phi"][at]
    return aligned


def require_fit(fit: Any, purpose: str) -> None:
    if not isinstance(fit, Fit):
        raise InputError(f"{purpose} needs a probabilistic topic model, not {type(fit).__name__}")
