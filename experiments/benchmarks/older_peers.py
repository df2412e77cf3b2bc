# /// script
# requires-python = "==3.13.*"
# dependencies = ["enstop==0.2.6", "gensim==4.4.0", "numba", "scikit-learn"]
# ///
"""The peers that cannot share our environment, served from a process of their own.

gensim builds on no Python after 3.13, and enstop's Numba refuses our NumPy. `measure.older_peer`
calls the functions here. Each returns (seconds, result), and times only the peer's own work.
"""

import os
import pickle
import sys
import time
from functools import cache

import numpy as np
import scipy.sparse as sp

latest = {}  # gensim's model, from `gensim_fit` to `gensim_transform`


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def bags(counts):
    rows = zip(
        *(np.split(a, counts.indptr[1:-1]) for a in (counts.indices, counts.data)), strict=True
    )
    return [list(zip(words.tolist(), sizes.tolist(), strict=True)) for words, sizes in rows]


@cache
def compiled_plsa():
    from enstop.plsa import plsa_fit

    plsa_fit(sp.csr_matrix(np.eye(3, dtype=np.float32)), 2, np.ones(3, np.float32), n_iter=1)
    return plsa_fit


def enstop_fit(counts, num_topics, iterations):
    matrix, ones = sp.csr_matrix(counts, dtype=np.float32), np.ones(counts.shape[0], np.float32)
    return timed(compiled_plsa(), matrix, num_topics, ones, n_iter=iterations, tolerance=0)[0], None


def gensim_fit(counts, num_topics, passes):
    from gensim.models import LdaModel

    options = {"passes": passes, "eval_every": None, "random_state": 0}
    seconds, latest["model"] = timed(LdaModel, bags(counts), num_topics, **options)
    return seconds, latest["model"].get_topics()


def gensim_transform(counts):
    seconds, (weights, _) = timed(latest["model"].inference, bags(counts))
    return seconds, weights


def gensim_coherence(topics, texts, measure):
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    dictionary = Dictionary(texts)
    model = CoherenceModel(
        topics=topics,
        texts=texts,
        corpus=[dictionary.doc2bow(text) for text in texts],
        dictionary=dictionary,
        coherence=measure,
        topn=len(topics[0]),
        processes=2,
    )
    return timed(model.get_coherence_per_topic)


def serve():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a peer prints must not mix with the replies
    while sys.stdin.buffer.peek(1):
        name, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(globals()[name](*arguments), replies)
        replies.flush()


if __name__ == "__main__":
    serve()
