"""Showing users' text so that it stays text."""

from collections.abc import Iterable

FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    is_formula = text.lstrip().startswith(FORMULA_STARTS) and not text.lstrip("-").isdecimal()
    return f"'{text}" if is_formula else text


def topic_lines(shares: Iterable[float], top_words: Iterable[list[str]]) -> list[str]:
    """A table of topics: number, share and words."""
    return ["topic  share  words"] + [
        f"{topic:5d} {share:6.1%}  {printable(' '.join(words))}"
        for topic, (share, words) in enumerate(zip(shares, top_words, strict=True))
    ]
