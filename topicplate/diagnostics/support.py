"""Where the data can speak for each value of a covariate, so that `effects` never extrapolates."""

from typing import Any

import numpy as np
import pandas as pd

from topicplate.errors import InputError
from topicplate.models.inputs import cells
from topicplate.models.inputs.formula import Formula

GRID = 15  # values of a numeric covariate
FEWEST_NEAR = 30  # documents that show what goes with a value of a numeric covariate
SLACK = 5  # by chance, a level stops a few of its documents' spacings short of its true range


class Support:
    """The values to compare and, as masks over the documents in `rows`, where each is possible.

    A value is possible for a document if each of that document's other covariates is one that
    documents at the value have: a level that they have, or a number within their range.
    """

    def __init__(
        self, design: Formula, name: str, metadata: pd.DataFrame, rows: np.ndarray, at: Any
    ) -> None:
        if at is not None and not pd.api.types.is_list_like(at):
            raise InputError(f"at must be a list of two or more values, not {at!r}")
        self.design, self.name = design, name
        self.others = pd.DataFrame(design.read(metadata))[rows]
        column, levels = self.others.pop(name).to_numpy(), design.levels(name)
        found = _levels(name, column, levels, at) if levels else _numbers(name, column, at)
        self.values, self.near, self.sizes = found
        if len(self.values) < 2 or len(set(self.values)) < len(self.values):
            raise InputError(f"an effect compares two or more different values, not {self.values}")
        self.possible = [self._like(near) for near in self.near]
        if not levels:
            ordered = np.sort(column)
            first, last = self._lifetimes(ordered.searchsorted(column))
            for possible, rank in zip(
                self.possible, ordered.searchsorted(self.values), strict=True
            ):
                possible &= (first <= rank) & (rank <= last)
        common = np.all(self.possible, 0)
        self.common = common if common.mean() >= 0.5 else None

    def population(self, place: int) -> np.ndarray:
        """The documents over which a value's share is averaged: the same for all, if possible."""
        return self.near[place] & self.possible[place] if self.common is None else self.common

    def encode(self, value: Any, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rows of the design if the documents had this value, and their weights."""
        shares = self.others[documents].assign(**{self.name: value}).value_counts(normalize=True)
        return self.design.encode(shares.index.to_frame(index=False)), shares.to_numpy()

    def _like(self, documents: np.ndarray) -> np.ndarray:
        is_like = np.full(len(documents), documents.any())
        for name, column in self.others.items():
            seen = column[documents]
            if self.design.levels(str(name)):
                is_like &= column.isin(seen.unique()).to_numpy()
            else:
                is_like &= column.between(seen.min(), seen.max()).to_numpy()
        return is_like

    def _lifetimes(self, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each document, the ranks of the numeric covariate between which its levels exist."""
        first, last = np.full(len(ranks), -np.inf), np.full(len(ranks), np.inf)
        for name in filter(self.design.levels, self.others):
            by_level = pd.Series(ranks).groupby(self.others[name].to_numpy())
            low, high, size = (by_level.transform(f).to_numpy() for f in ("min", "max", "size"))
            margin = SLACK * (high - low + 1) / size
            first, last = np.maximum(first, low - margin), np.minimum(last, high + margin)
        return first, last


type Found = tuple[list[Any], list[np.ndarray], list[int]]  # values, documents near each, counts


def _levels(name: str, column: np.ndarray, levels: tuple[str, ...], at: Any) -> Found:
    values = list(levels) if at is None else [cells.name_of(value) for value in at]
    for value in (value for value in values if value not in levels):
        known = ", ".join(map(repr, levels[:10])) + ", ..." * (len(levels) > 10)
        raise InputError(f"at has {value!r}, which is no level of {name!r}; it has {known}")
    codes = cells.codes(name, column.tolist(), levels)
    near = [codes == levels.index(value) for value in values]
    return values, near, [mask.sum() for mask in near]


def _numbers(name: str, column: np.ndarray, at: Any) -> Found:
    seen = np.unique(column)
    reach = (seen[-1] - seen[0]) / (GRID - 1) / 2 if len(seen) > GRID else 0
    if at is not None:
        values = cells.numbers(cells.typed(pd.Series(at, name="at")))
    elif len(seen) <= GRID:
        values = seen
    else:
        grid = np.linspace(seen[0], seen[-1], GRID)
        grid = grid.round() if (seen % 1 == 0).all() else grid
        values = grid[[abs(seen - value).min() <= reach for value in grid]]  # none in a gap
    for value in values[(values < seen[0]) | (values > seen[-1])][:1]:
        raise InputError(
            f"at has {value:g}, and the documents' {name!r} runs from {seen[0]:g} to {seen[-1]:g}"
        )
    distances = abs(column - values[:, None])
    farthest = np.sort(distances)[:, :FEWEST_NEAR].max(1, keepdims=True).clip(reach)
    return values.tolist(), list(distances <= farthest), np.sum(distances <= reach, 1).tolist()
