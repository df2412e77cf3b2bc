"""The two steps of EM, for each kind of program that it is derived for.

In PLSA and LDA, P(w|d) = Σ_k θ_dk φ_kw:

    E-step      q(k | d, w) ∝ (θ_dk φ_kw)^β
    M-step      θ_dk ∝ Σ_w n_dw q + α_dk - 1,    φ_kw ∝ Σ_d n_dw q + η_kw - 1
    objective   (1/β) Σ_dw n_dw log Σ_k (θ_dk φ_kw)^β + log p(θ) + log p(φ)

At temperature β = 1 the objective is the log joint density. No step lowers it at any β.
A `step` returns the objective at the tables that it was given, and the next tables.
"""

import jax
import numpy as np
import scipy.sparse as sp
from jax import Array
from scipy.special import gammaln, xlogy

from topicplate.inference.dirichlet import log_normaliser
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.first_topics import Weights
from topicplate.inference.drivers.protocol import Reading
from topicplate.inference.drivers.starts import Start
from topicplate.inference.fold_in import TINY, Memberships
from topicplate.inference.kernels import admixture, aspects, layout
from topicplate.inference.kernels.admixture import PseudoCounts, State
from topicplate.inference.kernels.layout import from_kernel, to_kernel, total
from topicplate.inference.kernels.table import Table
from topicplate.inference.structure.record import Structure
from topicplate.models.aspect import TupleData

type Tables = dict[str, np.ndarray]  # each with its topics last


class Admixture:
    def __init__(
        self, structure: Structure, priors: Tables, counts: sp.csr_array, devices: Devices
    ):
        alpha, eta, self.is_empty = priors["theta"], priors["phi"], np.diff(counts.indptr) == 0
        self.table, self.prior_mean = Table(counts, devices), alpha / alpha.sum(1, keepdims=True)
        extra, is_empty = layout.priors(alpha - 1, eta - 1), jax.device_put(self.is_empty[:, None])
        self.pseudo = PseudoCounts(extra, to_kernel(self.prior_mean), is_empty)
        self.constant = devices.sum(log_normaliser(alpha, counts.shape[0]))
        self.constant += log_normaliser(eta, structure.num_topics)
        if structure.is_plsa:
            self.constant += _log_density_of_documents(structure, counts.sum(1), devices)

    def first(self, weights: Weights) -> State:
        theta, phi = weights
        theta = np.where(self.is_empty[:, None], self.prior_mean.astype("f"), theta)
        return State(
            to_kernel(theta / theta.sum(1, keepdims=True)), to_kernel(phi / phi.sum(0, float))
        )

    def step(self, state: State, temperature: float) -> tuple[float, State]:
        weights = state if temperature == 1 else admixture.temper(state, np.float32(temperature))
        log_likelihood, *counts = self.table.expect(*weights)

        def maximise(side: int) -> tuple[Array, float]:
            own = admixture.maximise_phi if side else admixture.maximise_theta
            following, log_prior = own(state[side], counts[side], self.pseudo)
            return following, total(log_prior)

        (theta, of_docs), (phi, of_words) = self.table.pool.map(maximise, (0, 1))
        objective = self.table.devices.sum(log_likelihood / temperature + of_docs, shared=of_words)
        return objective + self.constant, State(theta, phi)

    def read(self, state: State) -> Reading:
        theta, phi = (from_kernel(a, self.prior_mean.shape[1]).astype(np.float64) for a in state)
        return {"theta": theta, "phi": phi.T}


