"""Reading a file a few documents at a time."""

from collections.abc import Iterator
from typing import Any

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import LIMITS
from topicplate.corpus.store import CHUNK_SIZE, unfiltered
from topicplate.errors import InputError, require_integer
from topicplate.files import PathLike


def read_chunks(
    path: PathLike, *, chunk_size: int = CHUNK_SIZE, **options: Any
) -> Iterator[Corpus]:
    """Yield a file, a folder or a store `chunk_size` documents at a time, with no word filtered.

    Each chunk has its own vocabulary, or the file's word list. `options` are those of
    `read_corpus`, without the frequency limits. A fault is raised when it is reached, so use
    nothing until the last chunk is in.
    """
    require_integer("chunk_size", chunk_size, 1)
    for name in options.keys() & LIMITS:
        raise InputError(f"{name} needs the whole corpus, so it does not apply to chunks")
    return unfiltered(path, chunk_size, options)
