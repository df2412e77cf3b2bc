"""The bars of Griffiths and Steyvers (2004): ten topics, the rows and columns of a 5 x 5 grid."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import topicplate as tp

BARS = np.vstack([np.repeat(np.eye(5), 5, 1), np.tile(np.eye(5), 5)]) / 5
SWEEPS = (1, 10, 20, 50, 100, 200, 500)


def run(_):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(100, rng.dirichlet(np.ones(10), 2000) @ BARS)
    train, test = counts[:1000], counts[1000:]

    def perplexity(topics):
        return tp.heldout(topics, test, "left-to-right", alpha=1).perplexity

    figure, rows = Figure((7, 5)), {}
    for row, sweeps in zip(figure.subplots(len(SWEEPS), 10), SWEEPS, strict=True):
        method = tp.CollapsedGibbs(sweeps - 1, 1, num_chains=1, init="random")
        topics = tp.fit(tp.LDA(10, 1, 0.1), train, method, progress=False).topic_word
        found = ((np.sqrt(BARS) @ np.sqrt(topics).T).max(1) > 0.95).sum()
        rows[f"{sweeps} sweeps"] = {"perplexity": perplexity(topics), "bars found": found}
        for axes, topic in zip(row, topics, strict=True):
            axes.imshow(topic.reshape(5, 5), cmap="gray", vmin=0, vmax=0.2)
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(sweeps)
    rows["the true bars"] = {"perplexity": perplexity(BARS), "bars found": 10}
    return pd.DataFrame.from_dict(rows, orient="index").round(2), figure
