"""Excel workbooks."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

lazy import openpyxl
lazy from openpyxl.utils.escape import unescape

from topicplate.corpus.columns import fold, listed
from topicplate.corpus.formats import grid
from topicplate.corpus.formats.grid import SAMPLE_ROWS, Grid, Row, width
from topicplate.corpus.formats.parts import FileOptions
from topicplate.errors import InputError
from topicplate.files import Source, require_modest_expansion

MAX_ROWS = 2**20  # Excel's own limit


def read_workbook(source: Source, options: FileOptions, known_names: Sequence[str]) -> Grid:
    with source.open_as("an xlsx workbook") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        headers = {}
        for page in _candidates(source, book.worksheets, options.sheet):
            sample = [cells for _, cells in islice(_rows(source, page, set()), SAMPLE_ROWS)]
            if header := grid.find_header(sample, known_names, options.header):
                headers[page.title] = header
        titles = [title for title, header in headers.items() if header.is_named] or list(headers)
        if not titles:
            return Grid([], iter(()))
        if len(titles) > 1:
            raise InputError(
                f"{source} has several sheets; choose one of {listed(titles)} with sheet (--sheet)"
            )
        unset: set[str] = set()
        table = islice(_rows(source, book[titles[0]], unset), headers[titles[0]].row, None)
        rows = [row for row in table if row[1]]
        if unset:  # openpyxl shows values or formulas, not both
            _refuse_formulas(source, openpyxl.load_workbook(file, read_only=True)[titles[0]], unset)
    rows[0] = rows[0][0], grid.padded(rows[0][1], max(len(cells) for _, cells in rows))
    return Grid(*grid.split_header(iter(rows), options.header))


def _candidates(source: Source, pages: list[Any], sheet: str | None) -> list[Any]:
    if sheet is None:
        return [page for page in pages if page.sheet_state == "visible"]
    if not (named := [page for page in pages if fold(page.title) == fold(sheet)]):
        titles = listed(page.title for page in pages)
        raise InputError(f"{source} has no sheet {sheet!r}; its sheets are {titles}")
    return named


def _rows(source: Source, page: Any, unset: set[str]) -> Iterator[Row]:
    """The cells that the sheet lists without a value are added to `unset`."""
    page.reset_dimensions()  # the declared size is often wrong, either way
    unpacked = 0
    for line, row in enumerate(page.iter_rows(), 1):
        if line > MAX_ROWS:
            raise source.error(f"a sheet has at most {MAX_ROWS:,} rows, and this one has more")
        blanks = (cell for cell in row if cell.value is None and cell.data_type == "n")
        unset.update(cell.coordinate for cell in blanks if hasattr(cell, "row"))
        cells = list(map(_value, row))
        # A workbook stores a repeated text once, and an empty cell not at all.
        unpacked += sum(8 + len(cell) for cell in cells if isinstance(cell, str))
        require_modest_expansion(source, source.size, unpacked)
        yield line, cells[: width(cells)]


def _refuse_formulas(source: Source, page: Any, unset: set[str]) -> None:
    page.reset_dimensions()
    for cell in (cell for row in page.iter_rows() for cell in row):
        if cell.data_type == "f" and cell.coordinate in unset:
            raise source.error(
                f"the formula in cell {cell.coordinate} has no saved value; "
                "open the workbook in a spreadsheet program and save it"
            )


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):  # an escaped emoji comes as two halves, which UTF-16 joins
        text = unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text.replace("\r\n", "\n")
    if type(value) is int and set(cell.number_format) == {"0"}:  # 7 shown as 007
        shown = str(value).zfill(len(cell.number_format))
        return value if shown == str(value) else shown
    return "" if value is None else value
