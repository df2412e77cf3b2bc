"""The table that a notebook shows for a result."""

from collections.abc import Sequence
from html import escape

from topicplate.results.display import printable

# Notebooks typeset whatever lies between dollar signs, except under these classes.
NO_MATHJAX = "tex2jax_ignore mathjax_ignore"
LEFT = 'style="text-align:left"'
BAR = "display:inline-block;height:0.7em;margin-right:0.5em;background:#3b6ea5"
LONGEST_BAR_EM = 4


def topics_html(
    description: str,
    shares: Sequence[float],
    top_words: Sequence[list[str]],
    names: Sequence[str] | None,
    footnote: str,
) -> str:
    largest = max(shares) or 1
    columns = {
        "topic": [str(topic) for topic in range(len(shares))],
        **({} if names is None else {"name": [_text(name) for name in names]}),
        "share": [f"{_bar(share / largest)}{share:.1%}" for share in shares],
        "words": [", ".join(map(_text, words)) for words in top_words],
    }
    heading = "<br>".join(map(_text, description.split("\n")))
    body = "".join(_row("td", cells) for cells in zip(*columns.values(), strict=True))
    table = f"<table><thead>{_row('th', list(columns))}</thead><tbody>{body}</tbody></table>"
    ending = footnote and f"<p>{_text(footnote)}</p>"
    return f'<div class="{NO_MATHJAX}"><p>{heading}</p>{table}{ending}</div>'


def _text(text: str) -> str:
    """Text as inert HTML, isolated so that right-to-left words keep their places in a list."""
    return f"<bdi>{escape(printable(text))}</bdi>"


def _bar(fraction: float) -> str:
    return f'<span style="{BAR};width:{LONGEST_BAR_EM * fraction:.2f}em"></span>'


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag} {LEFT}>{cell}</{tag}>" for cell in cells) + "</tr>"
