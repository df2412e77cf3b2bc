"""Documents that are not independent, such as the passages of one speech."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.special import fdtrc

from topicplate.models.inputs.groups import decides

LEVEL = 0.001  # of the test that a column's groups are correlated
FEWEST_VALUES = 10  # with fewer, groups that are a covariate's own values are that covariate


class Clusters:
    """Groups of documents, in a regression whose design has the orthonormal columns `basis`."""

    def __init__(self, groups: np.ndarray, basis: np.ndarray) -> None:
        groups, documents = np.unique_inverse(groups).inverse_indices, np.arange(len(groups))
        self.members = sp.csr_array((np.ones(len(groups)), (groups, documents)))
        self.sizes = np.bincount(groups)
        self.num_columns = basis.shape[1]
        # One less the leverage: how much of a cluster's mean is left in the residuals.
        self.freedom = (1 - np.sum(self.sum(basis) ** 2, 1) / self.sizes).clip(1e-9)

    def sum(self, by_document: np.ndarray) -> np.ndarray:
        return self.members @ by_document

    @property
    def can_be_compared(self) -> bool:
        """False if the regression has a coefficient for each cluster, or nearly."""
        return self.freedom.sum() > 0.5

    @cached_property
    def freedom_within(self) -> float:
        return self.sizes.sum() - self.num_columns - self.freedom.sum()

    def are_correlated(self, residuals: np.ndarray) -> bool:
        """By analysis of variance, of all topics together and of each."""
        if self.freedom_within < 1:
            return False
        between = np.sum(self.sum(residuals) ** 2 / self.sizes[:, None], 0)
        within = np.maximum(np.sum(residuals**2, 0) - between, 1e-12)
        freedoms = np.array([self.freedom.sum(), self.freedom_within])
        ratios, num_topics = (between / freedoms[0]) / (within / freedoms[1]), len(between)
        together = fdtrc(*max(num_topics - 1, 1) * freedoms, ratios.mean())
        return min(together, num_topics * fdtrc(*freedoms, ratios.max())) < LEVEL


def find_clusters(
    candidates: Mapping[str, np.ndarray], values: np.ndarray, basis: np.ndarray, shares: np.ndarray
) -> str | None:
    """The coarsest grouping within which the covariate is constant and the shares are correlated.

    `values` numbers the covariate's values. Of two groupings as coarse, the earlier is taken.
    """
    residuals, num_values = shares - basis @ (basis.T @ shares), len(np.unique(values))
    sizes = {name: len(np.unique(groups)) for name, groups in candidates.items()}
    for name in sorted(sizes, key=sizes.__getitem__):
        is_the_covariate = sizes[name] <= num_values < FEWEST_VALUES
        if not is_the_covariate and decides(candidates[name], values):
            clusters = Clusters(candidates[name], basis)
            if clusters.can_be_compared and clusters.are_correlated(residuals):
                return name
    return None
