"""Two estimators of p(w | phi, alpha) for whole documents (Wallach et al. 2009).

Each lane is one particle of one document. `words` and `live` are (positions, lanes), and `phi`
is (V, K). Theta is integrated out, so a lane's state is its assignments and their counts.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from topicplate.inference.kernels import native
from topicplate.inference.kernels.categorical import draw

WINDOW = 100  # left-to-right resamples this many tokens back, which keeps it linear in the length


class Particles(NamedTuple):
    z: Array  # (positions, lanes); -1 until drawn
    counts: Array  # (lanes, K)


def left_to_right(
    words: Array, live: Array, length: Array, phi: Array, alpha: Array, key: Array
) -> Array:
    """Each particle's p(w_n | its z before n), as (positions, lanes)."""

    def predict(n: Array, carry: tuple[Particles, Array]) -> tuple[Particles, Array]:
        particles, probabilities = carry
        uniform = native.fast_uniform(jax.random.fold_in(key, n), (WINDOW + 1, words.shape[1]))
        first = jnp.maximum(n - WINDOW, 0)

        def revisit(i: Array, particles: Particles) -> Particles:
            return _redraw(particles, first + i, words, live, phi, alpha, uniform[i])

        particles = native.loop(n - first, revisit, particles)
        weights = (particles.counts + alpha) * native.take(phi, words[n])
        probability = native.sum_topics(weights) / (n + alpha.sum())
        particles = _redraw(particles, n, words, live, phi, alpha, uniform[WINDOW])
        return particles, probabilities.at[n].set(probability)

    return lax.fori_loop(0, length, predict, (_empty(words, alpha), jnp.ones(words.shape, "f")))[1]


def annealed(
    words: Array, live: Array, length: Array, phi: Array, alpha: Array, key: Array, powers: Array
) -> Array:
    """Each particle's log importance weight, on the path p(z) p(w | z)^power from 0 to 1."""
    log_phi = jnp.log(jnp.maximum(phi, 1e-30))

    def anneal(step: Array, carry: tuple[Particles, Array]) -> tuple[Particles, Array]:
        particles, log_weight = carry
        uniform = native.fast_uniform(jax.random.fold_in(key, step), words.shape)

        def visit(n: Array, carry: tuple[Particles, Array]) -> tuple[Particles, Array]:
            # At power 0 this first pass draws z from its prior, a token at a time.
            particles = _redraw(carry[0], n, words, live, log_phi, alpha, uniform[n], powers[step])
            cell = words[n] * phi.shape[1] + jnp.maximum(particles.z[n], 0)
            return particles, carry[1] + live[n] * native.take(log_phi.ravel(), cell)

        particles, log_likelihood = native.loop(
            length, visit, (particles, jnp.zeros_like(log_weight))
        )
        return particles, log_weight + (powers[step + 1] - powers[step]) * log_likelihood

    start = _empty(words, alpha), jnp.zeros(words.shape[1], "f")
    return lax.fori_loop(0, len(powers) - 1, anneal, start)[1]


def _empty(words: Array, alpha: Array) -> Particles:
    return Particles(
        jnp.full(words.shape, -1, jnp.int32), jnp.zeros((words.shape[1], len(alpha)), "f")
    )


def _redraw(
    particles: Particles,
    n: Array,
    words: Array,
    live: Array,
    table: Array,
    alpha: Array,
    uniform: Array,
    power: Array | None = None,
) -> Particles:
    """A Gibbs step on position n. `table` is phi, or log phi if there is a `power`."""
    old, word, is_live = native.read_step((particles.z, words, live), n)
    topics = jnp.arange(len(alpha), dtype=jnp.int32)
    counts = native.settle(particles.counts - (old[:, None] == topics))
    rows = native.take(table, word)
    new = draw((counts + alpha) * (rows if power is None else jnp.exp(power * rows)), uniform)
    new = native.settle(jnp.where(is_live, new, -1))
    return Particles(native.write_step(particles.z, n, new), counts + (new[:, None] == topics))
