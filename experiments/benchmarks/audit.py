"""The main operations on corpora of awkward shapes, each beside its fastest peer; and commands."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.sparse as sp

import topicplate as tp
from experiments.benchmarks.gibbs import our_rate, tomotopy_rate, topica_rate
from experiments.benchmarks.measure import interleaved, older_peer, show, timed, token_lists

SHAPES = {  # documents, their length, words, and the topics' sparsity
    "short": (100_000, 8, 20_000, 0.01),
    "books": (12, 100_000, 20_000, 0.05),
    "dense": (600, 2_000, 300, 1.0),
    "wide": (8_000, 150, 200_000, 0.05),
}


def made_up(num_documents, length, num_words, sparsity):
    rng = np.random.default_rng(0)
    by_topic = rng.multinomial(length, rng.dirichlet(np.full(30, 0.1), num_documents)).T
    doc = np.concatenate([np.repeat(np.arange(num_documents), sizes) for sizes in by_topic])
    word = np.concatenate(
        [
            rng.choice(num_words, n, p=rng.dirichlet(np.full(num_words, sparsity)))
            for n in by_topic.sum(1)
        ]
    )
    return tp.Corpus.from_counts(
        sp.csr_array((np.ones(len(doc)), (doc, word)), (num_documents, num_words))
    )


def audit(_):
    """warm single runs; EM makes 20 iterations, and VB 31 against two of scikit-learn's passes"""
    from sklearn.decomposition import LatentDirichletAllocation, TruncatedSVD
    from sklearn.feature_extraction.text import CountVectorizer

    for shape, sizes in SHAPES.items():
        corpus = made_up(*sizes)
        matrix, documents = (
            sp.csr_matrix(corpus.counts, dtype=np.float32),
            token_lists(corpus.counts),
        )
        texts, k = ["w" + " w".join(words) for words in documents], 50
        fit, peer = (
            partial(tp.fit, corpus=corpus, progress=False),
            LatentDirichletAllocation(k, max_iter=2),
        )
        variational = partial(fit, tp.LDA(k), method=tp.VariationalBayes(1, 0, num_warmup=30))
        rank, fitted = min(k, len(corpus) - 1), variational()
        pairs = {
            "texts": (
                partial(tp.Corpus.from_texts, texts),
                partial(timed, CountVectorizer().fit_transform, texts),
            ),
            "EM": (
                partial(fit, tp.PLSA(k), method=tp.EM(20, 0, 1)),
                partial(older_peer, "enstop_fit", corpus.counts, k, 20),
            ),
            "VB": (variational, partial(timed, peer.fit, matrix)),
            "transform": (
                partial(fitted.transform, corpus),
                partial(timed, peer.transform, matrix),
            ),
            "perplexity": (
                partial(tp.perplexity, fitted, corpus),
                partial(timed, peer.perplexity, matrix),
            ),
            "LSA": (
                partial(tp.lsa, corpus, rank, weighting="count"),
                partial(timed, TruncatedSVD(rank, algorithm="arpack").fit, matrix.astype(float)),
            ),
        }
        for name, (ours, timed_peer) in pairs.items():
            first = timed(ours)[0]
            show(
                f"{shape} {name}",
                {"topicplate": timed(ours)[0], "peer": timed_peer()[0]},
                f"s; first call {first:.2f}",
            )


def audit_gibbs(_):
    """one chain on one thread, in single runs"""
    for shape, sizes in SHAPES.items():
        corpus = made_up(*sizes)
        documents = token_lists(corpus.counts)
        for k in 2, 50, min(1000, len(corpus.vocabulary)):  # topica refuses more
            rates = {
                "topicplate": our_rate(corpus, k),
                "tomotopy": tomotopy_rate(documents, k),
                "topica": topica_rate(documents, k),
            }
            show(f"{shape} K={k}", rates, "M tokens/s", True)


def commands(corpora):
    """whole processes, on 500 documents of 40 words: with an empty cache, and the median after"""
    with TemporaryDirectory() as name:
        texts = (" ".join(text.split()[30:70]) for text in corpora.posts.texts[:500])
        (Path(name) / "d.txt").write_text("\n".join(texts))
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{name}/cache"}
        for line in [
            "--help",
            "fit d.txt --format lines -k 10 --out m.tp",
            "topics m.tp",
            "transform m.tp d.txt --format lines",
            "search d.txt space --format lines --model m.tp",
            "evaluate m.tp d.txt --format lines",
            "diagnose m.tp",
            "report m.tp d.txt --format lines --out r.html",
            "select d.txt --format lines -k 5,10",
            "convert d.txt --format lines --out d.mm",
            "store d.txt --format lines --out {}",
        ]:

            def once(line=line):
                words = [
                    Path(sys.executable).with_name("topicplate"),
                    *line.format(os.urandom(4).hex()).split(),
                ]
                return timed(
                    subprocess.run,
                    words,
                    cwd=name,
                    env=environment,
                    check=True,
                    capture_output=True,
                )[0]

            print(
                f"  {line.split()[0]:<10} {once():.2f} s, then {interleaved({0: once})[0]:.2f} s",
                flush=True,
            )
