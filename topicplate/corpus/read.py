"""Reading a corpus from a file or a folder."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from topicplate.corpus.columns import find_column, require_header
from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import LIMITS
from topicplate.corpus.formats.column_types import ColumnTypes
from topicplate.corpus.formats.folder import is_text_file, matrix_of_cells, visible_files
from topicplate.corpus.formats.parts import FileOptions
from topicplate.corpus.formats.readers import open_file
from topicplate.corpus.formats.tables import GRID_FORMATS, read_table
from topicplate.corpus.formats.word_lists import lists_of_cells, word_list_paths
from topicplate.corpus.store import Store, unfiltered
from topicplate.corpus.tuples import Tuples
from topicplate.errors import InputError
from topicplate.files import PathLike


def read_corpus(
    path: PathLike,
    *,
    format: str | None = None,
    header: bool | None = None,
    text_column: str | int | None = None,
    id_column: str | int | None = None,
    sheet: str | None = None,
    layout: str | None = None,
    vocabulary: PathLike | None = None,
    first_word: int | None = None,
    metadata: Any = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    earliest_year: int | None = None,
    **options: Any,
) -> Corpus:
    """Read a file of texts or of counts, a folder of text files, or standard input as "-".

    The format follows from the name unless given. With `header=False` a table's columns go by
    number, from 0. Those beside the text become the metadata; `decimal` ("point", "comma"),
    `date_order` ("dmy", "mdy") and `earliest_year` settle those that read two ways.
    `layout` ("documents-by-words", "words-by-documents") says that a table holds counts.
    `vocabulary` is the word list of a file of counts, if it is not found beside it, and
    `first_word` (0, 1) the number of SVMlight's first. `metadata` is a file or a table with a row
    for each document. `options` are those of `Corpus.from_texts`, or for counts `Corpus.filter`.
    """
    options |= {name: value for name, value in locals().items() if name not in ("path", "options")}
    limits = {name: options.pop(name, None) for name in LIMITS}
    (corpus,) = unfiltered(path, None, options)
    if corpus.texts is not None:
        return corpus._within_text_limits(**limits)
    given = {name: limit for name, limit in limits.items() if limit is not None}
    return corpus.filter(**given) if given else corpus


def read_tuples(
    path: PathLike,
    *,
    columns: Sequence[str | int] | None = None,
    weight: str | int | None = None,
    format: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Tuples:
    """Read a table of tuples for the aspect model. See `Tuples.from_table`."""
    kinds = None if columns is None else list(map(str, columns))
    weight = None if weight is None else str(weight)
    names = [*(kinds or []), *([weight] if weight else [])]
    given = FileOptions(
        format=format, header=header, sheet=sheet, encoding=encoding, decimal=decimal
    )
    with open_file(path, given) as (source, options):
        frames, usual_decimal = read_table(source, options, names, None)
        table = next(iter(frames), pd.DataFrame())
    if table.empty:
        raise InputError(f"{source} is empty: it has no rows")
    if header is None and not names and options.format in GRID_FORMATS:
        require_header(source, table)
    table = table.rename(columns={find_column(source, table, [name], True): name for name in names})
    table = table.map(
        lambda cell: unicodedata.normalize("NFKC", cell).strip() if isinstance(cell, str) else cell
    )
    if weight:
        types = ColumnTypes(source, options, usual_decimal).observe(table[[weight]])
        table[weight] = types.convert(table)[weight]
    return Tuples.from_table(table, columns=kinds, weight=weight)


def sources_of(path: Path) -> list[Path]:
    """The files that reading this path may open."""
    if Store.is_at(path):
        return list(path.iterdir())
    if file := matrix_of_cells(path) if path.is_dir() else path:
        return [file, *word_list_paths(file), *filter(None, lists_of_cells(file))]
    return list(filter(is_text_file, map(path.joinpath, visible_files(path))))
