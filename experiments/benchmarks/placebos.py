"""How often `effects` finds a difference between groups that were drawn at random."""

from dataclasses import replace

import numpy as np
import pandas as pd

import topicplate as tp

TRIALS = 200


def simulated(rng, is_clustered):
    """600 documents; if clustered, they are the passages of 30 speeches."""
    speech = np.repeat(np.arange(30), 20)
    alpha = 20 * rng.dirichlet([1] * 8, 30)[speech] + 0.05 if is_clustered else [[0.2] * 8] * 600
    theta, phi = np.array([rng.dirichlet(row) for row in alpha]), rng.dirichlet([0.05] * 200, 8)
    return tp.Corpus.from_counts(rng.multinomial(80, theta @ phi), metadata={"speech": speech})


def false_findings(fit, corpus, units, size, rng):
    """The share of topics that differ, when `size` of the units get a label."""
    label = np.where(rng.permutation(units.max() + 1) < size, "chosen", "rest")[units]
    labelled = replace(corpus, metadata=corpus.metadata.assign(placebo=label))
    row = tp.effects(fit, "placebo", labelled, at=["rest", "chosen"]).table.xs("chosen", level=1)
    return np.mean((row["effect_low"] > 0) | (row["effect_high"] < 0))


def placebos(corpora):
    """topics that differ at the 90% level, if 3, 10 or half of the units get a random label"""
    rng = np.random.default_rng(0)
    for name, corpus, num_topics, columns in [
        ("simulated", simulated(rng, False), 8, [None]),
        ("simulated", simulated(rng, True), 8, ["speech"]),
        ("AP", corpora.ap, 50, [None]),
        ("poliblog5k", corpora.poliblog, 20, ["day"]),
        ("addresses", tp.state_of_the_union(), 20, [None, "speech", "president"]),
    ]:
        fit = tp.fit(tp.LDA(num_topics), corpus, progress=False)
        corpus = replace(corpus, texts=None, tokens=None)
        for column in columns:
            units = pd.factorize(corpus.metadata[column])[0] if column else np.arange(len(corpus))
            figures = []
            for size in 3, 10, (units.max() + 1) // 2:
                rates = [false_findings(fit, corpus, units, size, rng) for _ in range(TRIALS)]
                figures.append(f"{np.mean(rates):.1%} ± {np.std(rates) / np.sqrt(TRIALS):.1%}")
            print(f"  {name}, by {column or 'document'}:", *figures, sep="   ", flush=True)
