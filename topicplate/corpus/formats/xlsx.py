"""Excel workbooks."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

lazy import openpyxl

from topicplate.corpus.columns import fold, listed
from topicplate.corpus.formats.archives import opened_as, require_modest_archive
from topicplate.corpus.formats.grid import SAMPLE_ROWS, Grid, Row, find_header, names_of, width
from topicplate.errors import InputError
from topicplate.files import Source, require_modest_expansion

MAX_ROWS = 2**20  # Excel's own limit


def read_workbook(source: Source, known_names: Sequence[str], sheet: str | None) -> Grid:
    with opened_as(source, "an xlsx workbook") as file, warnings.catch_warnings(action="ignore"):
        require_modest_archive(source, file)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        headers = {}
        for page in _candidates(source, book.worksheets, sheet):
            sample = [cells for _, cells in islice(_rows(source, page), SAMPLE_ROWS)]
            if header := find_header(sample, known_names):
                headers[page.title] = header
        titles = [title for title, header in headers.items() if header.is_named] or list(headers)
        if not titles:
            return Grid([], iter(()), None)
        if len(titles) > 1:
            raise InputError(
                f"{source} has several sheets; choose one of {listed(titles)} with sheet (--sheet)"
            )
        rows = islice(_rows(source, book[titles[0]]), headers[titles[0]].row, None)
        (_, names), *body = (row for row in rows if row[1])
    return Grid(names_of(names), iter(body), "point")


def _candidates(source: Source, pages: list[Any], sheet: str | None) -> list[Any]:
    if sheet is None:
        return [page for page in pages if page.sheet_state == "visible"]
    if not (named := [page for page in pages if fold(page.title) == fold(sheet)]):
        titles = listed(page.title for page in pages)
        raise InputError(f"{source} has no sheet {sheet!r}; its sheets are {titles}")
    return named


def _rows(source: Source, page: Any) -> Iterator[Row]:
    page.reset_dimensions()  # the declared size is often wrong, either way
    unpacked = 0
    for line, row in enumerate(page.iter_rows(), 1):
        if line > MAX_ROWS:
            raise source.error(f"a sheet has at most {MAX_ROWS:,} rows, and this one has more")
        cells = list(map(_value, row))
        # A workbook stores a repeated text once, and an empty cell not at all.
        unpacked += sum(8 + len(cell) for cell in cells if isinstance(cell, str))
        require_modest_expansion(source, source.size, unpacked)
        yield line, cells[: width(cells)]


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "")  # how Excel spells the CR of a CRLF
    if type(value) is int and set(cell.number_format) == {"0"}:  # 7 shown as 007
        shown = str(value).zfill(len(cell.number_format))
        return value if shown == str(value) else shown
    return "" if value is None else value
