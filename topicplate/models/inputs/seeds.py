"""Seed words, found in a vocabulary."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import positions
from topicplate.errors import InputError
from topicplate.models.inputs.base import Input
from topicplate.models.inputs.cells import name_of

type Groups = tuple[tuple[str, tuple[str, ...]], ...]  # each seeded topic's name and words


def as_groups(seeds: Any) -> Groups:
    """Take {name: words}, or lists of words that are each named by their first."""
    try:
        pairs = seeds.items() if isinstance(seeds, Mapping) else map(_named, seeds)
        groups = tuple((str(name), _words(words)) for name, words in pairs)
    except IndexError, TypeError:
        groups = ()
    if not groups or not all(words for _, words in groups):
        raise InputError(
            f"seeds must give each seeded topic a list of words, as {{'sport': ['goal', 'team']}} "
            f"does; not {seeds!r}"
        )
    return groups


def _named(group: Any) -> tuple[str, Any]:
    is_named = len(group) == 2 and not isinstance(group[1], str)
    return tuple(group) if is_named else (group[0], group)


def _words(words: Iterable[str]) -> tuple[str, ...]:
    return () if isinstance(words, str) else tuple(sorted(set(map(name_of, words))))


@dataclass(frozen=True)
class Seeds(Input):
    """Words for each of the first topics. `cells` has each one's topic, column and frequency."""

    groups: Groups
    levels: tuple[str, ...] = ()
    cells: tuple[tuple[int, int, float], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", as_groups(self.groups))

    @property
    def words(self) -> list[str]:
        return [word for _, words in self.groups for word in words]

    def learn(self, corpus: Corpus) -> Self:
        exact = positions(self.words, corpus.vocabulary)
        columns = np.where(
            exact < 0, positions(map(str.lower, self.words), corpus.vocabulary), exact
        )
        if missing := [word for word, at in zip(self.words, columns, strict=True) if at < 0]:
            raise InputError(
                f"the vocabulary lacks the seed words {', '.join(map(repr, missing))}; they may be "
                "spelt otherwise, be stop words, or fall outside min_df and max_df"
            )
        topics = [topic for topic, (_, words) in enumerate(self.groups) for _ in words]
        frequencies = corpus.counts.sum(0)[columns].astype(float)
        found = zip(topics, columns.tolist(), frequencies.tolist(), strict=True)
        return replace(self, levels=tuple(name for name, _ in self.groups), cells=tuple(found))
