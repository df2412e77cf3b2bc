"""From raw text to words."""

from collections.abc import Callable, Iterable
from dataclasses import InitVar, dataclass, replace
from functools import cached_property

import regex
lazy import pandas as pd

from topicplate.corpus import first_rules
from topicplate.corpus.stop_lists import StopList, chosen, function_words
from topicplate.corpus.words import TURKISH_SUFFIX, cut, lowered, normalized, without_addresses
from topicplate.corpus.words import UNSPACED as UNSPACED
from topicplate.errors import InputError, require_integer, require_number, warn

type Tokenizer = Callable[[str], Iterable[str]]

RULES = 2  # raise it with any change to the words found, and keep the old rules for old files
MAX_NGRAMS = 5
SYLLABLE = regex.compile(r"[\p{Han}\p{Hangul_Syllable_Type=LV}\p{Hangul_Syllable_Type=LVT}]")


@dataclass(frozen=True)
class Preprocessing:
    """How texts become words. It is saved with a model, so that new texts are read alike."""

    stop_words: tuple[str, ...] = ()
    lowercase: bool = True
    min_length: int | None = None  # two letters, or one Korean syllable or Chinese character
    ngrams: int = 1
    tokenizer_name: str | None = None
    turkish: bool = False  # I is the capital of ı, and an apostrophe sets off a name's suffix
    rules: int = RULES
    tokenizer: InitVar[Tokenizer | None] = None  # code, so not a field: only its name is saved

    def __post_init__(self, tokenizer: Tokenizer | None) -> None:
        for name in "min_length", "ngrams", "rules":
            if name != "min_length" or self.min_length is not None:
                require_integer(name, getattr(self, name), 1)
                object.__setattr__(self, name, int(getattr(self, name)))  # JSON has no np.int64
        require_number("ngrams", self.ngrams, 1, MAX_NGRAMS)
        require_number("rules", self.rules, 1, RULES)
        object.__setattr__(self, "tokenizer", tokenizer)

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
        if min_length is None and tokenizer is not None:
            min_length = 1
        name = None if tokenizer is None else _name_of(tokenizer)
        languages, words = chosen(stop_words)
        stopped = tuple(sorted(words.union(*map(function_words, languages))))
        turkish = "turkish" in languages
        return cls(stopped, bool(lowercase), min_length, ngrams, name, turkish, tokenizer=tokenizer)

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
        words = self._words(text) if self.rules == RULES else self._first_words(text)
        if self.ngrams == 1:
            return words
        dropped = {word for word in set(words) if not self.keeps(word)}
        kept = [word for word in words if word not in dropped]
        return [
            "_".join(kept[start:stop])
            for start in range(len(kept))
            for stop in range(start + 1, min(start + self.ngrams, len(kept)) + 1)
        ] + [word for word in words if word in dropped]

    def keeps(self, word: str) -> bool:
        if self.tokenizer_name is None and not word[0].isalpha():  # 1990 or 19th
            return False
        is_long = len(word) >= (self.min_length or 2)
        is_syllable = not is_long and self.min_length is None and bool(SYLLABLE.match(word))
        return (is_long or is_syllable) and not self.is_stop_word(word)

    def is_stop_word(self, word: str) -> bool:
        return word in self._stop_list if self.rules == RULES else word.lower() in self._first_stops

    @property
    def _own_tokenizer(self) -> Tokenizer | None:
        return vars(self).get("tokenizer")

    def _words(self, text: str) -> list[str]:
        if self.tokenizer_name is None:
            text = self._prepared(without_addresses(normalized(text)))
            words = cut(text, self._stop_list.cut_run)
        else:
            words = [self._cased(normalized(word).strip()) for word in self._own_words(text)]
            words = list(filter(None, words))
        return self._stop_list.join_runs(words)

    def _prepared(self, text: str) -> str:
        return self._cased(TURKISH_SUFFIX.sub("", text) if self.turkish else text)

    def _cased(self, text: str) -> str:
        return lowered(text, self.turkish) if self.lowercase else text

    def _own_words(self, text: str) -> list[str]:
        if self._own_tokenizer is None:
            raise InputError(
                f"the model was fitted with your own tokenizer, {self.tokenizer_name}, and a saved "
                "model holds no code; pass Corpus.from_texts(texts, tokenizer=...) or "
                "read_corpus(path, tokenizer=...), or give --tokenizer module:function"
            )
        found = self._own_tokenizer(text)
        is_list = isinstance(found, Iterable) and not isinstance(found, str)
        words = [word for word in found if not is_missing(word)] if is_list else []
        if not is_list or not all(isinstance(word, str) for word in words):
            raise InputError(f"the tokenizer must return a list of strings, not {found!r:.60}")
        return words

    @cached_property
    def _stop_list(self) -> StopList:
        words = list(map(normalized, self.stop_words))
        stop_list = StopList(words)
        for word in words:
            if self.tokenizer_name is None:
                runs = [cut(self._prepared(word), stop_list.cut_run)]
            else:  # it may keep covid-19 whole, or cut it with or without the hyphen
                parts = regex.findall(r"\w+", word)
                runs = [word.split(), regex.findall(r"\w+|\S", word), parts * (len(parts) > 1)]
            for run in filter(None, runs):
                stop_list.add(run)
        return stop_list

    def _first_words(self, text: str) -> list[str]:
        text = first_rules.normalized(text).replace("\xad", "")
        if self.tokenizer_name is None:
            return first_rules.cut(text.lower() if self.lowercase else text)
        words = map(str.strip, self._own_words(text))
        return [word.lower() if self.lowercase else word for word in words]

    @cached_property
    def _first_stops(self) -> frozenset[str]:
        return frozenset(first_rules.normalized(word).lower() for word in self.stop_words)


def is_missing(token: object) -> bool:
    """None, NaN and blanks fill out the rows of a table of tokens."""
    return not token.strip() if isinstance(token, str) else pd.isna(token) is True


def _name_of(function: object) -> str:
    return getattr(function, "__qualname__", type(function).__qualname__)
