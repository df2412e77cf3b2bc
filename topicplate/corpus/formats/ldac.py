"""Blei's LDA-C format: a line `M word:count ...` for each document, words numbered from 0."""

import math
from array import array
from pathlib import Path

import scipy.sparse as sp

from topicplate.errors import InputError


def parse_ldac(path: Path, text: str, vocabulary_size: int | None) -> sp.csr_array:
    limit = 2**31 if vocabulary_size is None else vocabulary_size
    words, counts, offsets = array("i"), array("d"), [0]
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            promised, *fields = line.split()
            size, cells = int(promised), [field.split(":") for field in fields]
            pairs = [(int(word), float(count)) for word, count in cells]
        except ValueError:
            raise InputError(f"{where}: expected LDA-C's `M word:count word:count ...`") from None
        if size != len(pairs):
            raise InputError(f"{where}: promises {size} words but has {len(pairs)}")
        for word, count in pairs:
            if not 0 <= word < limit:
                raise InputError(f"{where}: word {word} is outside a vocabulary of {limit:,}")
            if not 0 <= count < math.inf:
                raise InputError(f"{where}: the count {count:g} is negative or not finite")
            words.append(word)
            counts.append(count)
        offsets.append(len(words))
    width = max(words, default=-1) + 1 if vocabulary_size is None else vocabulary_size
    return sp.csr_array((counts, words, offsets), (len(offsets) - 1, width))
