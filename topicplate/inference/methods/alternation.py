"""Gibbs for an edited program: sweep z given the other sites, then move those given z.

Whatever is collapsible stays integrated out in both steps, so each leaves one and the same
density invariant. The steps here are compiled, and pure functions of arrays.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro
from jax import Array
from numpyro.infer.hmc import HMCState

from topicplate.inference.drivers.starts import in_range
from topicplate.inference.kernels import layout, native, sweep
from topicplate.inference.methods.hamiltonian import Hamiltonian, why_not_sampled
from topicplate.inference.structure import coordinates, views
from topicplate.inference.structure.names import ASSIGNMENTS
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES, Tables
from topicplate.models.concentration import DEFAULT_PRIOR
from topicplate.models.contract import Trace, Values
from topicplate.models.data import Data

# z changes the target after every move, so a long trajectory gains little. The depth is one more
# where theta or phi moves, since its many dimensions call for shorter steps.
MAX_TREE_DEPTH = 4


def why_not_sweepable(structure: Structure) -> str | None:
    if not structure.factorises or structure.is_grouped or len(structure.on_tokens) > 2:
        return "a token must have only a topic z, and a word w that depends on the token through z"
    return why_not_sampled(structure)


class Alternation:
    def __init__(self, structure: Structure, num_adapting: int = 0) -> None:
        """NumPyro tunes the first `num_adapting` moves."""
        self.structure, self.collapsed = structure, structure.collapsible
        self.moving = [name for name in structure.latents if name not in self.collapsed]
        # A side that no moving site reaches adds only a constant to their density.
        self.sides = [n for n in SIDES if n not in self.collapsed or not structure.is_constant(n)]
        options = {"max_tree_depth": MAX_TREE_DEPTH + (len(self.collapsed) < 2), "step_size": 0.3}
        self.nuts = Hamiltonian(self._given_z, structure.names, num_adapting, **options)
        self.init, jit = native.jit_once(self._init), native.jit()
        self.move, self.rescale, self.view = jit(self._move), jit(self._rescale), jit(self._view)

    def count(self, z: Any, laid_out: sweep.Lanes) -> sweep.State:
        return sweep.begin(z, laid_out, *(name not in self.collapsed for name in SIDES))

    def trace(self, nuts: HMCState | None, data: Data) -> Trace:
        """The program's run at the current values, with stand-ins for what is collapsed."""
        values = {} if nuts is None else self.nuts.values(nuts.z, data, None, None)
        return self.structure.upstream_at(data, values, self.collapsed)

    def counts(self, data: Data, state: sweep.State) -> Tables:
        """The sweep's own where it keeps them, which saves a pass over the tokens."""
        counted = views.count(self.structure, data, sweep.topics(state, data.num_tokens))
        kept = zip(SIDES, sweep.tables(state, self.structure.num_topics), strict=True)
        return native.settle(counted | {name: n.astype(float) for name, n in kept if n is not None})

    def _init(
        self, key: Array, data: Data, values: Values, state: sweep.State, from_counts: Array
    ) -> HMCState | None:
        """With `from_counts`, a theta or phi that moves starts where z has got to."""
        if not self.moving:
            return None
        structure, counts, keys = self.structure, self.counts(data, state), jax.random.split(key)
        found = coordinates.from_pseudo_counts(
            structure, {n: counts[n] + DEFAULT_PRIOR for n in SIDES}
        )
        values = {**values} | {
            n: jnp.where(from_counts, found[n], values[n]) for n in found.keys() & values.keys()
        }
        position = coordinates.unconstrain(structure, data, values, self.moving, key=keys[0])
        nuts = self.nuts.init(keys[1], position, data, counts, None)
        # Every move begins by working these out, so compiling them here too would be waste.
        return nuts._replace(potential_energy=jnp.zeros(()), energy=jnp.zeros(()), z_grad=nuts.z)

    def _move(self, nuts: HMCState, data: Data, state: sweep.State) -> HMCState:
        counts, trace = self.counts(data, state), self.trace(nuts, data)
        # Measured from the current point, a sum of millions keeps its small changes in float32.
        given = (
            data,
            counts,
            views.assignment_terms(self.structure, data, trace, counts, self.sides),
        )
        return self.nuts.step(self.nuts.refresh(nuts, *given), *given)

    def _rescale(self, nuts: HMCState, data: Data, state: sweep.State) -> HMCState:
        return self.nuts.rescale(nuts, data, self.counts(data, state), None)

    def _view(self, nuts: HMCState | None, data: Data) -> tuple[Values, Tables, layout.Priors]:
        """The other sites' values, the collapsed ones' priors, and what the sweep needs."""
        structure, trace = self.structure, self.trace(nuts, data)
        priors, values = views.concentrations(structure, trace), structure.values(trace)
        sides = (
            in_range(priors[n]) if n in priors else structure.weights(data, values, n)
            for n in SIDES
        )
        return structure.unobserved(trace, self.collapsed), priors, layout.priors(*sides)

    def _given_z(self, data: Data, counts: Tables | None, baseline: list[Array] | None) -> None:
        trace = self.structure.upstream(data, self.collapsed)
        if counts is not None:
            terms = views.assignment_terms(self.structure, data, trace, counts, self.sides)
            if baseline is not None:
                terms = [new - old for new, old in zip(terms, baseline, strict=True)]
            numpyro.factor(self.structure.names.of(ASSIGNMENTS), sum(term.sum() for term in terms))
