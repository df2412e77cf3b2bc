"""Counts on disk, for a corpus larger than memory.

A store is a folder: the three arrays of a CSR table as raw little-endian files, the documents'
ids as JSON Lines, and header.json, which has the rest.
"""

import dataclasses
import hashlib
import json
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus, default_limits
from topicplate.corpus.counting import within_limits
from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, require_memory, warn
from topicplate.files import PathLike

VERSION = 1
HEADER, IDS = "header.json", "ids.jsonl"
DTYPES = {"indptr": "<i8", "indices": "<i4", "data": "<f4"}
RUNS = 64  # a minibatch is this many runs of documents, from all over the store
CHUNK_CELLS = 2_000_000


class Store:
    """`tp.Store(folder)` opens one, and `Store.build` makes one. Slicing gives a Corpus."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        try:
            header = json.loads((self.folder / HEADER).read_text())
            if header["version"] > VERSION:
                raise InputError(f"the store {folder} has a newer format; upgrade topicplate")
            self.vocabulary: tuple[str, ...] = tuple(header["vocabulary"])
            self.num_tokens, self._digest = float(header["num_tokens"]), str(header["digest"])
            saved = header["preprocessing"] or {}
            fields: Any = {key: tuple(v) if isinstance(v, list) else v for key, v in saved.items()}
            self.preprocessing = Preprocessing(**fields) if fields else None
            self.indptr = np.fromfile(self.folder / "indptr", DTYPES["indptr"])
            self.num_cells = int(self.indptr[-1])
            sizes = {(self.folder / name).stat().st_size for name in ("indices", "data")}
            is_ordered = self.indptr[0] == 0 and (np.diff(self.indptr) >= 0).all()
            if (
                sizes != {4 * self.num_cells}
                or len(self) != header["num_documents"]
                or not is_ordered
            ):
                raise ValueError("its files disagree")
        except InputError:
            raise
        except (FileNotFoundError, NotADirectoryError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{folder} is not a store, or is damaged ({error})") from None

    @classmethod
    def build(
        cls, source: PathLike | Iterable[Corpus], folder: PathLike, **options: Any
    ) -> "Store":
        """Read a file a piece at a time, or take the pieces; each may have its own vocabulary.

        `options` are those of `read_corpus`. The folder appears only once it is complete.
        """
        from topicplate.corpus.chunks import read_chunks

        folder = Path(folder)
        if folder.exists() or not folder.resolve().parent.is_dir():
            raise InputError(f"a store needs a new folder within one that exists; not {folder}")
        limits = {name: options.pop(name, None) for name in ("min_df", "max_df", "max_words")}
        if isinstance(source, str | os.PathLike):
            source = read_chunks(source, **options)
        elif options:
            raise InputError(f"{next(iter(options))} applies to a file, not to pieces of a corpus")
        with tempfile.TemporaryDirectory(prefix=".topicplate-", dir=folder.parent) as scratch:
            draft = Path(scratch) / "store"
            draft.mkdir()
            _write(draft, [source] if isinstance(source, Corpus) else source, limits)
            shutil.move(draft, folder)
        return cls(folder)

    @staticmethod
    def is_at(path: PathLike) -> bool:
        return all((Path(path) / name).is_file() for name in (HEADER, "indptr"))

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __repr__(self) -> str:
        sizes = f"{len(self):,} documents, {len(self.vocabulary):,} words"
        return f"Store({sizes}, {self.num_tokens:,.0f} tokens)"

    def __getitem__(self, documents: slice) -> Corpus:
        if not isinstance(documents, slice) or documents.step not in (None, 1):
            raise InputError("a store is read by a slice, as store[:1000]")
        start, stop, _ = documents.indices(len(self))
        cells = self.indptr[stop] - self.indptr[start]
        require_memory("loading these documents", 60 * cells, "fit the store by VariationalBayes")
        corpus = Corpus.from_counts(
            self.counts(start, stop), self.vocabulary, ids=self._ids(start, stop)
        )
        return dataclasses.replace(corpus, preprocessing=self.preprocessing)

    def shard(self, number: int, num_shards: int) -> Corpus:
        """One of several runs of documents that have about as many cells each."""
        if num_shards > len(self):
            raise InputError(
                f"{len(self):,} documents cannot be shared among {num_shards} processes"
            )
        order = np.arange(num_shards + 1)
        cuts = np.searchsorted(self.indptr, order * self.num_cells / num_shards) - order
        cuts[-1] = len(self)
        cuts = np.maximum.accumulate(cuts).clip(0, len(self) - num_shards) + order  # none is empty
        return self[cuts[number] : cuts[number + 1]]

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return self._ids(0, len(self))

    def digest(self) -> str:
        return self._digest

    @property
    def empty_documents(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.indptr) == 0)

    def lengths(self) -> np.ndarray:
        return np.concatenate(
            [self.counts(*span).sum(1, np.float64) for span in _spans(self.indptr)]
        )

    def counts(self, start: int, stop: int) -> sp.csr_array:
        table = _read(self.folder, self.indptr, start, stop, len(self.vocabulary))
        is_sound = table.indices.view(np.uint32).max(initial=0) < len(self.vocabulary)
        if not is_sound or not ((table.data > 0) & (table.data < np.inf)).all():
            raise InputError(f"the store {self.folder} is damaged in documents {start} to {stop}")
        return table

    def batches(
        self, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, sp.csr_array]]:
        """One pass in random order: the rows of at most `size` documents, and their counts."""
        length = max(size // RUNS, 1)
        starts = rng.permutation(np.arange(0, len(self), length))
        for chosen in np.array_split(starts, -(-len(starts) // (size // length))):
            spans = [(start, min(start + length, len(self))) for start in np.sort(chosen)]
            rows = np.concatenate([np.arange(*span) for span in spans])
            yield rows, sp.vstack([self.counts(*span) for span in spans], "csr")

    def _ids(self, start: int, stop: int) -> tuple[str, ...]:
        with open(self.folder / IDS, "rb") as file:
            lines = b",".join(islice(file, start, stop))
        try:
            if len(ids := json.loads(b"[%b]" % lines)) == max(stop - start, 0):
                return tuple(ids)
        except ValueError:
            pass
        raise InputError(f"the store {self.folder} is damaged: its ids do not match its documents")


def _read(folder: Path, indptr: np.ndarray, start: int, stop: int, width: int) -> sp.csr_array:
    """By reading, not mapping: mapped pages would count as the process's memory."""
    first, size = int(indptr[start]), int(indptr[stop] - indptr[start])
    data, indices = (
        np.fromfile(folder / n, DTYPES[n], size, offset=4 * first) for n in ("data", "indices")
    )
    return sp.csr_array(
        (
            data,
            indices,
            (indptr[start : stop + 1] - first).astype(np.int32 if size < 2**31 else np.int64),
        ),
        (stop - start, width),
    )


