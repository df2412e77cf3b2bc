"""CSV and its kin, as spreadsheets save them."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from topicplate.corpus.formats.records import fold
from topicplate.errors import InputError

DELIMITERS = ",;\t|"
SAMPLE_ROWS = 50

type Row = tuple[int, list[str]]  # the line on which it starts, and its cells


def parse_delimited(path: Path, text: str, known_names: Sequence[str]) -> pd.DataFrame:
    """Return the table as strings. The header is the row with one of `known_names`, if any."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    wanted = set(map(fold, known_names))
    layouts = {mark: _find_header(path, text, mark, wanted) for mark in DELIMITERS}
    delimiter = max(layouts, key=lambda mark: layouts[mark][0])
    rows = islice(_rows(path, text, delimiter), layouts[delimiter][1], None)
    _, header = next(rows, (0, []))
    records = []
    for line, cells in rows:
        if _width(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: {_width(cells)} cells under a header of {len(header)}; "
                f"a text with {delimiter!r} in it needs double quotes around it"
            )
        if _width(cells) or len(header) == 1:  # in one column, "" is an empty document
            records.append(cells[: len(header)] + [""] * (len(header) - len(cells)))
    table = pd.DataFrame(records, columns=range(len(header)), dtype=object)
    used = [i for i, name in enumerate(header) if name.strip() or table[i].str.strip().any()]
    return table[used].set_axis([header[i].strip() or f"column {i + 1}" for i in used], axis=1)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: unbalanced double quotes ({error})") from None


def _width(cells: list[str]) -> int:
    """The number of cells, leaving out blank ones at the end."""
    return max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)


def _find_header(
    path: Path, text: str, delimiter: str, wanted: set[str]
) -> tuple[tuple[int, ...], int]:
    """Return how well the delimiter suits the file, and the row that is then its header."""
    sample: list[list[str]] = []
    with suppress(InputError):  # a wrong delimiter trips over quotes, and keeps few rows
        sample.extend(cells for _, cells in islice(_rows(path, text, delimiter), SAMPLE_ROWS))
    filled = [row for row, cells in enumerate(sample) if _width(cells)]
    if not filled:
        return (), 0
    named = [row for row in filled if wanted & set(map(fold, sample[row]))]
    # With no known name, skip only titles: lone cells above a table that is wider throughout.
    usual = Counter(_width(sample[row]) for row in filled).most_common(1)[0][0]
    wide = [row for row in filled if _width(sample[row]) >= min(usual, 2)]
    header = (named or wide)[0]
    columns, body = len(sample[header]), sample[header + 1 :]
    regular = all(len(cells) == columns for cells in body if _width(cells))
    splits = columns > 1 and bool(named or regular)
    return (bool(named), splits, regular, len(sample) - header, columns), header
