"""A line `row column count` for each entry, under a header: UCI bag of words, Matrix Market."""

import io
from collections.abc import Iterator
from itertools import islice

import numpy as np
import scipy.io
import scipy.sparse as sp

from topicplate.corpus.counting import require_table_fits
from topicplate.corpus.formats.matrix import parts_of_matrix
from topicplate.corpus.formats.parts import FileOptions, Part, batches, slices
from topicplate.corpus.formats.word_lists import words_for
from topicplate.errors import require_memory
from topicplate.files import Source

type Lines = Iterator[tuple[int, str]]

ENTRY = np.dtype([("row", np.int64), ("column", np.int64), ("count", np.float64)])
BLOCK_LINES = 20_000
PLAIN_BANNERS = [["matrix", "coordinate", field, "general"] for field in ("integer", "real")]


def read_uci(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """The header is three lines: the numbers of documents, words and entries."""
    lines = source.filled_lines()
    num_documents, num_words, num_entries = _sizes(source, list(islice(lines, 3)), 3)
    words = words_for(source, options, num_words)
    blocks = _entries(source, lines, (num_documents, num_words), num_entries)
    if size is None:
        _require_entries_fit(source, num_entries)
    ahead = np.empty(0, ENTRY)  # read, but beyond the documents given so far
    for part in slices(num_documents, size):
        start, stop = part.start, min(part.stop, num_documents)
        pending = [ahead]
        while not (pending[-1]["row"] >= stop).any() and (block := next(blocks, None)) is not None:
            pending.append(block)
        entries = np.concatenate(pending)
        if (entries["row"] < start).any():
            raise source.error("the entries must be in order of document to be read in chunks")
        ahead, entries = entries[entries["row"] >= stop], entries[entries["row"] < stop]
        entries["row"] -= start
        yield Part(counts=_matrix(entries, (stop - start, num_words)), vocabulary=words)


def read_matrix_market(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    lines = source.filled_lines()
    number, first = next(lines, (1, ""))
    mark, *banner = first.lower().split() or [""]
    if mark != "%%matrixmarket":
        raise source.error("expected `%%MatrixMarket matrix coordinate ...`", number)
    lines = (line for line in lines if not line[1].startswith("%"))
    is_dense = "array" in banner
    rows, columns, *declared = _sizes(source, list(islice(lines, 1)), 2 if is_dense else 3)
    _require_entries_fit(source, num_entries := rows * columns if is_dense else declared[0])
    if banner in PLAIN_BANNERS:  # SciPy would read "2,5" as 2, and name no line for a bad count
        blocks = _entries(source, lines, (rows, columns), num_entries)
        matrix = _matrix(np.concatenate([np.empty(0, ENTRY), *blocks]), (rows, columns))
    else:
        if num_entries > source.size:
            raise source.error(f"the header promises {num_entries:,} entries; there are fewer")
        text = source.text().strip() + "\n"
        try:
            matrix = scipy.io.mmread(io.BytesIO(text.encode()), spmatrix=False)
        except (OverflowError, ValueError) as error:
            raise source.error(str(error)) from None
    return parts_of_matrix(source, options, matrix, size)


def _sizes(source: Source, header: list[tuple[int, str]], length: int) -> list[int]:
    fields = [field for _, line in header for field in line.split()]
    if len(fields) != length or not all(f.isdecimal() and len(f) < 30 for f in fields):
        cause = f"expected a header with the {length} sizes of the matrix"
        raise source.error(cause, header[0][0] if header else None)
    sizes = list(map(int, fields))
    require_table_fits(sizes[0], sizes[1], source)
    return sizes


def _require_entries_fit(source: Source, num_entries: int) -> None:
    job = f"{source}, which declares {num_entries:,} entries,"
    require_memory(job, 80 * num_entries, "check its header, or read it in chunks")


def _entries(
    source: Source, lines: Lines, shape: tuple[int, int], promised: int
) -> Iterator[np.ndarray]:
    """Checked blocks of entries, with rows and columns counted from 0."""
    total, last_line = 0, None
    for batch in batches(lines, BLOCK_LINES):
        try:
            entries = _parse([line for _, line in batch])
        except ValueError:
            number = next(number for number, line in batch if not _is_entry(line))
            raise source.error("expected `document word count`", number) from None
        entries["row"] -= 1
        entries["column"] -= 1
        rows, columns, counts = (entries[name] for name in ("row", "column", "count"))
        outside = (rows < 0) | (rows >= shape[0]) | (columns < 0) | (columns >= shape[1])
        faults = {
            f"is outside a matrix of {shape[0]:,} by {shape[1]:,}, counted from 1": outside,
            "has a count that is negative or not finite": ~np.isfinite(counts) | (counts < 0),
            f"is beyond the {promised:,} promised": np.arange(len(batch)) + total >= promised,
        }
        for fault, found in faults.items():
            if found.any():
                number, line = batch[found.argmax()]
                raise source.error(f"the entry `{line.strip()}` {fault}", number)
        total, last_line = total + len(batch), batch[-1][0]
        yield entries
    if total < promised:
        cause = f"the file ends after {total:,} entries, and its header promises {promised:,}"
        raise source.error(cause, last_line)


def _parse(lines: list[str]) -> np.ndarray:
    return np.loadtxt(lines, ENTRY, comments=None, ndmin=1)


def _is_entry(line: str) -> bool:
    try:
        _parse([line])
    except ValueError:
        return False
    return True


def _matrix(entries: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((entries["count"], (entries["row"], entries["column"])), shape)
