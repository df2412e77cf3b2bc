"""NumPyro's NUTS on a view in log space, as pure functions whose arguments may change."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro.infer.hmc import HMCState, hmc
from numpyro.infer.util import constrain_fn, potential_energy

from topicplate.inference.structure.log_space import in_log_space
from topicplate.inference.structure.names import RAW, Names
from topicplate.inference.structure.record import Structure

# By whether a Dirichlet moves: longer steps would hit the wall in its coordinates, and diverge.
TARGET_ACCEPTANCE = {False: 0.85, True: 0.93}
PROBES, NUDGE = 12, 0.02
# A flat stretch says little about the curvature nearby, least of all for a sparse Dirichlet, whose
# coordinates are flat until they meet a wall.
LEAST_MASS = {False: 0.5, True: 12.0}


class Hamiltonian:
    def __init__(
        self, view: Callable[..., Any], names: Names, num_warmup: int, **options: Any
    ) -> None:
        self.model, self.names = in_log_space(view, names), names
        self.num_warmup, self.options = num_warmup, options
        self._init, self._sample = hmc(potential_fn_gen=self.potential)

    def potential(self, *arguments: Any) -> Callable[[Any], Array]:
        return partial(potential_energy, self.model, arguments, {})

    def init(self, key: Array, coordinates: Any, *arguments: Any, **options: Any) -> HMCState:
        settings = {"trajectory_length": None, **self.options, **options}
        return self._init(
            coordinates, self.num_warmup, model_args=arguments, rng_key=key, **settings
        )

    def step(self, state: HMCState, *arguments: Any) -> HMCState:
        return self._sample(state, arguments)

    def refresh(self, state: HMCState, *arguments: Any) -> HMCState:
        """Bring the cached energy and gradient up to date, after the arguments have changed."""
        energy, gradient = jax.value_and_grad(self.potential(*arguments))(state.z)
        return state._replace(potential_energy=energy, z_grad=gradient)

    def rescale(self, state: HMCState, *arguments: Any) -> HMCState:
        """Take the mass matrix from the curvature here, for a warm-up too short to learn it.

        A coordinate's mass is the length of its row of the Hessian, estimated from the change in
        the gradient along a few random directions.
        """
        position, unravel = ravel_pytree(state.z)
        signs = jax.random.rademacher(state.rng_key, (PROBES, len(position)), position.dtype)
        gradient = jax.grad(lambda x: self.potential(*arguments)(unravel(x)))
        gradients = jax.lax.map(gradient, position + NUDGE * jnp.pad(signs, ((1, 0), (0, 0))))
        mass = jnp.sqrt(jnp.mean((gradients[1:] - gradients[0]) ** 2, 0)) / NUDGE
        least = {
            n: jnp.full_like(x, LEAST_MASS[self.names.is_of(RAW, n)]) for n, x in state.z.items()
        }
        mass = jnp.nan_to_num(mass, nan=1).clip(ravel_pytree(least)[0], 1e12)
        adapted = state.adapt_state._replace(
            inverse_mass_matrix=1 / mass,
            mass_matrix_sqrt=mass**0.5,
            mass_matrix_sqrt_inv=mass**-0.5,
        )
        return state._replace(adapt_state=adapted)

    def values(self, coordinates: Any, *arguments: Any) -> dict[str, Array]:
        values = constrain_fn(self.model, arguments, {}, coordinates, return_deterministic=True)
        return {name: value for name, value in values.items() if not self.names.is_of(RAW, name)}


def tune_step_size(state: HMCState, names: Names) -> HMCState:
    """A Robbins-Monro step. NumPyro's dual averaging restarts too late in a short warm-up."""
    target = TARGET_ACCEPTANCE[any(names.is_of(RAW, name) for name in state.z)]
    excess = np.nan_to_num(float(state.accept_prob)) - target
    size = np.asarray(state.adapt_state.step_size)
    size = (size * np.exp(2 * excess / int(state.i) ** 0.6)).astype(size.dtype)
    return state._replace(adapt_state=state.adapt_state._replace(step_size=jax.device_put(size)))


def why_not_sampled(structure: Structure) -> str | None:
    for name in structure.of_kind("param"):
        return f"it cannot learn the param {name!r}, which has no prior"
    return None
