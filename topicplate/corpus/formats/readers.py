"""The formats, and the way from a path and options to the parts that one of them gives."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from topicplate.corpus.columns import TEXT_NAMES, fold, is_prose
from topicplate.corpus.formats import records
from topicplate.corpus.formats.count_table import read_count_table
from topicplate.corpus.formats.covariates import with_covariates
from topicplate.corpus.formats.delimited import SPACED_NAMES
from topicplate.corpus.formats.folder import matrix_of_cells, read_folder
from topicplate.corpus.formats.lines import read_lines, read_mallet
from topicplate.corpus.formats.matrix import read_matrix_market, read_npz
from topicplate.corpus.formats.pairs import read_ldac, read_svmlight
from topicplate.corpus.formats.parts import FileOptions, Part
from topicplate.corpus.formats.tables import GRID_FORMATS, read_text_table
from topicplate.corpus.formats.uci import read_uci
from topicplate.errors import InputError, require_choice, require_memory
from topicplate.files import STANDARD_INPUT, PathLike, Source, open_source, uncompressed_name


class Format(NamedTuple):
    read: Callable[[Source, FileOptions, int | None], Iterator[Part]]
    suffixes: str
    takes: str  # the options that only some formats take; "texts" stands for those of texts


COLUMNS = "texts text_column id_column"
COUNT_TABLE = Format(read_count_table, "", "header layout id_column")
FORMATS = {
    "csv": Format(read_text_table, "tsv tab", f"{COLUMNS} header"),
    "plain-tsv": Format(read_text_table, "", f"{COLUMNS} header"),
    "xlsx": Format(read_text_table, "xlsm", f"{COLUMNS} header"),
    "json": Format(read_text_table, "jsonl ndjson", COLUMNS),
    "parquet": Format(read_text_table, "pq", COLUMNS),
    "ris": Format(read_text_table, "", COLUMNS),
    "wos": Format(read_text_table, "ciw isi", COLUMNS),
    "medline": Format(read_text_table, "nbib", COLUMNS),
    "smart": Format(read_text_table, "", COLUMNS),
    "lines": Format(read_lines, "", "texts"),
    "mallet": Format(read_mallet, "", "texts"),
    "ldac": Format(read_ldac, "lda-c dat blei", "vocabulary"),
    "uci": Format(read_uci, "", "vocabulary"),
    "mm": Format(read_matrix_market, "mtx", "vocabulary layout"),
    "svmlight": Format(read_svmlight, "svm libsvm", "vocabulary first_word"),
    "npz": Format(read_npz, "", "vocabulary layout"),
}
OPENINGS = records.OPENINGS | {  # for names such as docword.kos.txt and MED.ALL that do not tell
    "mm": r"%%MatrixMarket",
    "uci": r"(\d+\s*\n){3}\d+\s+\d+\s+\d",
    "ldac": r"(0 *\n)*\d+( +\d+:[\d.]+)++ *(\n|$)",
    "json": r'(\[\s*)?\{\s*"',
    "csv": SPACED_NAMES,
}
BY_SUFFIX = {end: name for name, form in FORMATS.items() for end in (name, *form.suffixes.split())}
PARTICULAR_OPTIONS = "header text_column id_column sheet layout vocabulary first_word"
MEMORY_PER_BYTE = 5  # of a file that is read whole


def format_by_name(path: Path, given: str | None) -> str | None:
    """The format given, for which a suffix may stand, or else that of the path's suffix."""
    if given is None:
        return BY_SUFFIX.get(suffix_of(path))
    require_choice("format", name := BY_SUFFIX.get(given, given), FORMATS)
    return name


@contextmanager
def open_file(path: PathLike, options: FileOptions) -> Iterator[tuple[Source, FileOptions]]:
    """Open a file, and settle its format in the options."""
    format = format_by_name(Path(path), options.format)
    with open_source(path, options.encoding, is_sparse=options.layout is not None) as source:
        yield source, replace(options, format=format or _format_by_opening(source, options))


def read_parts(
    path: PathLike, options: FileOptions, text_options: Collection[str], size: int | None
) -> Iterator[Part]:
    """`text_options` are the names of those given that only apply to texts."""
    given = [name for name in PARTICULAR_OPTIONS.split() if getattr(options, name) is not None]
    is_folder = os.fspath(path) != STANDARD_INPUT and Path(path).is_dir()
    with ExitStack() as stack:
        if file := matrix_of_cells(Path(path)) if is_folder else path:
            source, options = stack.enter_context(open_file(file, options))
            is_counts = options.layout is not None and options.format in GRID_FORMATS
            format = COUNT_TABLE if is_counts else FORMATS[str(options.format)]
            name, takes = source.name, format.takes.split() + ["sheet"] * (options.format == "xlsx")
            given += [] if "texts" in takes else text_options
            if size is None:
                job = f"reading {name} whole"
                require_memory(job, MEMORY_PER_BYTE * source.size, "read it in chunks")
            read = partial(format.read, source, options)
        else:
            name, takes, read = os.fspath(path), [], partial(read_folder, Path(path), options)
            given += ["format"] if options.format else []
        for option in given:
            if option not in takes and (option != "id_column" or options.metadata is None):
                raise InputError(f"{option} does not apply to the format of {name}")
        parts = read(size)
        if options.metadata is not None:
            is_file = isinstance(options.metadata, str | os.PathLike)
            kind = format_by_name(Path(options.metadata), None) or "csv" if is_file else None
            of_table = replace(options, format=kind, sheet=None, header=None, layout=None)
            parts = with_covariates(name, parts, of_table, "id_column" in takes, size)
        if (first := next(parts, None)) is None:
            raise InputError(f"{name} is empty: it has no documents")
        yield first
        del first  # or it would be held to the end
        yield from parts


def _format_by_opening(source: Source, options: FileOptions) -> str:
    head = [line for _, line in islice(source.filled_lines(), 20)]
    opening = "".join(head).lstrip()
    for name, pattern in OPENINGS.items():
        if re.match(pattern, opening):
            return name
    has_columns = (options.header, options.text_column, options.layout) != (None, None, None)
    if has_columns or (head and _is_header(head[0])):
        return "csv"
    # Tabs on every line are the mark of a table, whose header and ids would pass for words.
    is_text = suffix_of(source.path) in ("txt", "text")
    if not head or (is_text and not all("\t" in line.strip() for line in head)):
        return "lines"
    raise InputError(
        f"cannot tell the format of {source}; give format (--format) as one of {', '.join(FORMATS)}"
    )


def _is_header(line: str) -> bool:
    names = [fold(cell).strip('"') for cell in re.split("[,;\t]", line[:2000])]
    are_names = len(names) > 1 and not any(is_prose([name]) for name in names)
    return are_names and not set(names).isdisjoint(TEXT_NAMES)


def suffix_of(path: Path) -> str:
    return uncompressed_name(path).suffix.lower()[1:] if path.name else ""
