"""A file's documents as pieces of a corpus, with no word filtered."""

from collections.abc import Iterator
from typing import Any

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.formats.parts import FileOptions
from topicplate.corpus.formats.readers import read_parts
from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError
from topicplate.files import PathLike


def read_pieces(path: PathLike, size: int | None, options: dict[str, Any]) -> Iterator[Corpus]:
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
