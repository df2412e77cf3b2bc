"""From finished runs to the fields of an estimate."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from topicplate.inference.drivers import moments
from topicplate.inference.drivers.averages import Averages, Point, topic_axes
from topicplate.inference.drivers.moments import flatten
from topicplate.inference.drivers.protocol import GUIDE
from topicplate.inference.labels import reorder
from topicplate.inference.structure.names import unused
from topicplate.inference.structure.record import Structure
from topicplate.models.concentration import compact, expand

TRACKED = ("topic_share", "top_word_probability")  # draws that samplers add to the sites'


def summarise(
    structure: Structure, runs: Sequence[Averages | Point], best: int, is_mode: bool = False
) -> dict[str, Any]:
    run, sites, data = runs[best], structure.sites, structure.sample
    theta, variances = run.mean("theta"), dict[str, Any]()
    topic_words = np.empty((len(runs), *sites["phi"].shape[-2:]))
    for number, other in enumerate(runs):
        topic_words[number] = flatten(phi := other.mean("phi"))
        variances |= {"topic_word": run.variance("phi", phi)} if number == best else {}
    variances["doc_topic"] = run.variance("theta", theta)
    topic_words /= topic_words.sum(2, keepdims=True)
    names = (name for name in run.names if name != "phi" or len(sites["phi"].shape) == 3)
    parameters = jax.tree.map(np.array, {name: run.mean(name) for name in names})
    priors = _priors(structure, parameters)
    # Then new documents are folded in by the fast kernel, with no need of the program.
    is_simple = (structure.is_lda or structure.is_plsa) and structure.has_one_prior("theta")
    summary = "membership" if is_mode and structure.is_mixture else "program"
    columns = sorted(set[str]().union(*structure.covariates_read().values()))
    return {
        "chain_topic_word": topic_words,
        "best_chain": best,
        "doc_topic": _normalised(theta),
        "variances": variances if all(v is not None for v in variances.values()) else {},
        "guide_parameters": parameters.pop(GUIDE, {}),
        "parameters": parameters | {n: a for n, a in priors.items() if is_simple or n not in sites},
        "summary": ("mode" if is_mode else "mean") if is_simple else summary,
        "covariates": tuple(data.covariates),
        "columns_read": data.encoding.columns_read() or tuple(columns),
        "encoding": data.encoding.saved(),
        "is_admixture": (structure.factorises and not structure.is_grouped) or structure.is_mixture,
        "draws_documents": "d" in structure.on_tokens,
        # Found now, because a single new document would not show the fault.
        "obstacle": structure.why_tied("taking new documents", allow_global=True),
    }


def for_intervals(
    structure: Structure, run: Averages, parameters: dict[str, Any]
) -> dict[str, Any]:
    """What is known of those of a chain's tables that are Dirichlet, besides their moments."""
    priors, empty = {}, {}
    for table, name in ("doc_topic", "theta"), ("topic_word", "phi"):
        if (prior := moments.mean_prior(run.record[name])) is not None:
            priors[table] = prior
        elif name in structure.learned:
            priors[table] = np.full(
                structure.priors[name].shape, parameters[structure.learned[name]]
            )
        elif name in structure.priors and len(structure.sites[name].shape) == 2:
            priors[table] = structure.priors[name]
        if (share := moments.share_empty(run.record[name])) is not None:
            empty[table] = share
    return {"smoothing": priors, "share_empty": empty}


def aligned_draws(
    structure: Structure,
    runs: Sequence[Any],
    matches: Sequence[np.ndarray],
    on_disk: dict[str, np.ndarray],
) -> dict[str, Any]:
    """Every run's draws, in the labels of the best run, which its topics match in this way."""
    axes, by_run = topic_axes(structure), [run.draws for run in runs]
    names = [name for name in by_run[0] if all(name in own for own in by_run)]
    draws = {name: np.array([own[name] for own in by_run]) for name in names} | on_disk
    for name in draws.keys() & axes.keys():
        for table, run, match in zip(draws[name], runs, matches, strict=True):
            for number, order in enumerate(run.orders):  # in place: they may be on disk
                table[number] = reorder({name: table[number]}, axes, order[match])[name]
    renamed = {name: unused(name, structure.sites) if name in TRACKED else name for name in draws}
    return {
        "draws": {renamed[name]: draws[name] for name in draws},
        "topic_axes": {renamed[name]: axes[name] for name in draws if name in axes},
    }


def _priors(structure: Structure, parameters: dict[str, Any]) -> dict[str, np.ndarray]:
    """alpha if all of theta's rows have one prior, and eta if phi's do; or the model's setting."""
    found = {}
    for name, table in ("alpha", "theta"), ("eta", "phi"):
        size, setting = structure.sites[table].shape[-1], getattr(structure.model, name, None)
        if table in structure.learned:
            found[name] = np.full(size, parameters[structure.learned[table]])
        elif structure.has_one_prior(table):
            found[name] = structure.prior_of(table)[0].copy()
        elif isinstance(setting, float) or (isinstance(setting, tuple) and len(setting) == size):
            found[name] = expand(name, setting, size)
    return {name: compact(prior) if name == "eta" else prior for name, prior in found.items()}


def _normalised(table: np.ndarray) -> np.ndarray:
    """In place if it can be: for a store, this is the largest thing held."""
    table = np.require(table, requirements="W")
    table /= table.sum(1, keepdims=True)
    return table
