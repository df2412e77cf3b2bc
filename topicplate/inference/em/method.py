"""Expectation-maximisation, to a maximum of the likelihood or of the posterior density."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaln, xlogy

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, require_choice, require_number
from topicplate.inference import memory
from topicplate.inference.ascent import Ascent, ascend, check_stopping_rule, summarise
from topicplate.inference.devices import Devices
from topicplate.inference.em import tempering
from topicplate.inference.em.admixture import Admixture
from topicplate.inference.em.aspect import Aspect
from topicplate.inference.em.mixture import Mixture
from topicplate.inference.job import Job
from topicplate.inference.method import Estimate, Model, refuse, threads
from topicplate.inference.starts import Weights, random_start, svd_start
from topicplate.inference.table import require_capacity
from topicplate.models import concentration, unigrams
from topicplate.models.aspect import AspectModel, TupleData
from topicplate.models.concentration import unit_of
from topicplate.models.lda import LDA
from topicplate.models.plsa import PLSA
from topicplate.models.unigrams import MixtureOfUnigrams, Unigram

MAP_ALPHA, MAP_ETA = 1.1, 1.01  # for LDA's unset priors, which EM does not learn


@dataclass(frozen=True)
class EM:
    """Iterate until the objective gains under `tol` per token, or `max_iter` times.

    `temperature` is Hofmann's β: 1 for plain EM, less to smooth the E-step, or "auto" to choose
    it against held-out tokens. Unset, it is "auto" for PLSA on enough whole counts, and else 1.
    `init` is "random" or "svd".
    """

    max_iter: int = 500
    tol: float = 1e-4
    temperature: float | str | None = None
    num_restarts: int = 1
    init: str = "random"

    def __post_init__(self) -> None:
        check_stopping_rule(self.max_iter, self.tol, self.num_restarts)
        require_choice("init", self.init, ("random", "svd"))
        if self.temperature not in (None, "auto"):
            require_number('temperature, unless "auto",', self.temperature, 0.01, 1)

    def run(self, model: Model, corpus: Corpus, job: Job) -> Estimate:
        if type(model) not in (PLSA, LDA, Unigram, MixtureOfUnigrams):
            refuse(self, model)
        counts, num_topics = corpus.counts, model.num_topics  # type: ignore[attr-defined]
        estimate = memory.mixture
        if isinstance(model, PLSA | LDA):
            may_search = self.temperature == "auto" or self._searches_by_default(model)
            estimate = memory.tempering if may_search else memory.expected_counts
        require_capacity(sum(counts.shape), counts.data, num_topics, self.num_restarts, estimate)
        if self.init == "svd":
            job.require_one_process("a start from the SVD")
        start = svd_start if self.init == "svd" else partial(random_start, devices=job.devices)
        starts = (start(counts, num_topics, rng) for rng in self._generators(job.seed))
        if isinstance(model, PLSA | LDA):
            return self._run_admixture(model, counts, starts, job)
        job.require_one_device(type(model).__name__)
        return self._run_mixture(model, counts, starts, job)  # type: ignore[arg-type]

    def run_tuples(
        self, model: AspectModel, data: TupleData, job: Job
    ) -> tuple[Any, dict[str, Any]]:
        """Return the best restart's state, and the summary of all."""
        job.require_one_device("AspectModel")
        if self.init != "random":
            raise InputError("a table of tuples has no SVD: the aspect model starts at random")
        require_capacity(
            sum(data.sizes), data.weight, model.num_topics, self.num_restarts, memory.aspects
        )
        smoothing = concentration.pseudo_count(model.smoothing, unit_of(data.weight))
        problem = Aspect(data, model.num_topics, smoothing)
        ascents = [
            self._ascend(problem, problem.start(rng), self._fixed(), data.weight.sum(), job)
            for rng in self._generators(job.seed)
        ]
        summary = summarise(ascents, "objective", self.tol)
        return ascents[summary["best_chain"]].state, summary

    def _run_admixture(
        self,
        model: PLSA | LDA,
        counts: sp.csr_array,
        starts: Iterable[Weights],
        job: Job,
    ) -> Estimate:
        devices, extras = job.devices, _pseudo_counts(model, counts, job.devices)
        num_tokens, can_choose = devices.sum(counts.sum()), tempering.can_choose(counts, devices)
        by_default = self._searches_by_default(model)
        searching = self.temperature == "auto" or (by_default and can_choose)
        if searching and not can_choose:
            raise InputError(
                f"choosing a temperature takes {tempering.FEWEST_TOKENS:,} tokens or more, in "
                "whole counts; give it as a number"
            )
        with threads(devices.most_threads) as pool:
            problem = Admixture(counts, *extras, pool, devices)
            if searching:
                search = tempering.Search(counts, extras, pool, job)
            if isinstance(model, PLSA):
                problem.constant += _log_density_of_documents(model, counts, devices)
            ascents: list[Ascent[Any]] = []
            temperature = 0.0 if searching else self._fixed()
            for start in starts:
                if searching:
                    # Later restarts keep the first one's choice, so that objectives compare.
                    chosen, start = search.run(start, lowest=temperature)
                    temperature = temperature or chosen
                state = problem.start(start)
                ascents.append(self._ascend(problem, state, temperature, num_tokens, job))
        parameters = {"alpha": 1 + extras[0], "eta": concentration.compact(1 + extras[1])}
        parameters["temperature"] = np.array(temperature)
        return Estimate(**self._results(problem, ascents), parameters=parameters, summary="mode")

    def _run_mixture(
        self,
        model: Unigram | MixtureOfUnigrams,
        counts: sp.csr_array,
        starts: Iterable[Weights],
        job: Job,
    ) -> Estimate:
        smoothing = concentration.pseudo_count(
            model.smoothing, unit_of(counts.data), unigrams.SMOOTHING
        )
        problem = Mixture(counts, model.num_topics, smoothing)
        ascents = [
            self._ascend(problem, problem.start(start), self._fixed(), counts.sum(), job)
            for start in starts
        ]
        results = self._results(problem, ascents)
        parameters = {
            "pi": ascents[results["best_chain"]].state.pi,
            "eta": np.array(1.0 + smoothing),
        }
        return Estimate(**results, parameters=parameters, summary="membership")

    def _searches_by_default(self, model: PLSA | LDA) -> bool:
        return self.temperature is None and isinstance(model, PLSA) and model.num_topics > 1

    def _generators(self, seed: int) -> list[np.random.Generator]:
        return np.random.default_rng(seed).spawn(self.num_restarts)

    def _fixed(self) -> float:
        if self.temperature == "auto":
            raise InputError("only PLSA and LDA choose their temperature; give it as a number")
        return float(self.temperature or 1)

    def _ascend(
        self, problem: Any, state: Any, temperature: float, num_tokens: float, job: Job
    ) -> Ascent[Any]:
        step = partial(problem.step, temperature=temperature)
        return ascend(step, state, self.max_iter, self.tol * num_tokens, job)

    def _results(self, problem: Admixture | Mixture, ascents: list[Ascent[Any]]) -> dict[str, Any]:
        summary = summarise(ascents, "objective", self.tol)
        doc_topics, topic_words = zip(*(problem.read(a.state) for a in ascents), strict=True)
        doc_topic = doc_topics[summary["best_chain"]]
        return {**summary, "doc_topic": doc_topic, "chain_topic_word": np.stack(topic_words)}


