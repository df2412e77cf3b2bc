"""Texts in plain files: one on each line, alone or after MALLET's name and label."""

from collections.abc import Iterator
from itertools import islice, repeat

import pandas as pd

from topicplate.corpus.columns import is_prose
from topicplate.corpus.formats.grid import SAMPLE_ROWS
from topicplate.corpus.formats.parts import FileOptions, Part, batches
from topicplate.files import Source


def read_lines(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    return map(Part, batches(_lines(source), size))


def _lines(source: Source) -> Iterator[str]:
    """A blank line is an empty document, unless only blank lines follow it."""
    last = 0
    for number, line in source.filled_lines():
        yield from repeat("", number - last - 1)
        yield line.removesuffix("\n")
        last = number


def read_mallet(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """Spaces or tabs part the name, the label and the text, which may have tabs of its own."""
    head = [line.split("\t") for _, line in islice(source.filled_lines(), SAMPLE_ROWS)]
    has_labels = all(len(cells) > 2 for cells in head) and len({c[1] for c in head}) < len(head)

    def fields(number: int, line: str) -> list[str]:
        parts = line.split("\t", 2)
        # Three words before a tab are the name, the label and some text, unless labels follow.
        is_tabbed = has_labels or (len(parts[0].split()) < 3 and not is_prose(parts[1:2]))
        if len(parts) < 3 or not is_tabbed:
            parts = line.split(None, 2)
        if len(parts) < 2:
            raise source.error("expected MALLET's `name label text`", number)
        return [part.strip() for part in [*parts, ""][:3]]

    for batch in batches((fields(*line) for line in source.filled_lines()), size):
        ids, labels, texts = zip(*batch, strict=True)
        yield Part(texts, ids=ids, metadata=pd.DataFrame({"label": labels}))
