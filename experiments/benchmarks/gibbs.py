"""Collapsed Gibbs against tomotopy and topica."""

from functools import partial

import topicplate as tp
from experiments.benchmarks.measure import (
    Clock,
    interleaved,
    show,
    timed,
    token_lists,
)

ALPHA, ETA = 0.1, 0.01
FIRST, LAST = 40, 80  # the timed sweeps; a sparse sampler is slow before its topics form


def our_rate(corpus, num_topics, num_chains=1, model=None):
    clock = Clock()
    warmup = FIRST - 10  # so the timed sweeps pay for keeping draws, but not for setting that up
    method = tp.CollapsedGibbs(warmup, LAST - warmup, num_chains)
    tp.fit(model or tp.LDA(num_topics, ALPHA, ETA), corpus, method, progress=clock)
    return num_chains * corpus.counts.sum() / clock.per_step(FIRST, LAST) / 1e6


def tomotopy_model(documents, num_topics):
    import tomotopy

    model = tomotopy.LDAModel(k=num_topics, alpha=ALPHA, eta=ETA, seed=0)
    model.optim_interval = 0
    for document in documents:
        model.add_doc(document)
    return model


def tomotopy_rate(documents, num_topics):
    model = tomotopy_model(documents, num_topics)
    model.train(FIRST, workers=1)
    return model.num_words * (LAST - FIRST) / timed(model.train, LAST - FIRST, workers=1)[0] / 1e6


def topica_rate(documents, num_topics):
    import topica

    clock = Clock()
    model = topica.LDA(num_topics, alpha_sum=ALPHA * num_topics, beta=ETA, optimize_interval=0)
    lean = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False, "check_every": LAST}
    model.fit(documents, iters=LAST, progress=clock, progress_interval=FIRST, **lean)
    return sum(map(len, documents)) / clock.per_step(FIRST, LAST) / 1e6


def sweep(corpora):
    """one chain on one thread, fixed priors"""
    for name, corpus in corpora.both():
        documents = token_lists(corpus.counts)
        for num_topics in (20, 50, 100, 250, 1000):
            contenders = {
                "topicplate": partial(our_rate, corpus, num_topics),
                "tomotopy": partial(tomotopy_rate, documents, num_topics),
                "topica": partial(topica_rate, documents, num_topics),
            }
            rates = interleaved(contenders, 1 if num_topics == 1000 else 3)
            show(f"{name} K={num_topics}", rates, "M tokens/s", True)


def chains(corpora):
    """two chains against one"""
    for name, corpus in corpora.both():
        for num_topics in (20, 100):
            contenders = {f"{n}:": partial(our_rate, corpus, num_topics, n) for n in (2, 1)}
            show(f"{name} K={num_topics}", interleaved(contenders, 5), "M tokens/s", True)
