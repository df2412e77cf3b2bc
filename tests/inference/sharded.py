"""Fits that the tests of sharding run in other processes: python -m ... OUT DEVICES [ID PORT]."""

import os
import signal
import sys

import numpy as np

import topicplate as tp

FITS = {
    "em": (tp.PLSA(3), tp.EM(40, 0, temperature=0.9, init="random")),
    "tempered": (tp.PLSA(3), tp.EM(5, 0)),
    "vb": (tp.LDA(3), tp.VariationalBayes(15, 0, num_warmup=30, init="random")),
    "svi": (tp.LDA(3, 0.3, 0.1), tp.SVI(30, 0, num_samples=3)),
    "gibbs": (tp.LDA(3), tp.PartiallyCollapsedGibbs(150, 50)),
}


def documents():
    """Sizes that no number of devices divides, and an empty document."""
    rng = np.random.default_rng(0)
    phi, lengths = (
        rng.dirichlet(np.full(41, 0.1), 3),
        rng.integers(20, 90, 203) * (np.arange(203) != 7),
    )
    return tp.Corpus.from_counts(rng.multinomial(lengths, rng.dirichlet([0.3] * 3, 203) @ phi)), phi


def die_at(step):
    return lambda done, _: done == step and os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    out, names, devices, *place = sys.argv[1:]
    corpus = documents()[0]
    if place:
        tp.connect(2, int(place[0]), f"127.0.0.1:{place[1]}")
        if "FAIL" in os.environ:
            tp.read_corpus("absent.csv")
        corpus = corpus[:80] if place[0] == "0" else corpus[80:]
    for name in names.split(","):
        if name == "validate":
            result = tp.validate(
                tp.LDA(2), tp.PartiallyCollapsedGibbs(), devices=int(devices), references=False
            )
            sys.exit(0 if result.passed else repr(result))
        options = {}
        if "CHECKPOINT" in os.environ:
            from topicplate.results import checkpoint

            checkpoint.INTERVAL, checkpoint.PATIENCE = 0, 0
            options = {
                "checkpoint": os.environ["CHECKPOINT"],
                "progress": die_at(int(os.environ["DIE_AT"])),
            }
        model, method = FITS[name]
        tp.fit(model, corpus, method, devices=int(devices), **options).save(
            f"{out}/{name}{''.join(place[:1])}.tp"
        )
