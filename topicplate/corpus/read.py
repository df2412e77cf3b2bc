"""Reading a corpus from a file or a folder."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.formats.delimited import parse_delimited
from topicplate.corpus.formats.folder import read_folder, text_files
from topicplate.corpus.formats.json_records import parse_json
from topicplate.corpus.formats.ldac import parse_ldac
from topicplate.corpus.formats.records import TEXT_NAMES, Documents, find_column, pick_columns
from topicplate.corpus.tuples import Tuples
from topicplate.errors import InputError, require_choice
from topicplate.files import PathLike, read_text, uncompressed_name

SUFFIXES = {
    "csv": (".csv", ".tsv", ".tab"),
    "json": (".json", ".jsonl", ".ndjson"),
    "ldac": (".ldac", ".lda-c", ".dat", ".blei"),
}
LIMITS = {"min_df", "max_df", "max_words"}
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")  # "007" is a code, not a number


def read_corpus(
    path: PathLike,
    *,
    format: str | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    vocabulary: PathLike | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Corpus:
    """Read a table of texts, a folder of text files or a file of counts.

    The format follows from the name unless given. A table's other columns become the metadata.
    `vocabulary` is the word list of a file of counts, if it is not found beside it. `options`
    are those of `Corpus.from_texts`, or for counts those of `Corpus.filter`.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    columns = {"text_column": text_column, "id_column": id_column}
    if path.is_dir():
        _refuse(path, format=format, vocabulary=vocabulary, **columns)
        documents = read_folder(path, encoding)
    elif (format := format or _format_of(path)) == "ldac":
        _refuse(path, **columns, **dict.fromkeys(options.keys() - LIMITS, True))
        words = _read_vocabulary(path, vocabulary, encoding)
        counts = parse_ldac(path, read_text(path, encoding), None if words is None else len(words))
        return Corpus.from_counts(counts, words, **options)
    else:
        _refuse(path, vocabulary=vocabulary)
        documents = _read_documents(path, format, text_column, id_column, encoding)
    return Corpus.from_texts(
        documents.texts, ids=documents.ids, metadata=documents.metadata, **options
    )


def read_tuples(
    path: PathLike,
    *,
    columns: Sequence[str] | None = None,
    weight: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Tuples:
    """Read a table of tuples for the aspect model. See `Tuples.from_table`."""
    path = Path(path)
    names = [*(columns or []), *([weight] if weight else [])]
    table = _read_table(path, format or _format_of(path), names, encoding)
    table = table.rename(columns={find_column(path, table, [name], True): name for name in names})
    table = table.map(
        lambda cell: unicodedata.normalize("NFKC", cell).strip() if isinstance(cell, str) else cell
    )
    return Tuples.from_table(table, columns=columns, weight=weight)


def sources_of(path: Path) -> list[Path]:
    """The files that reading this path may open."""
    if path.is_dir():
        return [path / name for name in text_files(path)[0]]
    is_counts = uncompressed_name(path).suffix.lower() in SUFFIXES["ldac"]
    return [path, *(_word_lists(path) if is_counts else [])]


def _refuse(path: Path, **options: Any) -> None:
    for name in (name for name, value in options.items() if value is not None):
        raise InputError(f"{name} does not apply to the format of {path}")


def _format_of(path: Path) -> str:
    suffix = uncompressed_name(path).suffix.lower()
    for name, suffixes in SUFFIXES.items():
        if suffix in suffixes:
            return name
    raise InputError(
        f"cannot tell the format of {path} from its name; give format (--format) as one of "
        + ", ".join(SUFFIXES)
    )


def _read_documents(
    path: Path, format: str, text_column: str | None, id_column: str | None, encoding: str | None
) -> Documents:
    table = _read_table(path, format, [text_column] if text_column else TEXT_NAMES, encoding)
    texts, ids, metadata = pick_columns(path, table, text_column, id_column)
    if format == "csv" and metadata is not None:
        metadata = metadata.apply(_numbers_where_plain)
    return Documents(texts, ids, metadata)


def _read_table(
    path: Path, format: str, known_names: Sequence[str], encoding: str | None
) -> pd.DataFrame:
    require_choice("the format of a table", format, ("csv", "json"))
    text = read_text(path, encoding)
    if format == "csv":
        return parse_delimited(path, text, known_names)
    return parse_json(path, text)


def _numbers_where_plain(column: pd.Series) -> pd.Series:
    cells = column.str.strip()
    filled = cells[cells != ""]
    is_numeric = len(filled) > 0 and all(map(NUMBER.fullmatch, filled))
    return pd.to_numeric(cells) if is_numeric else column


def _word_lists(path: Path) -> list[Path]:
    name = uncompressed_name(path)
    return [Path(f"{name}.vocab"), name.with_suffix(".vocab"), name.with_name("vocab.txt")]


def _read_vocabulary(path: Path, given: PathLike | None, encoding: str | None) -> list[str] | None:
    source = Path(given) if given else next(filter(Path.is_file, _word_lists(path)), None)
    if source is None:
        return None
    return [line.strip() for line in read_text(source, encoding).rstrip().split("\n")]
