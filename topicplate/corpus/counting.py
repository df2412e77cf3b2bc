"""From words to a checked matrix of counts."""

import struct
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.errors import InputError, require_memory

LIMITS = ("min_df", "max_df", "max_words")


class Tokens(NamedTuple):
    """Documents in reading order: document d is `words[offsets[d]:offsets[d + 1]]`."""

    words: np.ndarray
    offsets: np.ndarray

    def renumber(self, new_index: np.ndarray) -> Tokens:
        """Give word w the number `new_index[w]`, and drop it where that is negative."""
        words = new_index.astype(np.int32)[self.words]
        kept = np.flatnonzero(words >= 0)
        return Tokens(words[kept], np.searchsorted(kept, self.offsets))

    def select(self, documents: np.ndarray) -> Tokens:
        lengths = np.diff(self.offsets)[documents]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        shift = np.repeat(self.offsets[documents] - offsets[:-1], lengths)
        return Tokens(self.words[np.arange(offsets[-1]) + shift], offsets)

    def count(self, vocabulary_size: int) -> sp.csr_array:
        ones = np.ones(len(self.words), np.int64)
        shape = len(self.offsets) - 1, vocabulary_size
        counts = sp.csr_array((ones, self.words, self.offsets), shape, copy=True)
        counts.sum_duplicates()
        return counts


def number_words(documents: Iterable[Iterable[str]]) -> tuple[Tokens, list[str]]:
    """Number the words in the order in which they first appear."""
    index: dict[str, int] = defaultdict(count().__next__)
    words, offsets = array("i"), [0]
    for document in map(tuple, documents):
        # One call for a whole document is a third quicker than a lookup for each word.
        numbers = (
            itemgetter(*document)(index) if len(document) > 1 else map(index.__getitem__, document)
        )
        words.frombytes(struct.pack(f"{len(document)}i", *numbers))
        offsets.append(len(words))
    return Tokens(np.asarray(words, np.int32), np.array(offsets)), list(index)


def positions(words: Iterable[str], vocabulary: Sequence[str]) -> np.ndarray:
    """Return each word's place in the vocabulary, or -1."""
    index = {word: place for place, word in enumerate(vocabulary)}
    return np.array([index.get(word, -1) for word in words], np.int64)


def numbered(size: int) -> tuple[str, ...]:
    """The names of words or documents that were given none."""
    return tuple(map(str, range(size)))


def checked_matrix(matrix: Any, *, signed: bool = False) -> sp.csr_array:
    """Copy a table to a canonical CSR array: of integers where it can, else of floats."""
    try:
        if isinstance(matrix, pd.DataFrame) and all(map(_is_sparse_with_zeros, matrix.dtypes)):
            matrix = matrix.sparse.to_coo() if matrix.size else matrix
        matrix = matrix if sp.issparse(matrix) else np.asarray(matrix, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"counts must be a table of numbers: {error}") from None
    if matrix.ndim != 2:
        raise InputError(f"counts must be documents by words, not of shape {matrix.shape}")
    require_table_fits(*matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"counts must be real numbers, not {matrix.dtype}")
    try:
        matrix = matrix.copy() if sp.issparse(matrix) else matrix
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # SciPy's conversions and our kernels trust every index
        counts = sp.csr_array(matrix, dtype=np.float64)
    except ValueError as error:
        raise InputError(f"the sparse matrix is malformed: {error}") from None
    values = counts.data
    faults = {"NaN": np.isnan(values), "infinite": np.isinf(values)}
    for fault, found in (faults if signed else faults | {"negative": values < 0}).items():
        if found.any():
            raise InputError(f"the count of {describe_cell(counts, found.argmax())} is {fault}")
    counts.sum_duplicates()
    counts.eliminate_zeros()
    whole = np.array_equal(counts.data, np.rint(counts.data)) and abs(counts.data).sum() < 2**53
    return counts.astype(np.int64) if whole else counts


def _is_sparse_with_zeros(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0


def matrix_of_bags(bags: Iterable[Iterable[tuple[int, float]]], width: int | None) -> sp.csr_array:
    """From a list of (word's number, count) for each document, as gensim keeps them."""
    words, counts, offsets = array("q"), array("d"), [0]
    for row, bag in enumerate(bags):
        try:
            for word, weight in bag:
                words.append(word)
                counts.append(weight)
        except OverflowError, TypeError, ValueError:
            raise InputError(f"document {row} is not a list of (word's number, count)") from None
        offsets.append(len(words))
    width = max(words, default=-1) + 1 if width is None else width
    for word in (min(words), max(words)) if words else ():
        if not 0 <= word < width:
            raise InputError(f"word {word} is outside a vocabulary of {width:,}")
    return sp.csr_array((counts, words, offsets), (len(offsets) - 1, width))


def checked_table(metadata: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(metadata)
    except ValueError as error:
        raise InputError(f"metadata must be a table with a row per document: {error}") from None


def require_table_fits(num_documents: int, num_words: int, source: object = None) -> None:
    size = 150 * (num_documents + num_words)  # bytes for a name and its place in an index
    job = f"a table of {num_documents:,} by {num_words:,}" + (f" in {source}" if source else "")
    require_memory(job, size, "check its size")


def describe_cell(counts: sp.csr_array, entry: int | np.integer) -> str:
    row = np.searchsorted(counts.indptr, entry, side="right") - 1
    return f"word {counts.indices[entry]} in document {row}"


def rows_of(counts: sp.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(counts.shape[0], dtype=np.int32), np.diff(counts.indptr))


def hold_out(
    counts: sp.csr_array, share: float, rng: np.random.Generator
) -> tuple[sp.csr_array, sp.csr_array]:
    """Deal tokens at random into (kept, held out). Fractional weights go by whole cells."""
    held = counts.copy()
    if counts.dtype.kind == "i":
        held.data = rng.binomial(counts.data, share)
    else:
        held.data *= rng.random(counts.nnz) < share
    held.eliminate_zeros()
    return counts - held, held
