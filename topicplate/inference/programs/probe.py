"""Numerical checks of what a program's dependencies suggest, at one random point."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify
from numpyro import handlers
from numpyro.distributions import biject_to

from topicplate.errors import InputError
from topicplate.inference.kernels import native
from topicplate.models import contract
from topicplate.models.contract import Trace, Values
from topicplate.models.data import Data
lazy from topicplate.inference.programs.program import Program

type Findings = dict[str, dict[str, Any]]  # for each claim, whether it holds at each site


def probe(program: Program, sample: Data) -> Findings:
    def examine(sample: Data) -> Findings:
        rng = np.random.default_rng(0)
        size = sample.num_tokens if program.z_by_token else sample.num_documents
        z = jnp.asarray(rng.integers(program.num_topics, size=size))
        values = _random_point(program, sample, z, rng)
        trace = program.run(sample, values, z)
        densities = _densities(program, trace)
        return {
            "defined": {name: ~jnp.isnan(value).any() for name, value in densities.items()},
            "token by token": _token_by_token(program, sample, values, z, densities),
            "by document": _by_document(program, sample, values, z, densities, rng),
            "weights": _weights(program, sample, values, z, trace),
        }

    error, findings = native.jit_once(checkify.checkify(examine, checkify.index_checks))(sample)
    if message := error.get():  # JAX would clamp the index, and go on
        raise InputError(f"the model indexes past the end of an array; count from 0: {message}")
    return jax.device_get(findings)


def _random_point(program: Program, sample: Data, z: Array, rng: np.random.Generator) -> Values:
    def anywhere(site: dict[str, Any]) -> Any:
        if site["type"] != "sample" or site["name"] not in program.latents:
            return None
        described = program.sites[site["name"]]
        transform = biject_to(site["fn"].support)
        shape = (
            described.shape if described.is_dirichlet else transform.inverse_shape(described.shape)
        )
        # A table of a prime length, repeated, compiles far sooner than a generator would.
        table = jnp.asarray(rng.uniform(-1, 1, 1009))
        spread = jnp.resize(table, shape)
        # A widely spread simplex shows up even a small addition to it.
        return jax.nn.softmax(5 * spread) if described.is_dirichlet else transform(spread)

    model = handlers.substitute(program.model, substitute_fn=anywhere)
    trace = contract.run(model, sample, {"z": z}, jax.random.key(0))
    return {n: v for n, v in program.values(trace).items() if not program.sites[n].is_observed}


def _densities(program: Program, trace: Trace) -> dict[str, Array]:
    """Each sample site's log density, and the values of theta and phi if they are computed."""
    return {
        name: contract.log_prob(site) if site["type"] == "sample" else jnp.asarray(site["value"])
        for name, site in trace.items()
        if site["type"] == "sample" or name in ("theta", "phi")
    }


def _token_by_token(
    program: Program, sample: Data, values: Values, z: Array, densities: dict[str, Array]
) -> dict[str, Array]:
    """Is each site's density the same when the corpus has only one token?"""

    def alone(token: Array) -> dict[str, Array]:
        single = sample.with_tokens(sample.doc[token][None], sample.word[token][None])
        return _densities(
            program, program.run(single, values, z[token] if program.z_by_token else z)
        )

    each = jax.vmap(lambda t: {n: alone(t)[n][0] for n in program.on_tokens})(
        jnp.arange(sample.num_tokens)
    )
    return {
        name: _close(value, densities[name]) for name, value in (alone(jnp.array(0)) | each).items()
    }


def _by_document(
    program: Program,
    sample: Data,
    values: Values,
    z: Array,
    densities: dict[str, Array],
    rng: np.random.Generator,
) -> dict[str, Array]:
    """Is each site's density the same among fewer documents, in another order?"""
    rows = rng.permutation(sample.num_documents)[: sample.num_documents // 2 + 1]
    place = jnp.full(sample.num_documents, -1).at[rows].set(np.arange(len(rows)))[sample.doc]
    covariates = {name: column[rows] for name, column in sample.covariates.items()}
    fewer = replace(sample, num_documents=len(rows), doc=place.clip(0), covariates=covariates)

    def cut(name: str, value: Any) -> Any:
        site = program.sites[name]
        is_local = name == "theta" or ("documents" in site.plates and site.kind != "param")
        return value[rows] if is_local else value

    def agrees(name: str, found: Array) -> Array:
        if name in program.on_tokens:
            return _close(jnp.where(place >= 0, found, densities[name]), densities[name])
        return _close(found, cut(name, densities[name]))

    with suppress(AssertionError, IndexError, TypeError, ValueError):  # shapes tied to the corpus
        given = {name: cut(name, value) for name, value in values.items()}
        trace = program.run(fewer, given, z if program.z_by_token else z[rows])
        return {name: agrees(name, found) for name, found in _densities(program, trace).items()}
    return {"theta": jnp.array(False)}


def _weights(
    program: Program, sample: Data, values: Values, z: Array, trace: Trace
) -> dict[str, Array]:
    """Is a token's probability a product of weights, and are they theta and phi themselves?"""
    reads_document = program.sources("w") & {contract.DOC, *program.on_tokens} - {"z"}
    if not program.z_by_token or (reads_document and not program.is_grouped):
        return {}
    if not all(hasattr(contract.unexpanded(trace[name]["fn"]), "probs") for name in "zw"):
        return {}
    theta, phi = program.doc_weights(sample, values), program.word_weights(sample, values)
    first = program.groups(sample)[sample.doc] * sample.vocabulary_size if program.is_grouped else 0
    product = jnp.log(theta[sample.doc, z]) + jnp.log(phi[z, first + sample.word])
    return {
        "product": _close(program.token_log_probs(sample, values, z).clip(-80), product.clip(-80)),
        "theta": _close(theta, values["theta"], rtol=1e-5, atol=0),
        "phi": _close(phi, values["phi"], rtol=1e-5, atol=0),
    }


def _close(a: Array, b: Array, rtol: float = 1e-4, atol: float = 1e-3) -> Array:
    return (
        jnp.allclose(a, b, rtol, atol, equal_nan=True) if a.shape == b.shape else jnp.array(False)
    )
