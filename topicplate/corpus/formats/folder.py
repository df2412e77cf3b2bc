"""A folder of text files."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from topicplate.corpus.formats.parts import Part, batches
from topicplate.errors import InputError, warn
from topicplate.files import read_text, uncompressed_name

TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", "")


def text_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The visible files at any depth that are text, and those that are not, in order of path."""
    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = [path for path in files if not any(part.startswith(".") for part in path.parts)]
    chosen = [path for path in visible if uncompressed_name(path).suffix.lower() in TEXT_SUFFIXES]
    return chosen, sorted(set(visible) - set(chosen))


def read_folder(folder: Path, encoding: str | None, size: int | None) -> Iterator[Part]:
    chosen, skipped = text_files(folder)
    if not chosen:
        raise InputError(f"{folder} has no text files (.txt, .text, .md, .rst or no suffix)")
    if skipped:
        warn(f"skipped {len(skipped):,} files in {folder} that are not text, such as {skipped[0]}")
    for paths in batches(chosen, size):
        yield Part(
            [read_text(folder / path, encoding) for path in paths],
            ids=[path.as_posix() for path in paths],
            metadata=pd.DataFrame({"folder": [path.parent.as_posix() for path in paths]}),
        )
