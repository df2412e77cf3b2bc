"""`topicplate fit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.choices import METHODS, MODELS, build_method, build_model, refuse_flags
from topicplate.cli.options import given
from topicplate.cli.output import check_destination
from topicplate.cli.topics import print_topics
from topicplate.errors import InputError, require_choice
from topicplate.files import read_text

LIMIT_HELP = "Drop words in {} documents than this: a count, or a share such as 0.5."


def fit(
    file: options.CorpusFile,
    topics: options.Topics,
    out: Annotated[Path | None, Option(help="Where to save the model.")] = None,
    model: Annotated[str, Option(help=f"One of {', '.join(MODELS)}, lsa.")] = "lda",
    method: Annotated[
        str | None, Option(help=f"One of {', '.join(METHODS)}; by default, the model's best.")
    ] = None,
    format: options.Format = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    vocabulary: options.Vocabulary = None,
    encoding: options.Encoding = None,
    stop_words: Annotated[
        str | None, Option(help="A language (default: english), a file of words, or none.")
    ] = None,
    min_df: Annotated[str | None, Option(help=LIMIT_HELP.format("fewer"))] = None,
    max_df: Annotated[str | None, Option(help=LIMIT_HELP.format("more"))] = None,
    max_words: Annotated[int | None, Option(help="Keep this many frequent words.")] = None,
    alpha: Annotated[float | None, Option(help="Fix the prior on documents' topics.")] = None,
    eta: Annotated[float | None, Option(help="Fix the prior on topics' words.")] = None,
    smoothing: Annotated[float | None, Option(help="The count added to each word.")] = None,
    weighting: Annotated[str | None, Option(help="LSA's: tfidf, logentropy or count.")] = None,
    columns: Annotated[str | None, Option(help="The aspect model's columns: a,b,c.")] = None,
    weight_column: Annotated[str | None, Option(help="The aspect model's weights.")] = None,
    chains: Annotated[int | None, Option(help="The number of chains or restarts.")] = None,
    warmup: Annotated[int | None, Option(help="Sweeps before any is kept.")] = None,
    samples: Annotated[int | None, Option(help="Sweeps after the warm-up.")] = None,
    max_iter: Annotated[int | None, Option(help="The most iterations of an optimiser.")] = None,
    temperature: Annotated[float | None, Option(help="Fix EM's temperature; 1 is plain.")] = None,
    batch_size: Annotated[int | None, Option(help="Documents in a minibatch.")] = None,
    seed: options.Seed = 0,
    words: options.Words = 10,
    json: options.Json = False,
) -> None:
    """Fit a model to documents, and print its topics."""
    reading = options.reading(locals())
    check_destination(out, file, vocabulary, Path(stop_words) if stop_words else None)
    require_choice("--model", model, [*MODELS, "lsa"])
    priors = {"alpha": alpha, "eta": eta, "smoothing": smoothing}
    run_flags: dict[str, Any] = {"chains": chains, "warmup": warmup, "samples": samples}
    run_flags |= {"max_iter": max_iter, "temperature": temperature, "batch_size": batch_size}
    limits = given(min_df=_limit(min_df), max_df=_limit(max_df), max_words=max_words)
    if model == "lsa":
        refuse_flags(model, method=method, **priors, **run_flags)
    else:
        refuse_flags(model, weighting=weighting)
        program = build_model(model, topics=topics, **priors)
        inference = build_method(method, program, **run_flags)

    if model == "aspect":
        refuse_flags(model, text_column=text_column, id_column=id_column, vocabulary=vocabulary)
        refuse_flags(model, stop_words=stop_words, **limits)
        kinds = [name.strip() for name in columns.split(",")] if columns else None
        corpus = tp.read_tuples(
            file, columns=kinds, weight=weight_column, format=format, encoding=encoding
        )
    else:
        refuse_flags(model, columns=columns, weight_column=weight_column)
        corpus = tp.read_corpus(file, **reading, **limits, **_stop_words(stop_words))

    if model == "lsa":
        result = tp.lsa(corpus, topics, weighting=weighting)
    else:
        result = tp.fit(program, corpus, inference, seed=seed)
    if out is not None:
        result.save(out)
    print(corpus, file=sys.stderr)
    print_topics(result, words, json)


def _limit(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise InputError(f"a frequency limit is a count or a share, not {text!r}") from None


def _stop_words(choice: str | None) -> dict[str, Any]:
    if choice is None:
        return {}
    if Path(choice).is_file():
        return {"stop_words": read_text(Path(choice)).replace(",", " ").split()}
    return {"stop_words": None if choice.lower() == "none" else choice}
