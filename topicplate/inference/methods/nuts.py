"""NUTS on a program with z summed out."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro.diagnostics import split_gelman_rubin
from numpyro.infer.hmc import HMCState

from topicplate.errors import InputError, require_integer, require_number, warn
from topicplate.files import PathLike
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import STATIC, Reading, Sampler, Traced, pytree
from topicplate.inference.kernels import native
from topicplate.inference.methods.hamiltonian import Hamiltonian, why_not_sampled
from topicplate.inference.methods.summed import require_summed_capacity, why_not_summed
from topicplate.inference.structure import coordinates, views
from topicplate.inference.structure.log_space import LogGamma
from topicplate.inference.structure.names import RAW
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import Evidence
from topicplate.models import contract
from topicplate.models.contract import Values
from topicplate.models.data import Data

MAX_R_HAT = 1.1
LARGE = 10_000  # dimensions, past which full trees would take minutes each


@pytree
class Trajectory:
    steps: Any = field(metadata=STATIC)
    data: Evidence = field(metadata=STATIC)
    nuts: HMCState


@dataclass(frozen=True)
class NUTS(Sampler):
    """NumPyro's No-U-Turn sampler: exact, and slow beyond small corpora.

    `keep_draws` keeps every draw of every site in `fit.draws`, with `log_x` for a Dirichlet x.
    `max_tree_depth` is by default 10, or 6 past 10,000 dimensions.
    """

    num_warmup: int = 500
    num_samples: int = 500
    thinning: int = 1
    keep_draws: bool | PathLike = field(default=False, kw_only=True)
    target_accept_prob: float = 0.9
    max_tree_depth: int | None = None

    needs_whole_counts: ClassVar = False
    most_steps: ClassVar = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("target_accept_prob", self.target_accept_prob, 0.01, 0.999)
        if self.max_tree_depth is not None:
            require_integer("max_tree_depth", self.max_tree_depth, 1)

    def check(self, structure: Structure) -> str | None:
        return why_not_summed(structure) or why_not_sampled(structure)

    def require_capacity(self, structure: Structure, corpus: Any) -> None:
        copies = (self.keep_draws is True) * 4 * self.num_samples // self.thinning
        require_summed_capacity(structure, corpus.counts, self.num_chains * (60 + copies))

    def prepare(self, structure: Structure, data: Data, devices: Devices) -> Evidence:
        return jax.device_put(Evidence.of(structure, data))

    def init(self, key: Array, structure: Structure, data: Evidence, start: Any) -> Trajectory:
        size = sum(structure.sites[name].size for name in structure.latents)
        depth = self.max_tree_depth or (10 if size <= LARGE else 6)
        steps = structure.shared(_Steps, self.num_warmup, self.target_accept_prob, depth)
        values = {name: start[name] for name in structure.latents}
        nuts = steps.init(key, values, start.pseudo_counts if self.num_warmup else {}, data)
        if self.num_warmup and not np.isfinite(nuts.potential_energy):
            raise InputError("the model's density is not finite at the middle of its priors")
        return Trajectory(steps, data, nuts)

    def step(self, key: Array, state: Trajectory, data: Evidence) -> tuple[Trajectory, Traced]:
        """NumPyro's state carries a key of its own."""
        nuts = state.steps.step(state.nuts, data)
        density, diverging = -native.host(nuts.potential_energy), native.host(nuts.diverging)
        return replace(state, nuts=nuts), {"log_density": density, "diverging": diverging}

    def advance(self, key: Array, state: Any, data: Any, num_steps: int) -> tuple[Any, Traced]:
        return self.step(key, state, data)  # its `most_steps` is one

    def read(self, state: Trajectory) -> Reading:
        return state.steps.values(state.nuts.z, state.data)

    def judge(self, traces: dict[str, np.ndarray]) -> bool:
        log_density = traces["log_density"]
        with np.errstate(all="ignore"):
            r_hat = split_gelman_rubin(log_density) if log_density.shape[1] >= 4 else np.nan
        if not r_hat <= MAX_R_HAT:
            warn(
                f"NUTS has not converged: the R-hat of the log density is {r_hat:.2f}; "
                "run it longer"
            )
        return bool(r_hat <= MAX_R_HAT and not traces["diverging"].any())


class _Steps:
    def __init__(self, structure: Structure, num_warmup: int, target: float, depth: int) -> None:
        view, self.structure = partial(views.sum_over_z, structure), structure
        options = {"target_accept_prob": target, "max_tree_depth": depth, "step_size": 0.3}
        self.nuts = nuts = Hamiltonian(view, structure.names, num_warmup, **options)
        jit = native.jit()
        self.init, self.step, self.values = jit(self._init), jit(nuts.step), jit(nuts.values)

    def _init(self, key: Array, values: Values, pseudo_counts: Values, data: Evidence) -> HMCState:
        structure, keys = self.structure, jax.random.split(key)
        drawn = None if pseudo_counts else keys[0]  # with no warm-up, even the start must be exact
        position = coordinates.unconstrain(structure, data, values, structure.latents, key=drawn)
        # A log-gamma variable with n counts behind it has a variance near 1/n, and the warm-up of a
        # large model is too short to find that out.
        variances, trace = (
            jax.tree.map(jnp.ones_like, position),
            structure.upstream_at(data, values),
        )
        for name in (name for name in pseudo_counts if structure.sites[name].is_dirichlet):
            raw = LogGamma(contract.concentration_of(trace[name]), (), squeeze=True)
            slope = raw.slope(position[raw_name := structure.names.of(RAW, name)])
            variances[raw_name] = jnp.minimum(1 / (pseudo_counts[name] * slope**2), 1)
        return self.nuts.init(
            keys[1], position, data, inverse_mass_matrix=ravel_pytree(variances)[0]
        )
