"""The retrieval table of Hofmann (1999): precision in percent, averaged over nine recalls."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import topicplate as tp

TERM_WEIGHTS = {"MED": 1 / 2, "CRAN": 1 / 2, "CACM": 2 / 3, "CISI": 2 / 3}
SIZES = (32, 48, 64, 80, 128)


def precisions(scores, relevant):
    """Interpolated, at recalls of 10% to 90%, and averaged over the queries."""
    curves = []
    for row, truth in zip(scores, relevant, strict=True):
        ranks = 1 + np.flatnonzero(truth[np.argsort(-row, kind="stable")])
        found = np.arange(1, len(ranks) + 1)
        curves.append([(found / ranks)[10 * found >= n * len(ranks)].max() for n in range(1, 10)])
    return 100 * np.mean(curves, 0)


def curves_of(corpus, queries, relevant, term_weight):
    def best(choices, compare="words"):
        """The paper reports the best K, chosen on the judgements themselves."""
        found = (
            tp.search(m, corpus, queries, compare=compare, term_weight=term_weight) for m in choices
        )
        return max((precisions(scores, relevant) for scores in found), key=np.mean)

    fits = [tp.fit(tp.PLSA(k), corpus, progress=False) for k in SIZES]
    return {
        "cosine": best([None]),
        "LSI": best([tp.lsa(corpus, k) for k in (*SIZES, 256, 512)]),
        "PLSI-U": best(fits),
        "PLSI-Q": best(fits, "topics"),
        "PLSI-U*": best([fits]),
        "PLSI-Q*": best([fits], "topics"),
        "LDA": best([tp.fit(tp.LDA(k), corpus, progress=False) for k in SIZES]),
    }


def run(corpora):
    figure, table = Figure((12, 3.2)), {}
    for axes, (name, weight) in zip(figure.subplots(1, 4), TERM_WEIGHTS.items(), strict=True):
        curves = pd.DataFrame(curves_of(*corpora.retrieval(name), weight), range(10, 100, 10))
        axes.plot(curves, label=curves.columns)
        axes.set(title=name, xlabel="recall, %", ylabel="precision, %")
        table[name] = curves.mean()
    figure.axes[-1].legend(fontsize=8)
    return pd.DataFrame(table).T.round(1), figure
