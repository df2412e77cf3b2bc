"""The lists of words, and of cells, that go with a file of counts."""

import re
from pathlib import Path

from topicplate.corpus.formats.parts import FileOptions
from topicplate.errors import InputError
from topicplate.files import COMPRESSORS, PathLike, Source, open_source, uncompressed_name

type Names = tuple[str, ...]

SHARED_LIST = "vocab.txt"  # which may have been written for another file
CELL_MATRIX = re.compile(r"(.*)matrix\.mtx")


def word_list_paths(path: Path) -> list[Path]:
    """Where it is looked for, in order. We write the first."""
    name = uncompressed_name(path)
    places = [f"{name.name}.vocab", f"{name.stem}.vocab", SHARED_LIST]
    if name.name.startswith("docword."):  # as the UCI repository names them
        places.insert(1, name.name.replace("docword", "vocab", 1))
    return [name.with_name(place) for place in places]


def lists_of_cells(path: Path) -> list[Path | None]:
    """The genes and the barcodes beside Cell Ranger's matrix, under the same prefix."""
    if not (match := CELL_MATRIX.fullmatch(uncompressed_name(path).name)):
        return [None, None]

    def beside(*kinds: str) -> Path | None:
        names = (f"{match[1]}{kind}.tsv{end}" for kind in kinds for end in ("", *COMPRESSORS))
        return next(filter(Path.is_file, map(path.with_name, names)), None)

    return [beside("features", "genes"), beside("barcodes")]


def words_for(source: Source, options: FileOptions, size: int | None = None) -> Names | None:
    path = options.vocabulary or _found_list(source)
    return read_list(source, path, options, size) if path else None


def _found_list(source: Source) -> Path | None:
    return next(filter(Path.is_file, word_list_paths(source.path)), None)


def require_own_list(source: Source, options: FileOptions, words: Names | None, used: int) -> None:
    """In a file that declares no number of words, only the last word can vouch for a list."""
    path = source.path.with_name(SHARED_LIST)
    if words and used < len(words) and not options.vocabulary and _found_list(source) == path:
        raise source.error(
            f"its words stop at {used:,}, and {path} lists {len(words):,}; if that list "
            "belongs to it, give it as vocabulary (--vocabulary)"
        )


def read_list(
    source: Source, path: PathLike, options: FileOptions, size: int | None, kind: str = "words"
) -> Names:
    """A distinct name on each line, for each of the `size` that `source` has if it says so."""
    with open_source(path, options.encoding) as listing:
        lines = listing.text().rstrip().split("\n")
    names: dict[str, int] = {}
    for number, name in enumerate(map(str.strip, lines), 1):
        if not name:
            raise listing.error("expected a word, not a blank line", number)
        if names.setdefault(name, number) != number:
            raise listing.error(f"repeats {name!r} of line {names[name]}", number)
    if size not in (None, len(names)):
        raise InputError(f"{source} has {size:,} {kind}, and {listing} lists {len(names):,}")
    return tuple(names)
