"""A line of `word:count` pairs for each document: Blei's LDA-C, and SVMlight."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.counting import require_table_fits
from topicplate.corpus.formats.parts import FileOptions, Part
from topicplate.corpus.formats.word_lists import SHARED_LIST, word_list_of, words_for
from topicplate.files import Source

type Line = tuple[int, list[str]]  # its number, and its pairs
type Words = tuple[str, ...] | None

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

    words, remaining, num_used = words_for(source, options, None), lines(), 0
    while (parsed := _Pairs(source, islice(remaining, size), LDAC)).lines:
        num_used = max(num_used, parsed.last_word + 1)
        yield Part(None, parsed.matrix(0, words, options), words)
    _require_own_list(source, options, words, num_used)


def read_svmlight(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """A line starts with a label. Some programs number the words from 1, and some from 0."""
    labels: list[str] = []
    first_word = options.first_word

    def lines() -> Iterator[Line]:
        nonlocal first_word
        for number, line in source.filled_lines():
            content, _, comment = line.partition("#")
            if first_word is None and (note := re.search("indices are (zero|one)-based", comment)):
                first_word = int(note[1] == "one")  # as scikit-learn writes
            if fields := content.split():
                labels.append("" if ":" in fields[0] else fields.pop(0))
                yield number, [field for field in fields if not field.startswith("qid:")]

    parsed, words = _Pairs(source, lines(), SVMLIGHT), words_for(source, options, None)
    if first_word is None:
        first_word = int(0 not in parsed.words)
        if first_word and words and 0 < parsed.last_word < len(words):
            raise source.error(
                "cannot tell whether words are numbered from 0 or from 1, since neither the "
                "first nor the last occurs; give first_word (--first-word)"
            )
    counts = parsed.matrix(first_word, words, options)
    _require_own_list(source, options, words, parsed.last_word + 1 - first_word)
    if not words and options.first_word is None:  # so that two files agree on what word 7 is
        words = tuple(map(str, range(first_word, first_word + counts.shape[1])))
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce")
    metadata = pd.DataFrame({"label": numbers if numbers.notna().all() else labels})
    return Part(None, counts, words, metadata=metadata).cut(size)


def _require_own_list(source: Source, options: FileOptions, words: Words, num_used: int) -> None:
    """These files declare no number of words, so their last is all that can vouch for a list."""
    path = word_list_of(source, options)
    if (
        words
        and num_used < len(words)
        and not options.vocabulary
        and path == source.path.with_name(SHARED_LIST)
    ):
        raise source.error(
            f"its words stop at {num_used:,}, and {path} lists {len(words):,}; if that list "
            "belongs to it, give it as vocabulary (--vocabulary)"
        )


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
        self.last_word = int(np.max(self.words, initial=-1))

    def matrix(self, first_word: int, listed: Words, options: FileOptions) -> sp.csr_array:
        words, counts = np.asarray(self.words) - first_word, np.asarray(self.counts)
        num_words = len(listed) if listed else max(self.last_word + 1 - first_word, 0)
        if (outside := (words < 0) | (words >= num_words)).any():
            entry, name = (
                outside.argmax(),
                f" ({word_list_of(self.source, options)})" * bool(listed),
            )
            cause = f"word {self.words[entry]} is outside a vocabulary of {num_words:,}{name}"
            raise self.source.error(cause, self._line_of(entry))
        if (bad := ~((counts >= 0) & (counts < np.inf))).any():
            cause = f"the count {counts[bad.argmax()]:g} is negative or not finite"
            raise self.source.error(cause, self._line_of(bad.argmax()))
        require_table_fits(len(self.lines), num_words, self.source)
        return sp.csr_array((counts, words, self.offsets), (len(self.lines), num_words))

    def _line_of(self, entry: np.integer) -> int:
        return self.lines[np.searchsorted(self.offsets, entry, side="right") - 1]
