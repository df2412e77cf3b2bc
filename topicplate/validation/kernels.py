"""Our own samplers as the kernels that `validate` takes."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from topicplate.inference.devices import Devices
from topicplate.inference.gibbs import CollapsedGibbs
from topicplate.inference.kernels import native, partial_sweep
from topicplate.inference.partial_chain import PartialLayout
from topicplate.inference.programs import start, views
from topicplate.inference.programs.alternation import Alternation
from topicplate.inference.programs.hamiltonian import Hamiltonian
from topicplate.inference.programs.program import Program
from topicplate.models.data import Data
from topicplate.validation.world import Kernel, State

BLOCK_SIZE = 4  # a corpus this small would get blocks of one, and the correction would go untested
STEP_SIZE = 0.3  # fixed, since a kernel that adapts is not a Markov chain


def gibbs_kernel(program: Program, method: CollapsedGibbs) -> Kernel:
    steps = Alternation(program, 0, step_size=STEP_SIZE, max_tree_depth=3)

    def kernel(key: Array, state: State, data: Data) -> State:
        keys = jax.random.split(key)
        nuts = steps.init(keys[0], data, state, views.count(program, data, state["z"]))
        nuts, z = steps.transition(keys[1], nuts, data, state["z"], method.block_size or BLOCK_SIZE)
        trace = steps.trace(nuts, data)
        return {"z": z, **{name: trace[name]["value"] for name in steps.moving}}

    return kernel


def partial_kernel(model: Any, data: Data, devices: Devices) -> Kernel:
    doc, (alpha, eta) = data.doc, model.priors(data.vocabulary_size)
    layout = PartialLayout(data, model.num_topics, devices)
    mesh, priors = layout.mesh, (native.pad_topics(alpha[None]), layout.eta(eta))
    places = np.argsort(layout.index.ravel())[-len(doc) :]

    def kernel(key: Array, state: State, data: Data) -> State:
        parts = state["z"][layout.index].astype(jnp.int32), layout.tokens(doc, data.word)
        z, tokens = jax.tree.map(jnp.concatenate, parts)
        zeros = jnp.zeros(mesh.size * layout.rows * layout.columns, layout.dtype)
        first = partial_sweep.init(z, tokens, zeros, mesh, layout.padded_words, layout.columns)
        return {
            "z": partial_sweep.sweeps(first, tokens, *priors, key, 0, 1, mesh).z.ravel()[places]
        }

    return kernel


def nuts_kernel(program: Program) -> Kernel:
    nuts = Hamiltonian(
        lambda data: views.sum_over_z(program, data),
        program.names,
        0,
        step_size=STEP_SIZE,
        max_tree_depth=3,
    )

    def kernel(key: Array, state: State, data: Data) -> State:
        keys = jax.random.split(key, 3)
        coordinates = start.unconstrain(program, data, state, program.latents, key=keys[0])
        values = nuts.values(nuts.step(nuts.init(keys[1], coordinates, data), data).z, data)
        values = {name: values[name] for name in program.latents}
        return {**values, "z": draw_topics(keys[2], program, data, values)}

    return kernel


def draw_topics(key: Array, program: Program, data: Data, values: State) -> Array:
    """z given all the other sites."""
    return jax.random.categorical(key, program.log_probs_by_topic(data, values), axis=0)
