"""Giving each column of a table one type, decided by all of its cells."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from topicplate.corpus.formats.parts import FileOptions
from topicplate.corpus.formats.spellings import SPELLINGS, tidy
from topicplate.files import Source

RIVALS = {  # spellings that can read one cell in two ways, and how the user chooses
    ("point", "comma"): "a decimal point or comma; give decimal (--decimal) as point or comma",
    ("dmy", "mdy"): "the day or the month first; give date_order (--date-order) as dmy or mdy",
}
FIRST_TRY = 10  # cells enough to rule out most spellings, at no cost


@dataclass
class _Evidence:
    spellings: list[str]  # those that read every cell so far
    num_filled: int = 0
    fractional: set[str] = field(default_factory=set)  # spellings that give more than integers
    doubt: tuple[int, Any] | None = None  # the first line and cell that rivals read differently


@dataclass
class ColumnTypes:
    """`observe` every part of a table, then `convert` each. A frame's index is its lines."""

    source: Source
    options: FileOptions
    usual_decimal: str | None = None  # what the file's format suggests, if no cell decides
    num_rows: int = 0
    columns: dict[Any, _Evidence] = field(default_factory=dict)

    def observe(self, frame: pd.DataFrame) -> None:
        self.num_rows += len(frame)
        for name, column in frame.items():
            evidence = self.columns.setdefault(name, _Evidence(self._allowed()))
            if not _is_untyped(column):
                evidence.spellings = []
            if evidence.spellings:
                _narrow(evidence, column)

    def convert(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.reindex(columns=list(self.columns))
        return pd.DataFrame(
            {name: self._converted(name, frame[name]) for name in frame}, frame.index
        )

    def _allowed(self) -> list[str]:
        chosen = {self.options.decimal, self.options.date_order}
        ruled_out = {name for pair in RIVALS if chosen & set(pair) for name in pair} - chosen
        return [name for name in SPELLINGS if name not in ruled_out]

    def _converted(self, name: Any, column: pd.Series) -> pd.Series:
        evidence = self.columns[name]
        if not evidence.spellings or not evidence.num_filled:
            return column.infer_objects()
        spelling = self._choose(name, evidence)
        codes, cells = _distinct(column)
        values = SPELLINGS[spelling](cells).reindex(codes).set_axis(column.index)
        if evidence.num_filled == self.num_rows and spelling not in evidence.fractional:
            return values.astype(bool if spelling == "truth" else np.int64)
        return values

    def _choose(self, name: Any, evidence: _Evidence) -> str:
        rivals: Any = tuple(evidence.spellings)
        if evidence.doubt is None or rivals not in RIVALS:
            return rivals[0]
        settled = {
            other.spellings[0] for other in self.columns.values() if len(other.spellings) == 1
        }
        if len(used := settled & set(rivals)) == 1:  # another column shows the writer's habit
            return used.pop()
        line, cell = evidence.doubt
        if self.usual_decimal and self.usual_decimal in rivals and "," not in cell:
            return self.usual_decimal
        raise self.source.error(f"{cell!r} in {name!r} may have {RIVALS[rivals]}", line)


def _is_untyped(column: pd.Series) -> bool:
    """Integers and truths count too: in a part of the table with gaps, they come as objects."""
    return column.dtype.kind in "Oiub" and not isinstance(column.dtype, pd.CategoricalDtype)


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """The distinct cells, and which of them each row has: -1 for none."""
    index: dict[Any, int] = {}
    codes = []
    for cell in map(tidy, column.tolist()):
        key = repr(cell) if isinstance(cell, list | dict | np.ndarray) else cell
        codes.append(-1 if cell is None else index.setdefault(key, len(index)))
    return np.array(codes, np.int64), list(index)


def _narrow(evidence: _Evidence, column: pd.Series) -> None:
    for rows in column.iloc[:FIRST_TRY], column:
        codes, cells = _distinct(rows)
        readings = {name: SPELLINGS[name](cells) for name in evidence.spellings}
        readings = {name: values for name, values in readings.items() if values.notna().all()}
        evidence.spellings = list(readings)
        if not readings:
            return
    evidence.num_filled += int((codes >= 0).sum())
    if not cells:
        return
    first, *others = readings.values()
    if others and evidence.doubt is None and (differ := (first != others[0]).to_numpy()).any():
        row = (codes == differ.argmax()).argmax()
        evidence.doubt = column.index[row], column.iloc[row]
    for name, values in readings.items():
        is_whole = values.dtype.kind == "f" and ((values % 1 == 0) & (values.abs() < 2**53)).all()
        if not is_whole:
            evidence.fractional.add(name)
