"""More cores, and more documents than memory holds."""

import os
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

import topicplate as tp
from experiments.benchmarks.measure import (
    Clock,
    in_new_process,
    interleaved,
    peak_gigabytes,
    show,
    timed,
)

WORDS, TOPICS, LENGTH, PIECE = 100_000, 100, 200, 10_000


def steps_a_second(counts, name, num_cores):
    warnings.simplefilter("ignore", tp.TopicplateWarning)
    corpus, clock = tp.Corpus.from_counts(counts), Clock()
    if name == "EM":
        tp.fit(tp.PLSA(100), corpus, tp.EM(60, 0, temperature=1), progress=clock)
    else:
        method = tp.PartiallyCollapsedGibbs(10, 50, num_chains=1)
        tp.fit(tp.LDA(100, 0.1, 0.01), corpus, method, devices=num_cores, progress=clock)
    return 1 / clock.per_step(20, 60)


def on_cores(counts, name, num_cores):
    """A new process inherits the cores that this one is confined to. Linux only."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:num_cores])
    try:
        return in_new_process(steps_a_second, counts, name, num_cores)
    finally:
        os.sched_setaffinity(0, allowed)


def cores(corpora):
    """one fit of 20NG at K=100, on two cores against one"""
    for name in "EM", "partial Gibbs":
        runs = {f"{n}:": partial(on_cores, corpora.newsgroups.counts, name, n) for n in (2, 1)}
        show(name, interleaved(runs), "steps/s", True)


def true_topics():
    return np.random.default_rng(0).dirichlet(np.full(WORDS, 0.01), TOPICS)


def pieces(num_documents):
    rng, cumulative = np.random.default_rng(1), true_topics().cumsum(1)
    for first in range(0, num_documents, PIECE):
        by_topic = rng.multinomial(LENGTH, rng.dirichlet(np.full(TOPICS, 0.1), PIECE)).T
        doc = np.concatenate([np.repeat(np.arange(PIECE), sizes) for sizes in by_topic])
        draws = zip(cumulative, by_topic.sum(1), strict=True)
        word = np.concatenate([row.searchsorted(rng.random(n) * row[-1]) for row, n in draws])
        counts = sp.csr_array((np.ones(len(doc)), (doc, word)), (PIECE, WORDS))
        yield tp.Corpus.from_counts(counts, ids=range(first, first + PIECE))


def build(folder, num_documents):
    return timed(tp.Store.build, pieces(num_documents), folder)[0], peak_gigabytes()


def fit_store(folder):
    seconds, fit = timed(tp.fit, tp.LDA(TOPICS), tp.Store(folder), progress=False)
    peak = peak_gigabytes()
    overlap = np.sqrt(true_topics()) @ np.sqrt(fit.topic_word).T
    return seconds, peak, fit.traces["elbo"].size, overlap[linear_sum_assignment(overlap, True)]


def disk(_):
    """default fits of simulated stores, V=100,000 and K=100, compilation included"""
    for num_documents in 50_000, 500_000:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch) / "store"
            built, built_peak = in_new_process(build, folder, num_documents)
            seconds, peak, passes, overlaps = in_new_process(fit_store, folder)
        print(
            f"  {num_documents * LENGTH:,} tokens: simulated and stored in {built:.0f} s and "
            f"{built_peak:.2f} GB; {passes} passes in {seconds:.0f} s and {peak:.2f} GB; "
            f"{(overlaps > 0.9).sum()} topics overlap a true one by over 0.9, the worst by "
            f"{overlaps.min():.2f}, the median by {np.median(overlaps):.3f}",
            flush=True,
        )
