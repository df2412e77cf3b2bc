"""`topicplate select`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.choices import METHODS, build_method, build_model
from topicplate.cli.inputs import read_documents
from topicplate.cli.output import check_destination, print_json, records, save_figure
from topicplate.errors import InputError, require_choice


@options.reads_file(options.CHOOSING_WORDS)
def select(
    file: options.CorpusFile,
    topics: Annotated[str, Option("--topics", "-k", help="The numbers to try, as 10,20,40.")],
    model: Annotated[str, Option(help="The models to try, of lda,plsa,mixture.")] = "lda",
    method: Annotated[str | None, Option(help=f"One of {', '.join(METHODS)}.")] = None,
    plot: Annotated[Path | None, Option(help="Where to save a plot.")] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    *,
    reading: options.Flags,
) -> None:
    """Compare numbers of topics, or models, on held-out documents."""
    check_destination(plot, file, *options.files_in(reading))
    sizes, names = (text.replace(",", " ").split() for text in (topics, model))
    if not sizes or not names or not all(map(str.isdecimal, sizes)):
        raise InputError(f"--topics takes whole numbers, as in 10,20,40; not {topics!r}")
    for name in names:
        require_choice("--model", name, ("lda", "plsa", "mixture"))
    models = [build_model(name, topics=int(size)) for name in names for size in sizes]
    inference = build_method(method)
    corpus = read_documents(file, reading)
    print(corpus, file=sys.stderr)
    result = tp.select(models, corpus, inference, seed=seed)
    if json:
        print_json({"choice": result.choice, "edge": result.edge, "models": records(result.table)})
    else:
        print(result)
    if plot is not None:
        save_figure(result.plot(), plot)
