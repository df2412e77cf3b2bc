"""Texts in plain files: one on each line, MALLET's lines, and SMART's records."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat

import pandas as pd

from topicplate.corpus.formats.parts import FileOptions, Part, batches
from topicplate.files import Source

SMART_TAG = re.compile(r"\.(?:I[ \t]+(\S+)|([A-Z]))\s*")
SMART_COVARIATES = {"A": "authors", "B": "source", "K": "keywords"}


def read_lines(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    return map(Part, batches(_lines(source), size))


def _lines(source: Source) -> Iterator[str]:
    """A blank line is an empty document, unless only blank lines follow it."""
    blanks = 0
    for line in source.lines():
        if line.isspace():
            blanks += 1
        else:
            yield from repeat("", blanks)
            yield line.removesuffix("\n")
            blanks = 0


def read_mallet(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """A name, a label and a text on each line."""

    def fields(number: int, line: str) -> tuple[str, ...]:
        parts = line.split("\t" if line.count("\t") >= 2 else None, 2)
        if len(parts) < 2:
            raise source.error("expected MALLET's `name label text`", number)
        return *(part.strip() for part in parts[:2]), "".join(parts[2:]).strip()

    rows = (fields(number, line) for number, line in source.filled_lines())
    for batch in batches(rows, size):
        ids, labels, texts = zip(*batch, strict=True)
        yield Part(texts, ids=ids, metadata=pd.DataFrame({"label": labels}))


def read_smart(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    """The text of a record is its title and its abstract."""
    for batch in batches(_smart_records(source), size):
        covariates = {
            name: ["".join(fields[tag]).strip() for _, fields in batch]
            for tag, name in SMART_COVARIATES.items()
        }
        yield Part(
            ["".join(fields["T"] + fields["W"]).strip() for _, fields in batch],
            ids=[name for name, _ in batch],
            metadata=pd.DataFrame(covariates),
        )


def _smart_records(source: Source) -> Iterator[tuple[str, dict[str, list[str]]]]:
    name, tag = None, None
    fields: dict[str, list[str]] = defaultdict(list)
    for number, line in enumerate(source.lines(), 1):
        match = SMART_TAG.fullmatch(line)
        if match and match[1]:
            if name is not None:
                yield name, fields
            name, tag, fields = match[1], None, defaultdict(list)
        elif match and name is not None:
            tag = match[2]
        elif tag is not None:
            fields[tag].append(line)
        elif not line.isspace():
            raise source.error(
                "expected SMART's `.I number`, and then a field such as `.W`", number
            )
    if name is not None:
        yield name, fields
