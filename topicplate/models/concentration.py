"""Dirichlet concentrations, as models take them: one number, one per entry, or unset."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from topicplate.errors import InputError, require_number

type Concentration = float | Sequence[float] | np.ndarray | None

DEFAULT_PRIOR = 0.1  # what a learned prior starts from

# Within these, a product of concentrations and counts neither overflows nor underflows float32.
SMALLEST, LARGEST = 1e-8, 1e8
# Stands for zero, which a Dirichlet does not take: no token is given a topic with this prior.
CLOSED = 1e-20


def checked(name: str, value: Any, size: int | None = None) -> float | tuple[float, ...] | None:
    """Return the concentration in a hashable form."""
    if value is None:
        return None
    try:
        array = np.asarray(value, np.float64)
    except TypeError, ValueError:
        raise InputError(
            f"{name} must be a number, a list of numbers, or None to learn it; not {value!r}"
        ) from None
    if array.ndim > 1 or array.size == 0:
        raise InputError(f"{name} must be a number or a vector, not of shape {array.shape}")
    if not (array > 0).all():
        raise InputError(f"{name} must be positive, not {array.min():g}")
    if array.min() < SMALLEST or array.max() > LARGEST:
        raise InputError(f"{name} must lie from {SMALLEST:g} to {LARGEST:g}")
    if size is not None:
        expand(name, array, size)
    return tuple(array.tolist()) if array.ndim else float(array)


def expand(name: str, value: Concentration, size: int) -> np.ndarray:
    """Return the concentration as a vector of the given size."""
    array = np.asarray(DEFAULT_PRIOR if value is None else value, np.float64)
    if array.ndim and len(array) != size:
        raise InputError(f"{name} has {len(array):,} entries where {size:,} are needed")
    return np.full(size, array)


def compact(vector: np.ndarray) -> np.ndarray:
    """One number in place of a vector whose entries are all equal."""
    return np.array(vector[0]) if (vector == vector[0]).all() else vector


def check_smoothing(smoothing: float | None) -> None:
    if smoothing is not None:
        require_number("smoothing", smoothing, 0, LARGEST)


def pseudo_count(smoothing: float | None, unit: Any, default: float = 0.01) -> Any:
    """What a smoothed model adds to each count: unset, `default` of a `unit_of` its weights."""
    return default * unit if smoothing is None else smoothing


def unit_of(weights: Any) -> Any:
    """One, or the mean weight if that is less, so that smoothing drowns no table of fractions."""
    return weights.mean().clip(max=1) if len(weights) else 1.0
