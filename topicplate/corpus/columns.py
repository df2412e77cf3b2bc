"""Picking the texts, ids and metadata out of a table with named columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import pandas as pd
import regex

from topicplate.errors import InputError

TEXT_NAMES = ("text", "texts")
PROSE_WORDS = 4  # a column whose cells average this many words holds prose, not labels
PROSE_ROWS = 1000  # the rows that decide it
UNSPACED_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]{2}")
NO_HEADER = "give header=False (--no-header), or header=True (--header) if it is one"


def fold(name: Any) -> str:
    """Column names match whatever their letter case and spacing."""
    return " ".join(str(name).split()).casefold()


def find_column(name: object, columns: Iterable[Any], wanted: Sequence[Any], required: bool) -> Any:
    """The column with one of the `wanted` names, or None. `name` is the table's, for messages."""
    columns = list(columns)
    matches = [column for column in columns if column in wanted[:1]] or [
        column for column in columns if fold(column) in map(fold, wanted)
    ]
    if len(matches) > 1:
        raise InputError(f"{name} has several columns named {wanted[0]!r}: {listed(matches)}")
    if required and not matches:
        hint = "; they go by number with header=False (--no-header)" * fold(wanted[0]).isdecimal()
        raise InputError(
            f"{name} has no column {wanted[0]!r}; its columns are {listed(columns)}{hint}"
        )
    return matches[0] if matches else None


def find_id_column(name: object, table: pd.DataFrame, id_column: str | int | None) -> Any:
    """The column asked for, where "" is none; or else one named "id", if it holds ids."""
    if id_column is not None:
        return None if id_column == "" else find_column(name, table, [id_column], required=True)
    found = find_column(name, table, ["id"], required=False)
    return found if found is not None and are_ids(table[found]) else None


def are_ids(cells: Iterable[Any]) -> bool:
    """None is blank, and none repeats."""
    names = ["" if pd.isna(cell) is True else str(cell).strip() for cell in cells]
    return all(names) and len(set(names)) == len(names)


def text_names(text_column: str | int | None) -> Sequence[str]:
    return TEXT_NAMES if text_column is None else [str(text_column)]


def find_text_column(name: object, table: pd.DataFrame, text_column: str | int | None) -> Any:
    """The column asked for, or else one named "text", or else the only one that holds prose."""
    found = find_column(name, table, text_names(text_column), required=text_column is not None)
    head = table.iloc[:PROSE_ROWS]
    if found is not None and (text_column is not None or not _are_counts(head, found)):
        return found
    prose = [column for column, cells in head.items() if head.shape[1] == 1 or is_prose(cells)]
    if len(prose) != 1:
        raise InputError(
            f"cannot tell which column of {name} holds the text; choose one of {listed(table)} "
            "with text_column (--text-column), or give the layout (--layout) of a table of counts"
        )
    return prose[0]


def _are_counts(table: pd.DataFrame, name: Any) -> bool:
    """In a table of counts, "text" may be one of the words."""
    return table.shape[1] > 2 and all(str(cell).isdecimal() for cell in table[name])


def require_header(name: object, table: pd.DataFrame, text_name: Any = None) -> None:
    """Refuse names that look like the cells below them: that row would be lost in silence."""
    for column, cells in table.iloc[:PROSE_ROWS].items():
        shapes = {regex.sub(r"\d+", "0", str(cell).strip()[:200]) for cell in cells}
        is_sentence = column == text_name and (is_prose([column]) or column.endswith((".", "!")))
        if is_sentence or regex.sub(r"\d+", "0", column) in shapes:
            raise InputError(f"the first row of {name} looks like data, not a header; {NO_HEADER}")


def other_columns(table: pd.DataFrame, *taken: Any) -> pd.DataFrame:
    rest = table.drop(columns=[name for name in taken if name is not None], errors="ignore")
    return rest.set_axis(made_distinct(rest.columns), axis=1)


def made_distinct(names: Iterable[Any]) -> list[Any]:
    """A name that repeats gets a number, as in "year (2)"."""
    counters: dict[Any, Iterator[int]] = defaultdict(lambda: count(1))
    return [name if (n := next(counters[name])) == 1 else f"{name} ({n})" for name in names]


def listed(names: Iterable[Any]) -> str:
    return ", ".join(repr(str(name)[:40]) for name in list(names)[:30])


def is_prose(cells: Iterable[Any]) -> bool:
    texts = [UNSPACED_WORD.sub(" w ", cell) if isinstance(cell, str) else "" for cell in cells]
    return sum(len(text.split()) for text in texts) >= PROSE_WORDS * len(texts)
