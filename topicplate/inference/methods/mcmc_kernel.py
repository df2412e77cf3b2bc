"""The collapsed sampler as a kernel for `numpyro.infer.MCMC`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import take_current_trace
from numpyro.infer.hmc import HMCState
from numpyro.infer.mcmc import MCMCKernel

from topicplate.errors import InputError
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels import sweep
from topicplate.inference.methods.alternation import Alternation
from topicplate.inference.methods.choice import require_suited
from topicplate.inference.methods.gibbs import CollapsedGibbs
from topicplate.inference.structure import coordinates, views
from topicplate.inference.structure.reading import read_structure
from topicplate.models.contract import Model
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical


class GibbsState(NamedTuple):
    z: dict[str, Array]  # every latent site, under NumPyro's name for the field
    nuts: HMCState | None
    diverging: Array
    rng_key: Array


class GibbsKernel(MCMCKernel):
    """`MCMC(GibbsKernel(model), ...).run(key, Data.from_corpus(corpus, model))`.

    A step is one sweep of z, a NUTS move of the sites upstream, and a draw of theta and phi.
    MCMC keeps every draw of every site, so this is for small corpora. Do not use it as one
    block beside another that conditions on theta or phi.
    """

    sample_field = "z"
    default_fields = ("z", "diverging")

    def __init__(self, model: Model, block_size: int | None = None) -> None:
        self.model, self.method = model, CollapsedGibbs(block_size=block_size)

    def init(
        self, rng_key: Array, num_warmup: int, init_params: Any, model_args: Any, model_kwargs: Any
    ) -> GibbsState:
        data = _data(model_args, model_kwargs)
        with take_current_trace():  # read it now, even if MCMC is tracing this
            structure = read_structure(self.model, data)
        require_suited(self.method, structure, Devices(alone=True), "this model")
        self.steps = steps = Alternation(structure, num_warmup)

        def init_chain(key: Array, given: Any) -> GibbsState:
            keys, given = jax.random.split(key, 4), given or {}
            values = structure.values(coordinates.central_trace(structure, data, keys[0], given))
            prior = IndexedCategorical(structure.weights(data, values, "theta"), data.doc)
            z, moving = given.get("z", prior.sample(keys[1])), {n: values[n] for n in steps.moving}
            nuts = steps.init(keys[2], data, moving, steps.count(z, self._lay_out(data)), False)
            return self._state(nuts, data, z, keys[3])

        return jax.jit(_over_chains(init_chain, rng_key))(rng_key, init_params)

    def sample(self, state: GibbsState, model_args: Any, model_kwargs: Any) -> GibbsState:
        data, steps = _data(model_args, model_kwargs), self.steps

        def step(state: GibbsState) -> GibbsState:
            (key, later), nuts, laid_out = (
                jax.random.split(state.rng_key),
                state.nuts,
                self._lay_out(data),
            )
            priors = steps.view(nuts, data)[2]
            swept = sweep.sweeps(
                steps.count(state.z["z"], laid_out), laid_out.tokens, priors, key, 0, 1
            )[0]
            z = sweep.topics(swept, data.num_tokens).astype(state.z["z"].dtype)
            return self._state(nuts and steps.move(nuts, data, swept), data, z, later)

        return _over_chains(step, state.rng_key)(state)

    def _lay_out(self, data: Data) -> sweep.Lanes:
        size = self.method.block_size or sweep.default_block_size(data.num_tokens)
        shape = data.num_documents, data.vocabulary_size
        return sweep.lay_out(data.doc, data.word, shape, self.steps.structure.num_topics, size)

    def _state(self, nuts: HMCState | None, data: Data, z: Array, key: Array) -> GibbsState:
        structure, trace = self.steps.structure, self.steps.trace(nuts, data)
        key, later = jax.random.split(key)
        sites = {name: trace[name]["value"] for name in self.steps.moving}
        sites |= views.draw_collapsed(structure, trace, views.count(structure, data, z), key)
        diverging = jnp.array(False) if nuts is None else nuts.diverging
        return GibbsState({**sites, "z": z}, nuts, diverging, later)


def _data(model_args: Any, model_kwargs: Any) -> Data:
    data = next(iter([*model_args, *(model_kwargs or {}).values()]), None)
    if not isinstance(data, Data) or data.word is None or data.weight is not None:
        raise InputError("run the chain on tokens: mcmc.run(key, Data.from_corpus(corpus, model))")
    return data


def _over_chains(function: Any, key: Array) -> Any:
    """`chain_method="vectorized"` hands a kernel one key for each chain."""
    is_typed = jnp.issubdtype(key.dtype, jax.dtypes.prng_key)
    return jax.vmap(function) if key.ndim > (0 if is_typed else 1) else function
