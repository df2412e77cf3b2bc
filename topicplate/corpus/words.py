"""Where words begin and end: Unicode's rules (UAX 29), with a few more cuts."""

import re
import unicodedata
from collections.abc import Callable

import regex

# Chinese, Japanese but for katakana, and South-East Asian scripts put no spaces between words.
NO_SPACES = r"\p{Han}\p{Hiragana}\p{Line_Break=Complex_Context}"
UNSPACED = regex.compile(
    r"((?:\p{Han}\p{M}*)+|\p{Hiragana}[\p{Hiragana}ー]*|\p{Line_Break=Complex_Context}+)"
)
# Only from a letter or a digit: to look for every boundary is quadratic in a row of flags.
WORD = regex.compile(r"[\p{L}\p{N}].*?\b", regex.WORD | regex.DOTALL)
APOSTROPHE = regex.compile(r"[‘’´]|ʼ(?<=\wʼ)(?=\w)")
# Soft hyphens, marks of direction and the like. Joiners within a word are part of its spelling.
INVISIBLE = regex.compile(r"[™℠\p{Default_Ignorable_Code_Point}](?<!\u200b|\w[\u200c\u200d](?=\w))")

# Unicode joins at more marks than suits counting words: l'état is état, and nation's is nation.
ELIDED = """c d j l m n s t qu jusqu lorsqu puisqu quoiqu un all coll dall dell nell sull quell
    quest anch cos com dov nessun senz tutt"""
LETTER, ALNUM = r"[^\W\d_]", r"[^\W_]"
CUTS = (
    rf"_(?:(?<!{ALNUM}_)|(?!{ALNUM}))",  # but not solar_panel
    rf"\.(?!(?<=(?<![\w']){LETTER}\.){LETTER}(?!\w))",  # but not U.S.A.
    rf"'(?i:(?<!{LETTER}')|(?<![א-ת]')(?!{LETTER})|(?=(?:s|d|m|ll|re|ve)\b)|"
    + "|".join(rf"(?<=(?<![\w']){word}')(?!t\b)" for word in ELIDED.split())
    + ")",
)
UNICODE_CUTS = [regex.compile(cut) for cut in (*CUTS, "[,:;]")]
ASCII_CUTS = [re.compile(cut) for cut in CUTS]
ASCII_BLANKS = {c: chr(c) if chr(c).isalnum() or chr(c) in "_.'" else " " for c in range(128)}

# An address ends where Thai, Chinese, Japanese or Korean goes on without a space.
ASIAN = r"\u0e00-\u0eff\u3000-\ud7ff"
PART, REST = rf"[^\W{ASIAN}]", rf"[^\s<>\"|)\]{ASIAN}]*+"
# It is found by its ://, www., @ or .com, and read back from there: to try each word is slow.
ADDRESS_END = re.compile(
    rf"""[.:@](?=[\w/])(?:
        (?<=:)//{REST} | (?<=(?<![a-zA-Z])[wW]{{3}}\.){PART}{REST}
        | (?<=@){PART}++(?:[.-]{PART}++)++
        | (?<=\.)(?:(?:com|org|net|edu|gov|(?:co|ac)(?=\.))(?:\.[a-z]{{2}})?|[a-z]{{2,4}}(?=/\w))
          (?!{PART}|@)(?:[/?]{REST})?
    )""",
    re.VERBOSE,
)
ADDRESS_START = regex.compile(
    rf"[a-zA-Z]++:|[wW]{{3}}\.|(?:mailto:)?(?:{PART}++[.+-])*+{PART}++\+?[.@]", regex.REVERSE
)
TURKISH_SUFFIX = regex.compile(r"'(?<=\w')(?!t\b)\w+")


def normalized(text: str) -> str:
    """One spelling for characters that look alike."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", APOSTROPHE.sub("'", INVISIBLE.sub("", text)))
    return text.replace("\u0e4d\u0e32", "ำ").replace("\u0ecd\u0eb2", "ຳ")  # NFKC splits these


def without_addresses(text: str) -> str:
    """Blank web and mail addresses."""
    pieces, done = [], 0
    for end in ADDRESS_END.finditer(text):
        if start := ADDRESS_START.match(text, done, end.start() + 1):
            pieces.append(text[done : start.start()])
            done = end.end()
    return " ".join([*pieces, text[done:]])


def lowered(text: str, turkish: bool = False) -> str:
    """Python would leave the dot of İ on top of an i."""
    return (text.replace("I", "ı") if turkish else text).lower().replace("i\u0307", "i")


def character_pairs(run: str) -> list[str]:
    """Overlapping pairs stand in for words in scripts that put no spaces between them."""
    characters = regex.findall(r"\X", run)
    return ["".join(characters[i : i + 2]) for i in range(max(len(characters) - 1, 1))]


def cut(text: str, cut_run: Callable[[str], list[str]] = character_pairs) -> list[str]:
    """The words of a normalised text. `cut_run` finds those of a run without spaces."""
    if not text.isascii():
        return cut_any_script(text, cut_run)
    for pattern in ASCII_CUTS:  # the same words, several times faster
        text = pattern.sub(" ", text)
    return text.translate(ASCII_BLANKS).split()


def cut_any_script(text: str, cut_run: Callable[[str], list[str]] = character_pairs) -> list[str]:
    for pattern in UNICODE_CUTS:
        text = pattern.sub(" ", text)
    words: list[str] = []
    for place, piece in enumerate(UNSPACED.split(text)):
        words += cut_run(piece) if place % 2 else WORD.findall(piece)
    return words
