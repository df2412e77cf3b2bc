"""Writing a corpus's counts for other programs."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.columns import other_columns
from topicplate.corpus.corpus import Corpus
from topicplate.corpus.formats.readers import format_by_name, suffix_of
from topicplate.corpus.formats.word_lists import word_list_paths
from topicplate.errors import InputError
from topicplate.files import COMPRESSORS, PathLike, atomic_writes, is_device, spreadsheet_safe


def write_corpus(
    corpus: Corpus, path: PathLike, *, format: str | None = None, metadata: PathLike | None = None
) -> None:
    """Write the counts as ldac, uci, mm, svmlight, npz or csv; the suffix tells, unless given.

    Except in a csv table, the words go to PATH.vocab, where `read_corpus` finds them. `metadata`
    names a CSV file for the ids and the covariates.
    """
    path = Path(path)
    format = writable_format(path, format)
    contents = {path: _table(corpus, path) if format == "csv" else WRITERS[format](corpus.counts)}
    for listing in outputs_of(path, format)[1:]:
        contents[listing] = _word_list(corpus.vocabulary)
    if metadata is not None:
        if Path(metadata).resolve() in map(Path.resolve, contents):
            raise InputError(f"{metadata} cannot hold both the metadata and the counts or words")
        contents[Path(metadata)] = _covariates(corpus, Path(metadata))
    with atomic_writes(*contents) as files:
        for file, (name, pieces) in zip(files, contents.items(), strict=True):
            with COMPRESSORS.get(name.suffix.lower(), nullcontext)(file) as target:
                target.writelines(map(_encoded, pieces))


def writable_format(path: Path, format: str | None) -> str:
    name = format_by_name(path, format)
    if name is None or name not in WRITABLE:
        raise InputError(f"cannot write {path}: its suffix or format must be {', '.join(WRITABLE)}")
    return name


def outputs_of(path: Path, format: str) -> list[Path]:
    """The file of counts, and its word list if it has one."""
    return [path] if format == "csv" or is_device(path) else [path, word_list_paths(path)[0]]


def _encoded(piece: str | bytes) -> bytes:
    return piece if isinstance(piece, bytes) else piece.encode(errors="backslashreplace")


def _documents(counts: sp.csr_array, first_word: int) -> Iterator[list[tuple[int, float]]]:
    """Each document's (word, count) pairs, as Python numbers, which print exactly."""
    for start, stop in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        words = counts.indices[start:stop] + first_word
        yield list(zip(words.tolist(), counts.data[start:stop].tolist(), strict=True))


def _pairs(first: int, pairs: list[tuple[int, float]]) -> str:
    return " ".join([str(first), *(f"{word}:{count}" for word, count in pairs)]) + "\n"


def _svmlight(counts: sp.csr_array) -> Iterator[str]:
    """If the last word is absent it is listed as 0, which shows that numbers start from 1."""
    last = [] if counts[:, -1:].nnz or not counts.shape[1] else [(counts.shape[1], 0)]
    for document, pairs in enumerate(_documents(counts, 1)):
        yield _pairs(0, pairs if document else [*pairs, *last])


def _triples(header: str, counts: sp.csr_array) -> Iterator[str]:
    yield header.format(*counts.shape, counts.nnz)
    for document, pairs in enumerate(_documents(counts, 1), 1):
        yield "".join(f"{document} {word} {count}\n" for word, count in pairs)


def _npz(counts: sp.csr_array) -> Iterator[bytes]:
    sp.save_npz(archive := io.BytesIO(), counts)  # by seeking, which a compressor cannot do
    yield archive.getvalue()


WRITERS: dict[str, Callable[[sp.csr_array], Iterable[str | bytes]]] = {
    "ldac": lambda counts: (_pairs(len(pairs), pairs) for pairs in _documents(counts, 0)),
    "svmlight": _svmlight,
    "uci": partial(_triples, "{}\n{}\n{}\n"),
    "mm": partial(_triples, "%%MatrixMarket matrix coordinate real general\n{} {} {}\n"),
    "npz": _npz,
}
WRITABLE = (*WRITERS, "csv")


def _word_list(vocabulary: tuple[str, ...]) -> Iterator[str]:
    for word in vocabulary:
        if not word or word != word.strip() or "\n" in word or "\r" in word:
            raise InputError(f"a list with a word on each line cannot hold {word!r}")
        yield word + "\n"


def _table(corpus: Corpus, path: Path) -> Iterator[str]:
    yield _row(["id", *corpus.vocabulary], path)
    for name, pairs in zip(corpus.ids, _documents(corpus.counts, 1), strict=True):
        cells: list[Any] = [name] + [0] * len(corpus.vocabulary)
        for column, count in pairs:
            cells[column] = count
        yield _row(cells, path)


def _covariates(corpus: Corpus, path: Path) -> Iterator[str]:
    ids = pd.DataFrame({"id": corpus.ids})
    table = other_columns(pd.concat([ids, corpus.metadata], axis=1))  # a second "id" is numbered
    yield _row(map(str, table), path)
    for row in np.where(table.notna(), table.astype(object), ""):
        yield _row(row, path)


def _row(cells: Iterable[Any], path: Path) -> str:
    text = io.StringIO()
    delimiter = "\t" if suffix_of(path) in ("tsv", "tab") else ","
    safe = (spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in cells)
    # Quoted throughout, since a bare semicolon in a name could pass for the delimiter.
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    writer.writerow(safe)
    return text.getvalue()
