"""What samplers keep of each draw, for diagnostics: each topic's share and its top words."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from topicplate.errors import InputError, require_memory, require_room
from topicplate.inference.labels import TopicAxes, overlap, partners, reorder

TOP_WORDS = 10
CANDIDATES = 15  # followed for each topic, since which are its top words is known only at the end
SMALL_TABLE = 10_000  # up to this many cells, all words are followed
MEMORY_BUDGET = 2e9  # bytes of whole draws


class Tracker:
    """Any chain may turn out best, so every chain follows the top words of every other.

    A topic arrives as its conditional mean and, if it was integrated out, the Dirichlet's mass.
    """

    SAVED = ("records", "follows_all", "columns", "orders")

    def __init__(self, num_chains: int, seed: int) -> None:
        self.follows_all, self.columns, self.orders = False, list[np.ndarray](), list[Any]()
        self.rng = np.random.default_rng([seed, num_chains, 1])
        self.records: list[list[tuple[np.ndarray, np.ndarray | None, np.ndarray]]] = [
            [] for _ in range(num_chains)
        ]

    def follow(self, pilots: list[np.ndarray]) -> None:
        """Choose the words, from each chain's topics (K, V) at its first kept draw."""
        num_topics, num_words = pilots[0].shape
        self.follows_all = pilots[0].size <= SMALL_TABLE or num_words <= CANDIDATES
        if self.follows_all:
            self.columns = [np.tile(np.arange(num_words), (num_topics, 1))] * len(pilots)
            return
        tops = [np.argpartition(-pilot, CANDIDATES)[:, :CANDIDATES] for pilot in pilots]
        self.orders = _orders(pilots)
        self.columns = [
            np.hstack([top[order] for top, order in zip(tops, orders, strict=True)])
            for orders in self.orders
        ]

    def record(
        self,
        chain: int,
        means_at: Callable[[np.ndarray], np.ndarray],
        mass: np.ndarray | None,
        shares: np.ndarray,
    ) -> None:
        """`means_at(columns)[k, j]` is topic k's mean probability of word `columns[k, j]`."""
        self.records[chain].append((means_at(self.columns[chain]).astype(np.float32), mass, shares))

    def finish(
        self,
        topic_words: np.ndarray,
        best: int,
        draws: Mapping[str, Any],
        topic_axes: TopicAxes,
    ) -> dict[str, Any]:
        """An estimate's fields, with these and the given `draws` in the best chain's labels."""
        if self.follows_all:
            orders = [partners(overlap(topic_words[best], topics)) for topics in topic_words]
            block = slice(None)
        else:
            orders, block = self.orders[best], slice(best * CANDIDATES, (best + 1) * CANDIDATES)
        followed = self.columns[best][:, block]
        weights = np.take_along_axis(topic_words[best], followed, 1)
        ranks = np.argsort(-weights, 1, kind="stable")[:, :TOP_WORDS]
        probabilities, shares = [], []
        for chain, (records, order) in enumerate(zip(self.records, orders, strict=True)):
            means, masses, by_topic = zip(*records, strict=True)
            tops = np.take_along_axis(np.array(means)[:, order, block], ranks[None], 2)
            if masses[0] is not None:
                tops = _draw_some(tops, np.array(masses)[:, order], self.rng)
            probabilities.append(tops)
            shares.append(np.array(by_topic)[:, order])
            for name in draws.keys() & topic_axes.keys():
                for draw in range(draws[name].shape[1]):  # in place: they may be on disk
                    one = {name: draws[name][chain, draw]}
                    draws[name][chain, draw] = reorder(one, topic_axes, order)[name]
        return {
            "draws": {
                **draws,
                "topic_share": np.array(shares),
                "top_word_probability": np.array(probabilities),
            },
            "top_word_columns": np.take_along_axis(followed, ranks, 1),
            "topic_axes": {n: axis for n, axis in topic_axes.items() if n in draws},
        }


def _orders(topic_words: list[np.ndarray]) -> list[list[np.ndarray]]:
    """`orders[a][b][k]` is the topic of chain b that matches topic k of chain a."""
    orders = [[np.arange(len(topics)) for _ in topic_words] for topics in topic_words]
    for a, first in enumerate(topic_words):
        for b in range(a):
            orders[a][b] = partners(overlap(first, topic_words[b]))
            orders[b][a] = np.argsort(orders[a][b])
    return orders


def _draw_some(means: np.ndarray, mass: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw some entries of each Dirichlet, with all the others lumped into one."""
    rest = np.maximum(1 - means.sum(-1, keepdims=True), 1e-12)
    return draw_simplex(np.concatenate([means, rest], -1), mass, rng)[..., :-1]


def draw_simplex(mean: np.ndarray, mass: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Draw each row from its Dirichlet. With no `mass`, the mean is already a draw."""
    if mass is None:
        return mean
    concentration = np.asarray(mean, np.float64) * mass[..., None]
    # Gamma(a) = Gamma(a + 1) U^(1/a), which in logarithms does not underflow for small a.
    logs = np.log(rng.gamma(concentration + 1)) - rng.exponential(size=mean.shape) / concentration
    weights = np.exp(logs - logs.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def allocate_draws(
    shapes: Mapping[str, tuple[int, ...]], where: bool | str | os.PathLike[str]
) -> dict[str, np.ndarray]:
    """Room for whole draws: none, in memory, or as .npy files in a folder."""
    if not where:
        return {}
    sizes = [4 * np.prod(shape, dtype=float) for shape in shapes.values()]
    if where is True:
        size, remedy = sum(sizes), "raise thinning, or give keep_draws a folder"
        if size > MEMORY_BUDGET:
            raise InputError(
                f"the draws would take {size / 1e9:,.1f} GB, over the budget of "
                f"{MEMORY_BUDGET / 1e9:g}; {remedy}"
            )
        require_memory("keeping the draws", size, remedy)
        return {name: np.empty(shape, np.float32) for name, shape in shapes.items()}
    paths = {name: Path(where) / f"{name}.npy" for name in shapes}
    for path in filter(Path.exists, paths.values()):
        raise InputError(f"{path} holds the draws of another fit; give keep_draws a new folder")
    Path(where).mkdir(parents=True, exist_ok=True)
    require_room("the draws", Path(where), *sizes)  # a full disk kills whoever writes to a map
    return {
        n: np.lib.format.open_memmap(paths[n], "w+", np.float32, shape)
        for n, shape in shapes.items()
    }
