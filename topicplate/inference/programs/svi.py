"""Stochastic variational inference on a program with z summed out."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, repeat
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpyro import handlers
from numpyro.infer import Trace_ELBO, TraceMeanField_ELBO, init_to_value
from numpyro.infer.autoguide import AutoGuide

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, require_integer, require_number
from topicplate.inference.ascent import Ascent, check_stopping_rule, summarise
from topicplate.inference.job import Job, require_unfinished
from topicplate.inference.kernels import native
from topicplate.inference.kernels.expected_counts import likelihood_and_gradient
from topicplate.inference.method import Estimate, Model
from topicplate.inference.programs import start, views
from topicplate.inference.programs.averages import Averages, summarise_chains
from topicplate.inference.programs.guide import (
    initial_parameters,
    normal_guide,
    own_guide,
    own_parameters,
)
from topicplate.inference.programs.log_space import in_log_space
from topicplate.inference.programs.minibatch import minibatches, scale_documents
from topicplate.inference.programs.names import LOG, Names
from topicplate.inference.programs.program import Program
from topicplate.inference.programs.views import Evidence
from topicplate.inference.table import over_devices
from topicplate.models import contract
from topicplate.models.contract import Trace

WINDOW = 50  # steps whose ELBO is averaged for the stopping rule, or three passes if that is more
AMORTISED_BATCH = 256
FEWEST_WINDOWS = 6  # global sites are still moving when the ELBO of the tokens has settled


@dataclass(frozen=True)
class SVI:
    """NumPyro's SVI: approximate. It stops when a window of steps gains under `tol` per token.

    `guide` is a NumPyro guide, `guide(data)`, for the model's continuous sites, or an AutoGuide
    class. `optimizer` is one of NumPyro's; by default Adam, from `step_size` and decaying.
    Estimates average `num_samples` draws of the guide, which `keep_draws` keeps in `fit.draws`.
    """

    max_iter: int = 3000
    tol: float = 0.02
    step_size: float = 0.1
    batch_size: int | None = None
    guide: Any = None
    optimizer: Any = None
    num_samples: int = 30
    num_restarts: int = 1
    keep_draws: bool = False

    def __post_init__(self) -> None:
        check_stopping_rule(self.max_iter, self.tol, self.num_restarts)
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

    def run(self, model: Model, corpus: Corpus, job: Job) -> Estimate:
        job.require_one_process("SVI")
        program, data = views.continuous_program(self, model, corpus)
        views.require_capacity(program, data, 30 + self.keep_draws * 4 * self.num_samples)
        is_amortised = self.guide is None and hasattr(model, "guide")
        usual = AMORTISED_BATCH if is_amortised else len(corpus)
        size = min(self.batch_size or usual, len(corpus))
        if size < len(corpus):
            program.require_independent_documents("a minibatch", allow_unplated=False)
        if size < len(corpus) or not program.factorises:
            job.require_one_device("SVI on minibatches, or on words that are no mixture of topics,")
        shared = whole = jax.device_put(data)
        if job.devices.count > 1:
            cells = over_devices(views.count_table(program, data), job.devices)
            shared = replace(whole, sharded=cells)
        ascents, chains = [], []
        # NumPyro's checks reject float32 simplexes of real size.
        with numpyro.validation_enabled(False), warnings.catch_warnings():
            # Our guide is mean-field, in whatever order it draws its sites.
            warnings.filterwarnings("ignore", "Failed to verify mean field")
            for rng in np.random.default_rng(job.seed).spawn(self.num_restarts):
                view, guide, first = self._view_and_guide(program, corpus, whole, rng)
                batches: Iterator[Evidence] = repeat(shared)
                if size < len(corpus):
                    batches = minibatches(views.count_table(program, data), data, size, rng)
                svi = self._optimiser(view, guide, len(corpus) / size, program.names)
                state = _init(svi, rng, next(batches), first)
                window = max(WINDOW, 3 * len(corpus) // size)
                ascents.append(self._optimise(svi, state, batches, window, data.weight.sum(), job))
                state = ascents[-1].state
                draw = native.jit()(partial(_draw, program, view, guide))
                chains.append(Averages(program, data, self.keep_draws, relabel=False))
                for key in jax.random.split(state.rng_key, self.num_samples):
                    chains[-1].add(*jax.device_get(draw(key, svi.get_params(state), whole)))
        summary = summarise(ascents, "elbo", self.tol, WINDOW)
        fields = summarise_chains(program, data, chains, summary["best_chain"])
        if is_amortised:
            found = svi.get_params(ascents[summary["best_chain"]].state)
            fields["guide_parameters"] = own_parameters(model, whole, found)
        return Estimate(**fields, **summary)

    def _view_and_guide(
        self, program: Program, corpus: Corpus, data: Evidence, rng: np.random.Generator
    ) -> tuple[Any, Any, dict[str, Array] | None]:
        """Also the first parameters, if the guide is ours."""
        view: Callable[[Evidence], None] = partial(views.sum_over_z, program)
        if self.guide is not None and not self._is_automatic():
            return view, self.guide, None
        view = in_log_space(view, program.names, squeeze=False)
        values = start.warm_values(program, data, corpus.counts, rng)[0]
        unconstrain = partial(start.unconstrain, program, names=program.latents, squeeze=False)
        coordinates = jax.jit(unconstrain)(data, values)
        if self.guide is None:
            guide, sites = normal_guide(view, data, own_guide(program.model), program.names)
            first = initial_parameters({name: coordinates[name] for name in sites}, program.names)
            return view, guide, first
        return view, self.guide(view, init_loc_fn=init_to_value(values=coordinates | values)), None

    def _optimiser(self, view: Any, guide: Any, scale: float, names: Names) -> numpyro.infer.SVI:
        def step_size(step: Array) -> Array:
            return self.step_size / jnp.sqrt(1 + step / 100)

        return numpyro.infer.SVI(
            scale_documents(view, scale, names),
            scale_documents(guide, scale, names),
            self.optimizer or numpyro.optim.Adam(step_size, b2=0.99),
            # Analytic KL terms are right only if the guide's sites are independent.
            TraceMeanField_ELBO() if self.guide is None else Trace_ELBO(),
        )

    def _optimise(
        self,
        svi: Any,
        state: Any,
        batches: Iterator[Evidence],
        window: int,
        tokens: float,
        job: Job,
    ) -> Ascent[Any]:
        def has_settled(trace: list[float]) -> bool:
            if len(trace) % window or len(trace) < FEWEST_WINDOWS * window:
                return False
            gain = np.mean(trace[-window:]) - np.mean(trace[-2 * window : -window])
            return bool(abs(gain) < self.tol * tokens)

        update = native.jit()(svi.update)
        with job.stage((state, list[float]())) as stage:
            state, trace = stage.state
            require_unfinished(len(trace) - 1, self.max_iter)
            batches = islice(batches, len(trace), None)
            while len(trace) <= self.max_iter and not has_settled(trace):
                state, loss = update(state, next(batches))
                trace.append(-float(loss))
                if not np.isfinite(trace[-1]):
                    raise InputError(
                        f"the ELBO is not finite at step {len(trace)}; lower step_size, or "
                        "standardise the model's covariates"
                    )
                stage.reach((state, trace))
                job.tick()
        return Ascent(state, trace, has_settled(trace))

    def _is_automatic(self) -> bool:
        kind = getattr(self.guide, "func", self.guide)  # functools.partial may set its options
        return isinstance(kind, type) and issubclass(kind, AutoGuide)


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
    program: Program, view: Any, guide: Any, key: Array, parameters: Any, data: Evidence
) -> tuple[dict[str, Array], Any]:
    """A draw of the guide, and the means of theta and phi given its expected counts.

    Those are far better estimates than the guide's own means, which long tails dominate.
    """

    def run(fn: Any) -> Trace:
        return handlers.trace(handlers.substitute(handlers.seed(fn, key), parameters)).get_trace(
            data
        )

    names = {*program.sites, *(program.names.of(LOG, name) for name in program.sites)}
    trace = run(handlers.replay(view, run(guide)))
    values = {
        n: site["value"] for n, site in trace.items() if n in names and not site.get("is_observed")
    }
    if not program.collapsible:
        return values, {}
    theta, phi = views.kernel_weights(program, data, values)
    by_doc = theta * likelihood_and_gradient(data.by_doc, theta, phi)[1]
    by_word = phi * likelihood_and_gradient(data.by_word, phi, theta)[1]
    counts = {"theta": by_doc[:, : program.num_topics], "phi": by_word[:, : program.num_topics].T}
    trace = contract.fix(program.upstream, values)(data)
    return values, views.conditional_beliefs(program, trace, counts)
