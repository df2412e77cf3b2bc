"""Inputs that each read one column of the metadata."""

import re
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, require_integer, warn
from topicplate.models.inputs import cells
from topicplate.models.inputs.base import Input

SEPARATOR = re.compile("[;|]")  # not a comma, which names have in them


@dataclass(frozen=True)
class OneColumn(Input):
    column: str

    @property
    def columns(self) -> list[str]:
        return [self.column]


@dataclass(frozen=True)
class Members(OneColumn):
    """One or more names in each cell: a list, or a text with ; or | between them.

    Encoded as (D, most in any cell) places among the `levels`, padded with -1.
    """

    levels: tuple[str, ...] = ()

    def learn(self, corpus: Corpus) -> Self:
        return replace(self, levels=cells.levels_of([*chain(*self._lists(corpus.metadata))]))

    def encode(self, metadata: pd.DataFrame) -> np.ndarray:
        lists = self._lists(metadata)
        sizes = np.array([len(names) for names in lists])
        if not sizes.all():
            self._meet_blanks(np.flatnonzero(sizes == 0))
        rows = np.repeat(np.arange(len(lists)), sizes)
        table = np.full((len(lists), sizes.max()), -1, np.int32)
        table[np.arange(sizes.max()) < sizes[:, None]] = cells.codes(
            self.column, [*chain(*lists)], self.levels, rows
        )
        return table

    def example(self, num_documents: int) -> dict[str, Any]:
        return {self.column: np.resize(["a", "b", "a; b"], num_documents)}

    def _meet_blanks(self, rows: np.ndarray) -> None:
        raise InputError(f"column {self.column!r} is missing in row {rows[0]}")

    def _lists(self, metadata: pd.DataFrame) -> list[list[str]]:
        def members(cell: Any) -> list[str]:
            is_list = isinstance(cell, list | tuple | set | np.ndarray)
            parts = cell if is_list else SEPARATOR.split(cells.name_of(cell))
            return sorted({cells.name_of(part) for part in parts} - {""})

        return [members(cell) for cell in cells.column_of(metadata, self.column)]


@dataclass(frozen=True)
class Labels(Members):
    """Members that name the first topics. A document may have none, and a new one has none."""

    is_predicted: ClassVar[bool] = True

    def blank(self, num_documents: int) -> np.ndarray:
        return np.full((num_documents, 1), -1, np.int32)

    def _meet_blanks(self, rows: np.ndarray) -> None:
        if not self.levels:
            raise InputError(f"column {self.column!r} holds no labels")
        warn(
            f"{len(rows):,} documents have nothing in column {self.column!r}, and may use any "
            f"topic; the first is row {rows[0]}"
        )


@dataclass(frozen=True)
class Slices(OneColumn):
    """A number or a date, encoded as its slice of time.

    `slices` is where each slice starts, or how many to cut: of equal width, or one for each value
    if there are no more values than that. A time outside them all goes to the nearest.
    """

    slices: int | tuple[float, ...] = 10
    starts: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.slices, tuple):
            require_integer("slices", self.slices, 1)
        elif not self.slices or not all(a < b for a, b in pairwise(self.slices)):
            raise InputError(f"slices must start at rising times, not at {self.slices}")

    def learn(self, corpus: Corpus) -> Self:
        if isinstance(self.slices, tuple):
            return replace(self, starts=self.slices)
        times = np.unique(self._times(corpus.metadata))
        if len(times) > self.slices:
            times = np.linspace(times[0], times[-1], self.slices, endpoint=False)
        return replace(self, starts=tuple(times.tolist()))

    def encode(self, metadata: pd.DataFrame) -> np.ndarray:
        return np.searchsorted(self.starts[1:], self._times(metadata), "right").astype(np.int32)

    def example(self, num_documents: int) -> dict[str, Any]:
        times = self.slices if isinstance(self.slices, tuple) else np.arange(self.slices)
        return {self.column: np.resize(times, num_documents)}

    def _times(self, metadata: pd.DataFrame) -> np.ndarray:
        return cells.numbers(cells.column_of(metadata, self.column))


@dataclass(frozen=True)
class Response(OneColumn):
    """A column with two `levels`, encoded as 0 and 1; or else numbers, standardised."""

    is_predicted: ClassVar[bool] = True

    levels: tuple[str, ...] = ()
    centre: float = 0.0
    scale: float = 1.0

    def learn(self, corpus: Corpus) -> Self:
        column = cells.column_of(corpus.metadata, self.column)
        levels = cells.levels_of(cells.names(column), column)
        if len(levels) < 2:
            raise InputError(f"the response {self.column!r} is the same for every document")
        if len(levels) == 2:
            return Response(self.column, levels)  # type: ignore[return-value]
        values = cells.numbers(column)
        return replace(self, levels=(), centre=float(values.mean()), scale=float(values.std()))

    def encode(self, metadata: pd.DataFrame) -> np.ndarray:
        column = cells.column_of(metadata, self.column)
        if self.levels:
            return cells.codes(self.column, cells.names(column), self.levels)
        return (cells.numbers(column) - self.centre) / self.scale

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Codes become levels. Their means stay the probability of the second."""
        if self.levels and values.dtype.kind in "biu":
            return np.array(self.levels)[values.astype(int)]
        return self.centre + self.scale * values

    def blank(self, num_documents: int) -> np.ndarray:
        return np.zeros(num_documents, np.int32 if self.levels else np.float64)

    def example(self, num_documents: int) -> dict[str, Any]:
        return {self.column: np.linspace(-(3**0.5), 3**0.5, num_documents)}
