"""Turning chains of a program's values into an estimate, without keeping the large draws."""

from collections import defaultdict
from functools import partial
from typing import Any

import jax
import numpy as np

from topicplate.errors import InputError, warn
from topicplate.inference.labels import MATCHING_WORDS, overlap, partners, reorder
from topicplate.inference.method import Beliefs
from topicplate.inference.programs.names import LOG, unused
from topicplate.inference.programs.program import Program
from topicplate.inference.tracking import Tracker
from topicplate.models.concentration import compact
from topicplate.models.contract import Values
from topicplate.models.data import Data
from topicplate.models.plsa import PLSA
from topicplate.models.priors import fixed_priors

SMALL_SITE = 10_000  # the draws of global sites up to this size are always kept
TRACKED = ("topic_share", "top_word_probability")  # draws that a Tracker adds to the sites'
CLEAR_SWAP = 0.1  # in overlap; topics that are nearly alike, as empty ones are, blur nothing


class Averages:
    """One chain's moments. Draws are matched to the mean so far if topics' labels mean nothing."""

    SAVED = ("sums", "squares", "draws", "params", "num_draws", "num_switched")

    def __init__(self, program: Program, data: Data, keep_draws: bool, relabel: bool) -> None:
        self.program, self.keep_draws, self.relabel = program, keep_draws, relabel
        self.frequent = np.argsort(-np.bincount(data.word), kind="stable")[:MATCHING_WORDS]
        lengths = np.bincount(data.doc, data.weight, data.num_documents)
        self.doc_shares, self.axes = lengths / lengths.sum(), topic_axes(program)
        self.sums: dict[str, np.ndarray] = {}
        self.squares: dict[str, np.ndarray] = {}
        self.draws: dict[str, list[np.ndarray]] = defaultdict(list)
        self.params: dict[str, Any] = {}  # constant, and possibly nested as a network's are
        self.num_draws, self.num_switched = 0, 0

    def add(self, values: Values, beliefs: Beliefs | None = None) -> Beliefs:
        """Record a draw. Return `beliefs`, which are averaged in its place, as relabelled."""
        sites, beliefs = self.program.sites, complete_beliefs(values, beliefs or {})
        if self.num_draws:
            mean, phi = flatten(self.mean("phi")), flatten(beliefs["phi"][0])
            similarity = overlap(mean[:, self.frequent], phi[:, self.frequent])
            order = partners(similarity)
            if self.relabel:
                values = reorder(values, self.axes, order)
                (theta, theta_mass), (phi, mass) = beliefs["theta"], beliefs["phi"]
                beliefs = {
                    "theta": (theta[:, order], theta_mass),
                    "phi": (phi[order], mass if mass is None else mass[order]),
                }
            else:
                gains = similarity[np.arange(len(order)), order] - similarity.diagonal()
                self.num_switched += int(gains.max() > CLEAR_SWAP)
        for name, value in values.items():
            if name in sites and sites[name].kind == "param":
                self.params[name] = value
            elif self.keep_draws or self._is_small_global(name):
                self.draws[name].append(np.array(value))
            if name not in beliefs and self._is_global(name):
                self.sums.setdefault(name, np.zeros(np.shape(value)))[...] += value
        for name, (mean, mass) in beliefs.items():
            self.sums.setdefault(name, np.zeros(mean.shape))[...] += mean
            square = np.square(flatten(mean), dtype=np.float64)
            square += 0 if mass is None else mean * (1 - mean) / (mass[:, None] + 1)
            self.squares.setdefault(name, np.zeros(square.shape))[...] += square
        self.num_draws += 1
        return beliefs

    def track(self, tracker: Tracker, chain: int, beliefs: Beliefs) -> None:
        phi, mass = beliefs["phi"]
        means_at = partial(np.take_along_axis, flatten(phi), axis=1)
        tracker.record(chain, means_at, mass, self.doc_shares @ beliefs["theta"][0])

    def mean(self, name: str) -> np.ndarray:
        return np.asarray(self.sums[name] / self.num_draws)

    def variance(self, name: str) -> np.ndarray:
        return (self.squares[name] / self.num_draws - flatten(self.mean(name)) ** 2).astype("f")

    def _is_global(self, name: str) -> bool:
        site = self.program.sites.get(name)
        return bool(
            site and site.kind != "param" and name != "theta" and "documents" not in site.plates
        )

    def _is_small_global(self, name: str) -> bool:
        is_small = self._is_global(name) and self.program.sites[name].size <= SMALL_SITE
        return is_small and name != "phi"


