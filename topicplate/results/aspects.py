"""Joint and conditional probabilities of an aspect model, of which PLSA is the two-way case."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from topicplate.errors import InputError, require_choice
from topicplate.results.base import Result, top_names
from topicplate.results.settings import Configured

REPEATED = -1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Aspects(Result):
    """P(x_1, ..., x_M) = Σ_z P(z) Π_m P(x_m|z).

    Queries name entities by kind, as in `joint(user="ann", film=["Up", "Heat"])`. Arrays of
    labels broadcast against each other, and kinds that are left out are summed over.
    """

    shares: np.ndarray  # P(z), (K,)
    factors: dict[str, np.ndarray]  # P(x|z), (K, entities), for each kind
    labels: dict[str, tuple[str, ...]]

    @classmethod
    def from_asymmetric(
        cls,
        p_document: np.ndarray,
        doc_topic: np.ndarray,
        topic_word: np.ndarray,
        labels: dict[str, tuple[str, ...]],
    ) -> Self:
        """Convert from P(d) Σ_z P(z|d) P(w|z)."""
        joint = p_document * doc_topic.T
        factors = dict(zip(labels, (_normalised(joint, p_document), topic_word), strict=True))
        return cls(shares=joint.sum(1), factors=factors, labels=labels)

    def asymmetric(self, kind: str = "document") -> tuple[np.ndarray, np.ndarray]:
        """Convert to P(x) (entities,) and P(z|x) (entities, K) for one kind."""
        require_choice("the kind of entity", kind, self.factors)
        joint = self.shares * self.factors[kind].T
        return joint.sum(1), _normalised(joint, self.shares)

    def joint(self, /, **entities: Any) -> np.ndarray:
        """P(the given entities)."""
        return self._by_topic(entities).sum(-1)

    def posterior(self, /, **given: Any) -> np.ndarray:
        """P(z | the given entities), with topics last."""
        weights = self._by_topic(given)
        if not weights.any(-1).all():
            raise InputError("the given entities have probability zero: nothing follows from them")
        return weights / weights.sum(-1, keepdims=True)

    def conditional(self, kind: str, /, **given: Any) -> np.ndarray:
        """P(x | the given entities) for every entity x of a kind, in the order of its labels."""
        require_choice("the kind of entity", kind, [k for k in self.factors if k not in given])
        return self.posterior(**given) @ self.factors[kind]

    @property
    def topic_shares(self) -> np.ndarray:
        return self.shares

    def top_words(self, n: int = 10) -> list[list[str]]:
        """Each topic's most probable entities as `kind=label`: about `n`, even across kinds."""
        each = -(-n // len(self.factors))
        tops = {
            kind: top_names(self.factors[kind], self.labels[kind], each) for kind in self.labels
        }
        return [
            [f"{kind}={label}" for kind in tops for label in tops[kind][topic]]
            for topic in range(self.num_topics)
        ]

    def describe(self) -> str:
        return " x ".join(f"{len(labels):,} {kind!r}" for kind, labels in self.labels.items())

    def _by_topic(self, entities: dict[str, Any]) -> np.ndarray:
        weights = self.shares
        for kind, labels in entities.items():
            require_choice("the kind of entity", kind, self.factors)
            places = [self._place(kind, str(label)) for label in np.ravel(labels)]
            weights = weights * self.factors[kind].T[np.reshape(places, np.shape(labels))]
        return weights

    def _place(self, kind: str, label: str) -> int:
        place = self._places[kind].get(label)
        if place is None or place == REPEATED:
            raise InputError(f"{'no' if place is None else 'more than one'} {kind} is {label!r}")
        return place

    @cached_property
    def _places(self) -> dict[str, dict[str, int]]:
        places: dict[str, dict[str, int]] = {kind: {} for kind in self.labels}
        for kind, labels in self.labels.items():
            for place, label in enumerate(labels):
                places[kind][label] = REPEATED if label in places[kind] else place
        return places


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AspectFit(Aspects, Configured):
    """What `fit` returns for an `AspectModel`."""

    best_chain: int
    traces: dict[str, np.ndarray]
    converged: bool

    def describe(self) -> str:
        return f"{self.describe_run(self.converged)}\n{super().describe()}"


def _normalised(joint: np.ndarray, default: np.ndarray) -> np.ndarray:
    """Rows scaled to sum to one. A row of zeros conditions on nothing, and gets the default."""
    joint = np.where(joint.any(1, keepdims=True), joint, default)
    return joint / joint.sum(1, keepdims=True)
