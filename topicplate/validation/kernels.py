"""A sampler's own `init`, `step` and `read`, as one transition on a dict of latent sites."""

from dataclasses import replace
from typing import Any

import jax
from jax import Array

from topicplate.inference.dirichlet import Dirichlets
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import Sampler
from topicplate.inference.structure.record import Structure
from topicplate.models.data import Data
from topicplate.validation.world import Kernel, State

# For settings left unset. A corpus this small would get blocks of one, and the correction would go
# untested; and among thousands of chains, all would wait for the deepest tree.
FOR_TINY_CORPORA: dict[str, Any] = {"block_size": 4, "sweeps_per_move": 2, "max_tree_depth": 3}
STEPS_AT_ONCE = 2  # so that what one step leaves in the state for the next is tested too


def kernel_of(method: Sampler, structure: Structure, devices: Devices) -> Kernel:
    unset = {n: value for n, value in FOR_TINY_CORPORA.items() if getattr(method, n, 0) is None}
    method = replace(method, num_warmup=0, **unset)  # a kernel that adapts is not a Markov chain

    def kernel(key: Array, start: State, data: Data) -> State:
        keys, data = jax.random.split(key, 3), method.prepare(structure, data, devices)
        state = method.init(keys[0], structure, data, start)
        reading = method.read(
            method.advance(keys[1], state, data, min(STEPS_AT_ONCE, method.most_steps))[0]
        )
        moved = {}
        for name, own in zip(start, jax.random.split(keys[2], len(start)), strict=True):
            if isinstance(value := reading.get(name), Dirichlets):
                moved[name] = jax.random.dirichlet(own, value.prior + value.counts).clip(1e-30)
            elif value is not None:
                moved[name] = value() if callable(value) else value
        if "z" in moved:
            return moved
        return moved | {
            "z": draw_topics(jax.random.fold_in(key, 3), structure, data, start | moved)
        }

    return kernel


def draw_topics(key: Array, structure: Structure, data: Data, values: State) -> Array:
    """z given all the other sites."""
    return jax.random.categorical(key, structure.log_probs_by_topic(data, values), axis=0)
