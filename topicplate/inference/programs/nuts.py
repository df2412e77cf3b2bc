"""NUTS on a program with z summed out."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro.diagnostics import split_gelman_rubin
from numpyro.infer.hmc import HMCState

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, require_integer, require_number, warn
from topicplate.inference.job import Job, require_same_draws
from topicplate.inference.kernels import native
from topicplate.inference.method import Estimate, Model, threads
from topicplate.inference.programs import start, views
from topicplate.inference.programs.averages import (
    Averages,
    flatten,
    has_free_labels,
    summarise_chains,
)
from topicplate.inference.programs.hamiltonian import Hamiltonian, warn_of_divergences
from topicplate.inference.programs.log_space import LogGamma
from topicplate.inference.programs.names import RAW
from topicplate.inference.programs.program import Program
from topicplate.inference.programs.views import Evidence
from topicplate.inference.tracking import Tracker
from topicplate.models import contract

MAX_R_HAT = 1.1
LARGE = 10_000  # dimensions, past which full trees would take minutes each


@dataclass(frozen=True)
class NUTS:
    """NumPyro's No-U-Turn sampler: exact, and slow beyond small corpora.

    `keep_draws` keeps every draw of every site in `fit.draws`, with `log_x` for a Dirichlet x.
    `max_tree_depth` is by default 10, or 6 past 10,000 dimensions.
    """

    num_warmup: int = 500
    num_samples: int = 500
    num_chains: int = 2
    thinning: int = 1
    target_accept_prob: float = 0.9
    max_tree_depth: int | None = None
    keep_draws: bool = False

    def __post_init__(self) -> None:
        require_integer("num_warmup", self.num_warmup, 0)
        for name in ("num_samples", "num_chains", "thinning"):
            require_integer(name, getattr(self, name), 1)
        require_number("target_accept_prob", self.target_accept_prob, 0.01, 0.999)
        if self.max_tree_depth is not None:
            require_integer("max_tree_depth", self.max_tree_depth, 1)

    def run(self, model: Model, corpus: Corpus, job: Job) -> Estimate:
        job.require_one_device("NUTS")
        program, data = views.continuous_program(self, model, corpus)
        program.require_no_params("NUTS")
        copies = self.keep_draws * 4 * self.num_samples // self.thinning
        views.require_capacity(program, data, self.num_chains * (60 + copies))
        size = sum(program.sites[name].size for name in program.latents)
        nuts = Hamiltonian(
            partial(views.sum_over_z, program),
            program.names,
            self.num_warmup,
            target_accept_prob=self.target_accept_prob,
            max_tree_depth=self.max_tree_depth or (10 if size <= LARGE else 6),
        )
        init = native.jit()(partial(_init, program, nuts))
        step, read = native.jit()(nuts.step), native.jit()(nuts.values)
        on_device, states, chains = jax.device_put(data), [], []
        for rng in np.random.default_rng(job.seed).spawn(self.num_chains):
            values, pseudo_counts = start.warm_values(program, data, corpus.counts, rng)
            state, priors = init(native.random_key(rng), values, pseudo_counts, on_device)
            if not np.isfinite(state.potential_energy):
                raise InputError("the model's density is not finite at the middle of its priors")
            states.append(state)
            chains.append(
                Averages(program, data, self.keep_draws, has_free_labels(program, priors))
            )
        records: dict[str, list[Any]] = defaultdict(list)
        end = self.num_warmup + self.num_samples

        kept = [*range(self.num_warmup + self.thinning, end, self.thinning), end]
        tracker, diverging = Tracker(self.num_chains, job.seed), [False] * self.num_chains

        def advance(state: HMCState) -> HMCState:
            return jax.block_until_ready(step(state, on_device))

        with (
            threads() as pool,
            job.stage((0, states, diverging, chains, tracker, records)) as stage,
        ):
            done, states, diverging, *_ = stage.state
            require_same_draws(done, len(tracker.records[0]), kept)
            while (done := done + 1) <= end:
                states = list(pool.map(advance, states))
                if done > self.num_warmup:  # a divergence between two kept draws counts too
                    diverging = [
                        old or bool(s.diverging) for old, s in zip(diverging, states, strict=True)
                    ]
                if done in kept:
                    draws = [jax.device_get(read(state.z, on_device)) for state in states]
                    if not tracker.columns:
                        tracker.follow([flatten(draw["phi"]) for draw in draws])
                    for chain, (averages, draw) in enumerate(zip(chains, draws, strict=True)):
                        averages.track(tracker, chain, averages.add(draw))
                    records["log_density"].append([-float(s.potential_energy) for s in states])
                    records["diverging"].append(diverging)
                    diverging = [False] * self.num_chains
                stage.reach((done, states, diverging, chains, tracker, records))
                job.report(done, end)
        traces = {name: np.transpose(values) for name, values in records.items()}
        best = int(traces["log_density"].mean(1).argmax())
        fields = summarise_chains(program, data, chains, best)
        fields |= tracker.finish(
            fields["chain_topic_word"], best, fields["draws"], fields["topic_axes"]
        )
        return Estimate(**fields, best_chain=best, traces=traces, converged=_judge(traces))


def _init(
    program: Program, nuts: Hamiltonian, key: Array, values: Any, pseudo_counts: Any, data: Evidence
) -> tuple[HMCState, tuple[Array, Array]]:
    coordinates = start.unconstrain(program, data, values, program.latents)
    # A log-gamma variable with n counts behind it has a variance near 1/n, and the warm-up of a
    # large model is too short to find that out.
    variances = jax.tree.map(jnp.ones_like, coordinates)
    trace = contract.fix(program.upstream, values)(data)
    for name, counts in pseudo_counts.items():
        raw = LogGamma(contract.concentration_of(trace[name]), (), squeeze=True)
        raw_name = program.names.of(RAW, name)
        slope = raw.slope(coordinates[raw_name])
        variances[raw_name] = jnp.minimum(1 / (counts * slope**2), 1)
    state = nuts.init(key, coordinates, data, inverse_mass_matrix=ravel_pytree(variances)[0])
    return state, start.smoothing_priors(program, trace)


def _judge(traces: dict[str, np.ndarray]) -> bool:
    """Warn of what went wrong, and return whether nothing did."""
    warn_of_divergences(traces["diverging"])
    log_density = traces["log_density"]
    with np.errstate(all="ignore"):
        r_hat = split_gelman_rubin(log_density) if log_density.shape[1] >= 4 else np.nan
    if not r_hat <= MAX_R_HAT:
        warn(f"NUTS has not converged: the R-hat of the log density is {r_hat:.2f}; run it longer")
    return bool(r_hat <= MAX_R_HAT and not traces["diverging"].any())
