"""`topicplate convert`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from topicplate.cli import options
from topicplate.cli.inputs import read_documents
from topicplate.cli.output import check_destination
lazy from topicplate.corpus.write import outputs_of, writable_format, write_corpus


@options.reads_file(options.CHOOSING_WORDS)
def convert(
    file: options.CorpusFile,
    out: Annotated[Path, Option(help="The file of counts to write; its words go to OUT.vocab.")],
    to: Annotated[
        str | None, Option(help="ldac, svmlight, uci, mm, npz or csv, if OUT's name does not tell.")
    ] = None,
    metadata_out: Annotated[Path | None, Option(help="A CSV for the ids and covariates.")] = None,
    *,
    reading: options.Flags,
) -> None:
    """Write the counts of FILE for another program."""
    format = writable_format(out, to)
    for path in *outputs_of(out, format), metadata_out:
        check_destination(path, file, *options.files_in(reading))
    corpus = read_documents(file, reading)
    write_corpus(corpus, out, format=format, metadata=metadata_out)
    print(corpus, file=sys.stderr)
