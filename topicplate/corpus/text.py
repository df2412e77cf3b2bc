"""From raw text to words."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import regex

from topicplate.errors import InputError, require_integer

# A word starts with a letter and runs over letters, combining marks and digits. An apostrophe
# ends it ("l'état", "nation's") except in "won't", whose first half would pass for another word.
WORD = regex.compile(r"(?<![\p{L}\p{M}\p{N}])\p{L}[\p{L}\p{M}\p{N}\u200c\u200d]*+(?:'t\b)?")
UNSPACED = regex.compile(
    r"(?:[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*)+"
)


@dataclass(frozen=True)
class Preprocessing:
    """How texts become words. It is saved with a model, so that new texts are read alike."""

    stop_words: tuple[str, ...] = ()
    lowercase: bool = True
    min_length: int = 2

    def __post_init__(self) -> None:
        require_integer("min_length", self.min_length, 1)

    def split(self, text: str) -> list[str]:
        """Return all the words of a text, before `keeps` has dropped any."""
        if not text.isascii():
            # Soft hyphens are invisible, and would cut a word in two.
            text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("\xad", "")
            text = UNSPACED.sub(_character_pairs, text)
        return WORD.findall(text.lower() if self.lowercase else text)

    def keeps(self, word: str) -> bool:
        return len(word) >= self.min_length and word.lower() not in self._stopped

    @cached_property
    def _stopped(self) -> frozenset[str]:
        return frozenset(
            unicodedata.normalize("NFKC", word).replace("’", "'").lower()
            for word in self.stop_words
        )


def _character_pairs(run: regex.Match[str]) -> str:
    """Overlapping pairs stand in for words in scripts that put no spaces between them."""
    characters = regex.findall(r"\X", run[0])
    pairs = ("".join(characters[i : i + 2]) for i in range(max(len(characters) - 1, 1)))
    return f" {' '.join(pairs)} "


def stop_list(choice: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the stop words of a named language, or the given words, or none."""
    if not isinstance(choice, str):
        return () if choice is None else tuple(sorted(set(choice)))
    if choice.lower() in ("english", "en"):
        # Our own list of function words: packaged ones drop "computer", "state" and "bill".
        return tuple(files(__package__).joinpath("english_stop_words.txt").read_text().split())

    import stop_words

    try:
        return tuple(stop_words.get_stop_words(choice.lower()))
    except stop_words.StopWordError:
        languages = ", ".join(sorted(stop_words.AVAILABLE_LANGUAGES))
        raise InputError(f"there is no stop list for {choice!r}; we have {languages}") from None
