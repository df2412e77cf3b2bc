"""From raw text to words."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import InitVar, dataclass, replace
from functools import cached_property
from importlib.resources import files

import regex
lazy import stop_words

from topicplate.errors import InputError, require_integer, require_number, warn

type Tokenizer = Callable[[str], Iterable[str]]

MAX_NGRAMS = 5
# A word runs over letters, combining marks and digits. An apostrophe ends it ("l'état",
# "nation's") except in "won't", whose first half would pass for another word.
WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*+(?:'t\b)*")
# The same rule for ASCII, and much faster: blank what is no part of a word, and split.
LOOSE_APOSTROPHE = re.compile(r"'(?!(?<=[A-Za-z0-9]')t\b)")
BLANKS = {
    code: chr(code) if chr(code).isalnum() or chr(code) == "'" else " " for code in range(128)
}
UNSPACED = regex.compile(
    r"(?:[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*)+"
)


@dataclass(frozen=True)
class Preprocessing:
    """How texts become words. It is saved with a model, so that new texts are read alike."""

    stop_words: tuple[str, ...] = ()
    lowercase: bool = True
    min_length: int = 2
    ngrams: int = 1
    tokenizer_name: str | None = None
    tokenizer: InitVar[Tokenizer | None] = None  # code, so not a field: only its name is saved

    def __post_init__(self, tokenizer: Tokenizer | None) -> None:
        require_integer("min_length", self.min_length, 1)
        require_integer("ngrams", self.ngrams, 1)
        require_number("ngrams", self.ngrams, 1, MAX_NGRAMS)
        object.__setattr__(self, "tokenizer", tokenizer)
        for name in "min_length", "ngrams":  # NumPy's integers could not be saved as JSON
            object.__setattr__(self, name, int(getattr(self, name)))

    @classmethod
    def choose(
        cls,
        stop_words: str | Iterable[str] | None = "english",
        lowercase: bool = True,
        min_length: int | None = None,
        ngrams: int = 1,
        tokenizer: Tokenizer | None = None,
    ) -> Preprocessing:
        """From the options of `Corpus.from_texts`."""
        if tokenizer is not None and not callable(tokenizer):
            raise InputError(
                f"tokenizer must be a function from a text to words, not {tokenizer!r}"
            )
        if min_length is None:
            min_length = 1 if tokenizer else 2  # one character is a word to a Chinese segmenter
        name = None if tokenizer is None else _name_of(tokenizer)
        return cls(stop_list(stop_words), bool(lowercase), min_length, ngrams, name, tokenizer)

    def with_tokenizer_of(self, other: Preprocessing | None) -> Preprocessing:
        """A loaded model lacks its tokenizer, and takes the one that new documents come with."""
        if self._own_tokenizer or self.tokenizer_name is None or other is None:
            return self
        if other._own_tokenizer and other.tokenizer_name != self.tokenizer_name:
            warn(
                f"the model's tokenizer was {self.tokenizer_name}, and these documents come with "
                f"{other.tokenizer_name}"
            )
        return replace(self, tokenizer=other._own_tokenizer)

    def split(self, text: str) -> list[str]:
        """Return the words and n-grams of a text. `keeps` has yet to drop some of them."""
        words = self._words(text)
        if self.ngrams == 1:
            return words
        words = list(filter(self.keeps, words))
        return [
            "_".join(words[start:stop])
            for start in range(len(words))
            for stop in range(start + 1, min(start + self.ngrams, len(words)) + 1)
        ]

    def keeps(self, word: str) -> bool:
        is_word = self.tokenizer_name is not None or word[0].isalpha()  # not 1990 or 19th
        return is_word and len(word) >= self.min_length and word.lower() not in self._stopped

    @property
    def _own_tokenizer(self) -> Tokenizer | None:
        return vars(self).get("tokenizer")

    def _words(self, text: str) -> list[str]:
        if not text.isascii():
            # Soft hyphens are invisible, and would cut a word in two.
            text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("\xad", "")
        if self.tokenizer_name is not None:
            return self._own_words(text)
        text = text.lower() if self.lowercase else text
        if text.isascii():
            return LOOSE_APOSTROPHE.sub(" ", text).translate(BLANKS).split()
        return WORD.findall(UNSPACED.sub(_character_pairs, text))

    def _own_words(self, text: str) -> list[str]:
        if self._own_tokenizer is None:
            raise InputError(
                f"the model was fitted with your own tokenizer, {self.tokenizer_name}, and a saved "
                "model holds no code; pass Corpus.from_texts(texts, tokenizer=...) or "
                "read_corpus(path, tokenizer=...), or give --tokenizer module:function"
            )
        found = self._own_tokenizer(text)
        words = list(found) if isinstance(found, Iterable) and not isinstance(found, str) else None
        if words is None or not all(isinstance(word, str) for word in words):
            raise InputError(f"the tokenizer must return a list of strings, not {found!r:.60}")
        return [word.lower() if self.lowercase else word for word in map(str.strip, words) if word]

    @cached_property
    def _stopped(self) -> frozenset[str]:
        return frozenset(
            unicodedata.normalize("NFKC", word).replace("’", "'").lower()
            for word in self.stop_words
        )


def _name_of(function: object) -> str:
    return getattr(function, "__qualname__", type(function).__qualname__)


def _character_pairs(run: regex.Match[str]) -> str:
    """Overlapping pairs stand in for words in scripts that put no spaces between them."""
    characters = regex.findall(r"\X", run[0])
    pairs = ("".join(characters[i : i + 2]) for i in range(max(len(characters) - 1, 1)))
    return f" {' '.join(pairs)} "


def stop_list(choice: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the stop words of a named language, or the given words, or none."""
    if choice is None:
        return ()
    if hasattr(choice, "columns"):  # iterating over a frame gives the names of its columns
        raise InputError("stop_words takes words, not a DataFrame; pass the column that holds them")
    if not isinstance(choice, str):
        words = list(choice) if isinstance(choice, Iterable) else [choice]
        if strays := [word for word in words if not isinstance(word, str)]:
            raise InputError(f"stop_words takes a language, words or None; not {strays[0]!r}")
        return tuple(sorted(set(words)))
    if choice.lower() in ("english", "en"):
        # Our own list of function words: packaged ones drop "computer", "state" and "bill".
        return tuple(files(__package__).joinpath("english_stop_words.txt").read_text().split())

    try:
        return tuple(stop_words.get_stop_words(choice.lower()))
    except stop_words.StopWordError:
        languages = ", ".join(sorted(stop_words.AVAILABLE_LANGUAGES))
        raise InputError(f"there is no stop list for {choice!r}; we have {languages}") from None
