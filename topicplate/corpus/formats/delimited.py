"""CSV and its kin, as spreadsheets save them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, tee
from statistics import mean
from typing import Any

from topicplate.corpus.formats.grid import SAMPLE_ROWS, Grid, Row, find_header, names_of, width
from topicplate.errors import InputError
from topicplate.files import Source

DELIMITERS = ",;\t|"
SAMPLE_LINES = 20_000  # under a wrong delimiter, a quote may open a cell that never ends


def read_delimited(source: Source, known_names: Sequence[str], *, quoted: bool = True) -> Grid:
    """Find the delimiter and the header, which is the row with one of `known_names` if any."""
    csv.field_size_limit(max(csv.field_size_limit(), min(source.size, 2**31 - 1)))
    marks = DELIMITERS if quoted else "\t"
    *copies, lines = tee(source.lines(), len(marks) + 1)
    fits = {}
    for mark in marks:
        rows = _rows(source, islice(copies.pop(), SAMPLE_LINES), mark, quoted)
        fits[mark] = _fit(rows, known_names)
    delimiter = max(fits, key=lambda mark: fits[mark][0])
    rows = _rows(source, lines, delimiter, quoted)
    _, header = next(islice(rows, fits[delimiter][1], None), (0, []))
    body = _checked(source, rows, header, delimiter)
    # Semicolons are the mark of a country that may write 1.234 for 1234.
    return Grid(names_of(header), body, None if delimiter == ";" else "point")


def _rows(source: Source, lines: Iterable[str], delimiter: str, quoted: bool) -> Iterator[Row]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        advice = "; if it quotes no cell, give format (--format) as plain-tsv" * (delimiter == "\t")
        raise _Unbalanced(
            f"{source}, line {line}: unbalanced double quotes ({error}){advice}"
        ) from None


class _Unbalanced(InputError):
    pass


def _fit(rows: Iterator[Row], known_names: Sequence[str]) -> tuple[tuple[int, ...], int]:
    """Return how well a delimiter suits the file, and the row that is then its header."""
    sample: list[list[str]] = []
    with suppress(_Unbalanced):  # a wrong delimiter trips over quotes, and keeps few rows
        sample.extend(cells for _, cells in islice(rows, SAMPLE_ROWS))
    header = find_header(sample, known_names)
    if header is None:
        return (), len(sample)
    columns, body = len(sample[header.row]), sample[header.row + 1 :]
    fitting = [len(cells) == columns for cells in body if width(cells)]
    regular = all(fitting)
    # A few ragged rows are faults to report, not a sign that the file has one column.
    splits = columns > 1 and (header.is_named or header.row == 0 or mean([1, *fitting]) > 2 / 3)
    return (header.is_named, splits, regular, len(body), columns), header.row


def _checked(
    source: Source, rows: Iterator[Row], header: list[str], delimiter: str
) -> Iterator[Row]:
    named, num_short, last = width(header), 0, (0, header)
    for line, cells in rows:
        if width(cells) > len(header):
            raise source.error(
                f"{width(cells)} cells under a header of {len(header)}; "
                f"a text with {delimiter!r} in it needs double quotes around it",
                line,
            )
        if width(cells) or (cells and len(header) == 1):  # in one column, "" is an empty document
            num_short += len(cells) < named
            yield (last := (line, cells))
    line, cells = last
    if num_short == 1 and len(cells) < named:  # some programs leave out every row's empty end
        cause = f"the last row has {len(cells)} of {named} cells; the file may be truncated"
        raise source.error(cause, line)
