"""Dropping words by their frequency, and saying what was dropped."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from topicplate.errors import require_integer, require_number

EXAMPLES = 5


class Dropped(NamedTuple):
    what: str
    num_tokens: float
    examples: list[str]  # the commonest

    def __str__(self) -> str:
        examples = ", ".join(f"{word!r:.40}" for word in self.examples)
        return f"dropped {self.what} ({_counted(self.num_tokens, 'token')}), such as {examples}"


def _counted(number: float, thing: str) -> str:
    return f"{number:,.0f} {thing}{'s' * (number != 1)}"


def dropped(
    kinds: dict[str, np.ndarray], words: Sequence[str] | np.ndarray, totals: np.ndarray
) -> tuple[Dropped, ...]:
    """Sum up each kind of word, given as a mask, of which any was used."""
    found = []
    for what, mask in kinds.items():
        places = np.flatnonzero(mask & (totals > 0))
        commonest = places[np.argsort(-totals[places], kind="stable")[:EXAMPLES]]
        what = what.format(words=_counted(len(places), "word"))
        found.append(Dropped(what, float(totals[places].sum()), [words[w] for w in commonest]))
    return tuple(kind for kind in found if kind.examples)


def default_min_df(num_documents: int) -> int:
    """For raw texts. In few documents, frequencies say too little."""
    return 5 if num_documents >= 1000 else 2 if num_documents >= 100 else 1


def _is_boilerplate(frequency: np.ndarray, totals: np.ndarray, num_documents: int) -> np.ndarray:
    """Such as the "Subject" of mail: in nearly every document, and about once in each.

    A topic's word that reached 95% of the documents would come three times in each, or more.
    """
    is_even = (frequency >= 0.95 * num_documents) & (totals <= 1.5 * frequency)
    is_trimming = totals[is_even].sum() <= 0.05 * totals.sum()  # else they are what the texts say
    return is_even & is_trimming & (num_documents >= 100)


def within_limits(
    words: Sequence[str] | np.ndarray,
    frequency: np.ndarray,
    totals: np.ndarray,
    num_documents: int,
    min_df: float = 0,
    max_df: float | None = 1.0,
    max_words: int | None = None,
) -> tuple[np.ndarray, tuple[Dropped, ...]]:
    """Mark the words to keep, given the documents that each is in and its tokens in all.

    A limit is a number of documents if an int, else a share. With None for `max_df`, only
    boilerplate is too common.
    """

    def documents(name: str, limit: float) -> float:
        if isinstance(limit, Integral):
            require_integer(name, limit, 0)
            return limit
        require_number(f"{name}, as a share of the documents,", limit, 0, 1)
        return round(limit * num_documents, 6)

    fewest = np.ceil(documents("min_df", min_df))
    if max_df is None:
        common, is_common = (
            "once in nearly every document",
            _is_boilerplate(frequency, totals, num_documents),
        )
    else:
        most = np.floor(documents("max_df", max_df))
        common, is_common = f"in more than {most:,.0f} documents", frequency > most
    is_rare = frequency < fewest
    keep, is_surplus = ~is_rare & ~is_common, np.zeros_like(is_rare)
    if max_words is not None:
        require_integer("max_words", max_words, 1)
        is_surplus[np.argsort(-totals * keep, kind="stable")[max_words:]] = True
    kinds = {
        f"{{words}} in fewer than {fewest:,.0f} documents": is_rare,
        f"{{words}} {common}": is_common & ~is_rare,
        f"{{words}} beyond the commonest {max_words}": is_surplus & keep,
    }
    return keep & ~is_surplus, dropped(kinds, words, totals)
