"""The files of a store, and how they are written.

A store is a folder: the three arrays of a CSR table as raw little-endian files, the documents'
ids as JSON Lines, and header.json, which has the rest.
"""

import dataclasses
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import rows_of
from topicplate.corpus.limits import Dropped, default_min_df, within_limits
from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, warn

VERSION = 2
HEADER, IDS = "header.json", "ids.jsonl"
DTYPES = {"indptr": "<i8", "indices": "<i4", "data": "<f4"}
CHUNK_CELLS = 2_000_000


def read_rows(folder: Path, indptr: np.ndarray, start: int, stop: int, width: int) -> sp.csr_array:
    """By reading, not mapping: mapped pages would count as the process's memory."""
    first, size = int(indptr[start]), int(indptr[stop] - indptr[start])
    data, indices = (
        np.fromfile(folder / n, DTYPES[n], size, offset=4 * first) for n in ("data", "indices")
    )
    offsets = (indptr[start : stop + 1] - first).astype(np.int32 if size < 2**31 else np.int64)
    return sp.csr_array((data, indices, offsets), (stop - start, width))


def spans(indptr: np.ndarray) -> list[tuple[int, int]]:
    """Runs of documents with about `CHUNK_CELLS` cells each."""
    cuts = np.searchsorted(indptr, np.arange(0, indptr[-1] + 1, CHUNK_CELLS))
    return list(pairwise(np.unique([*cuts, len(indptr) - 1]).tolist()))


def write(
    folder: Path, scratch: Path, pieces: Iterable[Corpus], limits: dict[str, Any], is_raw: bool
) -> None:
    """The pieces are read once, into counts of all words. Those are filtered and renumbered.

    `is_raw`: nobody has chosen their words yet, so texts get the default limits.
    """
    tally = _count_all(pieces, scratch, folder / IDS)
    kept, dropped = _kept_words(tally, limits, is_raw)
    row_sizes = []
    for span in spans(tally.indptr):
        rows = read_rows(scratch, tally.indptr, *span, len(tally.words))
        row_sizes.append(_append(folder, rows[:, kept].sorted_indices()))
    _indptr(row_sizes).tofile(folder / "indptr")
    header = {
        "version": VERSION,
        "num_documents": len(tally.indptr) - 1,
        "num_tokens": tally.totals[kept].sum(),
        "digest": _digest(folder),
        "preprocessing": tally.preprocessing and dataclasses.asdict(tally.preprocessing),
        "vocabulary": tally.words[kept].tolist(),
        "word_numbers": np.where(tally.is_numbered, kept, -1).tolist(),
        "dropped": [*tally.dropped, *dropped],
    }
    (folder / HEADER).write_text(json.dumps(header))


def read_header(folder: Path) -> dict[str, Any]:
    """The header, brought up to the present version."""
    header = json.loads((folder / HEADER).read_text())
    if header["version"] > VERSION:
        raise InputError(f"the store {folder} has a newer format; upgrade topicplate")
    if header["version"] == 1:
        preprocessing = header["preprocessing"] and header["preprocessing"] | {"rules": 1}
        header |= {"preprocessing": preprocessing, "word_numbers": None, "dropped": []}
    return header


class _Tally(NamedTuple):
    indptr: np.ndarray
    words: np.ndarray  # in order of first appearance
    frequency: np.ndarray  # the documents that each word is in
    totals: np.ndarray  # and its tokens
    preprocessing: Preprocessing | None
    is_numbered: bool  # whether every piece came with these numbers for its words
    dropped: list[Dropped]  # before the pieces got here


