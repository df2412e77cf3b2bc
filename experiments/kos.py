"""Inference methods for LDA on KOS, after Asuncion et al. (2009): K=40, 500 iterations.

The paper infers a test document's proportions from half of it by the method under test. `own` does
that, in NumPy; `tp.perplexity` folds in alike for every method, which favours none.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.figure import Figure
from scipy.special import digamma

import topicplate as tp
from experiments.benchmarks import yardstick

K, ITERATIONS, GRID = 40, 500, (0.01, 0.1, 0.25, 0.5, 0.75, 1)
METHODS = {
    "Gibbs": tp.CollapsedGibbs(ITERATIONS - 1, 1, num_chains=1, init="random"),  # one sample
    "VB": tp.VariationalBayes(ITERATIONS, 0, num_warmup=0, init="random"),  # the textbook's
    "CVB0": tp.CVB0(ITERATIONS, 0, init="random"),
    "MAP": tp.EM(ITERATIONS, 0, init="random"),
    "VB, warmed up": tp.VariationalBayes(init="random"),
}
# Read from the paper's plots, to within 30: at alpha 0.5 and eta 0.01, and at the best of the grid.
PUBLISHED = {"Gibbs": (1640, 1560), "VB": (1880, 1600), "CVB0": (1500, 1430), "MAP": (1520, 1440)}


def own(name, fit, alpha, seen):
    """The test documents' counts of topics, plus alpha."""
    rng, cells, phi = np.random.default_rng(0), seen.tocoo(), fit.topic_word
    if name.startswith("VB"):
        mass = fit.parameters["topic_concentration"][:, None]
        phi = np.exp(digamma(phi * mass) - digamma(mass))
    by_doc, gamma = (
        sp.csr_array((np.ones(seen.nnz), (cells.row, np.arange(seen.nnz)))),
        np.ones((seen.shape[0], K)),
    )
    for _ in range(60):
        theta = {"VB": np.exp(digamma(gamma)), "Gibbs": rng.gamma(gamma)}.get(
            name.split(",")[0], gamma
        )
        q = theta[cells.row] * phi.T[cells.col] + 1e-300
        q /= q.sum(1, keepdims=True)
        gamma = alpha + by_doc @ (
            rng.multinomial(cells.data, q) if name == "Gibbs" else cells.data[:, None] * q
        )
    return gamma


def run(corpora):
    train, test = corpora.kos.split(430 / 3430)
    seen, unseen = yardstick.halve(test.counts, np.random.default_rng(0))

    def score(name, alpha, eta):
        extra = name == "MAP"  # whose priors are the others' plus one
        fit = tp.fit(tp.LDA(K, alpha + extra, eta + extra), train, METHODS[name], progress=False)
        return yardstick.perplexity(fit.topic_word, seen, unseen, own(name, fit, alpha, seen))

    rows, figure = {}, Figure((6.5, 4))
    axes = figure.add_subplot(xlabel="eta, at alpha 0.5", ylabel="perplexity")
    for name in METHODS:
        by_eta = {eta: score(name, 0.5, eta) for eta in GRID}
        eta = min(by_eta, key=by_eta.get)  # one prior at a time, in place of the whole grid
        by_alpha = {a: by_eta[eta] if a == 0.5 else score(name, a, eta) for a in GRID}
        alpha, published = min(by_alpha, key=by_alpha.get), PUBLISHED.get(name, (None, None))
        rows[name] = [
            round(by_eta[0.01]),
            published[0],
            round(by_alpha[alpha]),
            published[1],
            alpha,
            eta,
        ]
        axes.plot(GRID, list(by_eta.values()), "o-", label=name)
    axes.legend()
    columns = ["fixed priors", "published", "best priors", "published best", "alpha", "eta"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns), figure