class Classes:
    """Each document, or each tuple, has one topic: P(x_1, x_2, ...) = Σ_k π_k Π_m φ_k(x_m)."""

    def __init__(self, structure: Structure, priors: Tables) -> None:
        self.pi = str(structure.reads["z"].table) if structure.has_z else "pi"
        priors = {self.pi: np.ones((1, 1))} | priors
        self.extra = {
            n: prior[0] - 1 if n == self.pi else prior.T - 1 for n, prior in priors.items()
        }
        self.constant = sum(
            log_normaliser(prior, 1 if name == self.pi else structure.num_topics)
            for name, prior in priors.items()
        )

    def step(self, tables: Tables, temperature: float) -> tuple[float, Tables]:
        log_likelihood, counts = self.expect(tables, temperature)
        log_prior = sum(xlogy(self.extra[name], table).sum() for name, table in tables.items())
        return log_likelihood + log_prior + self.constant, self.maximise(counts)

    def expect(self, tables: Tables, temperature: float) -> tuple[float, Tables]:
        raise NotImplementedError

    def maximise(self, counts: Tables) -> Tables:
        tables = {name: n + np.maximum(self.extra[name], TINY) for name, n in counts.items()}
        return {name: table / table.sum(0) for name, table in tables.items()}

    def read(self, tables: Tables) -> Reading:
        return {name: table.T for name, table in tables.items()}


class Mixture(Classes):
    def __init__(self, structure: Structure, priors: Tables, counts: sp.csr_array) -> None:
        super().__init__(structure, priors)
        self.counts = counts.astype(np.float64)

    def first(self, weights: Weights) -> Tables:
        return self.maximise(self._counted(weights[0] / weights[0].sum(1, float, keepdims=True)))

    def expect(self, tables: Tables, temperature: float) -> tuple[float, Tables]:
        log_likelihood, posterior = self._posterior(tables, temperature)
        return log_likelihood.sum(), self._counted(posterior)

    def read(self, tables: Tables) -> Reading:
        return super().read(tables) | {
            "pi": tables[self.pi],
            "theta": self._posterior(tables, 1)[1],
        }

    def _posterior(self, tables: Tables, temperature: float) -> tuple[np.ndarray, np.ndarray]:
        return Memberships(tables["phi"].T, tables[self.pi]).posterior(self.counts, temperature)

    def _counted(self, posterior: np.ndarray) -> Tables:
        return {self.pi: posterior.sum(0), "phi": self.counts.T @ posterior}


class Aspect(Classes):
    def __init__(self, structure: Structure, priors: Tables, data: TupleData) -> None:
        super().__init__(structure, priors)
        self.num_topics, self.blocks = (
            structure.num_topics,
            aspects.in_blocks(data.entities, data.weight),
        )
        self.factors = [str(structure.reads[n].table) for n in structure.on_tokens if n != "z"]

    def draw(self, start: Start) -> Tables:
        sizes = {name: len(self.extra[name]) for name in self.factors}
        phis = {
            n: start.rng.dirichlet(np.ones(size), self.num_topics).T for n, size in sizes.items()
        }
        return {self.pi: np.full(self.num_topics, 1 / self.num_topics), **phis}

    def expect(self, tables: Tables, temperature: float) -> tuple[float, Tables]:
        first, *others = (tables[name] for name in self.factors)
        weights = [to_kernel(factor**temperature) for factor in (tables[self.pi] * first, *others)]
        likelihood, found = aspects.expect(*self.blocks, weights)
        counts = [from_kernel(table, self.num_topics).astype(np.float64) for table in found]
        by_name = dict(zip(self.factors, counts, strict=True))
        return total(likelihood) / temperature, {self.pi: counts[0].sum(0), **by_name}


def _log_density_of_documents(structure: Structure, lengths: np.ndarray, devices: Devices) -> float:
    """What PLSA adds to the admixture's objective: log P(d) at its maximum, and flat priors."""
    priors, topics = gammaln(size := devices.sum(len(lengths))), structure.num_topics
    if structure.reads["d"].row == "topic":  # K rows of P(d|z) and one P(z), not D rows of P(z|d)
        priors = topics * priors + (1 - size) * gammaln(topics)
    return devices.sum(xlogy(lengths, lengths / devices.sum(lengths.sum())).sum()) + priors
