"""A corpus with a known effect of a covariate, made in NumPy so that it owes nothing to us."""

import numpy as np

import topicplate as tp

ALPHA = np.array([[0.3, 0.5, 0.4], [0.7, 0.3, 0.4]])  # for each group
SHARES = ALPHA / ALPHA.sum(1, keepdims=True)


def planted(seed, length=30, num_documents=300):
    rng = np.random.default_rng(seed)
    group, phi = np.arange(num_documents) % 2, rng.dirichlet(np.full(60, 0.1), 3)
    theta = np.array([rng.dirichlet(ALPHA[g]) for g in group])
    metadata = {"group": np.array(["a", "b"])[group], "noise": rng.normal(size=num_documents)}
    return tp.Corpus.from_counts(rng.multinomial(length, theta @ phi), metadata=metadata), phi


def covers(model, seed):
    """Whether the 90% interval for the first topic holds the true difference between groups."""
    corpus, phi = planted(seed)
    fit = tp.fit(model, corpus, tp.CollapsedGibbs(num_chains=1), seed=seed, progress=False)
    topic = (np.sqrt(fit.topic_word) @ np.sqrt(phi[0])).argmax()
    row = tp.effects(fit, "group", corpus).table.loc[topic, "b"]
    return row["effect_low"] < SHARES[1, 0] - SHARES[0, 0] < row["effect_high"]
