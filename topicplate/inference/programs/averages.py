"""Turning chains of a program's values into an estimate, without keeping the large draws."""

from collections import defaultdict
from typing import Any

import jax
import numpy as np

from topicplate.errors import InputError, warn
from topicplate.inference.assignments import MATCHING_WORDS, best_labels
from topicplate.inference.method import Estimate
from topicplate.inference.programs.program import Program
from topicplate.models.contract import Values
from topicplate.models.data import Data
from topicplate.models.lda import LDA
from topicplate.models.plsa import PLSA

SMALL_SITE = 10_000  # the draws of global sites up to this size are always kept


class Averages:
    """One chain's means. Draws are matched to the mean so far if topics' labels mean nothing."""

    def __init__(
        self, program: Program, words: np.ndarray, keep_draws: bool, relabel: bool
    ) -> None:
        self.program, self.keep_draws, self.relabel = program, keep_draws, relabel
        self.frequent = np.argsort(-np.bincount(words), kind="stable")[:MATCHING_WORDS]
        self.sums: dict[str, np.ndarray] = {}
        self.draws: dict[str, list[np.ndarray]] = defaultdict(list)
        self.params: dict[str, Any] = {}  # constant, and possibly nested as a network's are
        self.num_draws, self.num_switched = 0, 0

    def add(self, values: Values, means: Values | None = None) -> None:
        """Record a draw. `means`, where given, are conditional means to average in its place."""
        sites = self.program.sites
        self.params = {n: v for n, v in values.items() if n in sites and sites[n].kind == "param"}
        for name, value in values.items():
            if name not in self.params and (self.keep_draws or self._is_small_global(name)):
                self.draws[name].append(np.array(value))
        terms = {
            n: np.asarray(v)
            for n, v in {**values, **(means or {})}.items()
            if n in sites and (n not in self.params or n in ("theta", "phi"))
        }
        if self.num_draws and terms["phi"].ndim == 2:
            roots = [np.sqrt(phi[:, self.frequent]) for phi in (terms["phi"], self.mean("phi"))]
            order = np.argsort(best_labels(roots[0] @ roots[1].T))
            if self.relabel:
                terms["phi"], terms["theta"] = terms["phi"][order], terms["theta"][:, order]
            else:
                self.num_switched += int((order != np.arange(len(order))).any())
        for name, term in terms.items():
            self.sums.setdefault(name, np.zeros(term.shape))[...] += term
        self.num_draws += 1

    def mean(self, name: str) -> np.ndarray:
        return np.asarray(self.sums[name] / self.num_draws)

    def _is_small_global(self, name: str) -> bool:
        site = self.program.sites.get(name)
        if site is None or "documents" in site.plates or name in ("theta", "phi"):
            return False
        return site.size <= SMALL_SITE


def has_free_labels(program: Program, priors: tuple[Any, Any]) -> bool:
    """Whether relabelling theta and phi alone leaves the density as it is."""
    others = (program.sites[name].size for name in program.latents if name not in ("theta", "phi"))
    alpha, eta = map(np.asarray, priors)
    is_symmetric = (alpha == alpha[:, :1]).all() and (eta == eta[:1]).all()
    return len(program.collapsible) == 2 and bool(is_symmetric) and max(others, default=1) == 1


def estimate(
    program: Program, data: Data, chains: list[Averages], best: int, **fields: Any
) -> Estimate:
    def simplex(table: np.ndarray) -> np.ndarray:
        table = table.reshape(-1, *table.shape[-2:]).mean(0)  # over times or groups, if any
        return table / table.sum(1, keepdims=True)

    chain, sites = chains[best], program.sites
    if chain.num_switched > chain.num_draws / 4:
        warn("topics swapped labels within the chain, so their averages are blurred")
    parameters = {
        name: chain.mean(name)
        for name in chain.sums
        if sites[name].is_latent
        and "documents" not in sites[name].plates
        and (name != "phi" or len(sites[name].shape) == 3)  # or else it is topic_word
    }
    try:  # now, because a single new document would not show the fault
        program.require_independent_documents("taking new documents", allow_unplated=True)
        obstacle = None
    except InputError as error:
        obstacle = str(error)
    # Plain LDA and PLSA fold new documents in with the fast kernel, and need no program for it.
    plain = LDA(program.num_topics, 1) if isinstance(program.model, PLSA) else program.as_lda(data)
    if plain is not None:
        parameters["alpha"] = plain.priors(data.vocabulary_size)[0]
    return Estimate(
        chain_topic_word=np.stack([simplex(c.mean("phi")) for c in chains]),
        best_chain=best,
        doc_topic=simplex(chain.mean("theta")),
        parameters=parameters | jax.tree.map(np.array, chain.params),
        draws={name: np.array([c.draws[name] for c in chains]) for name in chain.draws},
        summary="program" if plain is None else "mean",
        covariates=tuple(data.covariates),
        obstacle=obstacle,
        **fields,
    )
