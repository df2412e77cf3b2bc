"""Files that hold one whole matrix: SciPy's npz, and Matrix Market as single cells come in it."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, dropwhile
from typing import Any

import scipy.io
import scipy.sparse as sp

from topicplate.corpus.columns import made_distinct
from topicplate.corpus.counting import checked_matrix, require_table_fits
from topicplate.corpus.formats.parts import WORDS_BY_DOCUMENTS, FileOptions, Part
from topicplate.corpus.formats.word_lists import lists_of_cells, read_list, words_for
from topicplate.errors import InputError, require_memory
from topicplate.files import Source

COMMENTS = re.compile(rb"(\s*%.*\n)*")
NO_COUNT = re.compile(rb"[^\d\s.eE+-]|-(?<=\s-)(?!0)")


def read_npz(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    with source.open_as("a sparse matrix from scipy.sparse.save_npz") as file:
        matrix = sp.load_npz(file)  # which loads no pickle
    counts = _counts(source, options, matrix)
    return Part(None, counts, words_for(source, options, counts.shape[1])).cut(size)


def read_matrix_market(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    genes, barcodes = lists_of_cells(source.path)
    if genes or barcodes:
        options = replace(options, layout=options.layout or WORDS_BY_DOCUMENTS)
    counts = _counts(source, options, _market_matrix(source))
    if genes and not options.vocabulary:  # an id, then a symbol, which two genes may share
        rows = read_list(source, genes, options, counts.shape[1])
        words: Any = made_distinct(row.split("\t")[:2][-1] for row in rows)
    else:
        words = words_for(source, options, counts.shape[1])
    ids = read_list(source, barcodes, options, counts.shape[0], "cells") if barcodes else None
    return Part(None, counts, words, ids).cut(size)


def require_matrix_fits(source: Source, rows: int, columns: int, num_entries: int) -> None:
    require_table_fits(rows, columns, source)
    job = f"{source}, which declares {num_entries:,} entries,"
    require_memory(job, 80 * num_entries, "check its header, or read it in chunks")


def _market_matrix(source: Source) -> Any:
    """SciPy reads as much of a count as it can, so that 2,5 and an integer 2.5 would both be 2."""
    file, lines = io.BytesIO(), dropwhile(str.isspace, source.lines())
    banner = next(lines, "").strip().lower().replace("integer", "real")
    if not banner.startswith("%%matrixmarket"):
        raise source.error("expected `%%MatrixMarket matrix coordinate ...`", 1)
    file.writelines(map(str.encode, chain(["%%MatrixMarket", banner[14:], "\n"], lines, ["\n"])))
    text = file.getvalue()
    if fault := NO_COUNT.search(text, COMMENTS.match(text).end()):  # type: ignore[union-attr]
        line = text.count(b"\n", 0, fault.start()) + 1
        raise source.error("expected `row column count`, with no negative count", line)
    try:
        rows, columns, num_entries, *_ = scipy.io.mminfo(io.BytesIO(text))
        require_matrix_fits(source, rows, columns, num_entries)
        if num_entries > len(text):
            raise source.error(f"the header promises {num_entries:,} entries; there are fewer")
        return scipy.io.mmread(io.BytesIO(text), spmatrix=False)
    except InputError:
        raise
    except (OverflowError, ValueError) as error:
        raise source.error(str(error)) from None


def _counts(source: Source, options: FileOptions, matrix: Any) -> sp.csr_array:
    try:
        return checked_matrix(matrix.T if options.layout == WORDS_BY_DOCUMENTS else matrix)
    except InputError as error:
        raise source.error(str(error)) from None
