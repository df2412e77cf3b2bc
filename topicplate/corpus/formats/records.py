"""Picking the texts, ids and metadata out of a table with named columns."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from topicplate.errors import InputError

TEXT_NAMES = ("text", "texts")
PROSE_WORDS = 4  # a column whose cells average this many words holds prose, not labels


class Documents(NamedTuple):
    texts: Sequence[str]
    ids: Sequence[Any] | None = None
    metadata: pd.DataFrame | None = None


def fold(name: str) -> str:
    """Column names match whatever their letter case and spacing."""
    return " ".join(name.split()).casefold()


def pick_columns(
    path: Path, table: pd.DataFrame, text_column: str | None, id_column: str | None
) -> Documents:
    if table.empty:
        raise InputError(f"{path} is empty: it has no documents")
    id_name = find_column(path, table, [id_column or "id"], required=id_column is not None)
    wanted = [text_column] if text_column else TEXT_NAMES
    text_name = find_column(path, table, wanted, required=text_column is not None)
    if text_name is None:
        text_name = _only_prose_column(path, table)
    ids = None if id_name is None else table[id_name].fillna("").tolist()
    metadata = table.drop(columns=[name for name in (text_name, id_name) if name is not None])
    return Documents(table[text_name].tolist(), ids, metadata.infer_objects())


def find_column(
    path: Path, table: pd.DataFrame, wanted: Sequence[str], required: bool
) -> str | None:
    names = list(table.columns)
    matches = [name for name in names if name in wanted[:1]] or [
        name for name in names if fold(name) in map(fold, wanted)
    ]
    if len(matches) > 1:
        raise InputError(f"{path} has several columns named {wanted[0]!r}: {_listed(matches)}")
    if required and not matches:
        raise InputError(f"{path} has no column {wanted[0]!r}; its columns are {_listed(names)}")
    return matches[0] if matches else None


def _only_prose_column(path: Path, table: pd.DataFrame) -> str:
    def is_prose(cells: pd.Series) -> bool:
        words = sum(len(cell.split()) for cell in cells if isinstance(cell, str))
        return words >= PROSE_WORDS * len(cells)

    names = list(table.columns)
    found = (
        names if len(names) == 1 else [n for n, cells in table[:1000].items() if is_prose(cells)]
    )
    if len(found) != 1:
        raise InputError(
            f"cannot tell which column of {path} holds the text; choose one of {_listed(names)} "
            "with text_column (--text-column)"
        )
    if len(found[0].split()) >= PROSE_WORDS:  # read as a header, it would be lost in silence
        raise InputError(
            f"the first row of {path} looks like a document, not a header; add a header row, or "
            "name the column with text_column (--text-column)"
        )
    return found[0]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:40]) for name in list(names)[:30])
