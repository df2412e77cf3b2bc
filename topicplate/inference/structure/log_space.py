"""Dirichlet sites as softmaxes of log-gamma variables, which float32 can hold at any size.

NumPyro's stick-breaking rejects its own float32 simplexes at real sizes, and is flat where a
sparse prior has its mass. If g_v ~ Gamma(α_v), then softmax(log g) ~ Dirichlet(α) exactly.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpyro
from jax import Array, lax
from jax.scipy.special import gammaln
from numpyro import handlers
from numpyro.distributions import Distribution, Independent, Normal, constraints, kl_divergence

from topicplate.inference.structure.names import LOG, RAW, Names
from topicplate.models.concentration import CLOSED
from topicplate.models.contract import concentration_of, is_dirichlet

LIFT = 10.0
FLOOR = 1e-30  # for a probability, so that a program may take its logarithm


class LogGamma(Distribution):
    """A vector t whose `log_gamma(t)` has independent log Gamma(concentration) entries.

    Below zero log g has a tail of scale 1/α, and above it a cliff: no step size suits both.
    Given a `stretch` of 1/α - 1, t = log g is squeezed on the left so that the tail has scale one.
    The total Σ g, which the softmax ignores, is then also given `LIFT` more shape. Left to wander,
    it would carry well-determined entries in and out of the squeezed part.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    pytree_data_fields = ("concentration", "stretch", "is_closed")
    support = constraints.real_vector

    def __init__(self, concentration: Array, batch_shape: tuple[int, ...], squeeze: bool) -> None:
        self.is_closed = jnp.asarray(concentration) <= CLOSED  # such an entry is left unused
        self.concentration = jnp.where(self.is_closed, 1, jnp.asarray(concentration, float))
        self.stretch = jnp.maximum(1 / self.concentration - 1, 0) if squeeze else None
        super().__init__(batch_shape, self.concentration.shape[-1:], validate_args=False)

    def log_gamma(self, t: Array) -> Array:
        return t if self.stretch is None else t - self.stretch * jax.nn.softplus(-t)

    def slope(self, t: Array) -> Array:
        return jnp.ones(()) if self.stretch is None else 1 + self.stretch * jax.nn.sigmoid(-t)

    def inverse(self, log_gamma: Array) -> Array:
        """By Newton's method, which cannot overshoot from below on a concave rising function."""
        if self.stretch is None:
            return log_gamma

        def newton(_: Array, t: Array) -> Array:
            return t + (log_gamma - self.log_gamma(t)) / self.slope(t)

        return lax.fori_loop(0, 25, newton, jnp.maximum(log_gamma, log_gamma / (1 + self.stretch)))

    @property
    def total_shape(self) -> Array:
        """Σ g over the open entries is a gamma variable of this shape."""
        mass = (self.concentration * ~self.is_closed).sum(-1)
        return jnp.broadcast_to(mass + (0 if self.stretch is None else LIFT), self.batch_shape)

    def log_prob(self, value: Any, intermediates: Any = None) -> Array:
        u, alpha = self.log_gamma(value), self.concentration
        plain = jnp.sum(alpha * u - jnp.exp(u) - gammaln(alpha) + jnp.log(self.slope(value)), -1)
        if self.stretch is None:
            return plain
        mass = (alpha * ~self.is_closed).sum(-1)
        return plain + LIFT * self._log_total(u) + gammaln(mass) - gammaln(mass + LIFT)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        keys = jax.random.split(key)
        u = jax.random.loggamma(keys[0], self.concentration, self.shape(sample_shape))
        shift = jax.random.loggamma(keys[1], self.total_shape, u.shape[:-1]) - self._log_total(u)
        return self.inverse(jnp.where(self.is_closed, u, u + shift[..., None]))

    def _log_total(self, log_gammas: Array) -> Array:
        return jax.nn.logsumexp(jnp.where(self.is_closed, -1e30, log_gammas), -1)


def _kl_from_normal(q: Independent, p: LogGamma) -> Array:
    if type(q.base_dist) is not Normal or p.stretch is not None:
        raise NotImplementedError  # NumPyro then estimates it from the draw
    loc, scale, alpha = jnp.asarray(q.base_dist.loc), q.base_dist.scale, p.concentration
    entropy = jnp.log(scale) + 0.5 * jnp.log(2 * jnp.pi * jnp.e)
    return jnp.sum(jnp.exp(loc + scale**2 / 2) - alpha * loc + gammaln(alpha) - entropy, -1)


kl_divergence.register(Independent, LogGamma)(_kl_from_normal)


def in_log_space(
    view: Callable[..., Any], names: Names, squeeze: bool = True
) -> Callable[..., Any]:
    """Compute each latent Dirichlet site x from a new site `x__raw`, and record `log_x`."""

    def softmax_of_log_gammas(name: str, fn: Distribution, _: None) -> tuple[None, Array]:
        raw = LogGamma(concentration_of({"fn": fn}), fn.batch_shape, squeeze)
        log_gammas = raw.log_gamma(numpyro.sample(names.of(RAW, name), raw))
        log_x = jax.nn.log_softmax(jnp.where(raw.is_closed, -1e30, log_gammas))
        log_x = numpyro.deterministic(names.of(LOG, name), log_x)
        return None, jnp.maximum(jnp.exp(log_x), FLOOR)

    def choose(site: dict[str, Any]) -> Any:
        return softmax_of_log_gammas if site["value"] is None and is_dirichlet(site) else None

    return handlers.reparam(view, choose)
