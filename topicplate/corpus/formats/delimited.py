"""CSV and its kin, as spreadsheets save them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, tee
from statistics import mean
from typing import Any, NamedTuple

from topicplate.corpus.columns import fold, is_prose
from topicplate.corpus.formats.grid import SAMPLE_ROWS, Grid, Row, find_header, names_of, width
from topicplate.errors import InputError
from topicplate.files import Source

DELIMITERS = ",;\t|"
SAMPLE_LINES = 20_000  # under a wrong delimiter, a quote may open a cell that never ends


class _Fit(NamedTuple):
    score: tuple[int, ...]  # how well a delimiter suits the file
    header_row: int
    has_row_names: bool = False  # in a first column that the header leaves out


def read_delimited(source: Source, known_names: Sequence[str], *, quoted: bool = True) -> Grid:
    """Find the delimiter and the header, which is the row with one of `known_names` if any."""
    csv.field_size_limit(max(csv.field_size_limit(), min(source.size, 2**31 - 1)))
    marks = DELIMITERS if quoted else "\t"
    *copies, lines = tee(source.lines(), len(marks) + 1)
    fits = {
        mark: _fit(source, islice(copies.pop(), SAMPLE_LINES), mark, quoted, known_names)
        for mark in marks
    }
    delimiter = max(fits, key=lambda mark: fits[mark].score)
    rows = _rows(source, lines, delimiter, quoted)
    _, header = next(islice(rows, fits[delimiter].header_row, None), (0, []))
    if fits[delimiter].has_row_names:
        header = ["", *header]
        body = _named_rows(source, rows, len(header))
    else:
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


def _fit(
    source: Source, lines: Iterable[str], delimiter: str, quoted: bool, known_names: Sequence[str]
) -> _Fit:
    """How the first rows read under a delimiter."""
    lines, as_written = tee(lines)
    rows: list[Row] = []
    with suppress(_Unbalanced):  # a wrong delimiter trips over quotes, and keeps few rows
        rows.extend(islice(_rows(source, lines, delimiter, quoted), SAMPLE_ROWS))
    sample = [cells for _, cells in rows]
    header = find_header(sample, known_names)
    if header is None:
        return _Fit((), len(sample))
    names, body = sample[header.row], sample[header.row + 1 :]
    filled = [cells for cells in body if width(cells)]
    has_row_names = False
    if _starts_with_row_names(names, filled, known_names):
        # A stray delimiter in every row looks the same. But a writer that quotes the row names
        # would have quoted that too, and tabs are rare in a cell, unless it is a whole line.
        head = list(islice(as_written, rows[-1][0]))
        are_quoted = all(head[line - 1][0] == '"' for line, cells in rows[header.row :] if cells)
        are_columns = len(names) > 1 or all(cells[0].isdecimal() for cells in filled)
        has_row_names = are_quoted or (delimiter == "\t" and are_columns)
    columns = len(names) + has_row_names
    fitting = [len(cells) == columns for cells in filled]
    regular = all(fitting)
    # A few ragged rows are faults to report, not a sign that the file has one column.
    splits = columns > 1 and (header.is_named or header.row == 0 or mean([1, *fitting]) > 2 / 3)
    return _Fit((header.is_named, splits, regular, len(body), columns), header.row, has_row_names)


def _starts_with_row_names(
    header: list[str], body: list[list[str]], known_names: Sequence[str]
) -> bool:
    """R's write.table starts each row with a distinct name, and gives those no heading."""
    if len(body) < 2 or any(len(cells) != len(header) + 1 for cells in body):
        return False
    if all(width(cells) <= len(header) for cells in body):  # each row just ends in a delimiter
        return False
    columns = list(zip(*body, strict=True))
    # If the texts already lie under their name, the missing heading is a later one.
    known = [place for place, name in enumerate(header) if fold(name) in map(fold, known_names)]
    if any(is_prose(columns[place]) and not is_prose(columns[place + 1]) for place in known):
        return False
    return len(set(columns[0]) - {""}) == len(body) and not is_prose(columns[0])


def _named_rows(source: Source, rows: Iterator[Row], size: int) -> Iterator[Row]:
    """Every row must be full: a shorter one may lack its name, and would be read shifted."""
    for line, cells in rows:
        if not width(cells):
            continue
        if len(cells) != size:
            cause = f"{len(cells)} cells, where the rows above have a name and {size - 1} more"
            raise source.error(cause, line)
        yield line, cells


def _checked(
    source: Source, rows: Iterator[Row], header: list[str], delimiter: str
) -> Iterator[Row]:
    named, num_short, last = width(header), 0, (0, header)
    for line, cells in rows:
        if width(cells) > len(header):
            cause = (
                f"{width(cells)} cells under a header of {len(header)}; "
                f"a text with {delimiter!r} in it needs double quotes around it"
            )
            if last[0] == 0 and len(cells) == len(header) + 1:  # it may be so in every row
                cause += f", and a first column of row names needs {delimiter!r} before the header"
            raise source.error(cause, line)
        if width(cells) or (cells and len(header) == 1):  # in one column, "" is an empty document
            num_short += len(cells) < named
            yield (last := (line, cells))
    line, cells = last
    if num_short == 1 and len(cells) < named:  # some programs leave out every row's empty end
        cause = f"the last row has {len(cells)} of {named} cells; the file may be truncated"
        raise source.error(cause, line)
