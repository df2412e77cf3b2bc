"""Stochastic variational inference on a program with z summed out."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpyro import handlers
from numpyro.infer import Trace_ELBO, TraceMeanField_ELBO, init_to_value
from numpyro.infer.autoguide import AutoGuide

from topicplate.errors import InputError, require_integer, require_number
from topicplate.inference.dirichlet import Dirichlets
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import (
    GUIDE,
    STATIC,
    Optimiser,
    Reading,
    Stopping,
    Traced,
    pytree,
)
from topicplate.inference.drivers.starts import Start
from topicplate.inference.kernels import native
from topicplate.inference.kernels.table import over_devices
from topicplate.inference.methods.guide import (
    initial_parameters,
    normal_guide,
    own_guide,
    own_parameters,
)
from topicplate.inference.methods.minibatch import Minibatches, scale_documents
from topicplate.inference.methods.summed import require_summed_capacity, why_not_summed
from topicplate.inference.structure import coordinates, views
from topicplate.inference.structure.log_space import in_log_space
from topicplate.inference.structure.names import LOG
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import Evidence
from topicplate.models.contract import Trace

WINDOW = 50  # steps whose ELBO is averaged for the stopping rule, or three passes if that is more
AMORTISED_BATCH = 256
# Global sites are still moving when the ELBO of the tokens has settled.
FEWEST_WINDOWS, MOST_WINDOWS = 6, 60


@dataclass(frozen=True)
class Problem:
    structure: Structure
    whole: Evidence
    batches: Any  # from (entropy, step) to Evidence
    scale: float  # the documents, for each one in a batch


@pytree
class Descent:
    problem: Problem = field(metadata=STATIC)
    svi: Any = field(metadata=STATIC)
    update: Any = field(metadata=STATIC)
    draw: Any = field(metadata=STATIC)
    state: Any
    entropy: int
    num_steps: int = 0


@dataclass(frozen=True)
class SVI(Optimiser):
    """NumPyro's SVI: approximate. It stops when a window of steps gains under `tol` per token.

    `max_iter` is by default 3,000 steps, or 180 passes of minibatches if that is more. `guide` is
    a NumPyro guide, `guide(data)`, for the model's continuous sites, or an AutoGuide class.
    `optimizer` is one of NumPyro's; by default Adam, from `step_size` and decaying. Estimates
    average `num_samples` draws of the guide, which `keep_draws` keeps in `fit.draws`.
    """

    max_iter: int | None = None
    tol: float = 0.02
    step_size: float = 0.1
    batch_size: int | None = None
    guide: Any = None
    optimizer: Any = None
    num_samples: int = 30
    num_restarts: int = 1
    keep_draws: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("step_size", self.step_size, 1e-12)
        require_integer("num_samples", self.num_samples, 1)
        if self.guide is not None and not callable(self.guide):
            raise InputError(f"guide must be a function or an AutoGuide class, not {self.guide!r}")
        has_steps = hasattr(self.optimizer, "update") or hasattr(self.optimizer, "update_fn")
        if self.optimizer is not None and (isinstance(self.optimizer, type) or not has_steps):
            raise InputError(
                f"optimizer must be one such as numpyro.optim.Adam(0.01), not {self.optimizer!r}"
            )
        if self.batch_size is not None:
            require_integer("batch_size", self.batch_size, 1)
            if self._is_automatic():
                raise InputError("an AutoGuide cannot tell minibatches apart; leave batch_size out")

    def check(self, structure: Structure) -> str | None:
        is_split = not why_not_summed(structure) and self._scale(structure) > 1
        return structure.why_tied("a minibatch") if is_split else why_not_summed(structure)

    def check_devices(self, structure: Structure, devices: Devices) -> str | None:
        if self._scale(structure) > 1 or not structure.factorises:
            return "it takes minibatches, or words that are no mixture of topics, on one device"
        return "it runs in one process" if devices.num_processes > 1 else None

    def require_capacity(self, structure: Structure, corpus: Any) -> None:
        require_summed_capacity(
            structure, corpus.counts, 38 + self.keep_draws * 4 * self.num_samples
        )

    def prepare(self, structure: Structure, corpus: Any, devices: Devices) -> Problem:
        data = Evidence.of(structure, structure.sample.with_counts(corpus.counts, weighted=True))
        shared = whole = jax.device_put(data)
        if (scale := self._scale(structure)) > 1:
            batches = Minibatches(
                views.count_table(structure, data), data, round(len(corpus) / scale)
            )
            return Problem(structure, whole, batches, scale)
        if devices.count > 1:
            cells = over_devices(views.count_table(structure, data), devices.local_mesh)
            shared = replace(whole, sharded=cells)
        return Problem(structure, whole, lambda entropy, step: shared, scale)

    def stopping(self, data: Problem) -> Stopping:
        window = max(WINDOW, int(3 * data.scale))
        return Stopping(self.max_iter or MOST_WINDOWS * window, window, 1, FEWEST_WINDOWS * window)

    def init(self, key: Array, structure: Structure, data: Problem, start: Start) -> Descent:
        def step_size(step: Array) -> Array:
            return self.step_size / jnp.sqrt(1 + step / 100)

        rng = native.generator(key)
        with _quietly():
            view, guide, first = self._view_and_guide(structure, data.whole, start)
            svi = numpyro.infer.SVI(
                *(scale_documents(fn, data.scale, structure.names) for fn in (view, guide)),
                self.optimizer or numpyro.optim.Adam(step_size, b2=0.99),
                # Analytic KL terms are right only if the guide's sites are independent.
                TraceMeanField_ELBO() if self.guide is None else Trace_ELBO(),
            )
            state = _init(svi, rng, data.batches(0, 0), first)
        update, draw = map(native.jit(), (svi.update, partial(_draw, structure, view, guide)))
        return Descent(data, svi, update, draw, state, int(rng.integers(2**63)))

    def step(self, key: Array, state: Descent, data: Problem) -> tuple[Descent, Traced]:
        """NumPyro's state carries a key of its own."""
        with _quietly():
            following, loss = state.update(
                state.state, data.batches(state.entropy, state.num_steps)
            )
        if not np.isfinite(loss):
            raise InputError(
                f"the ELBO is not finite at step {state.num_steps + 1}; lower step_size, or "
                "standardise the model's covariates"
            )
        return replace(state, state=following, num_steps=state.num_steps + 1), {
            "elbo": -float(loss)
        }

    def read(self, state: Descent) -> Reading:
        """Of one draw from the guide."""
        return next(self.draws(state))[0]

    def draws(self, state: Descent) -> Iterator[tuple[Reading, Reading]]:
        structure, whole = state.problem.structure, state.problem.whole
        parameters, own = state.svi.get_params(state.state), {}
        if self.guide is None and structure.has_guide:
            own = {GUIDE: own_parameters(structure.model, whole, parameters)}
        for key in jax.random.split(state.state.rng_key, self.num_samples):
            with _quietly():
                values, tables = jax.device_get(state.draw(key, parameters, whole))
            yield (
                values | own | {name: Dirichlets(*parts) for name, parts in tables.items()},
                values,
            )

    def _view_and_guide(
        self, structure: Structure, data: Evidence, start: Start
    ) -> tuple[Any, Any, dict[str, Array] | None]:
        """Also the first parameters, if the guide is ours."""
        view: Any = partial(views.sum_over_z, structure)
        if self.guide is not None and not self._is_automatic():
            return view, self.guide, None
        view, names = in_log_space(view, structure.names, squeeze=False), structure.names
        values = start.centre | {name: start[name] for name in structure.latents}
        unconstrain = partial(
            coordinates.unconstrain, structure, names=structure.latents, squeeze=False
        )
        position = jax.jit(unconstrain)(data, values)
        if self.guide is None:
            guide, sites = normal_guide(view, data, own_guide(structure.model), names)
            return view, guide, initial_parameters({name: position[name] for name in sites}, names)
        return view, self.guide(view, init_loc_fn=init_to_value(values=position | values)), None

    def _scale(self, structure: Structure) -> float:
        size = structure.sample.num_documents
        usual = AMORTISED_BATCH if self.guide is None and structure.has_guide else size
        return size / min(self.batch_size or usual, size)

    def _is_automatic(self) -> bool:
        kind = getattr(self.guide, "func", self.guide)  # functools.partial may set its options
        return isinstance(kind, type) and issubclass(kind, AutoGuide)