def complete_beliefs(values: Values, beliefs: Beliefs) -> Beliefs:
    """Where theta or phi was not integrated out, its value stands for it."""
    return {name: beliefs.get(name, (np.asarray(values[name]), None)) for name in ("theta", "phi")}


def flatten(phi: np.ndarray) -> np.ndarray:
    """(K, V), averaged over times or groups if there are any."""
    return phi if phi.ndim == 2 else phi.mean(0)


def topic_axes(program: Program) -> dict[str, Any]:
    axes = {n: site.topic_axis for n, site in program.sites.items() if site.topic_axis is not None}
    logs = {program.names.of(LOG, n): axes[n] for n in axes if program.sites[n].is_dirichlet}
    return axes | logs | getattr(program.model, "topic_axes", {})


def has_free_labels(program: Program, priors: tuple[Any, Any]) -> bool:
    """Whether relabelling theta and phi alone leaves the density as it is."""
    others = (program.sites[name].size for name in program.latents if name not in ("theta", "phi"))
    alpha, eta = map(np.asarray, priors)
    is_symmetric = (alpha == alpha[:, :1]).all() and (eta == eta[:1]).all()
    return len(program.collapsible) == 2 and bool(is_symmetric) and max(others, default=1) == 1


def summarise_chains(
    program: Program, data: Data, chains: list[Averages], best: int
) -> dict[str, Any]:
    """The fields of an estimate that follow from the chains' values."""

    def simplex(table: np.ndarray) -> np.ndarray:
        table = flatten(table)
        return table / table.sum(1, keepdims=True)

    chain, sites = chains[best], program.sites
    if chain.num_switched > chain.num_draws / 4:
        warn("topics swapped labels within the chain, so their averages are blurred")
    parameters = {
        name: chain.mean(name)
        for name in chain.sums
        if name != "theta" and (name != "phi" or len(sites[name].shape) == 3)  # else topic_word
    }
    try:  # now, because a single new document would not show the fault
        program.require_independent_documents("taking new documents", allow_unplated=True)
        obstacle = None
    except InputError as error:
        obstacle = str(error)
    # Plain LDA and PLSA fold new documents in with the fast kernel, and need no program for it.
    is_plsa = isinstance(program.model, PLSA)
    is_plain = is_plsa or program.as_lda(data) is not None
    priors = program.constant_priors(data)
    priors |= fixed_priors(program.model, program.num_topics, data.vocabulary_size)
    if is_plsa:  # the symmetric form too, whose theta is computed
        priors["alpha"] = np.ones(program.num_topics)
    for name, prior in priors.items():
        if is_plain or name not in sites:
            parameters[name] = compact(prior) if name == "eta" else prior
    renamed = {name: unused(name, sites) for name in TRACKED}
    return {
        "chain_topic_word": np.stack([simplex(c.mean("phi")) for c in chains]),
        "doc_topic": simplex(chain.mean("theta")),
        "variances": {"doc_topic": chain.variance("theta"), "topic_word": chain.variance("phi")},
        "parameters": parameters | jax.tree.map(np.array, chain.params),
        "draws": {renamed.get(n, n): np.array([c.draws[n] for c in chains]) for n in chain.draws},
        "topic_axes": {renamed.get(name, name): axis for name, axis in chain.axes.items()},
        "summary": "mean" if is_plain else "program",
        "covariates": tuple(data.covariates),
        "columns_read": data.encoding.columns_read() or tuple(sorted(program.needed_covariates)),
        "encoding": data.encoding.saved(),
        "is_admixture": program.factorises and not program.is_grouped,
        "obstacle": obstacle,
    }
