"""Giving each column of a table one type, decided by all of its cells."""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from topicplate.corpus.formats.grid import BARE_NA
from topicplate.corpus.formats.parts import FileOptions
from topicplate.corpus.formats.spellings import SHORT_YEAR, dates, numbers, tidy, truths
from topicplate.files import Source

RIVALS = {  # spellings that can read one cell in two ways, and how the user chooses
    ("point", "comma"): "a decimal point or comma; give decimal (--decimal) as point or comma",
    ("dmy", "mdy"): "the day or the month first; give date_order (--date-order) as dmy or mdy",
}
FIRST_TRY = 10  # cells enough to rule out most spellings, at no cost
YEARS_AHEAD = 10  # a date so far on may be a plan, or a century old
CODE = re.compile(r"\s*[A-Z]{2,5}\s*")  # beside EU or APAC, NA is a place


@dataclass
class _Evidence:
    spellings: list[str]  # those that read every cell so far
    num_filled: int = 0
    fractional: set[str] = field(default_factory=set)  # spellings that give more than integers
    doubt: tuple[int, Any] | None = None  # the first line and cell that rivals read differently
    has_codes: bool = False


class ColumnTypes:
    """`observe` every part of a table, then `convert` each. A frame's index is its lines."""

    def __init__(self, source: Source, options: FileOptions, usual_decimal: str | None) -> None:
        self.source, self.options, self.num_rows = source, options, 0
        self.usual_decimal = usual_decimal  # what the file's format suggests, if no cell decides
        self.earliest_year = options.earliest_year or datetime.date.today().year - 99
        self.columns: dict[Any, _Evidence] = {}
        self.spellings: dict[str, Callable[[pd.Series], pd.Series]] = {"truth": truths}
        for name, mark in ("point", "."), ("comma", ","):
            if options.decimal in (name, None):
                self.spellings[name] = partial(numbers, mark)
        for order in [options.date_order] if options.date_order else ["dmy", "mdy"]:
            self.spellings[order] = partial(dates, order, self.earliest_year)

    def observe(self, frame: pd.DataFrame) -> ColumnTypes:
        self.num_rows += len(frame)
        for name, column in frame.items():
            evidence = self.columns.setdefault(name, _Evidence(list(self.spellings)))
            # Integers and truths count as untyped: in a part with gaps, they come as objects.
            if column.dtype.kind not in "Oiub" or column.dtype == "category":
                evidence.spellings = []
            evidence.has_codes |= any(map(_is_code, column.tolist()))
            self._narrow(evidence, column)
        return self

    def convert(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = frame.reindex(columns=list(self.columns)).items()
        return pd.DataFrame({name: self._converted(cells) for name, cells in columns}, frame.index)

    def _narrow(self, evidence: _Evidence, column: pd.Series) -> None:
        for rows in column.iloc[:FIRST_TRY], column:
            if not evidence.spellings:
                return
            codes, cells = _distinct(rows)
            readings = {name: self.spellings[name](cells) for name in evidence.spellings}
            readings = {name: values for name, values in readings.items() if values.notna().all()}
            evidence.spellings = list(readings)
        evidence.num_filled += int(np.isin(codes, cells.index).sum())
        for name, values in readings.items():
            if values.dtype.kind != "f" or not ((values % 1 == 0) & (values.abs() < 2**53)).all():
                evidence.fractional.add(name)
        if len(cells) and len(readings) == 2 and (differ := np.not_equal(*readings.values())).any():
            row = (codes == differ.idxmax()).argmax()
            evidence.doubt = evidence.doubt or (column.index[row], column.iloc[row])

    def _converted(self, column: pd.Series) -> pd.Series:
        evidence = self.columns[column.name]
        if not evidence.spellings or not evidence.num_filled:
            return _labels(column, evidence.has_codes)
        spelling = self._choose(column.name, evidence)
        codes, cells = _distinct(column)
        values = self.spellings[spelling](cells).reindex(codes).set_axis(column.index)
        if values.dtype.kind == "M" and not self.options.earliest_year:
            for line, cell in column[values.dt.year < self.earliest_year + YEARS_AHEAD].items():
                if SHORT_YEAR.match(str(cell)):
                    cause = f"{cell!r} in {column.name!r} may lie in either of two centuries"
                    raise self.source.error(f"{cause}; give earliest_year (--earliest-year)", line)
        if evidence.num_filled == self.num_rows and spelling not in evidence.fractional:
            return values.astype(bool if spelling == "truth" else np.int64)
        return values

    def _choose(self, name: Any, evidence: _Evidence) -> str:
        rivals: Any = tuple(evidence.spellings)
        if evidence.doubt is None or rivals not in RIVALS:
            return rivals[0]
        settled = [other.spellings for other in self.columns.values()]
        if len(used := [rival for rival in rivals if [rival] in settled]) == 1:
            return used[0]  # another column shows the writer's habit
        line, cell = evidence.doubt
        if self.usual_decimal and self.usual_decimal in rivals and "," not in cell:
            return self.usual_decimal
        raise self.source.error(f"{cell!r} in {name!r} may have {RIVALS[rivals]}", line)


def _distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """A number for each row's cell, and by those numbers the cells that hold a value."""
    keys = [repr(cell) if isinstance(cell, list | dict | np.ndarray) else cell for cell in column]
    codes, cells = pd.factorize(pd.Series(keys, dtype=object))
    return codes, pd.Series(cells, dtype=object)[[tidy(cell) is not None for cell in cells]]


def _is_code(cell: Any) -> bool:
    return isinstance(cell, str) and cell != "NA" and CODE.fullmatch(cell) is not None


def _labels(column: pd.Series, has_codes: bool) -> pd.Series:
    def label(cell: Any) -> Any:
        if cell is BARE_NA and not has_codes:
            return np.nan
        return cell.strip() if isinstance(cell, str) else cell

    if column.dtype not in (object, "str"):
        return column
    labels = pd.Series(map(label, column), column.index, object)
    is_rounded = pd.api.types.infer_dtype(labels) == "integer" and labels.hasnans  # as floats
    return labels if is_rounded else labels.infer_objects()
