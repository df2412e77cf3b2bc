"""Files that hold one whole matrix, such as SciPy's npz."""

from collections.abc import Iterator
from typing import Any

import scipy.sparse as sp

from topicplate.corpus.counting import checked_matrix
from topicplate.corpus.formats.archives import opened_as, require_modest_archive
from topicplate.corpus.formats.parts import WORDS_BY_DOCUMENTS, FileOptions, Part, slices
from topicplate.corpus.formats.word_lists import words_for
from topicplate.errors import InputError
from topicplate.files import Source


def read_npz(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    with opened_as(source, "a sparse matrix from scipy.sparse.save_npz") as file:
        require_modest_archive(source, file)
        matrix = sp.load_npz(file)  # which loads no pickle
    return parts_of_matrix(source, options, matrix, size)


def parts_of_matrix(
    source: Source, options: FileOptions, matrix: Any, size: int | None
) -> Iterator[Part]:
    try:
        counts = checked_matrix(matrix.T if options.layout == WORDS_BY_DOCUMENTS else matrix)
    except InputError as error:
        raise source.error(str(error)) from None
    words = words_for(source, options, counts.shape[1])
    for part in slices(counts.shape[0], size):
        yield Part(counts=counts[part], vocabulary=words)