def _spans(indptr: np.ndarray) -> list[tuple[int, int]]:
    cuts = np.searchsorted(indptr, np.arange(0, indptr[-1] + 1, CHUNK_CELLS))
    cuts = np.unique([*cuts, len(indptr) - 1]).tolist()
    return list(pairwise(cuts))


def _append(folder: Path, counts: sp.csr_array) -> np.ndarray:
    """Return the rows' sizes."""
    for name in ("indices", "data"):
        with open(folder / name, "ab") as file:
            file.write(getattr(counts, name).astype(DTYPES[name]))
    return np.diff(counts.indptr)


def _digest(folder: Path) -> str:
    """What `Corpus.digest` would give."""
    digest = hashlib.sha256()
    for name, dtype in DTYPES.items():
        with open(folder / name, "rb") as file:
            while (part := np.fromfile(file, dtype, CHUNK_CELLS)).size:
                digest.update(part.astype(np.float64))
    return digest.hexdigest()


def _write(folder: Path, pieces: Iterable[Corpus], limits: dict[str, Any]) -> None:
    """The source is read once, into counts of all words. Those are filtered and renumbered."""
    raw, sizes = folder.parent, [np.zeros(1, np.int64)]
    index: dict[str, int] = defaultdict(count().__next__)
    frequencies, preprocessing = np.zeros((2, 0)), None  # in documents, and in tokens
    with open(folder / IDS, "w") as ids:
        for piece in pieces:
            if not isinstance(piece, Corpus):
                raise InputError(f"each piece must be a Corpus, not {type(piece).__name__}")
            if len(sizes) == 1 and len(piece.metadata.columns):
                warn(f"a store keeps no metadata: {list(piece.metadata.columns)[:10]} is left out")
            counts, preprocessing = piece.counts, piece.preprocessing
            if counts.dtype.kind == "i" and counts.data.max(initial=0) > 2**24:
                raise InputError("a store holds counts of up to 2^24 for a word in a document")
            columns = np.array([index[word] for word in piece.vocabulary], np.int64)
            frequencies = np.pad(frequencies, ((0, 0), (0, len(index) - frequencies.shape[1])))
            frequencies[:, columns] += (
                np.bincount(counts.indices, minlength=len(columns)),
                counts.sum(0),
            )
            renumbered = counts.data, columns[counts.indices], counts.indptr
            sizes.append(_append(raw, sp.csr_array(renumbered, (len(piece), len(index)))))
            ids.writelines(f"{json.dumps(name)}\n" for name in piece.ids)
    indptr, words = np.concatenate(sizes).cumsum(), np.array(list(index), object)
    num_documents, is_text = len(indptr) - 1, preprocessing is not None
    min_df, max_df = default_limits(num_documents) if is_text else (0, 1.0)
    order = np.argsort(words) if is_text else np.arange(len(words))
    given: Any = {"min_df": min_df, "max_df": max_df} | {
        name: limit for name, limit in limits.items() if limit is not None
    }
    kept = order[
        within_limits(frequencies[0, order], frequencies[1, order], num_documents, **given)
    ]
    if not frequencies[1, kept].any():
        raise InputError(
            f"the corpus is empty: its {num_documents:,} documents hold no words within the limits"
        )
    sizes = sizes[:1]
    for span in _spans(indptr):
        sizes.append(
            _append(folder, _read(raw, indptr, *span, len(words))[:, kept].sorted_indices())
        )
    np.concatenate(sizes).cumsum().astype(DTYPES["indptr"]).tofile(folder / "indptr")
    header = {
        "version": VERSION,
        "num_documents": num_documents,
        "num_tokens": frequencies[1, kept].sum(),
        "digest": _digest(folder),
        "preprocessing": preprocessing and dataclasses.asdict(preprocessing),
        "vocabulary": words[kept].tolist(),
    }
    (folder / HEADER).write_text(json.dumps(header))
