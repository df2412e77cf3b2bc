"""Arguments that several commands share."""

import functools
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from topicplate.errors import InputError
from topicplate.files import read_text

FILE_HELP = "The documents: a file, a folder, or - for standard input."
LIMIT_HELP = "Drop words in {} documents than this: a count, or a share such as 0.5."
LAYOUT_HELP = "For a table of counts: documents-by-words or words-by-documents."

CorpusFile = Annotated[Path, Argument(metavar="FILE", help=FILE_HELP)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Topics = Annotated[int, Option("--topics", "-k", help="The number of topics.")]
Words = Annotated[int, Option(min=1, help="How many words to show for each topic.")]
Seed = Annotated[int, Option(help="The random seed.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]

type Flags = dict[str, Any]
type Group = dict[str, tuple[type, str]]  # each flag's type and help

READING: Group = {
    "format": (str, "FILE's format, if its name does not tell."),
    "header": (bool, "Whether a table's first row names its columns; if not, they are 0, 1, ..."),
    "text_column": (str, "The column that holds the text."),
    "id_column": (str, "The column that names the documents."),
    "sheet": (str, "The sheet of a workbook."),
    "layout": (str, LAYOUT_HELP),
    "vocabulary": (Path, "The word list of a file of counts."),
    "first_word": (int, "The number of an SVMlight file's first word: 0 or 1."),
    "metadata": (Path, "A table of covariates, with a row for each document."),
    "encoding": (str, "FILE's encoding, such as cp1252."),
    "decimal": (str, "The decimal mark, where it is in doubt: point or comma."),
    "date_order": (str, "How to read a date such as 01/02/2024: dmy or mdy."),
    "earliest_year": (int, "The earliest year that two digits may stand for, such as 1900."),
    "tokenizer": (str, "Your own function from a text to words, as module:function."),
}
CHOOSING_WORDS: Group = {
    "stop_words": (
        str,
        "A language (default: english), a list such as english,edu, a file, or none.",
    ),
    "ngrams": (int, "Also count runs of up to this many words."),
    "min_length": (int, "Drop words of fewer characters (default: 2)."),
    "min_df": (str, LIMIT_HELP.format("fewer")),
    "max_df": (str, LIMIT_HELP.format("more")),
    "max_words": (int, "Keep this many frequent words."),
}


def reads_file(*more: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the reading flags and `more`, in place of its parameter `reading`.

    That parameter gets the flags that the user set.
    """
    group = functools.reduce(dict.__or__, more, READING)
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(help=text)],
        )
        for name, (kind, text) in group.items()
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def extended(**arguments: Any) -> None:
            reading = given(**{name: arguments.pop(name) for name in group})
            command(**arguments, reading=reading)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
        vars(extended)["__signature__"] = inspect.Signature([*own, *flags])
        extended.__annotations__ = {p.name: p.annotation for p in [*own, *flags]}
        return extended

    return decorate


def given(**options: Any) -> Flags:
    """The options that the user set. The others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def files_in(reading: Flags) -> list[Path]:
    """The inputs that the flags may name."""
    names = ("vocabulary", "metadata", "stop_words")
    return [Path(reading[name]) for name in names if name in reading]


def corpus_options(reading: Flags) -> dict[str, Any]:
    """From the flags as typed to the options of `read_corpus`."""
    parsers = {"tokenizer": imported, "stop_words": _stop_words, "min_df": _limit, "max_df": _limit}
    return reading | {name: parsers[name](reading[name]) for name in parsers if name in reading}


def imported(name: str) -> Any:
    sys.path.append("")  # the working folder, last, so that it shadows no library
    try:
        return pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError) as error:
        raise InputError(f"cannot import {name}: {error}") from None


def _limit(text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise InputError(f"a frequency limit is a count or a share, not {text!r}") from None


def _stop_words(choice: str) -> Any:
    if os.path.isfile(choice):  # which, unlike a Path, takes a list too long to be a file's name
        return re.findall(r'[^\s,;"]+', read_text(choice))
    words = [word.strip() for word in choice.split(",") if word.strip()]
    for word in words:
        if re.search(r"[/\\]|\.(txt|csv|tsv|lst|list|dat)$", word, re.IGNORECASE):
            raise InputError(f"{choice} is not a file, nor a list of stop words")
    if "," in choice:
        return words
    return None if choice.lower() == "none" else choice
