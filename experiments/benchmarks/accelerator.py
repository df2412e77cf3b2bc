"""Time the kernels on JAX's first device.

python -m experiments.benchmarks.accelerator [--documents N]
"""

import argparse
import time

import jax
import numpy as np
import scipy.sparse as sp

from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels import admixture, expected_counts, layout, native
from topicplate.inference.kernels.layout import to_kernel
from topicplate.inference.kernels.partial_layout import Dealt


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
    dealt = Dealt(doc, word, (len(lengths), num_words), num_topics, Devices())
    priors = dealt.priors(np.full((1, num_topics), 0.1), np.full((1, num_words), 0.01))

    def step(state, steps):
        return dealt.sweeps(state, priors, native.random_key(rng), 0, steps)

    return seconds_per_step(step, dealt.begin(rng.integers(num_topics, size=len(doc))), 3)


def em(doc, word, num_words, num_topics, rng):
    counts = sp.csr_array((np.ones(len(doc), "f"), (doc, word)), (doc[-1] + 1, num_words))
    sides = [
        expected_counts.pack(t.indptr, t.indices, t.data, 16) for t in (counts, counts.T.tocsr())
    ]
    state = admixture.State(*(to_kernel(rng.random((n, num_topics))) for n in counts.shape))
    extra = layout.priors(np.zeros((1, num_topics)), np.full((1, num_words), 0.01))
    uniform = to_kernel(np.full((1, num_topics), 1 / num_topics))
    pseudo = admixture.PseudoCounts(extra, uniform, np.zeros((1, 1), bool))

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
