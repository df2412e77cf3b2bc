"""Starting points, and the way from a program's values to the coordinates that samplers move in."""

from collections.abc import Collection
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array
from numpyro import handlers
from numpyro.distributions import biject_to, constraints

from topicplate.errors import InputError
from topicplate.inference.kernels import native
from topicplate.inference.mean_field import smoothed_step
from topicplate.inference.method import threads
from topicplate.inference.programs.log_space import FLOOR, LogGamma
from topicplate.inference.programs.names import RAW
from topicplate.inference.programs.program import Program
from topicplate.inference.starts import random_start
from topicplate.inference.table import Table
from topicplate.models import contract
from topicplate.models.concentration import CLOSED, DEFAULT_ALPHA, DEFAULT_ETA, SMALLEST
from topicplate.models.contract import Trace, Values
from topicplate.models.data import Data

WARM_ITERATIONS = 80


def central_trace(program: Program, data: Data, key: Array | None, given: Values) -> Trace:
    """Run the program with each latent that is not given near the middle of its prior.

    With no `key` nothing is random, and the middle is the origin of the site's coordinates.
    """

    def middle(site: dict[str, Any]) -> Any:
        name = site["name"]
        if site["type"] != "sample" or name not in program.latents or name in given:
            return given.get(name) if site["type"] in ("sample", "param") else None
        fn = site["fn"]
        if contract.is_dirichlet(site):
            prior = contract.concentration_of(site)
            return jnp.broadcast_to(prior / prior.sum(-1, keepdims=True), fn.shape())
        transform = biject_to(fn.support)
        if key is None or fn.support in (constraints.corr_cholesky, constraints.corr_matrix):
            return transform(jnp.zeros(transform.inverse_shape(fn.shape())))
        own = jax.random.fold_in(key, program.latents.index(name))
        if is_real(fn.support):  # a coefficient that is large by chance can overflow
            return 0.01 * jax.random.normal(own, fn.shape())
        return transform(jnp.median(transform.inv(fn.sample(own, (15,))), 0))

    with handlers.block():
        return handlers.substitute(
            handlers.seed(program.upstream, 0 if key is None else key), substitute_fn=middle
        )(data)


def smoothing_priors(program: Program, trace: Trace) -> tuple[Array, Array]:
    """alpha (D or 1, K) and eta (K or 1, V): the program's own where it has Dirichlets."""
    priors = []
    for name, default in ("theta", DEFAULT_ALPHA), ("phi", DEFAULT_ETA):
        site = program.sites[name]
        is_usable = site.is_dirichlet and len(site.shape) == 2
        prior = (
            contract.concentration_of(trace[name])
            if is_usable
            else jnp.full(site.shape[-1], default)
        )
        priors.append(jnp.atleast_2d(prior))
    return priors[0], priors[1]


def warm_values(
    program: Program, data: Data, counts: sp.csr_array, rng: np.random.Generator
) -> tuple[dict[str, Array], dict[str, np.ndarray]]:
    """Values whose theta and phi come from smoothed EM; and the pseudo-counts of Dirichlet ones.

    A gradient method takes thousands of steps to find topics that EM finds in a second.
    """

    @native.jit_once
    def centre(data: Data, key: Array) -> tuple[dict[str, Array], Array, Array]:
        trace = central_trace(program, data, key, {})
        alpha, eta = smoothing_priors(program, trace)
        eta = jnp.broadcast_to(eta, (program.num_topics, data.vocabulary_size))
        return program.values(trace), native.pad(alpha).astype("f"), native.pad(eta.T).astype("f")

    values, alpha, eta = centre(data, native.random_key(rng))
    require_priors(np.asarray(alpha)[:, : program.num_topics], "theta")
    require_priors(np.asarray(eta)[:, : program.num_topics], "phi")
    gamma, lambda_ = map(native.pad_topics, random_start(counts, program.num_topics, rng))
    gamma *= alpha > CLOSED
    with threads() as pool:
        cells = Table(counts, pool)
        for _ in range(WARM_ITERATIONS):
            gamma, lambda_ = smoothed_step(cells, gamma, lambda_, alpha, eta)
    by_doc, by_word = (np.asarray(table)[:, : program.num_topics] for table in (gamma, lambda_))
    tables = {"theta": by_doc, "phi": by_word.T}
    pseudo_counts = {
        name: np.broadcast_to(table, program.sites[name].shape)
        for name, table in tables.items()
        if program.sites[name].is_dirichlet
    }
    return values | native.jit_once(partial(from_pseudo_counts, program))(tables), pseudo_counts


def from_pseudo_counts(program: Program, tables: Values) -> dict[str, Array]:
    """Starts for a Dirichlet theta or phi, and for a site that is declared their logits."""
    starts = {}
    for name in program.latents:
        site = program.sites[name]
        if site.logits_of:
            logits = jnp.log(tables[site.logits_of].clip(SMALLEST))
            starts[name] = logits - logits.mean(-1, keepdims=True)
        elif name in tables and site.is_dirichlet:
            starts[name] = jnp.broadcast_to(
                tables[name] / tables[name].sum(-1, keepdims=True), site.shape
            )
    return starts


def require_priors(concentration: np.ndarray, name: str) -> None:
    if not (np.isfinite(concentration).all() and (concentration > 0).all()):
        raise InputError(f"the concentration of site {name!r} must be positive and finite")


def unconstrain(
    program: Program,
    data: Data,
    values: Values,
    names: Collection[str],
    squeeze: bool = True,
    key: Array | None = None,
) -> dict[str, Array]:
    """The coordinates of these sites in the log-space program.

    A Dirichlet's gammas have a free total: it is put at its mean, or with a `key` is drawn.
    """
    with handlers.block():
        trace = contract.fix(program.upstream, values)(data)
    coordinates = {}
    for number, name in enumerate(names):
        site = trace[name]
        if not program.sites[name].is_dirichlet:
            coordinates[name] = biject_to(site["fn"].support).inv(site["value"])
            continue
        raw = LogGamma(contract.concentration_of(site), site["fn"].batch_shape, squeeze)
        mass = raw.total_shape
        log_total = (
            jnp.log(mass)
            if key is None
            else jax.random.loggamma(jax.random.fold_in(key, number), mass)
        )
        log_x = jnp.log(jnp.maximum(site["value"], FLOOR))
        unused = 0.0  # or else a draw of log Gamma(1), which is minus a Gumbel variable
        if key is not None:
            unused = -jax.random.gumbel(jax.random.fold_in(key, len(names) + number), log_x.shape)  # type: ignore[assignment]
        coordinates[program.names.of(RAW, name)] = raw.inverse(
            jnp.where(raw.is_closed, unused, log_x + log_total[..., None])
        )
    return coordinates


def is_real(support: constraints.Constraint) -> bool:
    return getattr(support, "base_constraint", support) is constraints.real
