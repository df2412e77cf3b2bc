"""Reading a file a few documents at a time."""

from collections.abc import Iterator
from typing import Any

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import LIMITS
from topicplate.corpus.formats.parts import FileOptions
from topicplate.corpus.formats.readers import read_parts
from topicplate.corpus.store import Store
from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, require_integer
from topicplate.files import PathLike


def read_chunks(path: PathLike, *, chunk_size: int = 20_000, **options: Any) -> Iterator[Corpus]:
    """Yield a file, a folder or a store `chunk_size` documents at a time, with no word filtered.

    Each chunk has its own vocabulary, or the file's word list. `options` are those of
    `read_corpus`, without the frequency limits. A fault is raised when it is reached, so use
    nothing until the last chunk is in.
    """
    require_integer("chunk_size", chunk_size, 1)
    for name in options.keys() & LIMITS:
        raise InputError(f"{name} needs the whole corpus, so it does not apply to chunks")
    return unfiltered(path, chunk_size, options)


def unfiltered(path: PathLike, size: int | None, options: dict[str, Any]) -> Iterator[Corpus]:
    """Chunks of `size` documents, or with None one chunk of them all."""
    if Store.is_at(path):  # which would otherwise pass for a folder of texts
        for name in (name for name, value in options.items() if value is not None):
            raise InputError(f"{name} does not apply to the store {path}")
        store = Store(path)
        yield from store._chunks(size or len(store))
        return
    file_options = FileOptions.take_from(options)
    preprocessing = Preprocessing.choose(**options)
    start = 0
    for part in read_parts(path, file_options, options.keys(), size):
        ids = part.ids or range(start, start + part.size)
        start += part.size
        if part.texts is not None:
            yield Corpus._from_texts(part.texts, preprocessing, ids, part.metadata)
            continue
        try:
            corpus = Corpus.from_counts(
                part.counts, part.vocabulary, ids=ids, metadata=part.metadata
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        yield corpus