@contextmanager
def _quietly() -> Iterator[None]:
    """NumPyro's checks reject float32 simplexes of real size, and our guide's order of sites."""
    with numpyro.validation_enabled(False), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Failed to verify mean field")
        yield


def _init(svi: Any, rng: np.random.Generator, data: Evidence, parameters: Any) -> Any:
    key = native.random_key(rng, "philox4x32" if native.on_cpu() else "threefry2x32")
    if parameters is not None:
        return jax.jit(svi.init)(key, data, init_params=parameters)
    try:
        state = svi.init(key, data)  # an AutoGuide sets itself up here, and cannot be traced
        guided = handlers.trace(handlers.seed(svi.guide, key)).get_trace(data)
        jax.eval_shape(svi.evaluate, state, data)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"the guide does not match the model ({error!r}). It must sample every continuous "
            "site; in a minibatch, it takes its documents' rows with data.rows"
        ) from error
    model = handlers.trace(handlers.replay(handlers.seed(svi.model, key), guided)).get_trace(data)
    for name, site in model.items():
        if site["type"] == "sample" and not site["is_observed"] and name not in guided:
            raise InputError(f"the guide does not sample site {name!r}")
    return state


def _draw(
    structure: Structure, view: Any, guide: Any, key: Array, parameters: Any, data: Evidence
) -> tuple[dict[str, Array], Any]:
    """A draw of the guide, and the priors and expected counts of theta and phi under it.

    Those give far better estimates than the guide's own means, which long tails dominate.
    """

    def run(fn: Any) -> Trace:
        return handlers.trace(handlers.substitute(handlers.seed(fn, key), parameters)).get_trace(
            data
        )

    names = {*structure.sites, *(structure.names.of(LOG, name) for name in structure.sites)}
    trace = run(handlers.replay(view, run(guide)))
    values = {n: s["value"] for n, s in trace.items() if n in names and not s.get("is_observed")}
    if not structure.collapsible:
        return values, {}
    priors = views.concentrations(structure, structure.upstream_at(data, values))
    counts = views.expected_count(structure, data, values)
    return values, {name: (prior, counts[name]) for name, prior in priors.items()}
