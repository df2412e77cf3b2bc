"""The collapsed sampler as a kernel for `numpyro.infer.MCMC`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from numpyro.infer.hmc import HMCState
from numpyro.infer.mcmc import MCMCKernel

from topicplate.errors import InputError, require_integer, require_number
from topicplate.inference.kernels.block import MAX_BLOCK_SIZE
from topicplate.inference.kernels.sweep import default_block_size
from topicplate.inference.method import Model
from topicplate.inference.programs import start, views
from topicplate.inference.programs.alternation import Alternation
from topicplate.inference.programs.program import Program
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
    MCMC keeps every draw of every site, so this is for small corpora. Unset priors take their
    defaults. Do not use it as one block beside another that conditions on theta or phi.
    """

    sample_field = "z"
    default_fields = ("z", "diverging")

    def __init__(self, model: Model, block_size: int | None = None) -> None:
        if block_size is not None:
            require_integer("block_size", block_size, 1)
            require_number("block_size", block_size, 1, MAX_BLOCK_SIZE)
        self.model, self.block_size = model, block_size

    def init(
        self, rng_key: Array, num_warmup: int, init_params: Any, model_args: Any, model_kwargs: Any
    ) -> GibbsState:
        data = _data(model_args, model_kwargs)
        with jax.ensure_compile_time_eval():
            self.steps = Alternation(Program(self.model, data), num_warmup)
        program = self.steps.program

        def init_chain(key: Array, given: Any) -> GibbsState:
            keys, given = jax.random.split(key, 4), given or {}
            values = program.values(start.central_trace(program, data, keys[0], given))
            prior = IndexedCategorical(program.doc_weights(data, values), data.doc)
            z = given.get("z", prior.sample(keys[1]))
            nuts = self.steps.init(keys[2], data, values, views.count(program, data, z))
            return self._state(nuts, data, z, keys[3])

        return jax.jit(_over_chains(init_chain, rng_key))(rng_key, init_params)

    def sample(self, state: GibbsState, model_args: Any, model_kwargs: Any) -> GibbsState:
        data = _data(model_args, model_kwargs)
        block_size = self.block_size or default_block_size(data.num_tokens)

        def step(state: GibbsState) -> GibbsState:
            key, later = jax.random.split(state.rng_key)
            nuts, z = self.steps.transition(key, state.nuts, data, state.z["z"], block_size)
            return self._state(nuts, data, z, later)

        return _over_chains(step, state.rng_key)(state)

    def _state(self, nuts: HMCState | None, data: Data, z: Array, key: Array) -> GibbsState:
        program, trace = self.steps.program, self.steps.trace(nuts, data)
        key, later = jax.random.split(key)
        sites = {name: trace[name]["value"] for name in self.steps.moving}
        sites |= views.draw_collapsed(program, trace, views.count(program, data, z), key)
        return GibbsState(
            {**sites, "z": z}, nuts, jnp.array(False) if nuts is None else nuts.diverging, later
        )


def _data(model_args: Any, model_kwargs: Any) -> Data:
    data = next(iter([*model_args, *(model_kwargs or {}).values()]), None)
    if not isinstance(data, Data) or data.word is None or data.weight is not None:
        raise InputError("run the chain on tokens: mcmc.run(key, Data.from_corpus(corpus, model))")
    return data


def _over_chains(function: Any, key: Array) -> Any:
    """`chain_method="vectorized"` hands a kernel one key for each chain."""
    is_typed = jnp.issubdtype(key.dtype, jax.dtypes.prng_key)
    return jax.vmap(function) if key.ndim > (0 if is_typed else 1) else function
