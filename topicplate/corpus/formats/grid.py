"""Rows of cells, as CSV files and worksheets hold them: finding the table among them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import pandas as pd

from topicplate.corpus.columns import fold, is_prose
from topicplate.corpus.formats.parts import batches
from topicplate.errors import require_memory
from topicplate.files import Source, require_modest_expansion

SAMPLE_ROWS = 50
# Cells of the rows that Qualtrics and SurveyMonkey put between the names and the answers.
SURVEY_HEADING = re.compile(r'\{\W*ImportId".*|Response ?ID|Start ?Date|Open-Ended Response')

type Row = tuple[int, list[Any]]  # the line on which it starts, and its cells; a blank one is ""


class _Unquoted(str):
    pass


BARE_NA = _Unquoted("NA")  # R's missing value, unless it is a text, an id or a code


class Grid(NamedTuple):
    header: list[str]
    rows: Iterator[Row]
    usual_decimal: str | None = "point"


class Header(NamedTuple):
    row: int
    is_named: bool  # it has a name that was looked for


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def width(cells: Sequence[Any]) -> int:
    """The number of cells, leaving out blank ones at the end."""
    end = len(cells)
    while end and is_blank(cells[end - 1]):
        end -= 1
    return end


def find_header(
    sample: Sequence[Sequence[Any]], known_names: Sequence[str], has_header: bool | None
) -> Header | None:
    """Find the header below any titles or, in a table that has none, the first row."""
    filled = [sum(not is_blank(cell) for cell in cells) for cells in sample]
    widths = [width(cells) for cells in sample]
    if not any(filled):
        return None
    wanted = set() if has_header is False else set(map(fold, known_names))
    for row, cells in enumerate(sample):
        # Below a row as full as its own, a cell that reads "text" is data.
        above = filled[:row][-1:] if row and not filled[row - 1] else filled[:row]
        is_first = max(above, default=0) < filled[row] >= max(filled[:row], default=0)
        if is_first and wanted & set(map(fold, cells)):
            return Header(row, True)
    usual = Counter(filter(None, reversed(widths))).most_common(1)[0][0]
    full = next(row for row, size in enumerate(widths) if size >= usual)
    # Notes about an export end with a blank row, and a title is a lone cell.
    start = max((row + 1 for row in range(full) if not filled[row]), default=0)
    if has_header is False:  # a row of data may have one cell too, so only comments are skipped
        return Header(
            next((i for i in range(start, full) if str(sample[i][0])[:1] != "#"), full), False
        )
    row = next(row for row in range(start, full + 1) if widths[row] >= min(usual, 2))
    below = sample[row + 1] if row + 1 < len(sample) else []
    names_groups = 2 * filled[row] <= len(below) and all(map(_could_be_name, below))
    return Header(row + names_groups, False)


def _could_be_name(cell: Any) -> bool:
    return isinstance(cell, str) and cell[:1].isalpha() and not is_prose([cell])


def split_header(rows: Iterator[Row], has_header: bool | None) -> tuple[list[str], Iterator[Row]]:
    """The names of the columns and the rows of data, given the rows from the header on."""
    head = list(islice(rows, 3))
    if has_header is False:
        return list(map(str, range(len(head[0][1])))), chain(head, rows)
    is_heading = [any(SURVEY_HEADING.fullmatch(str(cell)) for cell in row) for _, row in head]
    last = max(row for row in range(len(head)) if row == 0 or is_heading[row])
    return [str(cell).strip() for cell in head[0][1]], chain(head[last + 1 :], rows)


def frames_of(source: Source, grid: Grid, size: int | None) -> Iterator[pd.DataFrame]:
    """The rows as frames whose index is their lines. Empty unnamed columns are left out."""
    for batch in batches(grid.rows, size):
        lines, records = zip(*batch, strict=True)
        span = max(width(grid.header), *map(width, records))
        require_cells_fit(source, len(records), span)
        header = padded(grid.header, span)
        table = pd.DataFrame([padded(cells, span) for cells in records], lines, dtype=object)
        used = [i for i in range(span) if header[i] or not all(map(is_blank, table[i]))]
        yield table[used].set_axis([header[i] or f"column {i + 1}" for i in used], axis=1)


def padded(cells: list[Any], size: int) -> list[Any]:
    return cells[:size] + [""] * (size - len(cells))


def require_cells_fit(source: Source, num_rows: int, num_columns: int) -> None:
    """A file stores no empty cells, but a frame does."""
    job = f"the table of {num_rows:,} by {num_columns:,} in {source}"
    require_memory(job, 24 * num_rows * num_columns, "check its size")
    require_modest_expansion(source, source.size, 8 * num_rows * num_columns)
