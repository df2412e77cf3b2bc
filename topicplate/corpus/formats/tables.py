"""Tables with named columns, in whichever format: their texts, ids and covariates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from topicplate.corpus.columns import (
    PROSE_ROWS,
    find_id_column,
    find_text_column,
    other_columns,
    text_names,
)
from topicplate.corpus.formats.column_types import ColumnTypes
from topicplate.corpus.formats.delimited import read_delimited
from topicplate.corpus.formats.grid import Grid, frames_of
from topicplate.corpus.formats.json_records import json_frames
from topicplate.corpus.formats.parquet import parquet_frames
from topicplate.corpus.formats.parts import FileOptions, Part
from topicplate.corpus.formats.xlsx import read_workbook
from topicplate.errors import InputError, require_choice
from topicplate.files import Source, as_typed

GRID_FORMATS = ("csv", "plain-tsv", "xlsx")
TABLE_FORMATS = (*GRID_FORMATS, "json", "parquet")


class Table(NamedTuple):
    frames: Iterable[pd.DataFrame]
    usual_decimal: str | None = "point"


def read_grid(source: Source, options: FileOptions, known_names: Sequence[str]) -> Grid:
    if options.format == "xlsx":
        return read_workbook(source, known_names, options.sheet)
    return read_delimited(source, known_names, quoted=options.format != "plain-tsv")


def read_table(
    source: Source, options: FileOptions, known_names: Sequence[str], size: int | None
) -> Table:
    """The cells as they were written. `known_names` help to find the header."""
    require_choice(f"the format of the table {source}", options.format, TABLE_FORMATS)
    if options.format in GRID_FORMATS:
        grid = read_grid(source, options, known_names)
        return Table(frames_of(source, grid, size), grid.usual_decimal)
    return Table((json_frames if options.format == "json" else parquet_frames)(source, size))


def read_text_table(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    def choose(first: pd.DataFrame) -> tuple[Any, Any]:
        id_name = find_id_column(source, first, options.id_column)
        return find_text_column(source, first, options.text_column), id_name

    names = text_names(options.text_column)
    for (texts, ids), covariates in typed_parts(source, options, names, choose, size):
        yield Part(texts, ids=ids, metadata=covariates)


def typed_parts(
    source: Source,
    options: FileOptions,
    known_names: Sequence[str],
    choose: Callable[[pd.DataFrame], Sequence[Any]],
    size: int | None,
) -> Iterator[tuple[list[Any], pd.DataFrame]]:
    """Yield the columns that `choose` names as strings, and the rest as numbers, dates or texts.

    A table read in parts is read twice, so that a column has the same meaning in all of them.
    """
    frames, usual_decimal = read_table(source, options, known_names, size and PROSE_ROWS)
    frames = list(frames) if size is None else frames
    types, chosen = ColumnTypes(source, options, usual_decimal), None
    for frame in frames:
        chosen = chosen or choose(frame)
        types.observe(other_columns(frame, *chosen))
    if chosen is None:
        raise InputError(f"{source} is empty: it has no rows")
    for frame in frames if size is None else read_table(source, options, known_names, size).frames:
        *texts, ids = (None if name is None else _strings(source, frame, name) for name in chosen)
        ids = ids and [as_typed(name.strip()) for name in ids]
        yield [*texts, ids], types.convert(other_columns(frame, *chosen))


def _strings(source: Source, frame: pd.DataFrame, name: Any) -> list[str]:
    def string(line: int, cell: Any) -> str:
        if isinstance(cell, list | dict | bytes | np.ndarray):
            raise source.error(f"{name!r} holds a {type(cell).__name__}, not text", line)
        return "" if pd.isna(cell) else str(cell)

    cells = frame[name].tolist() if name in frame else [""] * len(frame)
    pairs = zip(frame.index, cells, strict=True)
    return [cell if isinstance(cell, str) else string(line, cell) for line, cell in pairs]
