"""Gibbs for an edited program: sweep z given the other sites, then move those given z.

Whatever is collapsible stays integrated out in both steps, so each leaves one and the same
density invariant. All methods here are pure functions of arrays.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro
from jax import Array
from numpyro import handlers
from numpyro.infer.hmc import HMCState
from numpyro.infer.util import log_density

from topicplate.errors import InputError
from topicplate.inference.kernels import native, sweep
from topicplate.inference.kernels.block import Counts, Priors
from topicplate.inference.programs import start, views
from topicplate.inference.programs.hamiltonian import Hamiltonian
from topicplate.inference.programs.names import ASSIGNMENTS
from topicplate.inference.programs.program import Program
from topicplate.inference.programs.views import Tables
from topicplate.models import contract
from topicplate.models.concentration import CLOSED, LARGEST, SMALLEST
from topicplate.models.contract import Trace, Values
from topicplate.models.data import Data

# z changes the target after every move, so a long trajectory gains little. The depth is one more
# where theta or phi moves, since its many dimensions call for shorter steps.
MAX_TREE_DEPTH = 4


class Alternation:
    def __init__(self, program: Program, num_adapting: int, **nuts_options: Any) -> None:
        program.require_no_params("CollapsedGibbs")
        if not program.factorises or program.is_grouped:
            raise InputError(
                "CollapsedGibbs needs a topic 'z' for each token, and a site 'w' that "
                "depends on the token only through z; use SVI or NUTS"
            )
        self.program = program
        self.moving = [name for name in program.latents if name not in program.collapsible]
        # A side that no moving site reaches adds only a constant to their density.
        self.sides = [
            n
            for n in ("theta", "phi")
            if n not in program.collapsible or not program.is_constant(n)
        ]
        depth = MAX_TREE_DEPTH + (len(program.collapsible) < 2)
        self.nuts = Hamiltonian(
            self._given_z, program.names, num_adapting, **{"max_tree_depth": depth} | nuts_options
        )

    def init(self, key: Array, data: Data, values: Values, counts: Tables) -> HMCState | None:
        if not self.moving:
            return None
        own, key = jax.random.split(key)
        coordinates = start.unconstrain(self.program, data, values, self.moving, key=own)
        return self.nuts.init(key, coordinates, data, counts, None)

    def move(self, state: HMCState | None, data: Data, counts: Tables) -> HMCState | None:
        if state is None:
            return None
        # Measured from the current point, a sum of millions keeps its small changes in float32.
        baseline = views.assignment_terms(
            self.program, data, self.trace(state, data), counts, self.sides
        )
        return self.nuts.step(
            self.nuts.refresh(state, data, counts, baseline), data, counts, baseline
        )

    def trace(self, state: HMCState | None, data: Data) -> Trace:
        """The program's run at the current values, with stand-ins for what is collapsed."""
        values = {} if state is None else self.nuts.values(state.z, data, None, None)
        with handlers.block():
            return contract.fix(self.program.upstream, values)(data, self.program.collapsible)

    def priors(self, state: HMCState | None, data: Data) -> Priors:
        trace, program = self.trace(state, data), self.program
        alpha, eta = (
            kernel_concentration(jnp.atleast_2d(contract.concentration_of(trace[name])))
            if name in program.collapsible
            else views.weights(program, data, trace, name)
            for name in ("theta", "phi")
        )
        return lay_out_priors(alpha, eta)

    def empty_counts(self, zeros: Counts) -> Counts:
        """The tables that the sweep keeps: those of the collapsed sites."""
        theta, phi = (name in self.program.collapsible for name in ("theta", "phi"))
        return Counts(
            *(t if kept else None for t, kept in zip(zeros, (theta, phi, phi), strict=True))
        )

    def read(
        self, state: HMCState | None, data: Data, counts: Tables
    ) -> tuple[Values, Any, list[Array]]:
        """The sites' values, beliefs about the collapsed ones, and terms of the log joint."""
        program = self.program
        beliefs = views.conditional_beliefs(program, trace := self.trace(state, data), counts)
        values = program.unobserved(trace) | {name: mean for name, (mean, _) in beliefs.items()}
        terms = views.assignment_terms(program, data, trace, counts)
        terms += views.count_terms(program, counts)
        upstream = log_density(program.upstream, (data, program.collapsible), {}, values)[0]
        # Run again, so that deterministic sites follow from the means and not from stand-ins.
        values = program.unobserved(contract.fix(program.upstream, values)(data))
        return values, beliefs, [*(term.sum(-1) for term in terms), upstream]

    def transition(
        self, key: Array, state: HMCState | None, data: Data, z: Array, block_size: int
    ) -> tuple[HMCState | None, Array]:
        """One sweep and one move, from and to a flat z."""
        columns = native.padded(self.program.num_topics)
        tokens = sweep.lay_out(data.doc, data.word, block_size)
        sizes = data.num_documents * columns, data.vocabulary_size * columns, columns
        zeros = self.empty_counts(Counts(*(jnp.zeros(size, jnp.int32) for size in sizes)))
        lanes = jnp.pad(z.astype(jnp.int32), (0, tokens.doc.size - len(z))).reshape(
            tokens.doc.shape
        )
        swept, _ = sweep.sweeps(
            sweep.init(lanes, tokens, zeros, columns), tokens, self.priors(state, data), key, 0, 1
        )
        z = swept.z.ravel()[: len(z)].astype(z.dtype)
        return self.move(state, data, views.count(self.program, data, z)), z

    def _given_z(self, data: Data, counts: Tables | None, baseline: list[Array] | None) -> None:
        trace = self.program.upstream(data, self.program.collapsible)
        if counts is not None:
            terms = views.assignment_terms(self.program, data, trace, counts, self.sides)
            if baseline is not None:
                terms = [new - old for new, old in zip(terms, baseline, strict=True)]
            numpyro.factor(self.program.names.of(ASSIGNMENTS), sum(term.sum() for term in terms))


def kernel_concentration(concentration: Array) -> Array:
    return jnp.where(concentration <= CLOSED, 0, concentration.clip(SMALLEST, LARGEST))


def lay_out_priors(alpha: Array, eta: Array) -> Priors:
    """From alpha (D or 1, K) and eta (K or 1, V), or from theta and phi."""
    alpha, eta = native.pad(alpha.astype(jnp.float32)), eta.astype(jnp.float32)
    word = eta.T if len(eta) == 1 else native.pad(eta.T)
    total = jnp.broadcast_to(word.sum(0), alpha.shape[1:])
    least, rows = word.sum(1).argmin(), jnp.arange(len(word), dtype=jnp.int32)
    shared = jnp.where((word == word[least]).all(1), rows[least], rows)  # as all but the seeds' are
    return Priors(alpha, word, jnp.where(total > 0, total, 1), None if len(eta) == 1 else shared)
