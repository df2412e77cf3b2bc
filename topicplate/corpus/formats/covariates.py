"""A separate table of covariates, with a row for each document."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from topicplate.corpus.columns import find_column, find_id_column, other_columns
from topicplate.corpus.counting import checked_table
from topicplate.corpus.formats.names import format_by_name
from topicplate.corpus.formats.parts import FileOptions, Part, slices
from topicplate.corpus.formats.tables import typed_parts
from topicplate.errors import InputError
from topicplate.files import as_typed, open_source

type Rows = tuple[list[str] | None, pd.DataFrame]  # ids, if there are any, and covariates


def with_covariates(
    name: object, parts: Iterator[Part], options: FileOptions, has_id_column: bool, size: int | None
) -> Iterator[Part]:
    """Join `options.metadata` to the documents. `has_id_column`: the documents' file has it."""
    is_file = isinstance(options.metadata, str | PathLike)
    title = options.metadata if is_file else "metadata"

    def choose(table: pd.DataFrame) -> list[Any]:
        if has_id_column and options.id_column:
            return [find_column(title, table, [options.id_column], required=False)]
        return [find_id_column(title, table, options.id_column)]

    tables = (_of_file if is_file else _of_frame)(options, choose, size)
    num_documents = num_rows = 0
    for part, rows in zip_longest(parts, tables):
        num_documents += 0 if part is None else part.size
        num_rows += 0 if rows is None else len(rows[1])
        if num_documents == num_rows:  # else go on counting, to say by how much they differ
            yield _joined(part, rows, title, name)
    if num_documents != num_rows:
        raise InputError(
            f"{title} has {num_rows:,} rows for the {num_documents:,} documents of {name}; "
            "it needs a header, and then a row for each document"
        )


def _of_file(options: FileOptions, choose: Any, size: int | None) -> Iterator[Rows]:
    format = format_by_name(Path(options.metadata), None) or "csv"
    with open_source(options.metadata, options.encoding) as source:
        options = replace(options, format=format, sheet=None)
        id_names = [options.id_column or "id"]
        for (ids,), table in typed_parts(source, options, id_names, choose, size):
            yield ids, _unmarked(table) if format == "csv" else table


def _unmarked(table: pd.DataFrame) -> pd.DataFrame:
    """Take off the apostrophes that `write_corpus` puts before texts such as @ann."""
    texts = [name for name in table if pd.api.types.is_string_dtype(table[name])]
    table[texts] = table[texts].map(as_typed)
    return table.rename(columns=as_typed)


def _of_frame(options: FileOptions, choose: Any, size: int | None) -> Iterator[Rows]:
    table = checked_table(options.metadata)
    (id_name,) = choose(table)
    for part in slices(len(table), size):
        rows = table.iloc[part]
        ids = None if id_name is None else list(map(str, rows[id_name]))
        yield ids, other_columns(rows, id_name)


def _joined(part: Part, rows: Rows, title: object, name: object) -> Part:
    ids, table = rows[0], rows[1].reset_index(drop=True)
    for ours, theirs in zip(part.ids or (), ids or (), strict=False):
        if ours != theirs:
            raise InputError(
                f"{title} has the id {theirs!r} where {name} has {ours!r}; "
                "its rows must be in the order of the documents"
            )
    if part.metadata is not None:
        own = other_columns(part.metadata.reset_index(drop=True), *table)
        table = pd.concat([own, table], axis=1)
    return part._replace(ids=part.ids or ids, metadata=table)
