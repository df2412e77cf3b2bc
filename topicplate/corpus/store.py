"""Counts on disk, for a corpus larger than memory."""

import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import LIMITS
from topicplate.corpus.limits import Dropped
from topicplate.corpus.store_files import DTYPES, HEADER, IDS, read_header, read_rows, spans, write
from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, require_integer, require_memory
from topicplate.files import PathLike
lazy from topicplate.corpus.pieces import read_pieces

CHUNK_SIZE = 20_000  # documents
RUNS = 64  # a minibatch is this many runs of documents, from all over the store


class Store:
    """`tp.Store(folder)` opens one, and `Store.build` makes one. Slicing gives a Corpus."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        try:
            header = read_header(self.folder)
            self.vocabulary: tuple[str, ...] = tuple(header["vocabulary"])
            self.num_tokens, self._digest = float(header["num_tokens"]), str(header["digest"])
            saved = header["preprocessing"] or {}
            fields: Any = {key: tuple(v) if isinstance(v, list) else v for key, v in saved.items()}
            self.preprocessing = Preprocessing(**fields) if fields else None
            numbers = header["word_numbers"]
            self.word_numbers = numbers and np.array(numbers, int).reshape(len(self.vocabulary))
            self.dropped = tuple(Dropped(*kind) for kind in header["dropped"])
            self.indptr = np.fromfile(self.folder / "indptr", DTYPES["indptr"])
            self.num_cells = int(self.indptr[-1])
            sizes = {(self.folder / name).stat().st_size for name in ("indices", "data")}
            is_ordered = self.indptr[0] == 0 and (np.diff(self.indptr) >= 0).all()
            is_whole = sizes == {4 * self.num_cells} and len(self) == header["num_documents"]
            if not (is_whole and is_ordered):
                raise ValueError("its files disagree")
        except InputError:
            raise
        except (FileNotFoundError, NotADirectoryError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{folder} is not a store, or is damaged ({error})") from None

    @classmethod
    def build(cls, source: PathLike | Iterable[Corpus], folder: PathLike, **options: Any) -> Store:
        """Read a file a piece at a time, or take the pieces; each may have its own vocabulary.

        `options` are those of `read_corpus`. Pieces take only the frequency limits, and keep all
        their words without them. The folder appears only once it is complete.
        """
        folder = Path(folder)
        if folder.exists() or not folder.resolve().parent.is_dir():
            raise InputError(f"a store needs a new folder within one that exists; not {folder}")
        limits = {name: options.pop(name, None) for name in LIMITS}
        is_raw = isinstance(source, str | os.PathLike) and not cls.is_at(source)
        if isinstance(source, str | os.PathLike):
            require_integer("chunk_size", size := options.pop("chunk_size", CHUNK_SIZE), 1)
            source = unfiltered(source, size, options)
        elif options:
            raise InputError(f"{next(iter(options))} applies to a file, not to pieces of a corpus")
        with tempfile.TemporaryDirectory(prefix=".topicplate-", dir=folder.parent) as scratch:
            draft = Path(scratch) / "store"
            draft.mkdir()
            pieces = [source] if isinstance(source, Corpus) else source
            write(draft, Path(scratch), pieces, limits, is_raw)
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

    def __str__(self) -> str:
        return "\n  ".join([repr(self), *map(str, self.dropped)])

    def __getitem__(self, documents: slice) -> Corpus:
        if not isinstance(documents, slice) or documents.step not in (None, 1):
            raise InputError("a store is read by a slice, as store[:1000]")
        start, stop, _ = documents.indices(len(self))
        with open(self.folder / IDS, "rb") as id_lines:
            return self._load(start, max(start, stop), islice(id_lines, start, None))

    def _chunks(self, size: int) -> Iterator[Corpus]:
        """Unlike a series of slices, this goes through the ids only once."""
        with open(self.folder / IDS, "rb") as id_lines:
            for start in range(0, len(self), size):
                yield self._load(start, min(start + size, len(self)), id_lines)

    def _load(self, start: int, stop: int, id_lines: Iterator[bytes]) -> Corpus:
        cells = self.indptr[stop] - self.indptr[start]
        require_memory("loading these documents", 60 * cells, "fit the store by VariationalBayes")
        corpus = Corpus.from_counts(
            self.counts(start, stop), self.vocabulary, ids=self._next_ids(id_lines, stop - start)
        )
        return dataclasses.replace(
            corpus, preprocessing=self.preprocessing, word_numbers=self.word_numbers
        )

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
        with open(self.folder / IDS, "rb") as id_lines:
            return self._next_ids(id_lines, len(self))

    def digest(self) -> str:
        return self._digest

    @property
    def empty_documents(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.indptr) == 0)

    def lengths(self) -> np.ndarray:
        return np.concatenate(
            [self.counts(*span).sum(1, np.float64) for span in spans(self.indptr)]
        )

    def counts(self, start: int, stop: int) -> sp.csr_array:
        table = read_rows(self.folder, self.indptr, start, stop, len(self.vocabulary))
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
            runs = [(start, min(start + length, len(self))) for start in sorted(chosen.tolist())]
            rows = np.concatenate([np.arange(*run) for run in runs])
            yield rows, sp.vstack([self.counts(*run) for run in runs], "csr")

    def _next_ids(self, id_lines: Iterator[bytes], number: int) -> tuple[str, ...]:
        lines = b",".join(islice(id_lines, number))
        try:
            if len(ids := json.loads(b"[%b]" % lines)) == number:
                return tuple(ids)
        except ValueError:
            pass
        raise InputError(f"the store {self.folder} is damaged: its ids do not match its documents")


def unfiltered(path: PathLike, size: int | None, options: dict[str, Any]) -> Iterator[Corpus]:
    """A file or a store in chunks of `size` documents, or with None in one chunk."""
    if not Store.is_at(path):  # a store would pass for a folder of texts
        return read_pieces(path, size, options)
    for name in (name for name, value in options.items() if value is not None):
        raise InputError(f"{name} does not apply to the store {path}")
    store = Store(path)
    return store._chunks(size or len(store))
