"""NumPyro's NUTS on a view in log space, as pure functions whose arguments may change."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
from jax import Array
from numpyro.infer.hmc import HMCState, hmc
from numpyro.infer.util import constrain_fn, potential_energy

from topicplate.errors import warn
from topicplate.inference.programs.log_space import in_log_space
from topicplate.models.contract import RAW


class Hamiltonian:
    def __init__(self, view: Callable[..., Any], num_warmup: int, **options: Any) -> None:
        self.model, self.num_warmup, self.options = in_log_space(view), num_warmup, options
        self._init, self._sample = hmc(potential_fn_gen=self.potential)

    def potential(self, *arguments: Any) -> Callable[[Any], Array]:
        return partial(potential_energy, self.model, arguments, {})

    def init(self, key: Array, coordinates: Any, *arguments: Any, **options: Any) -> HMCState:
        settings = {"step_size": 0.1, "trajectory_length": None, **self.options, **options}
        return self._init(
            coordinates, self.num_warmup, model_args=arguments, rng_key=key, **settings
        )

    def step(self, state: HMCState, *arguments: Any) -> HMCState:
        return self._sample(state, arguments)

    def refresh(self, state: HMCState, *arguments: Any) -> HMCState:
        """Bring the cached energy and gradient up to date, after the arguments have changed."""
        energy, gradient = jax.value_and_grad(self.potential(*arguments))(state.z)
        return state._replace(potential_energy=energy, z_grad=gradient)

    def values(self, coordinates: Any, *arguments: Any) -> dict[str, Array]:
        values = constrain_fn(self.model, arguments, {}, coordinates, return_deterministic=True)
        return {name: value for name, value in values.items() if not name.endswith(RAW.format(""))}


def warn_of_divergences(diverging: Any) -> None:
    if diverging.any():
        warn(
            f"{diverging.sum():,.0f} of {diverging.size:,} NUTS moves diverged, so the draws may "
            "be biased; lengthen the warm-up, raise target_accept_prob or reparameterise"
        )
