"""`topicplate fit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.choices import (
    METHODS,
    MODELS,
    build_method,
    build_model,
    refuse_flags,
    with_flags,
)
from topicplate.cli.inputs import read_documents
from topicplate.cli.output import check_destination, check_room, saving
from topicplate.cli.topics import print_topics
from topicplate.errors import InputError, require_choice
from topicplate.results.display import printable
lazy from topicplate.inference.drivers.devices import Devices
lazy from topicplate.results.fitting import plan

TUPLE_FLAGS = ("format", "header", "sheet", "encoding", "decimal")
OF_MODELS: options.Group = {
    "alpha": (float, "Fix the prior on documents' topics."),
    "eta": (float, "Fix the prior on topics' words."),
    "smoothing": (float, "The count added to each word."),
    "seeds": (Path, "seeded: a file with a line for each topic, as `sport: goal team`."),
    "labels": (str, "labeled: the column of labels, with ; between two."),
    "shared": (int, "labeled: how many more topics are open to all documents."),
    "formula": (str, "covariate, correlated: such as '~ party + bs(year, df=5)'."),
    "response": (str, "supervised: the column to predict."),
    "authors": (str, "author: the column of authors, with ; between two."),
    "time": (str, "dynamic: the column of times or dates."),
    "slices": (int, "dynamic: the number of slices of time."),
    "drift": (float, "dynamic: how far a word's logit moves from slice to slice."),
}
OF_METHODS: options.Group = {
    "chains": (int, "The number of chains or restarts."),
    "warmup": (int, "Sweeps before any is kept. Unset, Gibbs goes on until it settles."),
    "samples": (int, "Sweeps after the warm-up."),
    "init": (str, "svd, or random to start anywhere."),
    "max_iter": (int, "The most iterations of an optimiser."),
    "temperature": (float, "Fix EM's temperature; 1 is plain."),
    "batch_size": (int, "Documents in a minibatch."),
}
OF_RUNS: options.Group = {
    "checkpoint": (Path, "Save the run here as it goes, and go on from it if it exists."),
    "devices": (int, "Share the documents among this many devices."),
}
OF_PROCESSES: options.Group = {
    "processes": (int, "Share a store among this many processes, each started alike."),
    "process_id": (int, "Which of them this is, from 0."),
    "coordinator": (str, "Where process 0 listens (default: 127.0.0.1:7421)."),
}


@options.reads_file(options.CHOOSING_WORDS, OF_MODELS, OF_METHODS, OF_RUNS, OF_PROCESSES)
def fit(
    file: options.CorpusFile,
    topics: Annotated[int | None, Option("--topics", "-k", help="The number of topics.")] = None,
    out: Annotated[Path | None, Option(help="Where to save the model.")] = None,
    model: Annotated[str, Option(help=f"One of {', '.join(MODELS)}, lsa.")] = "lda",
    method: Annotated[
        str | None, Option(help=f"One of {', '.join(METHODS)}; by default, the model's best.")
    ] = None,
    weighting: Annotated[str | None, Option(help="LSA's: tfidf, logentropy or count.")] = None,
    columns: Annotated[str | None, Option(help="The aspect model's columns: a,b,c.")] = None,
    weight_column: Annotated[str | None, Option(help="The aspect model's weights.")] = None,
    seed: options.Seed = 0,
    words: options.Words = 10,
    json: options.Json = False,
    *,
    reading: options.Flags,
) -> None:
    """Fit a model to documents, or to a store, and print its topics."""
    of_model, of_method, of_run, of_processes = (
        {name: reading.pop(name) for name in group if name in reading}
        for group in (OF_MODELS, OF_METHODS, OF_RUNS, OF_PROCESSES)
    )
    require_choice("--model", model, [*MODELS, "lsa"])
    if of_processes:
        out = _connect(file, out, **of_processes)
    inputs = [file, of_model.get("seeds"), *options.files_in(reading)]
    check_destination(out, *inputs)
    check_destination(checkpoint := of_run.get("checkpoint"), *inputs)
    if out and checkpoint and out.resolve() == checkpoint.resolve():
        raise InputError("--out and --checkpoint name the same file")

    if model == "lsa":
        refuse_flags(model, method=method, **of_model, **of_method, **of_run, **of_processes)
        if topics is None:
            raise InputError("lsa needs --topics")
        corpus = _read(file, model, reading, columns, weight_column)
        check_room(out, topics, corpus)
        summary = str(corpus)
        result = tp.lsa(
            corpus[:] if isinstance(corpus, tp.Store) else corpus, topics, weighting=weighting
        )
    else:
        refuse_flags(model, weighting=weighting)
        program = build_model(model, topics=topics, **of_model)
        inference = build_method(method, **of_method)
        corpus = _read(file, model, reading, columns, weight_column)
        summary = str(corpus)
        structure, corpus, chosen = plan(
            program, corpus, inference, Devices(of_run.get("devices", 1))
        )
        inference = inference or with_flags(chosen, **of_method)
        check_room(out, structure.num_topics, corpus, inference)
        try:
            result = tp.fit(program, corpus, inference, seed=seed, **of_run)
        except tp.Interrupted as stopped:
            advice = f"stopped; to go on, run it again with --checkpoint {stopped.checkpoint}"
            print(printable(advice), file=sys.stderr)
            raise Exit(130) from None
    with saving(result, out):
        print(summary, file=sys.stderr)
        print_topics(result, words, json)


def _read(
    file: Path, model: str, reading: options.Flags, columns: str | None, weight_column: str | None
) -> Any:
    if model == "aspect":
        refuse_flags(model, **{flag: True for flag in reading if flag not in TUPLE_FLAGS})
        kinds = [name.strip() for name in columns.split(",")] if columns else None
        return tp.read_tuples(file, columns=kinds, weight=weight_column, **reading)
    refuse_flags(model, columns=columns, weight_column=weight_column)
    if tp.Store.is_at(file):
        refuse_flags("a store", **reading)
        return tp.Store(file)
    return read_documents(file, reading)


def _connect(
    file: Path,
    out: Path | None,
    processes: int | None = None,
    process_id: int | None = None,
    **address: str,
) -> Path | None:
    """Return where this process saves: each has the same topics, and its own documents."""
    if processes is None or process_id is None:
        raise InputError("several processes need both --processes and --process-id")
    if not tp.Store.is_at(file):
        raise InputError(f"processes share a store; make one with `topicplate store {file}`")
    tp.connect(processes, process_id, **address)
    return out and out.with_stem(f"{out.stem}.{process_id}")
