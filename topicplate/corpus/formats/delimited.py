"""CSV and its kin, as spreadsheets and R save them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from statistics import mean, mode
from typing import Any, NamedTuple

from topicplate.corpus.columns import fold, is_prose
from topicplate.corpus.formats import grid
from topicplate.corpus.formats.grid import SAMPLE_ROWS, Grid, Row, width
from topicplate.corpus.formats.parts import FileOptions
from topicplate.errors import InputError
from topicplate.files import Source

SPACED_NAMES = r'"[^"\n]*"( "[^"\n]*")+\n'  # the header of R's write.table, as it is by default
SAMPLE_LINES = 20_000  # under a wrong delimiter, a quote may open a cell that never ends


class _Dialect(NamedTuple):
    score: tuple[int, ...]  # how well it suits the file
    delimiter: str
    header_row: int = 0
    quotes_texts: bool = False
    has_row_names: bool = False  # in a first column that the header leaves out


def read_delimited(source: Source, options: FileOptions, known_names: Sequence[str]) -> Grid:
    """Find the delimiter and the header, which is the row with one of `known_names` if any."""
    csv.field_size_limit(max(csv.field_size_limit(), min(source.size, 2**31 - 1)))
    marks = ",;\t| " if re.fullmatch(SPACED_NAMES, next(source.lines(), "")) else ",;\t|"
    marks = "\t" if options.format == "plain-tsv" else marks
    best = max((_tried(source, options, mark, known_names) for mark in marks), key=itemgetter(0))
    rows = _rows(source, options, best.delimiter, math.nan if best.quotes_texts else grid.BARE_NA)
    if not best.score:
        return Grid([], (row for row in rows if width(row[1])))  # none, or the error at a quote
    header, body = grid.split_header(islice(rows, best.header_row, None), options.header)
    header = [""] * best.has_row_names + header
    # Semicolons are the mark of a country that may write 1.234 for 1234.
    decimal = None if best.delimiter == ";" else "point"
    return Grid(header, _checked(source, body, header, best), decimal)


def _rows(
    source: Source, options: FileOptions, delimiter: str, bare_na: Any, limit: int | None = None
) -> Iterator[Row]:
    """`bare_na` stands for each NA that has no quotes around it."""
    record: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(source.lines(), limit):
            record.append(line.replace('\\"', '""') if delimiter == " " else line)
            yield record[-1]

    quoting: Any = csv.QUOTE_NONE if options.format == "plain-tsv" else csv.QUOTE_MINIMAL
    line, quoted = 1, re.compile(rf'(^|[{delimiter}]) *(?:"[^"]*")+')
    try:
        for cells in csv.reader(
            lines(), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
        ):
            if "NA" in cells:
                bare = quoted.sub(r"\1", "".join(record)).removesuffix("\n").split(delimiter)
                pairs = zip(cells, bare + [""] * len(cells), strict=False)
                cells = [bare_na if cell == as_bare == "NA" else cell for cell, as_bare in pairs]
            yield line, [] if line == 1 and re.fullmatch("sep=.\n", record[0]) else cells  # Excel's
            line += len(record)
            record.clear()
    except csv.Error as error:
        advice = "; if it quotes no cell, give format (--format) as plain-tsv" * (delimiter == "\t")
        raise source.error(f"unbalanced double quotes ({error}){advice}", line) from None


def _tried(
    source: Source, options: FileOptions, delimiter: str, known_names: Sequence[str]
) -> _Dialect:
    """How the first rows read under a delimiter."""
    rows: list[Row] = []
    with suppress(InputError):  # a wrong delimiter trips over quotes, and keeps few rows
        rows.extend(islice(_rows(source, options, delimiter, "NA", SAMPLE_LINES), SAMPLE_ROWS))
    header = grid.find_header([cells for _, cells in rows], known_names, options.header)
    if header is None:
        return _Dialect((), delimiter)
    (_, names), *body = rows[header.row :]
    has_header = options.header is not False
    filled = [cells for _, cells in rows[header.row + has_header :] if width(cells)]
    openings = [line[0] for line in islice(source.lines(), rows[-1][0])]
    are_quoted = [openings[line - 1] == '"' for line, cells in rows[header.row :] if cells]
    # A stray delimiter in every row looks like row names. But a writer that quotes those would
    # have quoted it too, and counts hold none. Tabs are rare in a cell that is not a whole line.
    are_columns = len(names) > 1 or all(cells[0].isdecimal() for cells in filled)
    is_sound = all(are_quoted) or bool(options.layout) or (delimiter == "\t" and are_columns)
    has_row_names = has_header and is_sound and _starts_with_row_names(names, filled, known_names)
    columns = len(names) + has_row_names if has_header else mode(map(len, filled))
    fitting = [len(cells) == columns for cells in filled]
    # A few ragged rows are faults to report, not a sign that the file has one column.
    is_on_top = header.is_named or (header.row == 0 and has_header)
    splits = columns > 1 and (is_on_top or mean([1] * has_header + fitting) > 2 / 3)
    score = header.is_named, splits, all(fitting), len(body), columns
    return _Dialect(score, delimiter, header.row, has_header and are_quoted[0], has_row_names)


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


def _checked(
    source: Source, rows: Iterator[Row], header: list[str], dialect: _Dialect
) -> Iterator[Row]:
    named, mark, num_short, last = width(header), dialect.delimiter, 0, (0, header)
    for line, cells in rows:
        if dialect.has_row_names and width(cells) and len(cells) != len(header):
            # A short row may lack its name, and would be read shifted.
            cause = f"{len(cells)} cells, where the rows above have a name and {named - 1} more"
            raise source.error(cause, line)
        if width(cells) > len(header):
            cause = (
                f"{width(cells)} cells in a table of {len(header)} columns; "
                f"a text with {mark!r} in it needs double quotes around it"
            )
            if last[0] == 0 and len(cells) == len(header) + 1:  # it may be so in every row
                cause += f", and a first column of row names needs {mark!r} before the header"
            raise source.error(cause, line)
        if width(cells) or (cells and len(header) == 1):  # in one column, "" is an empty document
            num_short += len(cells) < named
            yield (last := (line, cells))
    line, cells = last
    if num_short == 1 and len(cells) < named:  # some programs leave out every row's empty end
        cause = f"the last row has {len(cells)} of {named} cells; the file may be truncated"
        raise source.error(cause, line)
