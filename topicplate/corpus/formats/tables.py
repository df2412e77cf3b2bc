"""Tables with named columns, in whichever format: their texts, ids and covariates."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from topicplate.corpus import columns
from topicplate.corpus.formats.column_types import ColumnTypes
from topicplate.corpus.formats.delimited import read_delimited
from topicplate.corpus.formats.grid import Grid, frames_of, require_cells_fit
from topicplate.corpus.formats.json_records import json_rows
from topicplate.corpus.formats.parquet import parquet_frames
from topicplate.corpus.formats.parts import FileOptions, Part, batches
from topicplate.corpus.formats.records import OPENINGS, tagged_rows
from topicplate.corpus.formats.xlsx import read_workbook
from topicplate.errors import InputError, require_choice
from topicplate.files import Source, as_typed

GRID_FORMATS = ("csv", "plain-tsv", "xlsx")
TABLE_FORMATS = (*GRID_FORMATS, "json", "parquet", *OPENINGS)


def read_grid(source: Source, options: FileOptions, known_names: Sequence[str]) -> Grid:
    read = read_workbook if options.format == "xlsx" else read_delimited
    return read(source, options, known_names)


def read_table(
    source: Source, options: FileOptions, known_names: Sequence[str], size: int | None
) -> tuple[Iterable[pd.DataFrame], str | None]:
    """The cells as written, and the usual decimal mark. `known_names` help to find the header."""
    require_choice(f"the format of the table {source}", options.format, TABLE_FORMATS)
    if options.format in GRID_FORMATS:
        grid = read_grid(source, options, known_names)
        return frames_of(source, grid, size), grid.usual_decimal
    if options.format == "parquet":
        return parquet_frames(source, size), "point"
    rows = tagged_rows(source, options.format) if options.format in OPENINGS else json_rows(source)
    return (_frame(source, *zip(*batch, strict=True)) for batch in batches(rows, size)), "point"


def _frame(source: Source, lines: Sequence[int], rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    require_cells_fit(source, len(rows), len(set().union(*rows)))
    return pd.DataFrame(list(rows), lines, dtype=object)


def read_text_table(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    names = columns.text_names(options.text_column)

    def choose(first: pd.DataFrame) -> tuple[Any, Any]:
        text_name = columns.find_text_column(source, first, options.text_column)
        is_named = columns.find_column(source, [text_name], names, required=False) is not None
        if options.header is None and options.format in GRID_FORMATS and not is_named:
            columns.require_header(source, first, text_name)
        return text_name, columns.find_id_column(source, first, options.id_column)

    return typed_parts(source, options, names, choose, size)


def typed_parts(
    source: Source,
    options: FileOptions,
    known_names: Sequence[str],
    choose: Callable[[pd.DataFrame], tuple[Any, Any]],
    size: int | None,
) -> Iterator[Part]:
    """`choose` names the columns of texts and of ids. The rest become numbers, dates or labels.

    A table read in parts is read twice, so that a column has the same meaning in all of them.
    """
    frames, usual_decimal = read_table(source, options, known_names, size and columns.PROSE_ROWS)
    frames = list(frames) if size is None else frames
    types, hashes = ColumnTypes(source, options, usual_decimal), array("q")
    for frame in frames:
        if not types.num_rows:
            text_name, id_name = choose(frame)
        types.observe(columns.other_columns(frame, text_name))
        hashes.extend(hash(name.strip()) for name in _strings(source, frame, id_name))
    if not types.num_rows:
        raise InputError(f"{source} is empty: it has no rows")
    are_ids = hash("") not in hashes and len(np.unique(hashes)) == len(hashes)
    if options.id_column is None and not are_ids:
        id_name = None
    types.columns.pop(id_name, None)
    for frame in frames if size is None else read_table(source, options, known_names, size)[0]:
        ids = [as_typed(name.strip()) for name in _strings(source, frame, id_name)]
        metadata = types.convert(columns.other_columns(frame, text_name))
        texts = _strings(source, frame, text_name)
        yield Part(texts, ids=None if id_name is None else ids, metadata=metadata)


def _strings(source: Source, frame: pd.DataFrame, name: Any) -> list[str]:
    def string(line: int, cell: Any) -> str:
        if isinstance(cell, list | dict | bytes | np.ndarray):
            raise source.error(f"{name!r} holds a {type(cell).__name__}, not text", line)
        return str(cell) if isinstance(cell, str) or not pd.isna(cell) else ""

    cells = frame[name] if name in frame else pd.Series("", frame.index)
    return list(starmap(string, cells.items()))
