"""Finding a vocabulary's words in raw text, for a model that was fitted to tokens or counts.

Nobody told us how its texts were cut, so we look for each word as it stands: e-mail, c++, new york.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import regex

from topicplate.corpus.words import NO_SPACES, lowered, normalized

GAP = regex.compile(r"[\s_\-‐]+")  # solar_panel is found in "solar panel" and "solar-panel" too
# A word can begin or end only between two of these.
PIECE = regex.compile(
    rf"{GAP.pattern}|[{NO_SPACES}]\p{{M}}*|\p{{WB=Katakana}}+"
    rf"|[[\p{{L}}\p{{N}}]--[{NO_SPACES}]][\w--[_{NO_SPACES}\p{{WB=Katakana}}]]*+(?:'[tT]\b)?|.",
    regex.VERSION1,
)
WORDS = ""  # under this key, a node of the tree lists the words that end there


class Lookup:
    def __init__(self, vocabulary: Iterable[str]) -> None:
        # Lower-casing İ the usual way leaves a dot.
        spellings = {w: normalized(w).strip().replace("i\u0307", "i") for w in vocabulary}
        self.tree: dict[str, Any] = {}
        paths = set()
        for word, spelling in spellings.items():
            if (bare := word.lstrip("\"'(").rstrip(".,:;!?\"')")) != word and bare in spellings:
                continue  # "pear," is what cutting at spaces makes of "pear"
            node, keys = self.tree, list(map(_key, PIECE.findall(spelling)))
            for key in keys:
                node = node.setdefault(key, {})
            node.setdefault(WORDS, {})[spelling] = word
            paths.add(tuple(key for key in keys if key != " "))
        self.is_overlapping = _are_ngrams(paths)

    def split(self, text: str) -> list[str]:
        """The vocabulary's words, the longest first, and the words that it lacks."""
        pieces = PIECE.findall(normalized(text))
        keys, found, covered = list(map(_key, pieces)), list[str](), 0
        for start, key in enumerate(keys):
            if start < covered and not self.is_overlapping:
                continue
            if key in self.tree and (matches := dict(self._matches(pieces, keys, start))):
                found += matches.values() if self.is_overlapping else [matches[max(matches)]]
                covered = max(covered, *matches)
            elif start >= covered and key[0].isalpha():
                found.append(key)
        return found

    def _matches(self, pieces: list[str], keys: list[str], start: int) -> Iterator[tuple[int, str]]:
        """Each word that starts here, with its end. Capitals in a word must be in the text too."""
        node, stop = self.tree, start
        while stop < len(keys) and keys[stop] in node:
            node, stop = node[keys[stop]], stop + 1
            if WORDS not in node:
                continue
            words, written = node[WORDS], "".join(pieces[start:stop])
            if word := words.get(written) or words.get(lowered(written)):
                yield stop, word
            elif " " not in (keys[start], keys[stop - 1]):
                forms = GAP.sub(" ", written), GAP.sub(" ", lowered(written))
                yield from ((stop, w) for form, w in words.items() if GAP.sub(" ", form) in forms)


@lru_cache(2**16)
def _key(piece: str) -> str:
    return " " if GAP.match(piece) else lowered(piece)


def _are_ngrams(paths: set[tuple[str, ...]]) -> bool:
    """Were all runs of words or characters counted, so that a phrase's own words count too?

    Then nearly every phrase is a shorter one plus a word, and phrases overlap one another.
    """
    phrases = [path for path in paths if len(path) > 1 and "".join(path).isalnum()]
    heads = {phrase[:-1] for phrase in phrases}
    extending = sum(p[:-1] in paths or len("".join(p)) == 2 for p in phrases)
    overlapping = sum(phrase[1:] in heads for phrase in phrases)
    return extending >= 0.9 * len(phrases) and overlapping > 0.2 * len(phrases)
