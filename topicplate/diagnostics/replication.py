"""Which topics are real: do the other chains, or restarts, find them too?"""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import entr

from topicplate.inference.labels import overlap, partners
from topicplate.results.fit import Fit

SAME = 0.8  # the overlap from which two topics are one; a topic and its half have 0.71
EMPTY = 0.02  # of an even share
BACKGROUND_SPREAD = 0.6  # of the documents, and half as much again as the median topic's


def replication(fit: Fit) -> pd.DataFrame:
    """For each topic: its least `similarity` to its match in another chain, and its `status`."""
    others = [t for chain, t in enumerate(fit.chain_topic_word) if chain != fit.best_chain]
    table = pd.DataFrame(
        {"share": fit.topic_shares, "similarity": np.nan, "status": "not compared"}
    )
    if others:
        similarities, fates = zip(*(_fates(fit.topic_word, other) for other in others), strict=True)
        table["similarity"] = np.min(similarities, 0)
        failures = [
            Counter(f for f in topic if f != "replicates") for topic in zip(*fates, strict=True)
        ]
        table["status"] = [f.most_common(1)[0][0] if f else "replicates" for f in failures]
    spread = _spread_over_documents(fit)
    is_background = (spread > BACKGROUND_SPREAD) & (spread > 1.5 * np.median(spread))
    is_empty = fit.topic_sizes < EMPTY * fit.topic_sizes.mean()
    table["note"] = np.select([is_empty, is_background], ["empty", "background"], "")
    table.loc[is_empty, "status"] = "empty"  # all empty topics are alike, and so would match
    return table.rename_axis("topic")


def _fates(mine: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, list[str]]:
    similarity = overlap(mine, theirs)
    matched = similarity[np.arange(len(mine)), partners(similarity)]

    def is_blend(whole: np.ndarray, parts: np.ndarray) -> bool:
        blends = np.array([0.25, 0.5, 0.75])[:, None] * (parts[0] - parts[1]) + parts[1]
        return overlap(whole[None], blends).max() >= SAME

    def fate(topic: int) -> str:
        if matched[topic] >= SAME:
            return "replicates"
        nearest = np.argsort(-similarity[topic])[:2]
        halves = np.argsort(-similarity[:, nearest[0]])[:2]
        is_close = similarity[topic, nearest[0]] >= SAME  # but another of ours took that partner
        if (
            topic in halves
            and len(halves) == 2
            and (is_close or is_blend(theirs[nearest[0]], mine[halves]))
        ):
            return "merges"
        return (
            "splits" if len(nearest) == 2 and is_blend(mine[topic], theirs[nearest]) else "differs"
        )

    return matched, [fate(topic) for topic in range(len(mine))]


def _spread_over_documents(fit: Fit) -> np.ndarray:
    """The effective share of the corpus over which each topic lies: 1 if it is everywhere alike."""
    p_document = fit.document_lengths / fit.document_lengths.sum()
    lift = fit.doc_topic / np.maximum(fit.topic_shares, 1e-300)
    return np.exp(p_document @ entr(lift))
