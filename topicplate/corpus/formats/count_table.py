"""A CSV file or worksheet of counts, with the words along one side and documents on the other."""

from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.columns import find_column, fold
from topicplate.corpus.formats.column_types import ColumnTypes
from topicplate.corpus.formats.grid import Grid, width
from topicplate.corpus.formats.parts import WORDS_BY_DOCUMENTS, FileOptions, Part, slices
from topicplate.corpus.formats.spellings import SPELLINGS, tidy
from topicplate.corpus.formats.tables import read_grid
from topicplate.errors import InputError
from topicplate.files import Source, as_typed

# The names of a first column that holds labels, even if they are numbers.
LABEL_NAMES = ("", "id", "doc", "docid", "doc_id", "document", "unnamed: 0")
TOTAL_NAMES = ("total", "totals", "grand total", "sum", "all")
ZEROS = {"", "0", "0.0", 0}


def read_count_table(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    grid = read_grid(source, options, [options.id_column] if options.id_column else [])
    header = grid.header[: width(grid.header)]
    named = options.id_column and find_column(source, header, [options.id_column], required=True)
    label = header.index(named) if named else 0
    lines, labels, rows, columns, cells = _filled_cells(source, grid, len(header), label)
    has_labels = bool(named) or fold(header[0]) in LABEL_NAMES or not _are_numbers(labels)
    if has_labels:
        counted = columns != label
        rows, cells, columns = rows[counted], cells[counted], columns[counted]
        columns = columns - (columns > label)
        del header[label]
    if not header:
        raise source.error("expected columns of counts beside the names of the rows")
    values = _numbers(source, options, grid, pd.Series(cells, lines[rows], object), header, columns)
    counts = sp.csr_array((values, (rows, columns)), (len(lines), len(header)))
    words: Any = list(map(as_typed, header))
    ids: Any = [as_typed(str(name).strip()) for name in labels] if has_labels else None
    if _ends_in_total(counts, ids):
        counts, ids = counts[:-1], ids[:-1]
    if _ends_in_total(counts.T.tocsr(), words):
        counts, words = counts[:, :-1], words[:-1]
    if options.layout == WORDS_BY_DOCUMENTS:
        counts, words, ids = counts.T.tocsr(), ids, words
    for part in slices(counts.shape[0], size):
        yield Part(counts=counts[part], vocabulary=words, ids=ids and ids[part])


def _ends_in_total(counts: sp.csr_array, names: list[str] | None) -> bool:
    """A pivot table adds a last row, and a last column, that sum the others."""
    if not names or len(names) < 3 or fold(names[-1]) not in TOTAL_NAMES:
        return False
    return np.allclose(counts[:-1].sum(0), counts[-1:].sum(0))


def _filled_cells(
    source: Source, grid: Grid, num_columns: int, label: int
) -> tuple[np.ndarray, list[Any], np.ndarray, np.ndarray, np.ndarray]:
    """Each row's line and label; then the rows, columns and contents of the cells not zero."""
    lines, labels, offsets, columns, cells = [], [], [0], array("i"), []
    shared: dict[Any, Any] = {}  # a few strings, such as "1", fill most cells
    for line, row in grid.rows:
        if width(row) > num_columns:
            raise source.error(f"column {width(row)} has a count but no name", line)
        filled = [i for i, cell in enumerate(row[:num_columns]) if cell not in ZEROS]
        lines.append(line)
        labels.append(row[label] if label < len(row) else "")
        columns.extend(filled)
        cells += [shared.setdefault(row[i], row[i]) for i in filled]
        offsets.append(len(cells))
    if not lines:
        raise InputError(f"{source} is empty: it has no rows")
    rows = np.repeat(np.arange(len(lines)), np.diff(offsets))
    return np.array(lines), labels, rows, np.array(columns), np.array(cells, object)


def _is_number(cells: Any) -> np.ndarray:
    tidied = list(map(tidy, cells))
    return (SPELLINGS["point"](tidied).notna() | SPELLINGS["comma"](tidied).notna()).to_numpy()


def _are_numbers(labels: list[Any]) -> bool:
    """Most are: a column of counts with a slip in it must not pass for labels."""
    found = _is_number([label for label in labels if label != ""])
    return bool(2 * found.sum() > len(found)) or not len(found)


def _numbers(
    source: Source,
    options: FileOptions,
    grid: Grid,
    cells: pd.Series,
    header: list[str],
    columns: np.ndarray,
) -> np.ndarray:
    """Read the cells as one column, since they share a decimal mark."""
    codes, _ = pd.factorize(cells)
    first = np.unique(codes, return_index=True)[1]
    distinct = pd.DataFrame({"the counts": cells.iloc[first]})
    types = ColumnTypes(source, options, grid.usual_decimal)
    types.observe(distinct)
    values = types.convert(distinct)["the counts"].to_numpy()
    if values.dtype.kind in "iufb":
        bad = ~(np.isfinite(values) & (values >= 0))
    elif not (bad := ~_is_number(cells.iloc[first])).any() and len(bad):
        raise source.error("the counts do not all have the same decimal mark")
    if bad.any():
        entry = first[bad.argmax()]
        cause = f"{cells.iloc[entry]!r} under {header[columns[entry]]!r} is not a count"
        raise source.error(cause, cells.index[entry])
    return values.astype(np.float64)[codes]
