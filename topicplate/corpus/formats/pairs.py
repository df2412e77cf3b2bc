"""A line of `word:count` pairs for each document: Blei's LDA-C, and SVMlight."""

import math
import re
from collections.abc import Iterator
from itertools import starmap

import pandas as pd

from topicplate.corpus.counting import matrix_of_bags, require_table_fits
from topicplate.corpus.formats.parts import FileOptions, Part, batches
from topicplate.corpus.formats.word_lists import require_own_list, words_for
from topicplate.files import Source

type Bag = list[tuple[int, float]]

MAX_WORDS = 2**62


def read_ldac(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """A line starts with the number of its pairs, and words are numbered from 0."""
    words, num_used = words_for(source, options), 0

    def bag(number: int, line: str) -> Bag:
        promised, *pairs = line.split()
        if not promised.isdecimal() or len(promised) > 18:
            raise source.error("expected LDA-C's `M word:count word:count ...`", number)
        if int(promised) != len(pairs):
            raise source.error(f"promises {promised} words but has {len(pairs)}", number)
        return _bag(source, number, pairs, 0, len(words) if words else MAX_WORDS)

    for lines in batches(source.filled_lines(), size):
        counts = matrix_of_bags(starmap(bag, lines), len(words) if words else None)
        num_used = max(num_used, counts.indices.max(initial=-1) + 1)
        yield Part(None, counts, words)
    require_own_list(source, options, words, num_used)


def read_svmlight(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """A line starts with a label. Some programs number the words from 1, and some from 0."""
    words, labels = words_for(source, options), []
    first = _first_word(source, options, len(words or ()))

    def bags() -> Iterator[Bag]:
        for number, line in source.filled_lines():
            if fields := line.partition("#")[0].split():
                labels.append("" if ":" in fields[0] else fields.pop(0))
                pairs = [field for field in fields if not field.startswith("qid:")]
                yield _bag(source, number, pairs, first, len(words) if words else MAX_WORDS)

    counts = matrix_of_bags(bags(), len(words) if words else None)
    require_table_fits(len(labels), counts.shape[1], source)
    require_own_list(source, options, words, counts.indices.max(initial=-1) + 1)
    if not words and options.first_word is None:  # so that two files agree on what word 7 is
        words = tuple(map(str, range(first, first + counts.shape[1])))
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce")
    metadata = pd.DataFrame({"label": numbers if numbers.notna().all() else labels})
    return Part(None, counts, words, metadata=metadata).cut(size)


def _first_word(source: Source, options: FileOptions, num_words: int) -> int:
    """A note tells it, or a word 0, or a word whose number is the length of the word list."""
    if options.first_word is not None:
        return options.first_word
    has_last = False
    for line in source.lines():
        content, _, comment = line.partition("#")
        if note := re.search("indices are (zero|one)-based", comment):  # as scikit-learn writes
            return int(note[1] == "one")
        if re.search(r"(?<!\S)0:", content):
            return 0
        has_last |= re.search(rf"(?<!\S){num_words}:", content) is not None
    if num_words and not has_last:
        cause = "cannot tell whether its words are numbered from 0 or from 1"
        raise source.error(f"{cause}; give first_word (--first-word)")
    return 1


def _bag(source: Source, number: int, pairs: list[str], first_word: int, num_words: int) -> Bag:
    bag = []
    for pair in pairs:
        name, _, value = pair.partition(":")
        try:
            word, count = int(name) - first_word, float(value)
        except ValueError:
            raise source.error(f"expected `word:count`, not {pair[:40]!r}", number) from None
        if not 0 <= word < num_words:
            raise source.error(f"word {name} is outside the vocabulary", number)
        if not 0 <= count < math.inf:
            raise source.error(f"the count {count:g} is negative or not finite", number)
        bag.append((word, count))
    return bag
