"""A line of `word:count` pairs for each document: Blei's LDA-C, and SVMlight."""

import math
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.counting import require_table_fits
from topicplate.corpus.formats.parts import FileOptions, Part, slices
from topicplate.corpus.formats.word_lists import WordList, read_word_list
from topicplate.files import Source

type Line = tuple[int, list[str]]  # its number, and its pairs

LDAC = "LDA-C's `M word:count word:count ...`"
SVMLIGHT = "SVMlight's `label word:count word:count ...`"


def read_ldac(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """A line starts with the number of its pairs, and words are numbered from 0."""

    def lines() -> Iterator[Line]:
        for number, line in source.filled_lines():
            promised, *pairs = line.split()
            if not promised.isdecimal() or len(promised) > 18:
                raise source.error(f"expected {LDAC}", number)
            if int(promised) != len(pairs):
                raise source.error(f"promises {promised} words but has {len(pairs)}", number)
            yield number, pairs

    listing, remaining = read_word_list(source, options), lines()
    while (parsed := _Pairs(source, islice(remaining, size), LDAC)).lines:
        yield Part(counts=parsed.matrix(0, listing), vocabulary=listing and listing.words)


def read_svmlight(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """A line starts with a label. Words are numbered from 1, or from 0 if there is a word 0."""
    labels: list[str] = []
    says_from_zero = False

    def lines() -> Iterator[Line]:
        nonlocal says_from_zero
        for number, line in enumerate(source.lines(), 1):
            content, _, comment = line.partition("#")
            says_from_zero |= "indices are zero-based" in comment  # as scikit-learn writes
            if fields := content.split():
                labels.append("" if ":" in fields[0] else fields.pop(0))
                yield number, [field for field in fields if not field.startswith("qid:")]

    parsed, listing = _Pairs(source, lines(), SVMLIGHT), read_word_list(source, options)
    counts = parsed.matrix(0 if says_from_zero or 0 in parsed.words else 1, listing)
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce")
    metadata = pd.DataFrame({"label": numbers if numbers.notna().all() else labels})
    for part in slices(len(labels), size):
        yield Part(None, counts[part], listing and listing.words, metadata=metadata[part])


class _Pairs:
    def __init__(self, source: Source, lines: Iterable[Line], form: str) -> None:
        self.source, self.lines, self.offsets = source, array("q"), array("q", [0])
        self.words, self.counts = array("q"), array("d")
        for number, pairs in lines:
            try:
                for pair in pairs:
                    word, _, count = pair.partition(":")
                    self.words.append(int(word))
                    self.counts.append(float(count))
            except OverflowError, ValueError:
                raise source.error(f"expected {form}, not {pair[:40]!r}", number) from None
            self.lines.append(number)
            self.offsets.append(len(self.words))

    def matrix(self, first_word: int, listing: WordList | None) -> sp.csr_array:
        words, counts = np.asarray(self.words) - first_word, np.asarray(self.counts)
        num_words = len(listing.words) if listing else int(words.max(initial=-1)) + 1
        if (outside := (words < 0) | (words >= num_words)).any():
            entry, name = outside.argmax(), f" ({listing.name})" if listing else ""
            cause = f"word {self.words[entry]} is outside a vocabulary of {num_words:,}{name}"
            raise self.source.error(cause, self._line_of(entry))
        if (bad := ~((counts >= 0) & (counts < math.inf))).any():
            cause = f"the count {counts[bad.argmax()]:g} is negative or not finite"
            raise self.source.error(cause, self._line_of(bad.argmax()))
        require_table_fits(len(self.lines), num_words, self.source)
        return sp.csr_array((counts, words, self.offsets), (len(self.lines), num_words))

    def _line_of(self, entry: np.integer) -> int:
        return self.lines[np.searchsorted(self.offsets, entry, side="right") - 1]