def _pseudo_counts(
    model: PLSA | LDA, counts: sp.csr_array, devices: Devices
) -> tuple[np.ndarray, np.ndarray]:
    """α - 1 and η - 1."""
    num_words = counts.shape[1]
    if isinstance(model, PLSA):
        mean_weight = np.array([devices.sum(counts.sum()) / devices.sum(counts.nnz)])
        smoothing = concentration.pseudo_count(model.smoothing, unit_of(mean_weight))
        return np.zeros(model.num_topics), np.full(num_words, smoothing, np.float64)
    alpha = concentration.expand("alpha", model.alpha, model.num_topics, MAP_ALPHA)
    eta = concentration.expand("eta", model.eta, num_words, MAP_ETA)
    if min(alpha.min(), eta.min()) < 1:
        raise InputError(
            "EM needs alpha and eta of at least 1: below that the density has no maximum. "
            "CollapsedGibbs and VariationalBayes take any"
        )
    return alpha - 1, eta - 1


def _log_density_of_documents(model: PLSA, counts: sp.csr_array, devices: Devices) -> float:
    """What PLSA adds to the admixture's objective: log P(d) at its maximum, and flat priors."""
    lengths, topics = counts.sum(1), model.num_topics
    priors = gammaln(size := devices.sum(len(lengths)))
    if model.factorisation == "symmetric":  # K rows of P(d|z) and one P(z), not D rows of P(z|d)
        priors = topics * priors + (1 - size) * gammaln(topics)
    return devices.sum(xlogy(lengths, lengths / devices.sum(lengths.sum())).sum()) + priors
