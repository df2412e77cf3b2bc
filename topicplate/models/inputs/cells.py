"""Reading a column of metadata as numbers or as names. No row is ever dropped."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from topicplate.corpus.columns import find_column
from topicplate.errors import InputError

ISO_DATE = r"\d{4}-\d\d-\d\d"


def column_of(metadata: pd.DataFrame, name: str) -> pd.Series:
    """The column of that name, whatever its letter case and spacing."""
    found = find_column("the documents' metadata", metadata.columns, [name], required=True)
    return typed(metadata[found].rename(name))


def typed(column: pd.Series) -> pd.Series:
    """Dates of every kind as timestamps, and durations as days: none may pass for a name."""
    column, kind = column.infer_objects(), pd.api.types.infer_dtype(column)
    if kind == "period":
        return column.dt.to_timestamp()
    if kind.startswith("timedelta"):
        return column / pd.Timedelta(days=1)
    if kind in ("date", "datetime") or (
        kind == "string" and column.str.match(ISO_DATE, na=True).all()
    ):
        dates = pd.to_datetime(column, errors="coerce", format="ISO8601", utc=True)
        return dates if dates.isna().equals(column.isna()) else column
    return column


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iufM"


def numbers(column: pd.Series) -> np.ndarray:
    """Dates become years with a fraction."""
    if column.dtype.kind == "M":
        day = column.dt.day_of_year - 1 + (column - column.dt.normalize()) / pd.Timedelta(days=1)
        column = (column.dt.year + day / (365 + column.dt.is_leap_year)).rename(column.name)
    values = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        found = name_of(column.iloc[row])
        fault = f"{found[:40]!r}, not a finite number," if found else "missing"
        raise InputError(f"column {column.name!r} is {fault} in row {row}")
    return values


def year_of(date: Any, starts: Sequence[float]) -> float:
    """A date as `numbers` reads a column of them, to be placed among times that must be years."""
    if not 1000 <= starts[-1] < 10_000:
        raise InputError(
            f"time is {date!r}, but the slices start at {starts[0]:g} to {starts[-1]:g}, which "
            "are not years; give a number"
        )
    column = typed(pd.Series([date], name="time"))
    if not is_numeric(column):  # a year or a month alone
        column = pd.to_datetime(column, errors="coerce", format="ISO8601")
    if column.isna().any():
        raise InputError(f"time must be a number or a date such as '2021-06-30', not {date!r}")
    return float(numbers(column)[0])


def names(column: pd.Series) -> list[str]:
    found = [name_of(cell) for cell in column]
    if "" in found:
        raise InputError(f"column {column.name!r} is missing in row {found.index('')}")
    return found


def name_of(cell: Any) -> str:
    """A cell as a level. 3 and 3.0 are one level, and a missing cell is empty."""
    if pd.isna(cell) is True:
        return ""
    is_whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return unicodedata.normalize("NFKC", str(int(cell) if is_whole else cell)).strip()


def levels_of(found: Sequence[str], column: pd.Series | None = None) -> tuple[str, ...]:
    """The distinct names: in a categorical column's own order, or by value if all are numbers."""
    distinct = set(found)
    if column is not None and column.dtype == "category":
        return tuple(dict.fromkeys(n for n in map(name_of, column.cat.categories) if n in distinct))
    try:
        return tuple(sorted(sorted(distinct), key=float))
    except ValueError:
        return tuple(sorted(distinct))


def codes(
    column: Any, found: Sequence[str], levels: Sequence[str], rows: np.ndarray | None = None
) -> np.ndarray:
    """Each name's place among the levels. Name i is from row i, or from `rows[i]`."""
    places = pd.Index(levels, dtype=object).get_indexer(pd.Index(found, dtype=object))
    for at in np.flatnonzero(places < 0)[:1].tolist():
        known = ", ".join(map(repr, levels[:10])) + ", ..." * (len(levels) > 10)
        raise InputError(
            f"column {column!r} has {found[at]!r} in row {at if rows is None else rows[at]}, a "
            f"level that the model was not fitted to; it knows {known}"
        )
    return places.astype(np.int32)
