"""From a path and options to the parts that its format's reader gives."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from topicplate.corpus.formats.count_table import read_count_table
from topicplate.corpus.formats.covariates import with_covariates
from topicplate.corpus.formats.folder import read_folder
from topicplate.corpus.formats.lines import read_lines, read_mallet, read_smart
from topicplate.corpus.formats.matrix import read_npz
from topicplate.corpus.formats.names import format_by_name, format_by_opening
from topicplate.corpus.formats.pairs import read_ldac, read_svmlight
from topicplate.corpus.formats.parts import FileOptions, Part
from topicplate.corpus.formats.tables import GRID_FORMATS, TABLE_FORMATS, read_text_table
from topicplate.corpus.formats.triples import read_matrix_market, read_uci
from topicplate.errors import InputError, require_memory
from topicplate.files import STANDARD_INPUT, PathLike, Source, open_source


class Reader(NamedTuple):
    read: Callable[[Source, FileOptions, int | None], Iterator[Part]]
    takes: tuple[str, ...] = ()  # the options that only some formats take
    gives_texts: bool = False


TEXT_TABLE = Reader(read_text_table, ("text_column", "id_column"), gives_texts=True)
COUNT_TABLE = Reader(read_count_table, ("layout", "id_column"))
READERS = {
    **dict.fromkeys(TABLE_FORMATS, TEXT_TABLE),
    "lines": Reader(read_lines, gives_texts=True),
    "mallet": Reader(read_mallet, gives_texts=True),
    "smart": Reader(read_smart, gives_texts=True),
    "ldac": Reader(read_ldac, ("vocabulary",)),
    "uci": Reader(read_uci, ("vocabulary",)),
    "svmlight": Reader(read_svmlight, ("vocabulary",)),
    "mm": Reader(read_matrix_market, ("vocabulary", "layout")),
    "npz": Reader(read_npz, ("vocabulary", "layout")),
}
PARTICULAR_OPTIONS = ("text_column", "id_column", "sheet", "layout", "vocabulary")
MEMORY_PER_BYTE = 5  # of a file that is read whole


@contextmanager
def open_file(path: PathLike, options: FileOptions) -> Iterator[tuple[Source, FileOptions]]:
    """Open a file, and settle its format in the options."""
    format = format_by_name(Path(path), options.format)
    with open_source(path, options.encoding) as source:
        has_columns = options.text_column is not None or options.layout is not None
        yield source, replace(options, format=format or format_by_opening(source, has_columns))


def read_parts(
    path: PathLike, options: FileOptions, text_options: Collection[str], size: int | None
) -> Iterator[Part]:
    """`text_options` are the names of those given that only apply to texts."""
    with ExitStack() as stack:
        if os.fspath(path) != STANDARD_INPUT and Path(path).is_dir():
            name, takes = os.fspath(path), []
            _refuse(name, ["format"] if options.format else [])
            parts = read_folder(Path(path), options.encoding, size)
        else:
            source, options = stack.enter_context(open_file(path, options))
            is_counts = options.layout is not None and options.format in GRID_FORMATS
            reader = COUNT_TABLE if is_counts else READERS[str(options.format)]
            name, takes = source.name, [*reader.takes, *["sheet"] * (options.format == "xlsx")]
            _refuse(name, [] if reader.gives_texts else text_options)
            if size is None:
                job = f"reading {name} whole"
                require_memory(job, MEMORY_PER_BYTE * source.size, "read it in chunks")
            parts = reader.read(source, options, size)
        if options.metadata is not None:
            parts = with_covariates(name, parts, options, "id_column" in takes, size)
            takes.append("id_column")
        given = (option for option in PARTICULAR_OPTIONS if getattr(options, option) is not None)
        _refuse(name, [option for option in given if option not in takes])
        is_empty = True
        for part in parts:
            is_empty = False
            yield part
        if is_empty:
            raise InputError(f"{name} is empty: it has no documents")


def _refuse(name: str, options: Collection[str]) -> None:
    for option in options:
        raise InputError(f"{option} does not apply to the format of {name}")
