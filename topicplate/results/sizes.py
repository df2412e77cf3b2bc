"""How many bytes a result will take on disk, told before it is made.

It counts the large tables only, and so errs low: a fit that has room is not turned away.
"""

from typing import Any

from topicplate.corpus.store import Store
from topicplate.corpus.tuples import Tuples

WITHOUT_VARIANCES = ("EM", "CVB0")


def result_size(num_topics: int, corpus: Any, method: Any = None) -> float:
    """With no `method`, it is that of LSA."""
    if isinstance(corpus, Tuples):
        return 8.0 * num_topics * sum(map(len, corpus.labels.values()))
    documents, words = len(corpus), len(corpus.vocabulary)
    labels = 16.0 * documents + sum(len(word) + 4 for word in corpus.vocabulary)
    if method is None:
        return labels + 8.0 * min(num_topics, documents, words) * (documents + words)
    runs = getattr(method, "num_chains", None) or method.num_restarts
    by_topic = (4 if isinstance(corpus, Store) else 8) * documents + 8 * runs * words
    if type(method).__name__ not in WITHOUT_VARIANCES:
        by_topic += 4 * (documents + words)
    return labels + float(num_topics) * by_topic
