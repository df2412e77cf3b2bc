"""`topicplate transform`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from topicplate.cli import options
from topicplate.cli.inputs import load_model_of_documents, read_documents
from topicplate.cli.output import check_destination, print_json, write_csv
from topicplate.errors import InputError


@options.reads_file()
def transform(
    model: options.ModelFile,
    file: options.CorpusFile,
    out: Annotated[Path | None, Option(help="The CSV to write, if not standard output.")] = None,
    json: options.Json = False,
    *,
    reading: options.Flags,
) -> None:
    """Write each document's topic proportions, or LSA coordinates, under a saved model."""
    if json and out is not None:
        raise InputError("--json prints to standard output and --out writes CSV; choose one")
    check_destination(out, model, file, *options.files_in(reading))
    result = load_model_of_documents(model)
    corpus = read_documents(file, reading)
    rows = zip(corpus.ids, result.transform(corpus).tolist(), strict=True)
    if json:
        print_json([{"id": name, "topics": row} for name, row in rows])
    else:
        header = ["id", *(f"topic_{k}" for k in range(result.num_topics))]
        write_csv(out, header, ([name, *row] for name, row in rows))
