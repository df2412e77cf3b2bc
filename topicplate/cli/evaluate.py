"""`topicplate evaluate`."""

from typing import Annotated

from typer import Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.inputs import load_model_of_documents, read_documents
from topicplate.cli.output import print_json
from topicplate.errors import warn


@options.reads_file()
def evaluate(
    model: options.ModelFile,
    file: options.CorpusFile,
    estimator: Annotated[str, Option(help="completion, left-to-right or ais.")] = "completion",
    seed: options.Seed = 0,
    json: options.Json = False,
    *,
    reading: options.Flags,
) -> None:
    """Score a saved model on documents: perplexity, coherence and diversity."""
    result = load_model_of_documents(model)
    corpus = result.read(read_documents(file, reading, min_df=0, max_df=1.0))
    figures, lines = {}, []
    if isinstance(result, tp.Fit):
        if corpus.with_vocabulary(result.vocabulary).digest() == result.corpus_digest:
            warn("these are the training documents, so the perplexity flatters the model")
        score = tp.heldout(result, corpus, estimator, seed=seed)
        names = (
            "perplexity",
            "standard_error",
            "log_likelihood",
            "monte_carlo_error",
            "unknown_tokens",
        )
        figures, lines = {name: getattr(score, name) for name in names}, [str(score)]
    measures = ("umass", "npmi", "cv") if corpus.tokens else ("umass",)
    quality = {measure: float(tp.coherence(result, corpus, measure).mean()) for measure in measures}
    quality["diversity"] = tp.diversity(result)
    if json:
        print_json(figures | quality)
    else:
        print("\n".join(lines + [f"{name} {value:.3f}" for name, value in quality.items()]))
