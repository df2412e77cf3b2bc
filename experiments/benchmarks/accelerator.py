"""Time the kernels on JAX's first device, with only JAX, NumPy and SciPy installed.

python -m experiments.benchmarks.accelerator [--documents N]
"""

import argparse
import time

import jax
import numpy as np
import scipy.sparse as sp
from jax.sharding import Mesh

from topicplate.inference.kernels import admixture, expected_counts, native, partial_sweep
from topicplate.inference.kernels.block import Tokens


def made_up(num_documents, num_words, mean_length, rng):
    """Lengths that vary, and words that follow Zipf's law."""
    lengths = np.ceil(rng.gamma(8, mean_length / 8, num_documents)).astype(int)
    word = np.expm1(rng.random(lengths.sum(), np.float32) * np.log(num_words)).astype(np.int32)
    return lengths, np.repeat(np.arange(num_documents, dtype=np.int32), lengths), word


def seconds_per_step(step, state, steps):
    times = []
    for _ in range(4):  # the first compiles
        began = time.perf_counter()
        state = jax.block_until_ready(step(state, steps))
        times.append((time.perf_counter() - began) / steps)
    return np.median(times[1:])


def sweep(lengths, doc, word, num_words, num_topics, rng):
    lanes, columns = partial_sweep.num_lanes(lengths), native.padded(num_topics)
    places = partial_sweep.places(lengths, lanes)

    def table(values):
        flat = np.zeros((places.max() // lanes + 1) * lanes, np.int32)
        flat[places] = values
        return jax.device_put(flat.reshape(-1, lanes))

    tokens, mesh = (
        Tokens(table(doc), table(word), table(1)),
        Mesh(jax.devices()[:1], (native.AXIS,)),
    )
    zeros = np.zeros(len(lengths) * columns, native.count_type(lengths.max()))
    init = jax.jit(partial_sweep.init, static_argnums=(3, 4, 5))
    state = init(
        table(rng.integers(num_topics, size=len(doc))), tokens, zeros, mesh, num_words, columns
    )
    alpha, eta = (
        native.pad_topics(np.full((1, num_topics), 0.1)),
        np.full((num_words, 1), 0.01, "f"),
    )
    sweeps = native.jit(static_argnums=7, donate_argnums=0)(partial_sweep.sweeps)

    def step(state, steps):
        return sweeps(state, tokens, alpha, eta, native.random_key(rng), 0, steps, mesh)

    return seconds_per_step(step, state, 3)


def em(doc, word, num_words, num_topics, rng):
    counts = sp.csr_array((np.ones(len(doc), "f"), (doc, word)), (doc[-1] + 1, num_words))
    sides = [
        expected_counts.pack(t.indptr, t.indices, t.data, 16) for t in (counts, counts.T.tocsr())
    ]
    state = admixture.State(*(native.pad_topics(rng.random((n, num_topics))) for n in counts.shape))
    uniform, is_empty = (
        native.pad_topics(np.full(num_topics, 1 / num_topics)),
        np.zeros((1, 1), bool),
    )
    pseudo = admixture.PseudoCounts(0 * uniform, np.full((1, 1), 0.01, "f"), uniform, is_empty)

    @native.jit()
    def iterate(state, sides):
        pairs = zip(sides, (state, state[::-1]), strict=True)
        found = [
            a * expected_counts.likelihood_and_gradient(cells, a, b)[1] for cells, (a, b) in pairs
        ]
        theta = admixture.maximise_theta(state.theta, found[0], pseudo)[0]
        return admixture.State(theta, admixture.maximise_phi(state.phi, found[1], pseudo)[0])

    def step(state, steps):
        for _ in range(steps):
            state = iterate(state, sides)
        return state

    return seconds_per_step(step, state, 3), counts.nnz


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=20_000 if native.on_cpu() else 500_000)
    parser.add_argument("--words", type=int, default=30_000 if native.on_cpu() else 100_000)
    parser.add_argument("--topics", type=int, default=100)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    lengths, doc, word = made_up(given.documents, given.words, 200, rng)
    print(
        f"{jax.devices()[0].device_kind}, JAX {jax.__version__}: {len(doc):,} tokens, {vars(given)}"
    )
    seconds = sweep(lengths, doc, word, given.words, given.topics, rng)
    print(f"  partial sweep: {1e3 * seconds:.1f} ms, {len(doc) / seconds / 1e6:.0f}M tokens/s")
    seconds, cells = em(doc, word, given.words, given.topics, rng)
    print(f"  EM iteration: {1e3 * seconds:.1f} ms, {cells / seconds / 1e6:.0f} M non-zeros/s")
