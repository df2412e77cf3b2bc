"""How far the perplexity on KOS moves with the choice of the 430 test documents."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import topicplate as tp
from experiments.kos import K


def run(corpora):
    corpus = corpora.kos
    splits = {f"seed {seed}": corpus.split(430 / 3430, seed=seed) for seed in range(8)}
    splits["the last 430"] = corpus[:3000], corpus[3000:]
    rows = {}
    for name, (train, test) in splits.items():
        score = tp.heldout(
            tp.fit(tp.LDA(K, 0.5, 0.01), train, tp.CVB0(200, 0, init="random"), progress=False),
            test,
        )
        rows[name] = {"CVB0's perplexity": score.perplexity, "standard error": score.standard_error}
    table, figure = pd.DataFrame(rows).T, Figure((6.5, 3))
    table.plot(y="CVB0's perplexity", yerr="standard error", style="o", ax=figure.add_subplot())
    return np.round(table).astype(int), figure
