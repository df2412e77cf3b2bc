"""The built-in variants: against tomotopy's, against plain LDA, and on real questions."""

import warnings
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory

import jax
import numpy as np
import pandas as pd

import topicplate as tp
from experiments.benchmarks import yardstick
from experiments.benchmarks.measure import (
    Clock,
    by_column,
    in_new_process,
    interleaved,
    show,
    timed,
    token_lists,
)
from experiments.planted import covers

K, SLICES, PEER_SWEEPS = 20, 6, 1000
SEEDS = {
    "space": ["space", "nasa", "orbit"],
    "hockey": ["hockey", "nhl", "team"],
    "religion": ["god", "jesus", "bible"],
    "encryption": ["encryption", "key", "clipper"],
    "guns": ["gun", "firearms", "weapons"],
}
MODELS = {
    "DMR": tp.CovariateLDA(K, "~ rating"),
    "CTM": tp.CorrelatedLDA(K),
    "LLDA": tp.LabeledLDA("blog", num_shared=K - 6),
    "SLDA": tp.SupervisedLDA(K, "rating"),
    "DTM": tp.DynamicLDA(K, "period", SLICES),
}


def peer(kind):
    """tomotopy's model with its defaults, and what it takes of a row of the metadata."""
    import tomotopy as to

    return {
        "DMR": (to.DMRModel(k=K, seed=0), lambda row: {"metadata": row.rating}),
        "CTM": (to.CTModel(k=K, seed=0), lambda row: {}),
        "LLDA": (
            to.LLDAModel(k=K, seed=0),
            lambda row: {"labels": [row.blog, *map(str, range(K - 6))]},
        ),
        "SLDA": (to.SLDAModel(k=K, vars="b", seed=0), lambda row: {"y": [row.rating == "Liberal"]}),
        "DTM": (to.DTModel(k=K, t=SLICES, seed=0), lambda row: {"timepoint": row.period}),
    }[kind]


def our_topics(kind, train, length):
    warnings.simplefilter("ignore", tp.TopicplateWarning)
    method = (
        tp.SVI(max_iter=length, tol=0) if kind == "DTM" else tp.CollapsedGibbs(length, length, 1)
    )
    seconds, fit = timed(tp.fit, MODELS[kind], train, method, progress=False)
    return seconds, fit.parameters.get("phi", fit.topic_word)


def peer_topics(model, kind):
    times = [{"timepoint": t} for t in range(SLICES)] if kind == "DTM" else [{}]
    tables = [[model.get_topic_word_dist(k, **time) for k in range(K)] for time in times]
    return np.squeeze([by_column(table, model.used_vocabs) for table in tables])


def against_tomotopy(corpora):
    """poliblog5k, K=20: the time to tomotopy's perplexity after 1,000 sweeps on two threads"""
    corpus = corpora.poliblog
    period = pd.cut(corpus.metadata["day"], SLICES, labels=False)
    train, test = replace(corpus, metadata=corpus.metadata.assign(period=period)).split(0.1)
    seen, unseen = yardstick.halve(test.counts, np.random.default_rng(0))

    def score(topics):
        if topics.ndim == 2:
            return yardstick.perplexity(topics, seen, unseen)
        parts = [np.flatnonzero(test.metadata["period"] == t) for t in range(SLICES)]
        logs = [
            np.log(yardstick.perplexity(a, seen[p], unseen[p]))
            for a, p in zip(topics, parts, strict=True)
        ]
        return np.exp(np.average(logs, weights=[unseen[p].sum() for p in parts]))

    for kind in MODELS:
        model, arguments = peer(kind)
        for words, row in zip(token_lists(train.counts), train.metadata.itertuples(), strict=True):
            model.add_doc(words, **arguments(row))
        curve, spent = [], 0
        for _ in range(PEER_SWEEPS // 50):
            with warnings.catch_warnings(action="ignore"):  # that threads make runs differ
                spent += timed(model.train, 50, workers=2)[0]
            curve.append((spent, score(peer_topics(model, kind))))
        target = curve[-1][1]
        near = next(seconds for seconds, value in curve if value <= 1.01 * target)
        for length in (50, 100, 200, 400):  # each in a new process, so compilation counts
            seconds, topics = in_new_process(our_topics, kind, train, length)
            if score(topics) <= target:
                break
        show(kind, {"topicplate": seconds, "tomotopy": spent}, "s")
        print(
            f"{'':26}perplexity {score(topics):.0f} at length {length} against {target:.0f}; "
            f"tomotopy is within 1% of that after {near:.0f} s",
            flush=True,
        )


def sweeps(corpora):
    """20NG, one chain: sweeps a second after the warm-up, with the moves and the kept draws"""
    corpus = replace(corpora.newsgroups, metadata=corpora.posts.metadata)

    def rate(model):
        tp.fit(model, corpus, tp.CollapsedGibbs(60, 60, 1), progress=(clock := Clock()))
        return corpus.counts.sum() / clock.per_step(70, 120) / 1e6

    models = {
        "LDA": tp.LDA(30),
        "seeded": tp.SeededLDA(30, SEEDS),
        "labelled": tp.LabeledLDA("label", num_shared=10),
        "covariate": tp.CovariateLDA(30, "~ label"),
    }
    rates = interleaved({name: partial(rate, model) for name, model in models.items()})
    for name in list(models)[1:]:
        show(name, {name: rates[name], "LDA": rates["LDA"]}, "M tokens/s", True)


def coverage(_):
    """how often 90% intervals cover a planted effect, in 100 simulations"""
    with TemporaryDirectory() as folder:
        jax.config.update("jax_compilation_cache_dir", folder)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        for model in tp.CovariateLDA(3, "~ group"), tp.LDA(3):
            print(
                f"  {type(model).__name__}: {sum(covers(model, n) for n in range(100))}", flush=True
            )


def findings(corpora):
    """default fits: effects on poliblog5k, drift in the State of the Union, seeds on 20NG"""
    train, test = corpora.poliblog.split(0.1)
    formula = "~ rating + bs(day, df=5)"
    for model in tp.LDA(K), tp.CovariateLDA(K, formula), tp.CorrelatedLDA(K, formula):
        seconds, fit = timed(tp.fit, model, train, progress=False)
        effects = tp.effects(fit, "rating", train, prob=0.99).table.xs("Liberal", level=1)
        differ = (effects["effect_low"] * effects["effect_high"] > 0).sum()
        print(
            f"  {type(model).__name__}: perplexity {tp.perplexity(fit, test):.1f}, {seconds:.0f} s"
        )
        print(f"    {differ} topics differ by rating at 99%")
        for topic in effects["effect"].idxmin(), effects["effect"].idxmax():
            print(f"    {effects['effect'][topic]:+.3f} if liberal:", *fit.top_words(6)[topic])

    fit = tp.fit(tp.SeededLDA(30, SEEDS), corpora.newsgroups, progress=False)
    for (name, seeds), top in zip(SEEDS.items(), fit.top_words(20), strict=False):
        print(f"  {name}: {len(set(seeds) & set(top))} of 3 seeds in the top 20:", *top[:10])

    seconds, fit = timed(
        tp.fit, tp.DynamicLDA(12, "year", 8), tp.state_of_the_union(), progress=False
    )
    print(f"  DynamicLDA: {seconds:.0f} s")
    for word in "war", "trade":
        topic = fit.topic_word[:, fit.vocabulary.index(word)].argmax()
        for start in fit.slices:
            print(f"    {start:.0f}:", *fit.top_words(8, time=start)[topic], flush=True)
