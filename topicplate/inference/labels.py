"""Topics' labels are arbitrary. Matching them, and applying a match to every site."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

type TopicAxes = Mapping[str, int | tuple[int, ...]]

MATCHING_WORDS = 1000  # the most frequent words are enough to follow topics within a chain


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Bhattacharyya coefficient of each pair of topics: 1 if equal, 0 if they share no word."""
    return np.sqrt(first, dtype=np.float32) @ np.sqrt(second, dtype=np.float32).T


def partners(similarity: np.ndarray) -> np.ndarray:
    """For each row, its column in the best one-to-one match, or -1. Ties keep their labels."""
    rows, columns = linear_sum_assignment(similarity + 1e-9 * np.eye(*similarity.shape), True)
    found = np.full(len(similarity), -1)
    found[rows] = columns
    return found


def reorder[T](sites: Mapping[str, T], topic_axes: TopicAxes, order: np.ndarray) -> dict[str, T]:
    """Make topic `order[k]` the k-th in every site that has a topic axis, counted from the end."""
    reordered: dict[str, Any] = dict(sites)
    for name in sites.keys() & topic_axes.keys():
        for axis in np.ravel(topic_axes[name]):
            reordered[name] = np.take(reordered[name], order, axis)
    return reordered
