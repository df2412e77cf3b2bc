"""A folder of text files, or one with a matrix of single cells."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from topicplate.corpus.columns import listed
from topicplate.corpus.formats.parts import FileOptions, Part, batches
from topicplate.corpus.formats.records import OPENINGS
from topicplate.corpus.formats.word_lists import lists_of_cells
from topicplate.errors import InputError, warn
from topicplate.files import read_text, uncompressed_name

TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", "")
BIBLIOGRAPHY = re.compile("|".join(OPENINGS[name] for name in ("ris", "wos", "medline")))


def visible_files(folder: Path) -> list[Path]:
    """At any depth and through links, in order of path. No folder is entered twice."""

    def refuse(error: OSError) -> None:
        raise error

    files, seen, root = [], set(), folder.resolve()
    for parent, folders, names in folder.walk(follow_symlinks=True, on_error=refuse):
        real, inside = parent.resolve(), parent.relative_to(folder)
        is_detour = real != root / inside and (root in real.parents or root.is_relative_to(real))
        if is_detour or real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [inside / name for name in names if not name.startswith(".")]
    return sorted(files)


def matrix_of_cells(folder: Path) -> Path | None:
    found = [path for path in visible_files(folder) if any(lists_of_cells(folder / path))]
    if len(found) > 1:
        raise InputError(f"{folder} has several matrices; give one of {listed(found)}")
    return folder / found[0] if found else None


def is_text_file(path: Path) -> bool:
    return uncompressed_name(path).suffix.lower() in TEXT_SUFFIXES and path.is_file()


def read_folder(folder: Path, options: FileOptions, size: int | None) -> Iterator[Part]:
    def text(path: Path) -> str:
        if BIBLIOGRAPHY.match(content := read_text(path, options.encoding)):
            raise InputError(f"{path} is a bibliography; join such exports end to end in one file")
        return content

    files = visible_files(folder)
    if not (chosen := [path for path in files if is_text_file(folder / path)]):
        raise InputError(f"{folder} has no text files (.txt, .text, .md, .rst or no suffix)")
    if skipped := sorted(set(files) - set(chosen)):
        warn(f"skipped {len(skipped):,} files in {folder} that are not text, such as {skipped[0]}")
    for paths in batches(chosen, size):
        yield Part(
            [text(folder / path) for path in paths],
            ids=[path.as_posix() for path in paths],
            metadata=pd.DataFrame({"folder": [path.parent.as_posix() for path in paths]}),
        )
