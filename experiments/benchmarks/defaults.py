"""What `tp.fit(tp.LDA(K), corpus)` gives an analyst who changes no setting."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

import topicplate as tp
from experiments import simulations
from experiments.benchmarks import yardstick
from experiments.benchmarks.measure import in_new_process, peak_gigabytes, timed, token_lists


def our_fit(counts, num_topics, seed=0):
    """Seconds, topics, which of them `diagnose` passes, and the process's peak memory."""
    warnings.simplefilter("ignore", tp.TopicplateWarning)
    corpus = tp.Corpus.from_counts(counts)
    seconds, fit = timed(tp.fit, tp.LDA(num_topics), corpus, seed=seed, progress=False)
    peak = peak_gigabytes()
    return seconds, fit.topic_word, tp.diagnose(fit).reportable, peak


def topica_fit(counts, num_topics, **settings):
    import topica

    peer = topica.LDA(num_topics, **settings)
    seconds, _ = timed(peer.fit, token_lists(counts), progress=False)
    topic_word = np.zeros((num_topics, counts.shape[1]))
    topic_word[:, [int(word) for word in peer.vocabulary]] = peer.topic_word
    return seconds, topic_word


def topica_recurs(parts, num_topics, init):
    """Nothing is timed, so the two fits run side by side."""
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        fits = [
            pool.submit(topica_fit, part, num_topics, init=init, seed=n)
            for n, part in enumerate(parts)
        ]
        return yardstick.recurs(*(fit.result()[1] for fit in fits))


def quality(corpora):
    """default fits at K=50 on two cores, compilation included: ours, then topica's"""
    for name, corpus in corpora.five():
        train, seen, unseen = yardstick.split(corpus.counts)
        fits = in_new_process(our_fit, train, 50), topica_fit(train, 50, num_threads=2)
        scores = [
            f"{seconds:.1f} s, perplexity {yardstick.perplexity(topics, seen, unseen):.0f}, "
            f"NPMI {yardstick.npmi(topics, train):.3f}"
            for seconds, topics, *_ in fits
        ]
        print(f"  {name:<11} {fits[1][0] / fits[0][0]:4.1f}x   {'; '.join(scores)}", flush=True)


def recurrence(corpora):
    """the share of topics that recur under another seed, and in another 80% of the documents"""
    for (name, corpus), num_topics in product(corpora.five(), (20, 50)):
        train = yardstick.split(corpus.counts)[0]
        parts = [train[np.random.default_rng(n).random(train.shape[0]) < 0.8] for n in range(2)]
        by_seed = yardstick.recurs(*(our_fit(train, num_topics, n)[1] for n in range(2)))
        first, second = (our_fit(part, num_topics, n) for n, part in enumerate(parts))
        recurs, is_passed = (
            yardstick.recurs(first[1], second[1]),
            np.isin(range(num_topics), first[2]),
        )
        peers = {init: topica_recurs(parts, num_topics, init) for init in ("random", "spectral")}
        print(
            f"  {name} K={num_topics}: seed {by_seed.mean():.0%}, documents {recurs.mean():.0%}",
            f"({recurs[is_passed].sum()} of the {is_passed.sum()} that diagnose passes); topica",
            ", ".join(f"{init} {found.mean():.0%}" for init, found in peers.items()),
            flush=True,
        )


def planted(_):
    """topics found in 20 simulated corpora; then what diagnose passes if K is too high"""
    found = total = 0
    for seed, num_topics in enumerate(np.geomspace(10, 100, 20).round().astype(int)):
        corpus, theta = simulations.unequal_topics(num_topics, seed)
        fit = tp.fit(tp.LDA(num_topics), corpus, progress=False)
        found, total = found + len(simulations.found(fit, theta)), total + num_topics
        print(f"  K={num_topics}: {found} of {total} so far", flush=True)
    for seed, num_topics in enumerate((10, 20, 30, 40)):
        corpus, theta = simulations.unequal_topics(num_topics, seed)
        fit = tp.fit(tp.LDA(3 * num_topics // 2), corpus, progress=False)
        real, passed = set(simulations.found(fit, theta)), set(tp.diagnose(fit).reportable)
        print(
            f"  K={fit.num_topics}: passes {len(real & passed)} of {len(real)} planted topics,",
            f"and {len(passed - real)} of {fit.num_topics - len(real)} others",
            flush=True,
        )


def intervals(_):
    """how often 90% intervals cover, for entries that expect under one token and for the rest"""
    usual, small, long = (10, 1000, 100, 2000), (3, 100, 50, 100), (20, 4000, 250, 5000)
    for label, method, shape, repeats in (
        ("default", None, usual, 3),
        ("default, small corpus", None, small, 10),
        ("default, a million tokens", None, long, 1),
        ("partially collapsed", tp.PartiallyCollapsedGibbs(), usual, 3),
        ("NUTS, small corpus", tp.NUTS(), small, 2),
    ):
        runs = [simulations.coverage(method, *shape, seed) for seed in range(repeats)]
        shares = (f"{part} {np.hstack([run[part] for run in runs]).mean():.1%}" for part in runs[0])
        print(f"  {label}: {', '.join(shares)}", flush=True)


def memory(corpora):
    """the peak of a process that makes the default fit of 20NG at K=100"""
    seconds, *_, peak = in_new_process(our_fit, corpora.newsgroups.counts, 100)
    print(f"  {peak:.2f} GB, {seconds:.0f} s")
