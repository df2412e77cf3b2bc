"""Picking the texts, ids and metadata out of a table with named columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from topicplate.corpus.text import UNSPACED
from topicplate.errors import InputError

TEXT_NAMES = ("text", "texts")
PROSE_WORDS = 4  # a column whose cells average this many words holds prose, not labels
PROSE_ROWS = 1000  # the rows that decide it


def fold(name: Any) -> str:
    """Column names match whatever their letter case and spacing."""
    return " ".join(str(name).split()).casefold()


def find_column(name: object, columns: Iterable[Any], wanted: Sequence[str], required: bool) -> Any:
    """The column with one of the `wanted` names, or None. `name` is the table's, for messages."""
    columns = list(columns)
    matches = [column for column in columns if column in wanted[:1]] or [
        column for column in columns if fold(column) in map(fold, wanted)
    ]
    if len(matches) > 1:
        raise InputError(f"{name} has several columns named {wanted[0]!r}: {listed(matches)}")
    if required and not matches:
        raise InputError(f"{name} has no column {wanted[0]!r}; its columns are {listed(columns)}")
    return matches[0] if matches else None


def find_id_column(name: object, columns: Iterable[Any], id_column: str | None) -> Any:
    return find_column(name, columns, [id_column or "id"], required=id_column is not None)


def text_names(text_column: str | None) -> Sequence[str]:
    return [text_column] if text_column else TEXT_NAMES


def find_text_column(name: object, table: pd.DataFrame, text_column: str | None) -> Any:
    """The column asked for, or else one named "text", or else the only one that holds prose."""
    found = find_column(name, table, text_names(text_column), required=text_column is not None)
    return _only_prose_column(name, table) if found is None else found


def other_columns(table: pd.DataFrame, *taken: Any) -> pd.DataFrame:
    """The columns that are not taken. A name that repeats gets a number, as in "year (2)"."""
    rest = table.drop(columns=[name for name in taken if name is not None], errors="ignore")
    seen: Counter[Any] = Counter()
    names = []
    for name in rest:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return rest.set_axis(names, axis=1)


def listed(names: Iterable[Any]) -> str:
    return ", ".join(repr(str(name)[:40]) for name in list(names)[:30])


def is_prose(cells: Sequence[Any]) -> bool:
    spaced = (UNSPACED.sub(_as_words, cell) for cell in cells if isinstance(cell, str))
    return sum(len(text.split()) for text in spaced) >= PROSE_WORDS * len(cells)


def _as_words(run: Any) -> str:
    return " word " * (len(run[0]) // 2)  # in a script without spaces, about two characters each


def _only_prose_column(name: object, table: pd.DataFrame) -> Any:
    found = list(table.columns)
    if len(found) > 1:
        found = [column for column, cells in table.iloc[:PROSE_ROWS].items() if is_prose(cells)]
    if len(found) != 1:
        raise InputError(
            f"cannot tell which column of {name} holds the text; choose one of {listed(table)} "
            "with text_column (--text-column), or give the layout (--layout) of a table of counts"
        )
    if is_prose(found):  # read as a header, it would be lost in silence
        raise InputError(
            f"the first row of {name} looks like a document, not a header; add a header row, or "
            "name the column with text_column (--text-column)"
        )
    return found[0]
