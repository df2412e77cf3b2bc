"""Agreement with NumPyro's own samplers, on one corpus."""

import warnings
from functools import partial

import jax
import numpy as np
from numpyro.diagnostics import split_gelman_rubin
from numpyro.infer import MCMC, NUTS, DiscreteHMCGibbs
from scipy import stats

from topicplate.inference.structure import views
from topicplate.inference.structure.log_space import in_log_space
from topicplate.validation.kernels import draw_topics
from topicplate.validation.result import Check
from topicplate.validation.world import BATCH, State, World

CHAINS = 16
MAX_R_HAT, MAX_DIVERGING = 1.05, 0.02


class Reference:
    """The mean of each statistic in each of a reference sampler's independent chains."""

    def __init__(self, name: str, world: World, corpus: State) -> None:
        self.name, structure, data = name, world.structure, world.observed(corpus)
        summed = name == "NUTS"
        view = (
            partial(views.sum_over_z, structure, data) if summed else partial(structure.model, data)
        )
        nuts = NUTS(in_log_space(view, structure.names), target_accept_prob=0.9, max_tree_depth=5)
        mcmc = MCMC(
            nuts if summed else DiscreteHMCGibbs(nuts),
            num_warmup=200,
            num_samples=BATCH // CHAINS,
            num_chains=CHAINS,
            chain_method="vectorized" if summed else jax.vmap,
            progress_bar=False,
        )
        field = "diverging" if summed else "hmc_state.diverging"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Some donated buffers")  # NumPyro's, and harmless
            mcmc.run(world.keys()[0], extra_fields=[field])
        draws = {
            name: values for name, values in mcmc.get_samples().items() if name in world.latents
        }
        if summed:
            draws["z"] = jax.jit(
                jax.vmap(lambda key, values: draw_topics(key, structure, data, values))
            )(world.keys(), draws)
        found = world.statistics(world.with_data_of(draws, repeated(corpus)))
        self.chains = {
            name: values.reshape(CHAINS, -1)
            for name, values in found.items()
            if np.ptp(values) > 1e-6
        }
        r_hat = max((split_gelman_rubin(chains) for chains in self.chains.values()), default=1)
        diverging = float(mcmc.get_extra_fields()[field].mean())
        self.doubt = None
        if not r_hat <= MAX_R_HAT or diverging > MAX_DIVERGING:
            self.doubt = f"it does not mix here: R-hat {r_hat:.2f}, {diverging:.0%} divergent"

    def compare(self, statistics: dict[str, np.ndarray]) -> Check:
        """Welch's t-test of independent draws against the chains' means."""
        if self.doubt or not self.chains:
            return Check(self.name, None, self.doubt or "nothing varies")
        p_values = {
            name: stats.ttest_ind(
                statistics[name].astype(float), chains.mean(1, float), equal_var=False
            ).pvalue
            for name, chains in self.chains.items()
        }
        return Check.worst(self.name, p_values)


def repeated(corpus: State) -> State:
    return {name: np.repeat(value[None], BATCH, 0) for name, value in corpus.items()}
