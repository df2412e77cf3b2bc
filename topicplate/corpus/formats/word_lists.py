"""The word list that goes with a file of counts."""

from pathlib import Path
from typing import NamedTuple

from topicplate.corpus.formats.parts import FileOptions
from topicplate.errors import InputError
from topicplate.files import Source, open_source, uncompressed_name


class WordList(NamedTuple):
    name: str
    words: tuple[str, ...]


def word_list_paths(path: Path) -> list[Path]:
    """Where it is looked for, in order. We write the first."""
    name = uncompressed_name(path)
    places = [f"{name.name}.vocab", f"{name.stem}.vocab", "vocab.txt"]
    if name.name.startswith("docword."):  # as the UCI repository names them
        places.insert(1, name.name.replace("docword", "vocab", 1))
    return [name.with_name(place) for place in places]


def read_word_list(source: Source, options: FileOptions) -> WordList | None:
    path = options.vocabulary or next(filter(Path.is_file, word_list_paths(source.path)), None)
    if path is None:
        return None
    with open_source(path, options.encoding) as listing:
        lines = listing.text().rstrip().split("\n")
    words: dict[str, int] = {}
    for number, word in enumerate(map(str.strip, lines), 1):
        if not word:
            raise listing.error("expected a word, not a blank line", number)
        if words.setdefault(word, number) != number:
            raise listing.error(f"repeats {word!r} of line {words[word]}", number)
    return WordList(str(listing), tuple(words))


def words_for(source: Source, options: FileOptions, num_words: int) -> tuple[str, ...] | None:
    """The words of a file that declares how many it has."""
    listing = read_word_list(source, options)
    if listing and len(listing.words) != num_words:
        raise InputError(
            f"{source} has {num_words:,} words, and {listing.name} lists {len(listing.words):,}"
        )
    return listing and listing.words
