"""New documents under a fitted program: the globals are fixed, and the locals inferred."""

from dataclasses import replace
from functools import partial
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
from topicplate.inference.estimate import Estimate
from topicplate.inference.fold_in import FoldIn
from topicplate.inference.kernels import native
from topicplate.inference.structure import coordinates, views
from topicplate.inference.structure.log_space import in_log_space
from topicplate.inference.structure.reading import read_structure
from topicplate.inference.structure.record import ADMIXTURE
from topicplate.inference.structure.views import Evidence
from topicplate.models import contract
from topicplate.models.contract import Model, Values
from topicplate.models.data import Data
from topicplate.models.inputs.columns import Response
from topicplate.models.inputs.encoding import Encoding

STEPS, STEP_SIZE = 400, 0.3


class LocalFit:
    """Infers each document's sites, with any response masked. Its company changes nothing.

    A Dirichlet theta that is the only such site is folded in by the fast kernel, and a model's own
    guide gives the means of its sites. Otherwise Adam finds the mode in log space, which for a
    Dirichlet is the point that `FoldIn` iterates to.
    """

    def __init__(self, model: Model, estimate: Estimate, temperature: float | None) -> None:
        if estimate.obstacle:
            raise InputError(estimate.obstacle)
        self.model, self.estimate, self.temperature = model, estimate, temperature
        self.encoding = Encoding.from_saved(estimate.encoding)
        self.locals: list[str] | None = None

    def __call__(self, corpus: Corpus) -> np.ndarray:
        theta = np.asarray(self._infer(self._data(corpus))["theta"], np.float64)
        return theta / theta.sum(1, keepdims=True)

    def complete(self, seen: Corpus, unseen: Corpus) -> np.ndarray:
        """Each document's log likelihood of its `unseen` tokens, given its `seen` ones."""
        values, structure = self._infer(self._data(seen)), self.structure

        def score(corpus: Corpus) -> np.ndarray:
            data = Evidence.of(structure, self._data(corpus))
            return np.asarray(self._scored(data, values), np.float64)

        if structure.has_z and not structure.z_by_token:  # the two halves share one z
            return score(replace(seen, counts=seen.counts + unseen.counts)) - score(seen)
        return score(unseen)

    def predict(self, corpus: Corpus) -> np.ndarray:
        """The mean of the model's response, in the units of its column."""
        values = self._infer(data := self._data(corpus))
        if len(self.structure.responses) != 1:
            raise InputError("predict needs a model with one response, such as SupervisedLDA")
        name = self.structure.responses[0]
        mean = np.asarray(self._predicted(data, values), np.float64)
        for covariate, response in self.encoding.of_kind(Response).items():
            if self.structure.sites[name].observes == {contract.COVARIATE + covariate}:
                return response.decode(mean)
        return mean

    def _data(self, corpus: Corpus) -> Data:
        data = Data.from_cells(corpus, self.encoding)
        absent = {n for n in self.estimate.covariates if n not in data.covariates}
        stand_ins = {name: np.zeros(len(corpus), np.int32) for name in absent}
        data = replace(data, covariates=stand_ins | data.covariates)
        if self.locals is None:
            self._read_program(data)
        self.structure.require_covariates(data, masked=True)
        for name in absent & set().union(*self.structure.covariates_read(masked=True).values()):
            raise InputError(f"the model needs the covariate {name!r}, which the documents lack")
        return data

    def _read_program(self, data: Data) -> None:
        self.structure = structure = read_structure(self.model, data, masked=True)
        self.locals = [n for n in structure.latents if "documents" in structure.sites[n].plates]
        saved = {"phi": self.estimate.chain_topic_word[self.estimate.best_chain]}
        self.fixed = {
            name: jax.tree.map(jnp.asarray, value)
            for name, value in (saved | self.estimate.parameters).items()
            if name in structure.sites and structure.sites[name].kind != "deterministic"
        }
        # Compiled steps are kept, so a later call with documents of the same sizes reuses them.
        self._optimised, self._guided = native.jit()(self._optimise), jax.jit(self._guide)
        self._prior, self._completed = jax.jit(self._alpha), jax.jit(self._complete)
        self._predicted = jax.jit(self._response_mean)
        self._scored = jax.jit(partial(views.likelihood_by_document, structure))

    def _infer(self, data: Data) -> Values:
        structure, others = self.structure, self.structure.children("theta") - {"z"}
        is_plain = structure.factorises and structure.reads["z"] == ADMIXTURE["z"]
        is_plain &= others <= set(structure.responses)
        if self.estimate.guide_parameters:
            found = self._guided(data, self.estimate.guide_parameters)
            if set(self.locals or ()) <= found.keys():
                return self._completed(data, found | self.fixed)
        if self.locals == ["theta"] and is_plain:
            if "topics" not in vars(self):
                self.topics = self._word_table(data)
            alpha = np.asarray(self._prior(data, self.fixed), np.float64)
            theta = self.topics.proportions(views.count_table(structure, data), alpha)
            return self.fixed | {"theta": theta}
        found = self._optimised(Evidence.of(structure, data), self.fixed) if self.locals else {}
        return self._completed(data, self.fixed | found)

    def _word_table(self, data: Data) -> FoldIn:
        def read(data: Data, fixed: Values) -> Array:
            values = self.structure.values(
                coordinates.central_trace(self.structure, data, None, fixed)
            )
            return self.structure.weights(data, values, "phi")

        table = np.asarray(jax.jit(read)(data, self.fixed), np.float64)
        return FoldIn(table, np.ones(len(table)), self.temperature)

    def _alpha(self, data: Data, fixed: Values) -> Array:
        trace = coordinates.central_trace(self.structure, data, None, fixed)
        return contract.concentration_of(trace["theta"])

    def _complete(self, data: Data, values: Values) -> Values:
        return self.structure.unobserved(self.structure.upstream_at(data, values))

    def _response_mean(self, data: Data, values: Values) -> Array:
        return self.structure.upstream_at(data, values)[self.structure.responses[0]]["fn"].mean

    def _guide(self, data: Data, parameters: Values) -> Values:
        def mean(site: dict[str, Any]) -> Any:
            return site["fn"].mean if site["type"] == "sample" else parameters.get(site["name"])

        guide = handlers.substitute(self.model.guide, substitute_fn=mean)  # type: ignore[attr-defined]
        trace = handlers.trace(guide).get_trace(data)
        return {name: site["value"] for name, site in trace.items() if site["type"] == "sample"}

    def _optimise(self, data: Evidence, fixed: Values) -> Values:
        structure = self.structure

        def view() -> None:
            hidden = [*fixed, *structure.responses]
            handlers.block(contract.fix(views.sum_over_z, fixed), hide=hidden)(structure, data)

        model = in_log_space(view, structure.names, squeeze=False)
        centre = structure.unobserved(coordinates.central_trace(structure, data, None, fixed))
        adam = numpyro.optim.Adam(lambda step: STEP_SIZE * (1 - step / STEPS) ** 2, b2=0.9)

        def step(_: Array, state: Any) -> Any:
            gradient = jax.grad(potential_energy, 3)(model, (), {}, adam.get_params(state))
            return adam.update(gradient, state)

        first = adam.init(
            coordinates.unconstrain(structure, data, centre, self.locals or (), False)
        )
        found = adam.get_params(lax.fori_loop(0, STEPS, step, first))
        return constrain_fn(model, (), {}, found, return_deterministic=True)
