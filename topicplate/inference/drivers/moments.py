"""Running means and variances of theta and phi. They are plain dicts, as a checkpoint holds."""

from typing import Any

import numpy as np

from topicplate.inference.dirichlet import Dirichlets

type Moments = dict[str, Any]


def flatten(phi: np.ndarray) -> np.ndarray:
    """(K, V), averaged over times or groups if there are any."""
    return phi if phi.ndim == 2 else phi.mean(0)


def add(moments: Moments, table: Any, order: np.ndarray, axis: int) -> None:
    """Add a draw, or Dirichlets, with the topics along `axis` put in this order."""
    if not moments:
        like = table.counts if isinstance(table, Dirichlets) else table
        sums, squares = (np.zeros_like(a, np.float64) for a in (like, flatten(like)))
        moments |= {"size": 0, "sums": sums, "squares": squares, "prior": None}
    moments["size"] += 1
    if not isinstance(table, Dirichlets):
        table = np.take(table, order, axis)
        moments["sums"] += table
        moments["squares"] += np.square(flatten(table), dtype=np.float64)
        return
    # With count n, prior a and mass b, the mean is (n + a) / b, and the second moment is
    # (n (n + 2a + 1) + a (a + 1)) / b (b + 1). The terms in n touch only the occupied cells, and
    # those in a alone can wait for as long as the prior stays the same.
    (*cell, n), prior = table.occupied, table.prior
    per_mass = np.array([1 / table.mass, 1 / (table.mass * (table.mass + 1))])
    terms = n * per_mass[0][cell[0]], n * (n + 2 * table.occupied_prior + 1) * per_mass[1][cell[0]]
    if (order != np.arange(len(order))).any():
        cell[axis] = np.argsort(order)[cell[axis]]
        prior = np.take(prior, order, axis) if prior.shape[axis] > 1 else prior
        per_mass = per_mass[:, order] if axis == -2 else per_mass
    strides = np.array(moments["sums"].strides) // 8
    places = cell[0] * strides[0] + cell[1] * strides[1]
    for name, term in zip(("sums", "squares"), terms, strict=True):
        np.add.at(moments[name].ravel("K"), places, term)
    if n.dtype.kind == "i":
        if "occupied" not in moments:
            moments["occupied"] = np.zeros_like(moments["sums"], np.float32)
        moments["occupied"].ravel("K")[places] += 1
    if moments["prior"] is not prior and not np.array_equal(moments["prior"], prior):
        _settle(moments)
        moments |= {"prior": prior, "per_mass": np.zeros_like(per_mass), "waiting": 0}
    moments["per_mass"] += per_mass
    moments["waiting"] += 1


def mean(moments: Moments) -> np.ndarray:
    _settle(moments)
    return moments["sums"] / moments["size"]


def variance(moments: Moments, mean: np.ndarray) -> np.ndarray:
    _settle(moments)
    squares = moments["squares"] / moments["size"]
    squares -= np.square(flatten(mean))
    return squares.astype(np.float32)


def mean_prior(moments: Moments) -> np.ndarray | None:
    """None if draws were added, and not Dirichlets."""
    _settle(moments)
    return (moments["priors"] / moments["size"]).astype("f") if "priors" in moments else None


def share_empty(moments: Moments) -> np.ndarray | None:
    """For each cell, the share of the draws in which its count was zero, if they had counts."""
    if "occupied" not in moments:
        return None
    return (1 - moments["occupied"] / moments["size"]).astype(np.float16)


def _settle(moments: Moments) -> None:
    """Add the terms that have waited."""
    if moments["prior"] is not None:
        prior, (first, second) = moments["prior"].astype(np.float64), moments["per_mass"]
        moments["sums"] += first[:, None] * prior
        moments["squares"] += second[:, None] * (prior * (prior + 1))
        moments["priors"] = moments.get("priors", 0) + moments["waiting"] * prior
        moments["prior"] = None
