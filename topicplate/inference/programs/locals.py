"""New documents under a fitted program: the globals are fixed, and the locals inferred."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array, lax
from numpyro import handlers
from numpyro.infer.util import constrain_fn, potential_energy

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError
from topicplate.inference.kernels import native
from topicplate.inference.method import Estimate, Model
from topicplate.inference.programs import start, views
from topicplate.inference.programs.log_space import in_log_space
from topicplate.inference.programs.program import Program
from topicplate.inference.programs.views import Evidence
from topicplate.models import contract

STEPS, STEP_SIZE = 400, 0.3


class LocalFit:
    """Finds the mode of each document's sites in log space, with any response masked.

    For a Dirichlet theta that is the point which `FoldIn` iterates to. Adam treats every
    coordinate on its own, so a document's result does not depend on the others.
    """

    def __init__(self, model: Model, estimate: Estimate) -> None:
        if estimate.obstacle:
            raise InputError(estimate.obstacle)
        self.model, self.covariates = model, estimate.covariates
        self.globals = {
            "phi": estimate.chain_topic_word[estimate.best_chain],
            **estimate.parameters,
        }

    def __call__(self, corpus: Corpus) -> np.ndarray:
        theta = np.asarray(self._infer(corpus)[1]["theta"], np.float64)
        return theta / theta.sum(1, keepdims=True)

    def complete(self, seen: Corpus, unseen: Corpus) -> np.ndarray:
        """Each document's log likelihood of its `unseen` tokens, given its `seen` ones."""
        program, values = self._infer(seen)
        likelihood = jax.jit(views.likelihood_by_document, static_argnums=0)

        def score(corpus: Corpus) -> np.ndarray:
            return np.asarray(likelihood(program, self._data(corpus), values), np.float64)

        if program.has_z and not program.z_by_token:  # the two halves share one z
            return score(replace(seen, counts=seen.counts + unseen.counts)) - score(seen)
        return score(unseen)

    def _data(self, corpus: Corpus) -> Evidence:
        data = Evidence.of(corpus)
        stand_ins = {name: np.zeros(len(corpus), np.int32) for name in self.covariates}
        return replace(data, covariates=stand_ins | data.covariates)

    def _infer(self, corpus: Corpus) -> tuple[Program, dict[str, Array]]:
        data = self._data(corpus)
        program = Program(self.model, data, masked=True)
        for name in program.needed_covariates - set(corpus.metadata.columns):
            raise InputError(f"the model needs the covariate {name!r}, which the documents lack")
        local = [name for name in program.latents if "documents" in program.sites[name].plates]

        def optimise(data: Evidence, fixed: dict[str, Any]) -> dict[str, Array]:
            def view() -> None:
                handlers.block(
                    contract.fix(views.sum_over_z, fixed), hide=[*fixed, *program.responses]
                )(program, data)

            model = in_log_space(view, squeeze=False)
            centre = program.unobserved(start.central_trace(program, data, None, fixed))
            adam = numpyro.optim.Adam(lambda step: STEP_SIZE * (1 - step / STEPS) ** 2, b2=0.9)

            def step(_: Array, state: Any) -> Any:
                gradient = jax.grad(potential_energy, 3)(model, (), {}, adam.get_params(state))
                return adam.update(gradient, state)

            first = adam.init(start.unconstrain(program, data, centre, local, squeeze=False))
            found = adam.get_params(lax.fori_loop(0, STEPS, step, first))
            values = fixed | constrain_fn(model, (), {}, found, return_deterministic=True)
            return program.unobserved(contract.fix(program.upstream, values)(data))

        fixed = {
            name: jax.tree.map(jnp.asarray, value)
            for name, value in self.globals.items()
            if name in program.sites and program.sites[name].kind != "deterministic"
        }
        return program, native.jit()(optimise)(data, fixed)
