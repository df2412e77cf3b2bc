"""A tiny corpus's worth of a program: joint draws from it, and many chains run on them at once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from topicplate.errors import InputError
from topicplate.inference.structure import views
from topicplate.inference.structure.reading import read_structure
from topicplate.models import contract
from topicplate.models.contract import Model
from topicplate.models.data import Data
from topicplate.models.responses import response_columns, unobserve

type State = dict[str, Any]  # the latent sites
type Kernel = Callable[[Array, State, Data], State]

BATCH = 4000  # chains at a time; always this many, so that everything compiles once


class World:
    """A draw holds the latent sites and the observed ones, each with a leading axis of chains."""

    def __init__(self, model: Model, data: Data, seed: int) -> None:
        """The tokens' documents stay NumPy's, for a method that lays them out."""
        self.data, self.rng = (
            replace(jax.device_put(data), doc=data.doc),
            np.random.default_rng(seed),
        )
        self.structure = structure = read_structure(
            model, replace(data, word=np.zeros_like(data.doc))
        )
        if not structure.z_by_token or len(structure.on_tokens) > 2:
            raise InputError("validate needs a model whose tokens have the sites z and w, only")
        self.latents = [*structure.latents, "z"]
        # A response is read from a covariate, which must follow it when it is simulated.
        self.response_columns = response_columns(model, data)
        self._forward = jax.jit(jax.vmap(lambda key: self.simulate(key, {})))
        self._statistics = jax.jit(jax.vmap(self._measure))

    def keys(self) -> Array:
        return jax.random.split(jax.random.key(self.rng.integers(2**32)), BATCH)

    def draw(self) -> State:
        """Independent draws from the joint distribution."""
        return dict(jax.device_get(self._forward(self.keys())))

    def statistics(self, draws: State) -> dict[str, np.ndarray]:
        """Functions of each draw that do not depend on the topics' labels."""
        return jax.device_get(self._statistics(draws))

    def simulate(self, key: Array, given: State) -> State:
        data = replace(self.data, word=None)
        trace = contract.run(
            unobserve(self.structure.model, self.response_columns), data, given, key
        )
        draw = {name: trace[name]["value"] for name in [*self.latents, "w", *self.response_columns]}
        return {
            n: jnp.maximum(v, 1e-30) if self.structure.sites[n].is_dirichlet else v
            for n, v in draw.items()
        }

    def observed(self, draw: State) -> Data:
        responses = {column: draw[name] for name, column in self.response_columns.items()}
        return replace(self.data, word=draw["w"], covariates=self.data.covariates | responses)

    def with_data_of(self, draws: State, source: State) -> State:
        """The latents of `draws` with the observations of `source`."""
        return {**source, **{name: draws[name] for name in self.latents}}

    def runner(self, kernel: Kernel) -> Callable[[State, int, bool], State]:
        """`run(draws, steps, redraw)` applies the kernel, and if `redraw` simulates new data."""

        def one_step(key: Array, draw: State, redraw: bool) -> State:
            keys, data = jax.random.split(key, 3), self.observed(draw)
            state = {name: draw[name] for name in self.latents}
            moved = kernel(keys[0], state, data)
            _require_same_sites(moved, state)
            state |= moved
            trace = contract.run(self.structure.model, data, state)
            counts = views.count(self.structure, data, state["z"])
            state |= views.draw_collapsed(self.structure, trace, counts, keys[1]) | moved
            fresh = self.simulate(keys[2], state)
            kept = draw | state
            return {n: jnp.where(redraw, fresh[n], kept[n]).astype(draw[n].dtype) for n in draw}

        @jax.jit
        def run(keys: Array, draws: State, steps: int, redraw: bool) -> State:
            def chain(key: Array, draw: State) -> State:
                return lax.fori_loop(
                    0, steps, lambda i, d: one_step(jax.random.fold_in(key, i), d, redraw), draw
                )

            return jax.vmap(chain)(keys, draws)

        return lambda draws, steps, redraw: jax.device_get(run(self.keys(), draws, steps, redraw))

    def _measure(self, draw: State) -> dict[str, Array]:
        data, z, w = self.observed(draw), draw["z"], draw["w"]
        trace = contract.run(self.structure.model, data, draw)
        values = self.structure.values(trace)
        pairs = z[:, None] == z
        by_topic = self.structure.log_probs_by_topic(data, values)
        found = {
            "z: pairs sharing a topic": pairs.mean(),
            "z: such pairs in a document": (pairs & (data.doc[:, None] == data.doc)).mean(),
            "z: such pairs of one word": (pairs & (w[:, None] == w)).mean(),
            "probability of the words": jnp.exp(by_topic).sum(0).mean(),
        }
        for name in self.structure.latents:  # arctan tames heavy tails
            bounded = jnp.arctan(draw[name])
            found[f"{name}: spread"] = jnp.mean(bounded**2)
            if not self.structure.sites[name].is_dirichlet:
                found[f"{name}: level"] = bounded.mean()
        return found


def _require_same_sites(moved: Any, state: State) -> None:
    if not isinstance(moved, dict) or not moved.keys() <= state.keys():
        raise InputError(f"a kernel must return a dict of some of {list(state)}")
    for name, value in moved.items():
        if np.shape(value) != state[name].shape:
            raise InputError(
                f"the kernel returned {name!r} with the shape {np.shape(value)}, "
                f"not {state[name].shape}"
            )
