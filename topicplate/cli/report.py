"""`topicplate report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.choices import refuse_flags
from topicplate.cli.inputs import read_documents
from topicplate.cli.output import check_destination
from topicplate.results.display import printable


@options.reads_file()
def report(
    model: options.ModelFile,
    out: Annotated[Path, Option(help="The HTML file to write.")],
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Documents, for excerpts and checks.")
    ] = None,
    title: Annotated[str, Option(help="The page's heading.")] = "Topics",
    *,
    reading: options.Flags,
) -> None:
    """Write a page for exploring a saved model. It works offline."""
    if file is None:
        refuse_flags("a report with no FILE", **reading)
    check_destination(out, model, file, *options.files_in(reading))
    result = tp.load(model)
    tp.write_report(result, out, file and read_documents(file, reading), title=title)
    print(printable(f"wrote {out}"), file=sys.stderr)
