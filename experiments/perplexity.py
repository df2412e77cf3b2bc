"""Held-out perplexity against K on AP, after Blei, Ng and Jordan (2003), by document completion."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import logsumexp

import topicplate as tp
from experiments.benchmarks.yardstick import halve


def without_folding_in(fit, test):
    """A new document takes the proportions of some training document, as PLSA itself says."""
    seen, unseen = halve(test.counts, np.random.default_rng(0))
    logs = np.log(fit.doc_topic @ fit.topic_word).T
    both, first = (logsumexp(counts @ logs, 1) for counts in (seen + unseen, seen))
    return np.exp(-(both - first).sum() / unseen.sum())


def run(corpora):
    train, test = corpora.ap.split(0.1)
    train = train.filter(min_df=1)
    test = test.with_vocabulary(train.vocabulary)

    def fit(model, method=None):
        return tp.fit(model, train, method, progress=False)

    rows, unigram = {}, tp.perplexity(fit(tp.Unigram()), test)
    for k in 2, 5, 10, 20, 50, 100, 200:
        plain = fit(tp.PLSA(k), tp.EM(temperature=1))
        rows[k] = {
            "unigram": unigram,
            "mixture of unigrams": tp.perplexity(fit(tp.MixtureOfUnigrams(k)), test),
            "PLSA, not folded in": without_folding_in(plain, test),
            "PLSA": tp.perplexity(plain, test),
            "tempered PLSA": tp.perplexity(fit(tp.PLSA(k)), test),
            "LDA": tp.perplexity(fit(tp.LDA(k)), test),
        }
    table, figure = pd.DataFrame(rows).T.rename_axis("K"), Figure((6.5, 4))
    axes = figure.add_subplot(xscale="log", xlabel="topics", ylabel="perplexity")
    axes.plot(table, "o-", label=table.columns)
    axes.legend(fontsize=8)
    return table.round().astype(int), figure
