"""`topicplate store`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import topicplate as tp
from topicplate.cli import options


@options.reads_file(options.CHOOSING_WORDS)
def store(
    file: options.CorpusFile,
    out: Annotated[Path, Option(help="The folder to make.")],
    *,
    reading: options.Flags,
) -> None:
    """Count a file larger than memory into a folder, which `fit` takes in its place."""
    print(tp.Store.build(file, out, **options.corpus_options(reading)), file=sys.stderr)
