"""scikit-learn estimators. Each takes a table of documents by words, as a vectoriser gives it."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
lazy from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
lazy from sklearn.utils import Tags, check_random_state, get_tags
lazy from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

import topicplate as tp
from topicplate.corpus.weighting import TERM_WEIGHTS
from topicplate.errors import require_choice, require_extra, require_integer

require_extra("topicplate.sklearn", "sklearn", "sklearn", "scikit-learn")

__all__ = ["LDA", "LSA", "PLSA"]


class _Decomposition(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """After `fit`, `result_` is topicplate's own result, and `components_` its (K, V) table."""

    n_components: int

    def fit(self, X: Any, y: Any = None) -> Self:
        require_integer("n_components", self.n_components, 1)
        result = self._fit(self._validated(X, reset=True))
        if hasattr(self, "feature_names_in_"):
            result = replace(result, vocabulary=tuple(self.feature_names_in_))
        self.result_ = result
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each document's topic proportions, or its coordinates in LSA."""
        table = self._validated(X)
        return self.result_.transform(table)

    @property
    def components_(self) -> np.ndarray:
        check_is_fitted(self)
        return getattr(self.result_, self.result_.WORD_TABLE)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _fit(self, table: Any) -> Any:
        raise NotImplementedError

    def _validated(self, X: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self, "result_")
        table = validate_data(self, X, accept_sparse="csr", reset=reset)
        if get_tags(self).input_tags.positive_only:
            check_non_negative(table, type(self).__name__)
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LSA(_Decomposition):
    """Latent semantic analysis. `weighting` and `normalize` are those of `topicplate.lsa`.

    By default the table is taken as it is, as `TruncatedSVD` takes it.
    """

    def __init__(
        self, n_components: int = 2, *, weighting: str = "count", normalize: bool | None = None
    ) -> None:
        self.n_components = n_components
        self.weighting = weighting
        self.normalize = normalize

    def score(self, X: Any, y: Any = None) -> float:
        """The share of the weighted table that is predicted, each cell from the rest of its row."""
        table = self._validated(X)
        return self.result_.predicted_share(table)

    @property
    def singular_values_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.result_.singular_values

    def _fit(self, table: Any) -> Any:
        # Given None, `lsa` would choose by the table, and two folds could then differ.
        require_choice("weighting", self.weighting, TERM_WEIGHTS)
        return tp.lsa(table, self.n_components, weighting=self.weighting, normalize=self.normalize)


class _TopicModel(_Decomposition):
    random_state: Any

    def score(self, X: Any, y: Any = None) -> float:
        """The log likelihood per token of half of each document, given the other half."""
        return -float(np.log(self.perplexity(X)))

    def perplexity(self, X: Any) -> float:
        """Perplexity by document completion; lower is better."""
        table = self._validated(X)
        # Not split by random_state: the candidates of a search must be scored on the same halves.
        return tp.perplexity(self.result_, table)

    def _run(self, model: Any, table: Any, method: Any) -> Any:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(np.iinfo(np.int32).max)
        return tp.fit(model, table, method, seed=seed, progress=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class PLSA(_TopicModel):
    """Probabilistic latent semantic analysis, by tempered EM unless given another `method`."""

    def __init__(
        self,
        n_components: int = 10,
        *,
        smoothing: float | None = None,
        method: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.smoothing = smoothing
        self.method = method
        self.random_state = random_state

    def _fit(self, table: Any) -> Any:
        return self._run(tp.PLSA(self.n_components, smoothing=self.smoothing), table, self.method)


class LDA(_TopicModel):
    """Latent Dirichlet allocation, by variational Bayes unless given another `method`.

    `doc_topic_prior` is alpha and `topic_word_prior` is eta. An unset prior is learned.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: Any = None,
        topic_word_prior: Any = None,
        method: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.method = method
        self.random_state = random_state

    def _fit(self, table: Any) -> Any:
        model = tp.LDA(self.n_components, self.doc_topic_prior, self.topic_word_prior)
        method = tp.VariationalBayes() if self.method is None else self.method
        return self._run(model, table, method)
