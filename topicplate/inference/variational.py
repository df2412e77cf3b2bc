"""Mean-field variational Bayes for LDA: in batches, in minibatches, or from disk."""

from dataclasses import dataclass, replace

import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.store import Store
from topicplate.errors import require_choice, require_integer, require_number
from topicplate.inference.ascent import Ascent, ascend, check_stopping_rule, summarise
from topicplate.inference.job import Job
from topicplate.inference.kernels import native
from topicplate.inference.mean_field import Batch, Minibatch, State, trimmed
from topicplate.inference.method import Estimate, Model, refuse, threads
from topicplate.inference.streaming import Streaming
from topicplate.inference.table import require_capacity
from topicplate.models.concentration import compact
from topicplate.models.lda import LDA


@dataclass(frozen=True)
class VariationalBayes:
    """Approximate inference. Iterate until the ELBO gains under `tol` per token.

    With a `batch_size`, an iteration is a pass of Hoffman's natural-gradient steps, the t-th of
    size (`delay` + t) ** -`forgetting`. Mean-field updates freeze whatever they start from, so
    `num_warmup` iterations come first that use the means of θ and φ, as smoothed EM does.
    `init` is "svd" or "random". Unset, the first restart is from the SVD unless several processes
    share the fit, and the others are random.
    """

    max_iter: int = 200
    tol: float = 1e-3
    num_warmup: int | None = None  # 80 in batch mode, 2 with minibatches
    num_restarts: int = 1
    batch_size: int | None = None
    delay: float = 1.0
    forgetting: float = 0.6
    init: str | None = None

    def __post_init__(self) -> None:
        check_stopping_rule(self.max_iter, self.tol, self.num_restarts)
        require_number("delay", self.delay, 1)
        require_number("forgetting", self.forgetting, 0.5, 1)
        if self.num_warmup is not None:
            require_integer("num_warmup", self.num_warmup, 0)
        if self.batch_size is not None:
            require_integer("batch_size", self.batch_size, 1)
        if self.init is not None:
            require_choice("init", self.init, ("random", "svd"))

    def run(self, model: Model, corpus: Corpus | Store, job: Job) -> Estimate:
        if type(model) is not LDA:
            refuse(self, model)
        if self.batch_size is not None or isinstance(corpus, Store):
            job.require_one_device("VariationalBayes on minibatches")
        if self.init == "svd":
            job.require_one_process("a start from the SVD")
        generators = np.random.default_rng(job.seed).spawn(self.num_restarts)
        if isinstance(corpus, Store):
            with threads() as pool:
                ascents = [
                    Streaming(self, model, corpus, g, job, pool).ascend() for g in generators
                ]
            return self._estimate(ascents, model, np.diff(corpus.indptr) == 0)
        kind = Batch if self.batch_size is None else Minibatch
        return self._in_memory(kind, model, corpus, job, generators)

    def update(self, alpha: np.ndarray, lambda_: np.ndarray, corpus: Corpus, job: Job) -> Estimate:
        """Take in more documents, with the earlier posterior `lambda_` (V, K) as their prior."""
        gamma = native.pad_topics(np.ones((len(corpus), len(alpha))))
        start = State(gamma, native.pad_topics(lambda_), alpha, lambda_)
        model = LDA(len(alpha), alpha, eta=1)  # so that neither prior is learned
        estimate = self._in_memory(Batch, model, corpus, job, [np.random.default_rng(0)], start)
        return replace(
            estimate, parameters={n: a for n, a in estimate.parameters.items() if n != "eta"}
        )

    def _in_memory(
        self,
        kind: type[Batch],
        model: LDA,
        corpus: Corpus,
        job: Job,
        generators: list[np.random.Generator],
        start: State | None = None,
    ) -> Estimate:
        counts, ascents = corpus.counts, []
        require_capacity(sum(counts.shape), counts.data, model.num_topics, self.num_restarts)
        min_gain = self.tol * job.devices.sum(counts.sum())
        with threads(job.devices.most_threads) as pool:
            for restart, rng in enumerate(generators):
                problem = kind(self, model, counts, rng, job, pool)
                state = problem.warm_up(start or problem.first_state(self._init(restart, job)))
                ascents.append(ascend(problem.step, state, self.max_iter, min_gain, job))
        return self._estimate(ascents, model, np.diff(counts.indptr) == 0)

    def _init(self, restart: int, job: Job) -> str:
        """Restarts that all began at the SVD would agree, whatever other modes there are."""
        is_svd = restart == 0 and job.devices.num_processes == 1
        return self.init or ("svd" if is_svd else "random")

    def _estimate(self, ascents: list[Ascent[State]], model: LDA, is_empty: np.ndarray) -> Estimate:
        summary = summarise(ascents, "elbo", self.tol)
        best = ascents[summary["best_chain"]].state
        # A store's γ is the largest thing held, so it becomes doc_topic in place.
        gamma = best.gamma if isinstance(best.gamma, np.ndarray) else trimmed(best.gamma, model)
        gamma[is_empty] = best.alpha
        lambdas = np.stack([trimmed(ascent.state.lambda_, model).T for ascent in ascents])
        doc_masses, topic_masses = gamma.sum(1), lambdas.sum(2)
        gamma /= doc_masses[:, None]
        lambdas /= topic_masses[..., None]
        topic_word, masses = (a[summary["best_chain"]] for a in (lambdas, topic_masses))
        return Estimate(
            **summary,
            chain_topic_word=lambdas,
            doc_topic=gamma,
            variances={
                "doc_topic": _variance(gamma, doc_masses),
                "topic_word": _variance(topic_word, masses),
            },
            parameters={
                "alpha": best.alpha,
                "eta": compact(best.eta),
                "doc_concentration": doc_masses,
                "topic_concentration": masses,
            },
        )


def _variance(mean: np.ndarray, mass: np.ndarray) -> np.ndarray:
    variance = np.subtract(1, mean).astype(np.float32, copy=False)
    variance *= mean
    variance /= mass[:, None] + 1
    return variance
