"""A fitted topic model."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
lazy from xarray import DataTree

from topicplate.errors import InputError, require_choice, require_number
from topicplate.inference.estimate import Estimate
from topicplate.results import export
from topicplate.results.aspects import Aspects
from topicplate.results.base import CorpusResult, top_names, warn_of_empty_documents
from topicplate.results.intervals import quantiles
from topicplate.results.settings import Configured
lazy from topicplate.corpus.corpus import Corpus
lazy from topicplate.inference.fold_in import FoldIn, Memberships
lazy from topicplate.inference.locals import LocalFit
lazy from topicplate.models.inputs.cells import year_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Estimate, Configured, CorpusResult):
    """What `fit` returns. Row i of `doc_topic` is document i of the corpus."""

    # The columns that the model's formula or time slices read, for `effects`.
    metadata: dict[str, np.ndarray] = field(default_factory=dict)
    # And the columns that might cluster them, with their values replaced by numbers.
    groups: dict[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Kernels hold topics last, and everything after them reads a topic at a time.
        object.__setattr__(self, "chain_topic_word", np.ascontiguousarray(self.chain_topic_word))
        self._require_shapes(self.doc_topic, self.topic_word)

    @property
    def topic_word(self) -> np.ndarray:
        """(K, V), rows summing to one. From the best chain alone: chains find different modes."""
        return self.chain_topic_word[self.best_chain]

    @property
    def alpha(self) -> np.ndarray | None:
        """(K,): the prior on documents' topics, as fixed or learned. None if there is none."""
        return self.parameters.get("alpha")

    @property
    def eta(self) -> np.ndarray | None:
        """The prior on topics' words, likewise: one number, or (V,) if the words' differ."""
        return self.parameters.get("eta")

    @cached_property
    def topic_shares(self) -> np.ndarray:
        """Each topic's share of the corpus: `doc_topic` averaged with the lengths as weights."""
        return self.document_lengths @ self.doc_topic / self.document_lengths.sum()

    @cached_property
    def topic_sizes(self) -> np.ndarray:
        """Tokens in each topic: as counted, by a sampler. `topic_shares` includes the prior."""
        shares = (
            self.draws["topic_share"][self.best_chain].mean(0)
            if self.has_chains
            else self.topic_shares
        )
        return shares * self.document_lengths.sum()

    @cached_property
    def word_shares(self) -> np.ndarray:
        """Each word's share of the corpus, under the fit."""
        return self.topic_shares @ self.topic_word

    @property
    def is_lda(self) -> bool:
        """Whether a new document is drawn as LDA draws it, from `alpha` and `topic_word` alone."""
        return self.summary in ("mean", "mode") and not self.draws_documents

    @property
    def has_chains(self) -> bool:
        return "topic_share" in self.draws

    def interval(
        self, table: str = "topic_word", prob: float = 0.9, at: Any = ...
    ) -> tuple[np.ndarray, np.ndarray]:
        """Central credible intervals for "topic_word" or "doc_topic", or for the entries `at`.

        They are from the best chain, so they are the uncertainty within one mode.
        """
        require_choice("table", table, ("topic_word", "doc_topic"))
        require_number("prob", prob, 0, 1)
        if table not in self.smoothing:
            raise InputError(self._why_no_interval(table))
        mean, prior = getattr(self, table), self.smoothing[table]
        counted = self.document_lengths if table == "doc_topic" else self.topic_sizes
        mass = (counted + prior.sum(1, float))[:, None]
        known = mean, self.variances[table], prior, mass, self.share_empty.get(table, 0)
        parts = (np.broadcast_to(part, mean.shape)[at] for part in known)
        low, high = quantiles([(1 - prob) / 2, (1 + prob) / 2], *parts)
        return low, high

    def _why_no_interval(self, table: str) -> str:
        name, site = self.method_settings.name, "phi" if table == "topic_word" else "theta"
        if self.has_chains:
            first = "fit with keep_draws=True, and " * (site not in self.draws)
            return (
                f"two moments are too few for intervals on this model's {site}; {first}take "
                f"quantiles of fit.draws[{site!r}][fit.best_chain]"
            )
        fault = "is approximate, and its intervals would be too narrow"
        fault = fault if self.variances else "finds a point, which has no intervals"
        return f"{name} {fault}; fit by a sampler, such as CollapsedGibbs"

    def to_arviz(self) -> DataTree:
        """The draws as ArviZ takes them, with every chain's topics in this fit's order."""
        return export.to_arviz(self)

    def to_pyldavis(self) -> dict[str, Any]:
        """The arguments for `pyLDAvis.prepare`, whose page calls topic k number k + 1."""
        return export.to_pyldavis(self)

    @cached_property
    def aspects(self) -> Aspects:
        """The fit as a distribution over (document, word) pairs, in the symmetric factorisation."""
        p_document = self.document_lengths / self.document_lengths.sum()
        labels = {"document": self.ids, "word": self.vocabulary}
        return Aspects.from_asymmetric(p_document, self.doc_topic, self.topic_word, labels)

    @property
    def topic_names(self) -> tuple[str, ...] | None:
        """The labels or the names of the seeds, for the topics that have them."""
        names = self.learned("Labels", "levels") or self.learned("Seeds", "levels")
        return names + ("",) * (self.num_topics - len(names)) if names else None

    @property
    def authors(self) -> tuple[str, ...]:
        """The rows of AuthorLDA's `parameters["interests"]`."""
        return self.learned("Members", "levels")

    @property
    def slices(self) -> tuple[float, ...]:
        """When each slice of DynamicLDA's `parameters["phi"]`, (slices, K, V), starts."""
        return self.learned("Slices", "starts")

    def learned(self, kind: str, name: str) -> tuple[Any, ...]:
        """What the model's input of this kind learned; nothing if it has no such input."""
        return next((i["fields"][name] for i in self.encoding.values() if i["kind"] == kind), ())

    def top_words(self, n: int = 10, *, time: Any = None) -> list[list[str]]:
        """Each topic's `n` most probable words, in order.

        If topics change, `time` picks a slice. It is a number, a date or a date's ISO text.
        """
        if time is None:
            return top_names(self.topic_word, self.vocabulary, n)
        if not self.slices or "phi" not in self.parameters:
            raise InputError("these topics do not change with time; DynamicLDA's do")
        if isinstance(time, str | date | np.datetime64) or hasattr(time, "to_timestamp"):
            time = year_of(time, self.slices)
        require_number("time", time, -np.inf)
        number = np.searchsorted(self.slices[1:], time, "right")
        return top_names(self.parameters["phi"][number], self.vocabulary, n)

    def transform(self, documents: Any) -> np.ndarray:
        """Topic proportions (D, K) of a Corpus, texts, token lists or a matrix of counts."""
        return self.fold_in(self._new(documents))

    def predict(self, documents: Any) -> np.ndarray:
        """The expected response; for one of two values, the probability of the later in order."""
        if not hasattr(self.fold_in, "predict"):
            raise InputError("predict needs a model with one response, such as SupervisedLDA")
        return self.fold_in.predict(self._new(documents))

    def _new(self, documents: Any) -> Corpus:
        corpus = self.known_words(documents)
        warn_of_empty_documents(corpus, "get the prior mean")
        return corpus

    @cached_property
    def fold_in(self) -> FoldIn | Memberships | LocalFit:
        is_mode = self.method_settings.name == "EM" and "temperature" in self.parameters
        temperature = float(self.parameters["temperature"]) if is_mode else None
        if self.summary == "program":
            return LocalFit(self.model, self, temperature)
        if self.summary == "membership":
            return Memberships(self.topic_word, self.parameters["pi"])
        return FoldIn(self.topic_word, self.parameters["alpha"], temperature)

    def describe(self) -> str:
        return f"{self.describe_run(self.converged)}\n{super().describe()}"
