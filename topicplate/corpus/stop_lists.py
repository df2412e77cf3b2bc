"""Stop words: the languages that we have lists for, and how a list is matched to a text."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files

import regex

from topicplate.corpus.words import UNSPACED, character_pairs, lowered
from topicplate.errors import InputError

NAMES = """ar:arabic bg:bulgarian ca:catalan zh:chinese cs:czech da:danish nl:dutch en:english
    fi:finnish fr:french de:german el:greek gu:gujarati he:hebrew hi:hindi hu:hungarian
    id:indonesian it:italian ja:japanese ko:korean ms:malaysian nb:norwegian fa:persian pl:polish
    pt:portuguese ro:romanian ru:russian sk:slovak es:spanish sv:swedish tr:turkish uk:ukrainian
    vi:vietnamese"""
LANGUAGES = dict(name.split(":") for name in NAMES.split())  # by code
# What writers put in or leave out at will: Greek accents, Hebrew and Arabic vowels, and joiners.
OPTIONAL = regex.compile(r"(?<=[\p{Greek}\p{Hebrew}])\p{Mn}+|[\u064b-\u0652\u0640\u200c\u200d]")
VARIANTS = str.maketrans("ıёşţيك", "iеșțیک")
# Most Chinese stop words of one character are also parts of other words. These hardly ever are.
PARTICLE = r"(?<!目)的(?![确確])|了(?!解)|(?<!自)我|[是这這那你她它们們也很吗嗎呢吧]"


def chosen(choice: str | Iterable[str] | None) -> tuple[set[str], set[str]]:
    """The languages that a `stop_words` option names, and its other words."""
    if hasattr(choice, "columns"):  # iterating over a frame gives the names of its columns
        raise InputError("stop_words takes words, not a DataFrame; pass the column that holds them")
    if isinstance(choice, str):
        words = [word.strip() for word in LANGUAGES.get(choice.lower(), choice).split(",")]
    else:  # a code in a list is a word, as "it", "no" and "de" are
        words = [] if choice is None else list(choice) if isinstance(choice, Iterable) else [choice]
    if strays := [word for word in words if not isinstance(word, str)]:
        raise InputError(f"stop_words takes a language, words or None; not {strays[0]!r}")
    languages = {word.lower() for word in words} & set(LANGUAGES.values())
    if isinstance(choice, str) and not languages:
        offered = ", ".join(LANGUAGES.values())
        raise InputError(f"there is no stop list for {choice!r}; we have {offered}")
    return languages, {str(word) for word in words if word.lower() not in languages}


def function_words(language: str) -> list[str]:
    return (files(__package__) / "stop_words" / f"{language}.txt").read_text("utf-8").split()


@lru_cache(2**16)
def _key(word: str) -> str:
    """What the spellings of one stop word have in common."""
    decomposed = unicodedata.normalize("NFD", lowered(word).casefold())
    return unicodedata.normalize("NFC", OPTIONAL.sub("", decomposed)).translate(VARIANTS)


class StopList:
    """Stop words. One that is cut in two, as "et al." is, goes only where both parts meet."""

    def __init__(self, words: Iterable[str]) -> None:
        self.keys = set(map(_key, words))
        self.lengths = defaultdict[str, set[int]](set)  # of the runs that start with each word
        unspaced = [key for key in self.keys if len(key) > 1 and UNSPACED.fullmatch(key)]
        self.within_run = regex.compile(
            rf"(\L<unspaced>|(?=\L<characters>)(?:{PARTICLE}))",
            unspaced=[*unspaced, " "],  # an empty list would match everywhere
            characters=[key for key in self.keys if regex.fullmatch(PARTICLE, key)] + [" "],
        )

    def add(self, run: list[str]) -> None:
        """Also stop this word, or these words in a row."""
        self.keys.add(" ".join(map(_key, run)))
        if len(run) > 1:
            self.lengths[_key(run[0])].add(len(run))

    def __contains__(self, word: str) -> bool:
        key = word.lower() if word.isascii() else _key(word)
        if key in self.keys or "'" not in key:
            return key in self.keys
        return self.keys.issuperset(key.removeprefix("'").split("'"))  # a tokenizer's it's or 's

    def cut_run(self, run: str) -> list[str]:
        """Pair the characters of a run without spaces: not across a stop word, nor two of them."""
        words = []
        for place, piece in enumerate(self.within_run.split(run)):
            for word in [piece] if place % 2 or not piece else character_pairs(piece):
                words += list(word) if len(word) < 3 and self.keys.issuperset(word) else [word]
        return words

    def join_runs(self, words: list[str]) -> list[str]:
        """Make one word of each run of words that is a stop word."""
        if not self.lengths:
            return words
        keys, joined, start = list(map(_key, words)), [], 0
        while start < len(words):
            stops = (start + length for length in self.lengths.get(keys[start], ()))
            stop = max(
                (s for s in stops if " ".join(keys[start:s]) in self.keys), default=start + 1
            )
            joined.append(" ".join(words[start:stop]))
            start = stop
        return joined
