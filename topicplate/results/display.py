"""Showing users' text so that it stays text."""

from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def topic_lines(
    shares: Iterable[float], top_words: Iterable[list[str]], names: Sequence[str] | None = None
) -> list[str]:
    """A table of topics: number, share, name if they have names, and words."""
    rows = [("topic  share", "words")] + [
        (f"{topic:5d} {share:6.1%}", printable(" ".join(words)))
        for topic, (share, words) in enumerate(zip(shares, top_words, strict=True))
    ]
    if names is None:
        return [f"{numbers}  {words}" for numbers, words in rows]
    column = ["name", *map(printable, names)]
    width = max(map(len, column))
    return [
        f"{numbers}  {name:{width}}  {words}"
        for (numbers, words), name in zip(rows, column, strict=True)
    ]
