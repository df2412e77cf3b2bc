"""A separate table of covariates, with a row for each document."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import pandas as pd

from topicplate.corpus.columns import find_column, find_id_column, other_columns
from topicplate.corpus.counting import checked_table
from topicplate.corpus.formats.parts import FileOptions, Part, slices
from topicplate.corpus.formats.tables import typed_parts
from topicplate.errors import InputError
from topicplate.files import as_typed, open_source


def with_covariates(
    name: object, parts: Iterator[Part], options: FileOptions, has_id_column: bool, size: int | None
) -> Iterator[Part]:
    """Join `options.metadata`, which is a file if `options.format` is set, to the documents.

    `has_id_column`: their own file has `options.id_column`, so the metadata need not.
    """
    title = options.metadata if options.format else "metadata"

    def choose(table: pd.DataFrame) -> tuple[None, Any]:
        if has_id_column and options.id_column is not None:
            return None, find_column(title, table, [options.id_column], required=False)
        return None, find_id_column(title, table, options.id_column)

    tables = (_of_file if options.format else _of_frame)(options, choose, size)
    num_documents = num_rows = 0
    for part, rows in zip_longest(parts, tables):
        num_documents += 0 if part is None else part.size
        num_rows += 0 if rows is None else len(rows[1])
        if num_documents == num_rows:  # else go on counting, to say by how much they differ
            yield _joined(part, rows[0], rows[1].reset_index(drop=True), title, name)
    if num_documents != num_rows:
        raise InputError(
            f"{title} has {num_rows:,} rows for the {num_documents:,} documents of {name}; "
            "it needs a header, and then a row for each document"
        )


def _of_file(options: FileOptions, choose: Any, size: int | None) -> Iterator[tuple[Any, Any]]:
    with open_source(options.metadata, options.encoding) as source:
        for part in typed_parts(source, options, [str(options.id_column or "id")], choose, size):
            table: Any = part.metadata
            if options.format == "csv":  # `write_corpus` puts an apostrophe before @ann
                texts = [name for name in table if table[name].dtype == "str"]
                table[texts] = table[texts].map(as_typed, na_action="ignore")
                table = table.rename(columns=as_typed)
            yield part.ids, table


def _of_frame(options: FileOptions, choose: Any, size: int | None) -> Iterator[tuple[Any, Any]]:
    _, id_name = choose(table := checked_table(options.metadata))
    for rows in (table.iloc[part] for part in slices(len(table), size)):
        yield (
            None if id_name is None else list(map(str, rows[id_name])),
            other_columns(rows, id_name),
        )


def _joined(part: Part, ids: Any, table: pd.DataFrame, title: object, name: object) -> Part:
    claimed = ids or map(str, table.get("id", ()))  # even ids that repeat show the order
    for ours, theirs in zip(part.ids or (), claimed, strict=False):
        if ours != theirs:
            raise InputError(
                f"{title} has the id {theirs!r} where {name} has {ours!r}; "
                "its rows must be in the order of the documents"
            )
    if part.metadata is not None:
        own = other_columns(part.metadata.reset_index(drop=True), *table)
        table = pd.concat([own, table], axis=1)
    return part._replace(ids=part.ids or ids, metadata=table)
