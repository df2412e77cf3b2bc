"""What samplers keep of each draw, for diagnostics: each topic's share and its top words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from topicplate.inference import dirichlet
from topicplate.inference.dirichlet import Dirichlets
from topicplate.inference.drivers.moments import flatten
from topicplate.inference.drivers.protocol import Reading
from topicplate.inference.labels import overlap, partners

TOP_WORDS = 10
CANDIDATES = 15  # followed for each topic, since which are its top words is known only at the end
SMALL_TABLE = 10_000  # up to this many cells, all words are followed


def follow(readings: Sequence[Reading]) -> dict[str, Any]:
    """Choose the words, from each chain's first kept draw.

    Any chain may turn out best, so every chain follows the top words of every other.
    """
    phis = (reading["phi"] for reading in readings)
    pilots = [(p.mean() if isinstance(p, Dirichlets) else flatten(p)).astype("f") for p in phis]
    num_topics, num_words = pilots[0].shape
    if pilots[0].size <= SMALL_TABLE or num_words <= CANDIDATES:
        return {"columns": [np.tile(np.arange(num_words), (num_topics, 1))] * len(pilots)}
    tops = [np.argpartition(-pilot, CANDIDATES)[:, :CANDIDATES] for pilot in pilots]
    # orders[a][b][k] is the topic of chain b that matches topic k of chain a.
    orders = [[np.arange(num_topics) for _ in pilots] for _ in pilots]
    for a, b in zip(*np.tril_indices(len(pilots), -1), strict=True):
        orders[a][b] = partners(overlap(pilots[a], pilots[b]))
        orders[b][a] = np.argsort(orders[a][b])
    columns = [np.hstack([top[own] for top, own in zip(tops, row, strict=True)]) for row in orders]
    return {"columns": columns, "orders": orders}


def track(
    reading: Reading, columns: np.ndarray, doc_shares: np.ndarray, order: np.ndarray
) -> list[Any]:
    """The followed words' mean probabilities, the topics' masses if they have any, and shares."""
    theta, phi = reading["theta"], reading["phi"]
    if isinstance(phi, Dirichlets):
        means = phi.mean((order[:, None], columns))
        return [means.astype("f"), phi.mass[order], phi.totals[order] / phi.totals.sum()]
    shares = doc_shares @ (theta.mean() if isinstance(theta, Dirichlets) else theta)
    return [flatten(phi)[order[:, None], columns].astype("f"), None, shares[order]]


def finish(
    followed: dict[str, Any],
    tracked: Sequence[list[Any]],
    topic_words: np.ndarray,
    best: int,
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], np.ndarray, dict[str, np.ndarray]]:
    """How each chain's topics match the best one's, the columns of its top words, and the draws."""
    if "orders" in followed:
        orders, block = followed["orders"][best], slice(best * CANDIDATES, (best + 1) * CANDIDATES)
    else:
        orders, block = matches(topic_words, best), slice(None)
    columns = followed["columns"][best][:, block]
    weights = np.take_along_axis(topic_words[best], columns, 1)
    ranks = np.argsort(-weights, 1, kind="stable")[:, :TOP_WORDS]
    probabilities, shares = [], []
    for records, order in zip(tracked, orders, strict=True):
        means, masses, by_topic = zip(*records, strict=True)
        tops = np.take_along_axis(np.array(means)[:, order, block], ranks[None], 2)
        if masses[0] is not None:  # draw them, with all the other words lumped into one
            lumped = np.concatenate([tops, np.maximum(1 - tops.sum(-1, keepdims=True), 1e-12)], -1)
            tops = dirichlet.draw(lumped * np.array(masses)[:, order, None], rng)[..., :-1]
        probabilities.append(tops)
        shares.append(np.array(by_topic)[:, order])
    draws = {"topic_share": np.array(shares), "top_word_probability": np.array(probabilities)}
    return orders, np.take_along_axis(columns, ranks, 1), draws


def matches(topic_words: np.ndarray, best: int) -> list[np.ndarray]:
    return [partners(overlap(topic_words[best], topics)) for topics in topic_words]
