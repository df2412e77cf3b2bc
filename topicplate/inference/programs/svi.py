"""Stochastic variational inference on a program with z summed out."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpyro import handlers
from numpyro.infer import TraceMeanField_ELBO
from numpyro.infer.autoguide import AutoGuide

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, require_integer, require_number
from topicplate.inference.ascent import Ascent, check_stopping_rule, summarise
from topicplate.inference.kernels import native
from topicplate.inference.kernels.expected_counts import likelihood_and_gradient
from topicplate.inference.method import Estimate, Model, Report, Tick, counter
from topicplate.inference.programs import start, views
from topicplate.inference.programs.averages import Averages, estimate
from topicplate.inference.programs.guide import initial_parameters, normal_guide
from topicplate.inference.programs.log_space import in_log_space
from topicplate.inference.programs.minibatch import minibatches, scale_documents
from topicplate.inference.programs.program import Program
from topicplate.inference.programs.views import Evidence
from topicplate.models import contract

WINDOW = 50  # steps whose ELBO is averaged for the stopping rule, or three passes if that is more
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
        if self.batch_size is not None:
            require_integer("batch_size", self.batch_size, 1)
            if self._is_automatic():
                raise InputError("an AutoGuide cannot tell minibatches apart; leave batch_size out")

    def run(self, model: Model, corpus: Corpus, seed: int, report: Report) -> Estimate:
        data = Evidence.of(corpus)
        program = views.continuous_program(self, model, data)
        views.require_capacity(program, data, 30 + self.keep_draws * 4 * self.num_samples)
        tick, ascents, chains = counter(report), [], []
        # NumPyro's checks reject float32 simplexes of real size.
        with numpyro.validation_enabled(False), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Failed to verify mean field")  # true of any order
            for rng in np.random.default_rng(seed).spawn(self.num_restarts):
                ascent, averages = self._restart(program, corpus, data, rng, tick)
                ascents.append(ascent)
                chains.append(averages)
        summary = summarise(ascents, "elbo", self.tol, WINDOW)
        return estimate(program, data, chains, summary.pop("best_chain"), **summary)

    def _restart(
        self, program: Program, corpus: Corpus, data: Evidence, rng: np.random.Generator, tick: Tick
    ) -> tuple[Ascent[None], Averages]:
        view: Callable[[Evidence], None] = partial(views.sum_over_z, program)
        whole, key = (
            jax.device_put(data),
            native.random_key(rng, "philox4x32" if native.on_cpu() else "threefry2x32"),
        )
        size = min(self.batch_size or len(corpus), len(corpus))
        batches = (
            repeat(whole)
            if size == len(corpus)
            else minibatches(corpus, data.covariates, size, rng)
        )
        guide, parameters = self.guide, None
        if guide is None or self._is_automatic():
            view = in_log_space(view, squeeze=False)
            values = start.warm_values(program, data, corpus.counts, rng)[0]
            unconstrain = partial(start.unconstrain, program, names=program.latents, squeeze=False)
            coordinates = jax.jit(unconstrain)(whole, values)
            if guide is None:
                guide, parameters = normal_guide(view, whole), initial_parameters(coordinates)
            else:
                guide = guide(
                    view, init_loc_fn=numpyro.infer.init_to_value(values=coordinates | values)
                )

        def step_size(step: Array) -> Array:
            return self.step_size / jnp.sqrt(1 + step / 100)

        svi = numpyro.infer.SVI(
            scale_documents(view, len(corpus) / size),
            scale_documents(guide, len(corpus) / size),
            self.optimizer or numpyro.optim.Adam(step_size, b2=0.99),
            TraceMeanField_ELBO(),
        )
        init = svi.init if parameters is None else jax.jit(svi.init)  # AutoGuides cannot be traced
        state = init(key, next(batches), init_params=parameters)
        update = native.jit()(svi.update)
        window, trace, converged = max(WINDOW, 3 * len(corpus) // size), list[float](), False
        while len(trace) <= self.max_iter and not converged:
            state, loss = update(state, next(batches))
            trace.append(-float(loss))
            if not np.isfinite(trace[-1]):
                raise InputError(
                    f"the ELBO is not finite at step {len(trace)}; lower step_size, or standardise "
                    "the model's covariates"
                )
            if len(trace) % window == 0 and len(trace) >= FEWEST_WINDOWS * window:
                gain = np.mean(trace[-window:]) - np.mean(trace[-2 * window : -window])
                converged = bool(abs(gain) < self.tol * corpus.counts.sum())
            tick()

        draw = native.jit()(partial(_draw, program, view, guide))
        averages, parameters = (
            Averages(program, data.word, self.keep_draws, False),
            svi.get_params(state),
        )
        for key in jax.random.split(state.rng_key, self.num_samples):
            averages.add(*jax.device_get(draw(key, parameters, whole)))
        return Ascent(None, trace, converged), averages

    def _is_automatic(self) -> bool:
        kind = getattr(self.guide, "func", self.guide)  # functools.partial may set its options
        return isinstance(kind, type) and issubclass(kind, AutoGuide)


def _draw(
    program: Program, view: Any, guide: Any, key: Array, parameters: Any, data: Evidence
) -> tuple[dict[str, Array], dict[str, Array]]:
    """A draw of the guide, and the means of theta and phi given its expected counts.

    Those are far better estimates than the guide's own means, which long tails dominate.
    """
    drawn = handlers.trace(handlers.substitute(handlers.seed(guide, key), parameters)).get_trace(
        data
    )
    trace = handlers.trace(handlers.substitute(handlers.replay(view, drawn), parameters)).get_trace(
        data
    )
    values = {
        name: site["value"]
        for name, site in trace.items()
        if name.removeprefix("log_") in program.sites and not site.get("is_observed")
    }
    if not program.collapsible:
        return values, {}
    theta, phi = views.kernel_weights(program, data, values)
    counts = {
        "theta": (theta * likelihood_and_gradient(data.by_doc, theta, phi)[1])[
            :, : program.num_topics
        ],  # type: ignore[arg-type]
        "phi": (phi * likelihood_and_gradient(data.by_word, phi, theta)[1])[
            :, : program.num_topics
        ].T,  # type: ignore[arg-type]
    }
    return values, views.conditional_means(
        program, contract.fix(program.upstream, values)(data), counts
    )
