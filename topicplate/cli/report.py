"""`topicplate report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.output import check_destination
from topicplate.results.display import printable


def report(
    model: options.ModelFile,
    out: Annotated[Path, Option(help="The HTML file to write.")],
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Documents, for excerpts and checks.")
    ] = None,
    title: Annotated[str, Option(help="The page's heading.")] = "Topics",
    format: options.Format = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    vocabulary: options.Vocabulary = None,
    encoding: options.Encoding = None,
) -> None:
    """Write a page for exploring a saved model. It works offline."""
    reading = options.reading(locals())
    check_destination(out, model, file, vocabulary)
    result = tp.load(model)
    tp.write_report(result, out, file and tp.read_corpus(file, **reading), title=title)
    print(printable(f"wrote {out}"), file=sys.stderr)
