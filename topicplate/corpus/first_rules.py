"""How text was cut for models and stores of format 1, which know only words cut this way.

Nothing here may change what it returns.
"""

import unicodedata

import regex

from topicplate.corpus.words import character_pairs

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*+(?:'t\b)*")
UNSPACED = regex.compile(
    r"(?:[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*)+"
)


def normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def cut(text: str) -> list[str]:
    return WORD.findall(UNSPACED.sub(lambda run: f" {' '.join(character_pairs(run[0]))} ", text))
