"""Telling a file's format."""

import re
from itertools import islice
from pathlib import Path

from topicplate.corpus.columns import TEXT_NAMES, fold, is_prose
from topicplate.errors import InputError, require_choice
from topicplate.files import Source, uncompressed_name

SUFFIXES = {
    "csv": ("csv", "tsv", "tab"),
    "plain-tsv": (),
    "xlsx": ("xlsx", "xlsm"),
    "json": ("json", "jsonl", "ndjson"),
    "parquet": ("parquet", "pq"),
    "lines": (),
    "mallet": ("mallet",),
    "smart": ("smart",),
    "ldac": ("ldac", "lda-c", "dat", "blei"),
    "uci": ("uci",),
    "mm": ("mm", "mtx"),
    "svmlight": ("svmlight", "svm", "libsvm"),
    "npz": ("npz",),
}
BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
TEXT_SUFFIXES = ("txt", "text")
OPENINGS = {  # how a file begins, for names such as docword.kos.txt and MED.ALL that do not tell
    "mm": r"%%MatrixMarket",
    "smart": r"\.I +\d+\s*\n\.[A-Z]\s",
    "uci": r"(\d+\s*\n){3}\d+\s+\d+\s+\d",
    "ldac": r"(0 *\n)*\d+( +\d+:[\d.]+)+ *(\n|$)",
    "json": r'(\[\s*)?\{\s*"',
}


def format_by_name(path: Path, given: str | None) -> str | None:
    """The format given, for which a suffix may stand, or else that of the path's suffix."""
    if given is None:
        return BY_SUFFIX.get(_suffix(path))
    require_choice("format", name := BY_SUFFIX.get(given, given), SUFFIXES)
    return name


def format_by_opening(source: Source, has_columns: bool) -> str:
    is_text = _suffix(source.path) in TEXT_SUFFIXES
    head = [line for _, line in islice(source.filled_lines(), 20)]
    opening = "".join(map(_shortened, head)).lstrip()
    for name, pattern in OPENINGS.items():
        if re.match(pattern, opening):
            return name
    if has_columns or (head and _is_header(head[0])):
        return "csv"
    # Tabs on every line are the mark of a table, whose header and ids would pass for words.
    if not head or (is_text and not all("\t" in line.strip() for line in head)):
        return "lines"
    raise InputError(
        f"cannot tell the format of {source}; give format (--format) as one of "
        + ", ".join(SUFFIXES)
    )


def _shortened(line: str) -> str:
    return line if len(line) < 2000 else line[:2000].rpartition(" ")[0] + "\n"


def _is_header(line: str) -> bool:
    names = [fold(cell).strip('"') for cell in re.split("[,;\t]", line[:2000])]
    are_names = len(names) > 1 and not any(is_prose([name]) for name in names)
    return are_names and not set(names).isdisjoint(TEXT_NAMES)


def _suffix(path: Path) -> str:
    return uncompressed_name(path).suffix.lower()[1:] if path.name else ""
