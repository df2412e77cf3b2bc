"""A CSV file or worksheet of counts, with the words along one side and documents on the other."""

import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.columns import NO_HEADER, are_ids, find_id_column, fold, other_columns
from topicplate.corpus.formats.column_types import ColumnTypes
from topicplate.corpus.formats.grid import SAMPLE_ROWS, padded, width
from topicplate.corpus.formats.parts import WORDS_BY_DOCUMENTS, FileOptions, Part
from topicplate.corpus.formats.spellings import numbers, tidy, truths
from topicplate.corpus.formats.tables import read_grid
from topicplate.files import Source, as_typed

SAMPLE_CELLS = 200_000  # in the rows that show which columns hold counts
UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+|X|index|level_0")  # R's and pandas's row numbers
ID_NAME = re.compile(r"(.*[\W_]|doc)?id")
LABEL_NAME = re.compile(rf"{ID_NAME.pattern}|doc|document|")
TITLE = re.compile(rf"{LABEL_NAME.pattern}|(word|term|token|feature|gene)s?")
TOTAL_NAMES = ("total", "totals", "grand total", "sum", "all")
ZEROS = {"", "0", "0.0", 0}


def read_count_table(source: Source, options: FileOptions, size: int | None) -> Iterator[Part]:
    header, rows, usual_decimal = read_grid(source, options, [str(options.id_column or "id")])
    if not (head := list(islice(rows, max(SAMPLE_ROWS, SAMPLE_CELLS // (len(header) or 1))))):
        return
    header = header[: max(width(header), *(width(cells) for _, cells in head))]
    sample = np.array([padded(cells, len(header)) for _, cells in head], object).T
    label, notes, counted = _roles(source, options, header, sample)
    words = [as_typed(header[column]) for column in counted]
    _require_names(source, options, [header[column] for column in label], words)
    lines, beside, offsets, columns, cells = [], [], [0], array("i"), []
    shared: dict[Any, Any] = {}  # a few strings, such as "1", fill most cells
    for line, row in chain(head, rows):
        if width(row) > len(header):
            raise source.error(f"column {width(row)} has a count but no name", line)
        row = padded(row, len(header))
        filled = [word for word, column in enumerate(counted) if row[column] not in ZEROS]
        lines.append(line)
        beside.append([row[column] for column in label + notes])
        columns.extend(filled)
        cells += [shared.setdefault(row[counted[word]], row[counted[word]]) for word in filled]
        offsets.append(len(cells))
    entries = pd.Series(cells, np.repeat(lines, np.diff(offsets)), object)
    values = _counts(ColumnTypes(source, options, usual_decimal), entries, words, columns)
    counts = sp.csr_array((values, columns, offsets), (len(lines), len(words)))
    ids: Any = [as_typed(str(row[0]).strip()) for row in beside] if label else None
    if _ends_in_total(counts, ids):
        counts, ids = counts[:-1], ids[:-1]
    if _ends_in_total(counts.T.tocsr(), words):
        counts, words = counts[:, :-1], words[:-1]
    if options.layout == WORDS_BY_DOCUMENTS:
        yield from Part(None, counts.T.tocsr(), ids, words).cut(size)
        return
    table = pd.DataFrame(beside, lines, [header[column] for column in label + notes], object)
    table = other_columns(table.iloc[: counts.shape[0], len(label) :])
    metadata = ColumnTypes(source, options, usual_decimal).observe(table).convert(table)
    yield from Part(None, counts, words, ids, metadata).cut(size)


def _roles(
    source: Source, options: FileOptions, header: list[str], sample: np.ndarray
) -> tuple[list[int], list[int], list[int]]:
    """The column that names the rows if there is one, those of notes, and those of counts."""
    codes, cells = pd.factorize(sample.ravel(), use_na_sentinel=False)
    values = _as_numbers(pd.Series(cells, dtype=object))
    # Most cells decide: a column of counts with a slip in it must not pass for text.
    votes = np.where(values.notna(), -1, [tidy(cell) is not None for cell in cells])
    is_text = votes[codes].reshape(sample.shape).sum(1) > 0
    numeric = values.to_numpy()[codes].reshape(sample.shape)
    columns = [i for i, name in enumerate(header) if name or any(cell != "" for cell in sample[i])]
    numbering = []
    while columns and UNNAMED.fullmatch(header[columns[0]]) and not is_text[columns[0]]:
        if header[columns[0]].isalpha() and not (np.diff(numeric[columns[0]]) > 0).all():
            break  # a word after all
        numbering.append(columns.pop(0))
    notes = [i for i in columns if is_text[i]]
    counted = [i for i in columns if not is_text[i]]
    distinct = [i for i in notes if are_ids(sample[i])]
    leading = [i for i in columns[:1] if i in distinct or LABEL_NAME.fullmatch(fold(header[i]))]
    if options.id_column is not None:
        named = find_id_column(source, pd.DataFrame(columns=header), options.id_column)
        labels = [] if named is None else [header.index(named)]
    else:
        labels = [i for i in leading if i == 0 or are_ids(sample[i])]
        labels += [i for i in columns if ID_NAME.fullmatch(fold(header[i])) and are_ids(sample[i])]
        labels += numbering + [i for i in columns[:1] if is_text[i]]
        if not labels and len(counted) > 1 and _may_be_labels(numeric[counted]):
            if options.layout != WORDS_BY_DOCUMENTS or distinct:  # else words would have no names
                cause = f"the column {header[counted[0]]!r} may hold counts or name the rows"
                raise source.error(f'{cause}; give id_column (--id-column) as its name, or as ""')
            labels = counted[:1]
        labels += distinct
    label = labels[:1]
    return label, [i for i in notes if i not in label], [i for i in counted if i not in label]


def _require_names(
    source: Source, options: FileOptions, titles: list[str], names: list[str]
) -> None:
    """`titles` has the heading of the rows' labels if any, and `names` those of counts."""
    if not names or not all(names):
        raise source.error("expected columns of counts, each with a name, beside the rows' names")
    values = _as_numbers(pd.Series(names, dtype=object))
    # Numbers are names if many ascend, or are as large as years, or follow a title such as "id".
    are_names = (len(names) > 5 and (values.diff()[1:] > 0).all()) or values.min() > 999
    is_titled = any(TITLE.fullmatch(fold(title)) for title in titles)
    if options.header is None and values.notna().all() and not (are_names or is_titled):
        raise source.error(f"the first row looks like counts, not a header; {NO_HEADER}")


def _may_be_labels(columns: np.ndarray) -> bool:
    """The first has distinct whole numbers that run on, or are many, or dwarf all the counts."""
    first, rest = columns[0], np.nan_to_num(columns[1:])
    runs_on = len(first) > 2 and (np.diff(first) == 1).all()
    is_odd = runs_on or len(first) >= 10 or first.min() > max(rest.max(), 100)
    return bool(is_odd and (first % 1 == 0).all() and len(set(first)) == len(first))


def _as_numbers(cells: pd.Series) -> pd.Series:
    return numbers(".", cells).fillna(numbers(",", cells)).fillna(truths(cells))


def _counts(
    types: ColumnTypes, cells: pd.Series, words: list[str], columns: array[int]
) -> np.ndarray:
    """Read the cells as one column, since they share a decimal mark."""
    codes, _ = pd.factorize(cells, use_na_sentinel=False)
    first = np.unique(codes, return_index=True)[1]
    distinct = pd.DataFrame({"the counts": cells.iloc[first]})
    for entry in first[~_as_numbers(distinct["the counts"]).between(0, np.inf, "left")][:1]:
        cause = f"{cells.iloc[entry]!r} under {words[columns[entry]]!r} is not a count"
        raise types.source.error(cause, cells.index[entry])
    values = types.observe(distinct).convert(distinct)["the counts"]
    if len(values) and values.dtype.kind not in "iufb":
        raise types.source.error("the counts do not all have the same decimal mark")
    return values.to_numpy(np.float64)[codes]


def _ends_in_total(counts: sp.csr_array, names: list[str] | None) -> bool:
    """A pivot table adds a last row, and a last column, that sum the others."""
    if not names or len(names) < 3 or fold(names[-1]) not in TOTAL_NAMES:
        return False
    return np.allclose(counts[:-1].sum(0), counts[-1:].sum(0))
