"""The Gibbs steps of two estimators of p(w | phi, alpha) for one whole document.

`phi` is (V, K). Theta is integrated out, so a particle's state is its assignments and their counts.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topicplate.inference.kernels import layout, native
from topicplate.inference.kernels.categorical import draw

# Left-to-right redraws this many earlier tokens before each, which keeps it linear in the length.
# They take turns, so that all are redrawn whenever the document has grown by a hundredth.
REDRAWN = 100


class Document(NamedTuple):
    words: Any  # (positions,), padded
    length: Any


class Particles(NamedTuple):
    z: Any  # (positions, particles); -1 until drawn
    counts: Any  # (particles, K)


def lay_out(tokens: np.ndarray, num_particles: int, phi: Array) -> tuple[Document, Particles]:
    """A document, and particles that have assigned none of its tokens."""
    words = np.zeros(layout.round_up(len(tokens), 64), np.int32)
    words[: len(tokens)] = tokens
    z = np.full((len(words), num_particles), -1, np.int32)
    empty = np.zeros((num_particles, phi.shape[1]), np.float32)
    return Document(words, np.int32(len(tokens))), Particles(z, empty)


@native.jit()
def left_to_right(
    document: Document, phi: Array, alpha: Array, particles: Particles, key: Array
) -> Array:
    """Each p(w_n | the words before it), as the mean over particles (Wallach et al. 2009)."""
    type Carry = tuple[Particles, Array, Array]

    def predict(n: Array, carry: Carry) -> Carry:
        particles, turn, probabilities = carry
        shape = REDRAWN + 1, len(particles.counts)
        uniform = native.fast_uniform(jax.random.fold_in(key, n), shape)

        def revisit(i: Array, particles: Particles) -> Particles:
            return _redraw(particles, lax.rem(turn + i, n), document, phi, alpha, uniform[i])

        particles = native.loop(jnp.minimum(n, REDRAWN), revisit, particles)
        theta = (particles.counts.mean(0) + alpha) / (n + alpha.sum())
        probabilities = probabilities.at[n].set(theta @ phi[document.words[n]])
        particles = _redraw(particles, n, document, phi, alpha, uniform[REDRAWN])
        return particles, jnp.where(n > REDRAWN, (turn + REDRAWN) % n, 0), probabilities

    start = particles, jnp.zeros_like(document.length), jnp.ones(len(document.words), "f")
    return lax.fori_loop(0, document.length, predict, start)[2]


@native.jit()
def sweeps(
    document: Document, phi: Array, priors: Array, particles: Particles, key: Array
) -> tuple[Particles, Array]:
    """A sweep under each of the (steps, K) Dirichlet priors, and the counts after each."""

    def sweep(particles: Particles, step: tuple[Array, Array]) -> tuple[Particles, Array]:
        prior, key = step
        uniform = native.fast_uniform(key, particles.z.shape)

        def visit(n: Array, particles: Particles) -> Particles:
            return _redraw(particles, n, document, phi, prior, uniform[n])

        particles = native.loop(document.length, visit, particles)
        return particles, particles.counts

    return lax.scan(sweep, particles, (priors, jax.random.split(key, len(priors))))


def _redraw(
    particles: Particles, n: Array, document: Document, phi: Array, prior: Array, uniform: Array
) -> Particles:
    """A Gibbs step on position n."""
    old, word = native.read_step((particles.z, document.words), n)
    topics = jnp.arange(phi.shape[1], dtype=jnp.int32)
    counts = native.settle(particles.counts - (old[:, None] == topics))
    new = native.settle(draw((counts + prior) * native.read_step(phi, word), uniform))
    return Particles(native.write_step(particles.z, n, new), counts + (new[:, None] == topics))
