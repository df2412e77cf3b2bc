"""Tests of a kernel that need no other sampler.

Every chain is independent and gives one draw, so no p-value rests on an estimate of mixing.
"""

from collections.abc import Callable
from itertools import product

import jax
import numpy as np
from numpyro.infer.util import log_density
from scipy import stats
from scipy.special import softmax

from topicplate.inference.structure import views
from topicplate.validation.result import Check
from topicplate.validation.world import BATCH, State, World

type Run = Callable[[State, int, bool], State]

INVARIANCE_STEPS = 20
MOST_STATES = 5000
CHAINS_PER_RANK = 8  # the true value is ranked among one fewer


def enumeration(world: World, run: Run, corpus: State) -> Check:
    """Start chains from the enumerated posterior of z, and test that they stay in it."""
    structure, data = world.structure, world.observed(corpus)
    if set(structure.latents) != structure.collapsible or len(structure.collapsible) < 2:
        return Check("enumeration", None, "only theta and phi can be integrated out exactly")
    if structure.num_topics**data.num_tokens > MOST_STATES:
        return Check("enumeration", None, f"there are over {MOST_STATES:,} assignments")
    states = np.array(list(product(range(structure.num_topics), repeat=data.num_tokens)), np.int32)
    view = views.collapsed(structure.model, data)
    log_joint = jax.jit(jax.vmap(lambda z: log_density(view, (), {}, {"z": z})[0]))(states)
    posterior = softmax(np.asarray(log_joint, np.float64))

    @jax.jit
    @jax.vmap
    def complete(key: jax.Array, z: jax.Array) -> State:
        trace = structure.upstream(data, structure.collapsible)
        return {
            **corpus,
            **views.draw_collapsed(structure, trace, views.count(structure, data, z), key),
            "z": z,
        }

    observed = np.zeros(len(states))
    for _ in range(3):
        starts = complete(world.keys(), states[world.rng.choice(len(states), BATCH, p=posterior)])
        z = run(jax.device_get(starts), INVARIANCE_STEPS, False)["z"]
        if z.min() < 0 or z.max() >= structure.num_topics:
            return Check("enumeration", 0, "z left its range")
        np.add.at(
            observed, np.ravel_multi_index(tuple(z.T), (structure.num_topics,) * z.shape[1]), 1
        )
    return Check("enumeration", _chi_square(observed, posterior), f"{len(states):,} assignments")


def geweke(world: World, run: Run) -> Check:
    """Alternate the kernel with redrawing the data, which must keep the joint distribution."""
    starts = [world.draw() for _ in range(2)]
    pairs = [
        [world.statistics(d) for d in (start, run(start, INVARIANCE_STEPS, True))]
        for start in starts
    ]
    changes = {
        name: np.concatenate([new[name] - old[name] for old, new in pairs]) for name in pairs[0][0]
    }
    return Check.worst("Geweke", {name: mean_is_zero(change) for name, change in changes.items()})


def calibration(world: World, run: Run, steps: int) -> tuple[Check, dict[str, np.ndarray]]:
    """Simulation-based calibration: among posterior draws, the true value's rank is uniform."""
    truths = {
        name: np.repeat(a[::CHAINS_PER_RANK], CHAINS_PER_RANK, 0)
        for name, a in world.draw().items()
    }
    drawn = world.statistics(run(world.with_data_of(world.draw(), truths), steps, False))
    ranks = {}
    for name, truth in world.statistics(truths).items():
        others, truth = (a.reshape(-1, CHAINS_PER_RANK)[:, 1:] for a in (drawn[name], truth))
        ties = world.rng.integers((others == truth).sum(1) + 1)
        ranks[name] = np.bincount((others < truth).sum(1) + ties, minlength=CHAINS_PER_RANK)
    check = Check.worst("calibration", {n: stats.chisquare(r).pvalue for n, r in ranks.items()})
    return check._replace(note=f"{check.note}, after {steps:,} steps"), ranks


def mean_is_zero(values: np.ndarray) -> float:
    """The p-value of a t-test. Differences within float32's rounding count as none."""
    return 1.0 if abs(values).max() < 1e-6 else stats.ttest_1samp(values.astype(float), 0).pvalue


def _chi_square(observed: np.ndarray, probabilities: np.ndarray) -> float:
    """Outcomes are pooled, rarest first, so that every pool expects twenty draws or more."""
    pools = [np.zeros(2)]
    for outcome in np.argsort(probabilities):
        if pools[-1][1] >= 20:
            pools.append(np.zeros(2))
        pools[-1] += observed[outcome], probabilities[outcome] * observed.sum()
    if pools[-1][1] < 20:
        pools[-2:] = [pools[-2] + pools[-1]]
    return float(stats.chisquare(*np.transpose(pools)).pvalue) if len(pools) > 1 else 1.0
