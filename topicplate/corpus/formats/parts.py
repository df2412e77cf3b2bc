"""What the readers of all formats are asked, and what they give back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from topicplate.errors import InputError, require_choice, require_integer, require_number
from topicplate.files import PathLike

DOCUMENTS_BY_WORDS, WORDS_BY_DOCUMENTS = LAYOUTS = ("documents-by-words", "words-by-documents")


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read a file. docs/formats.md describes each option."""

    format: str | None = None
    header: bool | None = None
    text_column: str | int | None = None
    id_column: str | int | None = None
    sheet: str | None = None
    layout: str | None = None
    vocabulary: PathLike | None = None
    first_word: int | None = None
    metadata: Any = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    earliest_year: int | None = None

    def __post_init__(self) -> None:
        choices = {"layout": LAYOUTS, "decimal": ("point", "comma"), "date_order": ("dmy", "mdy")}
        for name, allowed in choices.items():
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), allowed)
        for name, (low, high) in {"first_word": (0, 1), "earliest_year": (1000, 2900)}.items():
            if getattr(self, name) is not None:
                require_integer(name, getattr(self, name), low)
                require_number(name, getattr(self, name), low, high)
        if not isinstance(self.header, bool | None):  # to pandas, 0 means that there is one
            raise InputError(f"header must be True or False, not {self.header!r}")

    @classmethod
    def take_from(cls, options: dict[str, Any]) -> FileOptions:
        return cls(**{f.name: options.pop(f.name) for f in fields(cls) if f.name in options})


class Part(NamedTuple):
    """Successive documents of a file: either texts, or counts with their vocabulary."""

    texts: Sequence[str] | None = None
    counts: Any = None
    vocabulary: Sequence[str] | None = None
    ids: Sequence[Any] | None = None
    metadata: pd.DataFrame | None = None

    @property
    def size(self) -> int:
        return self.counts.shape[0] if self.texts is None else len(self.texts)

    def cut(self, size: int | None) -> Iterator[Part]:
        """Counts that had to be read whole, in parts."""
        for rows in slices(self.size, size):
            metadata = None if self.metadata is None else self.metadata.iloc[rows]
            yield Part(
                None, self.counts[rows], self.vocabulary, self.ids and self.ids[rows], metadata
            )


def batches[T](items: Iterable[T], size: int | None) -> Iterator[list[T]]:
    """Lists of `size` items. Here and in every reader, a size of None means all at once."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def slices(length: int, size: int | None) -> Iterator[slice]:
    step = size or max(length, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
