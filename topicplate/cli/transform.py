"""`topicplate transform`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.output import check_destination, print_json, write_csv
from topicplate.errors import InputError


def transform(
    model: options.ModelFile,
    file: options.CorpusFile,
    out: Annotated[Path | None, Option(help="The CSV to write, if not standard output.")] = None,
    format: options.Format = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    vocabulary: options.Vocabulary = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Write each document's topic proportions, or LSA coordinates, under a saved model."""
    reading = options.reading(locals())
    if json and out is not None:
        raise InputError("--json prints to standard output and --out writes CSV; choose one")
    check_destination(out, model, file, vocabulary)
    result = tp.load(model)
    if not hasattr(result, "transform"):
        raise InputError(f"{model} is an aspect model, which takes tuples, not documents")
    corpus = tp.read_corpus(file, **reading)
    rows = zip(corpus.ids, result.transform(corpus).tolist(), strict=True)
    if json:
        print_json([{"id": name, "topics": row} for name, row in rows])
    else:
        header = ["id", *(f"topic_{k}" for k in range(result.num_topics))]
        write_csv(out, header, ([name, *row] for name, row in rows))
