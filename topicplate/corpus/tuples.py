"""A table of tuples, such as (user, film, tag): the data of the aspect model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from topicplate.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Tuples:
    """The distinct tuples. Entity `entities[i, m]` is named in the m-th list of `labels`."""

    labels: dict[str, tuple[str, ...]]
    entities: np.ndarray
    weight: np.ndarray

    @classmethod
    def from_table(
        cls, table: Any, *, columns: Sequence[str] | None = None, weight: str | None = None
    ) -> Tuples:
        """Take a data frame, a dict of columns or a list of tuples.

        Each of `columns` (by default, all but `weight`) is a kind of entity. The column named
        by `weight` says how often each row was seen.
        """
        try:
            frame = pd.DataFrame(table).rename(columns=str).reset_index(drop=True)
        except TypeError, ValueError:
            raise InputError(f"expected a table of tuples, not {type(table).__name__}") from None
        kinds = [name for name in frame if name != weight] if columns is None else list(columns)
        used = kinds if weight is None else [*kinds, weight]
        if missing := [name for name in used if name not in frame]:
            raise InputError(f"there is no column {missing[0]!r} among {list(frame)}")
        if len(set(kinds)) < 2 or len(set(used)) < frame[used].shape[1] or frame.empty:
            raise InputError("a table of tuples needs rows, and two or more distinct columns")
        if (blank := np.argwhere(frame[used].isna() | (frame[used] == ""))).size:
            raise InputError(f"row {blank[0, 0]} has no value for {used[blank[0, 1]]!r}")
        weights = np.ones(len(frame))
        if weight is not None:
            weights = pd.to_numeric(frame[weight], errors="coerce").to_numpy(np.float64)
        if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
            value = frame[weight].tolist()[bad[0]]  # which prints as inf, not np.float64(inf)
            raise InputError(f"the weight of row {bad[0]} is {value!r}, not a number such as 2.5")
        if not weights.any():
            raise InputError("the table is empty: all its weights are zero")
        coded = [pd.factorize(frame[kind].astype(str), sort=True) for kind in kinds]
        totals = pd.Series(weights).groupby([codes for codes, _ in coded]).sum()
        totals = totals[totals > 0]
        labels = {kind: tuple(names) for kind, (_, names) in zip(kinds, coded, strict=True)}
        return cls(labels, totals.index.to_frame().to_numpy(np.int32), totals.to_numpy())

    def __repr__(self) -> str:
        kinds = " x ".join(f"{len(names):,} {kind!r}" for kind, names in self.labels.items())
        return f"Tuples({len(self.weight):,} distinct, of {kinds})"
