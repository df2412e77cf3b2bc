"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

CorpusFile = Annotated[Path, Argument(metavar="FILE", help="The documents: a file or a folder.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Format = Annotated[str | None, Option(help="FILE's format, if its name does not tell.")]
TextColumn = Annotated[str | None, Option(help="The column that holds the text.")]
IdColumn = Annotated[str | None, Option(help="The column that names the documents.")]
Vocabulary = Annotated[Path | None, Option(help="The word list of a file of counts.")]
Encoding = Annotated[str | None, Option(help="FILE's encoding, such as cp1252.")]
Topics = Annotated[int, Option("--topics", "-k", help="The number of topics.")]
Words = Annotated[int, Option(min=1, help="How many words to show for each topic.")]
Seed = Annotated[int, Option(help="The random seed.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]

READING = ("format", "text_column", "id_column", "vocabulary", "encoding")


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set. The others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def reading(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that go to `read_corpus`."""
    return {name: arguments[name] for name in READING}