def _count_all(pieces: Iterable[Corpus], scratch: Path, ids_path: Path) -> _Tally:
    index: dict[str, int] = defaultdict(count().__next__)
    row_sizes: list[np.ndarray] = []
    sums, preprocessing = np.zeros((2, 0)), None  # in documents, and in tokens
    is_numbered, dropped = True, dict[str, Dropped]()
    with open(ids_path, "w") as ids:
        for number, piece in enumerate(pieces):
            _require_storable(piece)
            if number == 0 and len(piece.metadata.columns):
                warn(f"a store keeps no metadata: {list(piece.metadata.columns)[:10]} is left out")
            if number > 0 and piece.preprocessing != preprocessing:
                raise InputError(f"piece {number} was not read with the same options as piece 0")
            counts, preprocessing = piece.counts, piece.preprocessing
            columns = np.array([index[word] for word in piece.vocabulary], np.int64)
            numbers = np.arange(len(columns)) if piece.word_numbers is None else piece.word_numbers
            is_numbered &= np.array_equal(numbers, columns)
            for kind in piece.dropped:
                so_far = dropped.get(kind.what, kind._replace(num_tokens=0))
                dropped[kind.what] = so_far._replace(num_tokens=so_far.num_tokens + kind.num_tokens)
            sums = np.pad(sums, ((0, 0), (0, len(index) - sums.shape[1])))
            sums[:, columns] += np.bincount(counts.indices, minlength=len(columns)), counts.sum(0)
            renumbered = counts.data, columns[counts.indices], counts.indptr
            row_sizes.append(_append(scratch, sp.csr_array(renumbered, (len(piece), len(index)))))
            ids.writelines(f"{json.dumps(name)}\n" for name in piece.ids)
    words, indptr = np.array(list(index), object), _indptr(row_sizes)
    return _Tally(indptr, words, sums[0], sums[1], preprocessing, is_numbered, [*dropped.values()])


def _require_storable(piece: object) -> None:
    if not isinstance(piece, Corpus):
        raise InputError(f"each piece must be a Corpus, not {type(piece).__name__}")
    if piece.counts.dtype.kind == "i" and piece.counts.data.max(initial=0) > 2**24:
        raise InputError("a store holds counts of up to 2^24 for a word in a document")
    counts, limits = piece.counts, np.finfo(np.float32)
    # Stored as zero or infinity, such a weight would read back as damage.
    outside = (counts.data < limits.smallest_subnormal) | (counts.data > limits.max)
    for entry in np.flatnonzero(outside)[:1]:
        word, document = piece.vocabulary[counts.indices[entry]], piece.ids[rows_of(counts)[entry]]
        raise InputError(
            f"the weight of {word!r} in document {document!r} is {counts.data[entry]:g}, and a "
            f"store holds {limits.smallest_subnormal:.2g} to {limits.max:.2g}; rescale the "
            "weights, or set negligible ones to zero"
        )


def _kept_words(
    tally: _Tally, limits: dict[str, Any], is_raw: bool
) -> tuple[np.ndarray, tuple[Dropped, ...]]:
    """Their numbers, in the order that `read_corpus` would give them."""
    num_documents, is_text = len(tally.indptr) - 1, tally.preprocessing is not None
    given = {name: limit for name, limit in limits.items() if limit is not None}
    defaults = {"min_df": default_min_df(num_documents), "max_df": None}
    limits = defaults | given if is_text and is_raw else given
    order = np.argsort(tally.words) if is_text else np.arange(len(tally.words))
    keep, dropped = within_limits(
        tally.words[order], tally.frequency[order], tally.totals[order], num_documents, **limits
    )
    if not tally.totals[order[keep]].any():
        raise InputError(
            f"the corpus is empty: its {num_documents:,} documents hold no words within the limits"
        )
    return order[keep], dropped


def _append(folder: Path, counts: sp.csr_array) -> np.ndarray:
    """Return the rows' sizes."""
    for name in ("indices", "data"):
        with open(folder / name, "ab") as file:
            file.write(getattr(counts, name).astype(DTYPES[name]))
    return np.diff(counts.indptr)


def _indptr(row_sizes: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([[0], *row_sizes]).cumsum().astype(DTYPES["indptr"])


def _digest(folder: Path) -> str:
    """What `Corpus.digest` would give."""
    digest = hashlib.sha256()
    for name, dtype in DTYPES.items():
        with open(folder / name, "rb") as file:
            while (part := np.fromfile(file, dtype, CHUNK_CELLS)).size:
                digest.update(part.astype(np.float64))
    return digest.hexdigest()
