"""Users' own programs, against plain NumPyro and against the built-in LDA."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import factor, plate, sample, validation_enabled
from numpyro.distributions import Categorical, Dirichlet
from numpyro.infer import NUTS
from numpyro.infer.util import log_density

import topicplate as tp
from experiments import posterior
from experiments.benchmarks import yardstick
from experiments.benchmarks.classical import K, our_fit
from experiments.benchmarks.gibbs import ALPHA, ETA, our_rate
from experiments.benchmarks.measure import in_new_process, interleaved, peak_gigabytes, show, timed

MODEL = tp.LDA(K, ALPHA, ETA)


def priors(data, model=MODEL):
    with plate("topics", model.num_topics):
        phi = sample("phi", Dirichlet(jnp.full(data.vocabulary_size, model.eta)))
    with plate("documents", data.num_documents):
        return sample("theta", Dirichlet(jnp.full(model.num_topics, model.alpha))), phi


def retyped(data):
    theta, phi = priors(data)
    with plate("tokens", data.num_tokens):
        z = sample("z", Categorical(theta[data.doc]))
        sample("w", Categorical(phi[z]), obs=data.word)


def on_triples(data, model=MODEL):
    theta, phi = priors(data, model)
    factor("likelihood", data.weight @ jnp.log((theta[data.doc] * phi.T[data.word]).sum(1)))


def time_gradient(counts, ours):
    corpus, rng = tp.Corpus.from_counts(counts), np.random.default_rng(0)
    view, arguments = (
        (tp.summed_out(retyped, corpus), ())
        if ours
        else (on_triples, (tp.Data.from_cells(corpus),))
    )
    shapes = {"theta": (len(corpus), K), "phi": (K, counts.shape[1])}
    point = {
        name: jnp.asarray(rng.dirichlet(np.ones(n), rows)) for name, (rows, n) in shapes.items()
    }
    function = jax.jit(
        jax.grad(lambda point, arguments: log_density(view, arguments, {}, point)[0])
    )
    arguments = jax.device_put(arguments)
    with validation_enabled(False):
        seconds = [
            timed(lambda: jax.block_until_ready(function(point, arguments)))[0] for _ in range(9)
        ]
    return 1000 * np.median(seconds[1:]), peak_gigabytes()


def gradient(corpora):
    """one gradient of LDA with z summed out, on 20NG at K=50"""
    counts = corpora.newsgroups.counts
    runs = {
        name: partial(in_new_process, time_gradient, counts, name == "topicplate")
        for name in ("topicplate", "plain NumPyro")
    }
    figures = interleaved(runs, 2)
    for column, (label, unit) in enumerate([("time", "ms"), ("peak memory", "GB")]):
        show(label, {name: figure[column] for name, figure in figures.items()}, unit)


def mixing(_):
    """effective draws a second after warm-up, on the posterior experiment at two sizes"""
    model = posterior.MODEL
    for documents, words in (100, 250), (1000, 2500):
        sizes = {"num_documents": documents, "document_length": 100, "vocabulary_size": words}
        corpus = tp.simulate(model, **sizes).corpus
        view = tp.summed_out(model, corpus, log_space=True)
        runs = {
            "topicplate": posterior.by_gibbs(corpus),
            "NUTS on our view": posterior.by_numpyro(NUTS(view), 200, 200),
        }
        with jax.enable_x64():  # NumPyro's own simplexes need it
            plain = partial(on_triples, tp.Data.from_cells(corpus), model)
            runs["NUTS on plain NumPyro"] = posterior.by_numpyro(NUTS(plain), 200, 200)
        cells = posterior.some_cells(tp.Data.from_corpus(corpus))
        rates = {
            name: posterior.median_ess(posterior.at_cells(d["theta"], d["phi"], cells)) / seconds
            for name, (d, seconds) in runs.items()
        }
        show(f"{100 * documents:,} tokens", rates, "a second", True)


def svi(corpora):
    """default SVI and variational Bayes on AP at K=50, fixed priors, compilation included"""
    train, seen, unseen = yardstick.split(corpora.ap.counts)
    for method in tp.SVI(), tp.VariationalBayes():
        seconds, topics = in_new_process(our_fit, train, method, ALPHA, ETA)
        score = yardstick.perplexity(topics, seen, unseen)
        print(f"  {type(method).__name__}: perplexity {score:,.0f} in {seconds:.1f} s")


def edited(corpora):
    """sweeps of LDA retyped as a plain function, on AP at K=50"""
    rate = partial(our_rate, corpora.ap, K)
    show(
        "retyped",
        interleaved({"retyped": partial(rate, model=retyped), "built-in": rate}, 5),
        "M tokens/s",
        True,
    )


def time_validation():
    return timed(tp.validate, tp.LDA(2))[0]


def validate(_):
    """all five checks of the collapsed sampler, in a new process"""
    print(f"  {in_new_process(time_validation):.0f} s")


def failures(seed):
    return [check for check in tp.validate(tp.LDA(2), seed=seed).checks if check.failed]


def false_alarms(_):
    """how often the correct sampler fails validation, over 20 seeds"""
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        failed = {seed: found for seed, found in enumerate(pool.map(failures, range(20))) if found}
    print(f"  {len(failed)} of 20 failed", *failed.items(), sep="\n  ")
