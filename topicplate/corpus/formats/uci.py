"""UCI's bag of words: the numbers of documents, words and entries, then a line for each entry."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import scipy.sparse as sp

from topicplate.corpus.formats.matrix import require_matrix_fits
from topicplate.corpus.formats.parts import FileOptions, Part, batches, slices
from topicplate.corpus.formats.word_lists import words_for
from topicplate.files import Source

ENTRY = np.dtype([("row", np.int64), ("column", np.int64), ("count", np.float64)])
BLOCK_LINES = 20_000


def read_uci(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    lines = source.filled_lines()
    sizes = [line.strip() for _, line in islice(lines, 3)]
    if len(sizes) < 3 or not all(text.isdecimal() and len(text) < 30 for text in sizes):
        raise source.error("expected a header with the 3 sizes of the matrix", 1)
    num_documents, num_words, num_entries = map(int, sizes)
    require_matrix_fits(source, num_documents, num_words, 0 if size else num_entries)
    words = words_for(source, options, num_words)
    blocks = _entries(source, lines, (num_documents, num_words), num_entries)
    ahead = np.empty(0, ENTRY)  # read, but beyond the documents given so far
    for part in slices(num_documents, size):
        pending = [ahead]
        while (
            not (pending[-1]["row"] > part.stop).any() and (block := next(blocks, None)) is not None
        ):
            pending.append(block)
        entries = np.concatenate(pending)
        if (entries["row"] <= part.start).any():
            raise source.error("the entries must be in order of document to be read in chunks")
        ahead, entries = entries[entries["row"] > part.stop], entries[entries["row"] <= part.stop]
        cells = entries["row"] - part.start - 1, entries["column"] - 1
        yield Part(
            None,
            sp.csr_array((entries["count"], cells), (part.stop - part.start, num_words)),
            words,
        )


def _entries(
    source: Source, lines: Iterator[tuple[int, str]], shape: tuple[int, int], promised: int
) -> Iterator[np.ndarray]:
    """Checked blocks of entries, whose rows and columns are counted from 1."""
    total, last_line = 0, None
    for batch in batches(lines, BLOCK_LINES):
        if (entries := _parsed([line for _, line in batch])) is None:
            number = next(number for number, line in batch if _parsed([line]) is None)
            raise source.error("expected `document word count`", number)
        rows, columns, counts = entries["row"], entries["column"], entries["count"]
        outside = (rows < 1) | (rows > shape[0]) | (columns < 1) | (columns > shape[1])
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


def _parsed(lines: list[str]) -> np.ndarray | None:
    try:
        return np.loadtxt(lines, ENTRY, comments=None, ndmin=1)
    except ValueError:
        return None
