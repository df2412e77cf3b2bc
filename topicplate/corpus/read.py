"""Reading a corpus from a file or a folder."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from topicplate.corpus.chunks import unfiltered
from topicplate.corpus.columns import find_column
from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import LIMITS
from topicplate.corpus.formats.column_types import ColumnTypes
from topicplate.corpus.formats.folder import text_files
from topicplate.corpus.formats.parts import FileOptions
from topicplate.corpus.formats.readers import open_file
from topicplate.corpus.formats.tables import read_table
from topicplate.corpus.formats.word_lists import word_list_paths
from topicplate.corpus.store import Store
from topicplate.corpus.tuples import Tuples
from topicplate.errors import InputError
from topicplate.files import PathLike


def read_corpus(
    path: PathLike,
    *,
    format: str | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    sheet: str | None = None,
    layout: str | None = None,
    vocabulary: PathLike | None = None,
    metadata: Any = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    **options: Any,
) -> Corpus:
    """Read a file of texts or of counts, a folder of text files, or standard input as "-".

    The format follows from the name unless given. A table's other columns become the metadata;
    `decimal` ("point", "comma") and `date_order` ("dmy", "mdy") settle those that read two ways.
    `layout` ("documents-by-words", "words-by-documents") says that a table holds counts.
    `vocabulary` is the word list of a file of counts, if it is not found beside it, and
    `metadata` is a file or a table with a row for each document. `options` are those of
    `Corpus.from_texts`, or for counts those of `Corpus.filter`.
    """
    options |= {"format": format, "text_column": text_column, "id_column": id_column}
    options |= {"sheet": sheet, "layout": layout, "vocabulary": vocabulary, "metadata": metadata}
    options |= {"encoding": encoding, "decimal": decimal, "date_order": date_order}
    limits = {name: options.pop(name, None) for name in LIMITS}
    (corpus,) = unfiltered(path, None, options)
    if corpus.texts is not None:
        return corpus._within_text_limits(**limits)
    given = {name: limit for name, limit in limits.items() if limit is not None}
    return corpus.filter(**given) if given else corpus


def read_tuples(
    path: PathLike,
    *,
    columns: Sequence[str] | None = None,
    weight: str | None = None,
    format: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Tuples:
    """Read a table of tuples for the aspect model. See `Tuples.from_table`."""
    names = [*(columns or []), *([weight] if weight else [])]
    given = FileOptions(format=format, sheet=sheet, encoding=encoding, decimal=decimal)
    with open_file(path, given) as (source, options):
        frames, usual_decimal = read_table(source, options, names, None)
        table = next(iter(frames), pd.DataFrame())
    if table.empty:
        raise InputError(f"{source} is empty: it has no rows")
    table = table.rename(columns={find_column(source, table, [name], True): name for name in names})
    table = table.map(
        lambda cell: unicodedata.normalize("NFKC", cell).strip() if isinstance(cell, str) else cell
    )
    if weight:
        types = ColumnTypes(source, options, usual_decimal)
        types.observe(table[[weight]])
        table[weight] = types.convert(table)[weight]
    return Tuples.from_table(table, columns=columns, weight=weight)


def sources_of(path: Path) -> list[Path]:
    """The files that reading this path may open."""
    if Store.is_at(path):
        return list(path.iterdir())
    if path.is_dir():
        return [path / name for name in text_files(path)[0]]
    return [path, *word_list_paths(path)]
