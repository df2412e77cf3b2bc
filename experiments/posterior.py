"""One LDA posterior by five methods: do they agree, and how fast do the samplers mix?

All are judged on P(w|d) of 300 cells, which does not depend on the topics' labels. NUTS runs
on the view with z summed out, so it has our fast likelihood. Times leave out warm-up.
"""

import time
from functools import partial

import arviz as az
import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpyro.infer import MCMC, NUTS, DiscreteHMCGibbs, init_to_value

import topicplate as tp

MODEL = tp.LDA(5, 0.5, 0.1)
SIZES = {"num_documents": 200, "document_length": 100, "vocabulary_size": 500}


def some_cells(data):
    chosen = np.random.default_rng(0).choice(data.num_tokens, 300, replace=False)
    return data.doc[chosen], data.word[chosen]


def median_ess(values):
    return float(np.median(az.ess(az.convert_to_datatree({"p": values[None]}))["p"]))


def at_cells(theta, phi, cells):
    return np.einsum("...nk,...kn->...n", theta[..., cells[0], :], phi[..., cells[1]])


def by_gibbs(corpus):
    clock = {}
    method = tp.CollapsedGibbs(500, 2000, num_chains=1, thinning=2, keep_draws=True)
    fit = tp.fit(
        MODEL, corpus, method, progress=lambda done, _: clock.update({done: time.perf_counter()})
    )
    return {name: fit.draws[name][0] for name in ("theta", "phi")}, clock[2500] - clock[500]


def by_numpyro(kernel, num_warmup, num_samples):
    mcmc = MCMC(kernel, num_warmup=num_warmup, num_samples=num_samples, progress_bar=False)
    mcmc.warmup(jax.random.key(0))
    jax.block_until_ready(mcmc.post_warmup_state)
    began = time.perf_counter()
    mcmc.run(jax.random.key(1))
    return jax.device_get(mcmc.get_samples()), time.perf_counter() - began


def run(_):
    truth = tp.simulate(MODEL, **SIZES)
    corpus, data = truth.corpus, tp.Data.from_corpus(truth.corpus)
    cells = some_cells(data)
    # DiscreteHMCGibbs is too slow to warm up from afar. The truth is a draw of the posterior.
    start = {"theta": truth.doc_topic.clip(1e-6), "phi": truth.topic_word.clip(1e-6)}
    start = init_to_value(values={n: a / a.sum(1, keepdims=True) for n, a in start.items()})
    explicit = DiscreteHMCGibbs(NUTS(partial(MODEL, data), init_strategy=start, max_tree_depth=6))
    with jax.enable_x64():  # NumPyro's own simplexes need it
        discrete = by_numpyro(explicit, 15, 20)
    samplers = {
        "collapsed Gibbs": by_gibbs(corpus),
        "NUTS": by_numpyro(NUTS(tp.summed_out(MODEL, corpus, log_space=True)), 400, 600),
        "DiscreteHMCGibbs": discrete,
    }
    found, rows = {}, {}
    for name, (draws, seconds) in samplers.items():
        values = at_cells(draws["theta"], draws["phi"], cells)
        ess = median_ess(values)
        found[name] = values.mean(0), values.std(0)
        rows[name] = {
            "draws": len(values),
            "seconds": seconds,
            "ESS": ess,
            "ESS a second": ess / seconds,
        }
    for name, method in {"SVI": tp.SVI(), "variational Bayes": tp.VariationalBayes()}.items():
        fit = tp.fit(MODEL, corpus, method, progress=False)
        found[name], rows[name] = (at_cells(fit.doc_topic, fit.topic_word, cells), np.nan), {}
    mean, deviation = found["collapsed Gibbs"]
    figure = Figure((6.5, 3.5))
    axes = figure.add_subplot(ylabel="mean less Gibbs's, in posterior deviations")
    gaps = {name: (other - mean) / deviation for name, (other, _) in found.items()}
    axes.boxplot(list(gaps.values())[1:], tick_labels=list(gaps)[1:])
    for name, row in rows.items():
        row |= {
            "gap": np.sqrt(np.mean(gaps[name] ** 2)),
            "spread": np.median(found[name][1] / deviation),
        }
    return pd.DataFrame(rows).T.round(2), figure
