"""Points of a program: the middle of its priors, and the coordinates that samplers move in."""

from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from numpyro import handlers
from numpyro.distributions import biject_to, constraints

from topicplate.inference.structure.log_space import FLOOR, LogGamma
from topicplate.inference.structure.names import RAW
from topicplate.inference.structure.program import Program
from topicplate.models import contract
from topicplate.models.concentration import DEFAULT_PRIOR, SMALLEST
from topicplate.models.contract import Trace, Values
from topicplate.models.data import Data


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
        own = jax.random.fold_in(key, sorted(program.latents).index(name))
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
    for name in "theta", "phi":
        site = program.sites[name]
        is_usable = site.is_dirichlet and len(site.shape) == 2
        prior = (
            contract.concentration_of(trace[name])
            if is_usable
            else jnp.full(site.shape[-1], DEFAULT_PRIOR)
        )
        priors.append(jnp.atleast_2d(prior))
    return priors[0], priors[1]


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
    collapsed = [
        name for name in ("theta", "phi") if name in program.latents and name not in values
    ]
    trace, coordinates = program.upstream_at(data, values, collapsed), {}
    for number, name in enumerate(sorted(names)):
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
