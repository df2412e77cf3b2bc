"""Fitting a model to a corpus."""

from typing import Any

from topicplate.corpus.matching import as_corpus
from topicplate.errors import InputError, require_seed
from topicplate.inference.gibbs import CollapsedGibbs
from topicplate.inference.method import Method, Model, Report
from topicplate.results.fit import Fit, warn_of_empty_documents
from topicplate.results.progress import progress_bar
from topicplate.results.settings import Settings


def fit(
    model: Model,
    corpus: Any,
    method: Method | None = None,
    *,
    seed: int = 0,
    progress: bool | Report | None = None,
) -> Fit:
    """Fit a model by the given method, or by the one that suits it best.

    `corpus` is a Corpus, or texts, token lists or counts to make one from. `progress` turns the
    bar on or off, or is a function to call with the steps done and the steps in all.
    """
    require_seed(seed)
    if isinstance(model, type) or not callable(model):
        raise InputError(f"the first argument must be a model, such as LDA(20); not {model!r}")
    method = CollapsedGibbs() if method is None else method
    if isinstance(method, type) or not hasattr(method, "run"):
        raise InputError(f"method must be one such as CollapsedGibbs(); not {method!r}")
    corpus = as_corpus(corpus)
    corpus.require_words()
    with progress_bar(type(method).__name__, progress) as report:
        estimate = method.run(model, corpus, int(seed), report)
    warn_of_empty_documents(corpus, "no words")
    return Fit(
        **vars(estimate),
        model_settings=Settings.of(model),
        method_settings=Settings.of(method),
        seed=int(seed),
        vocabulary=corpus.vocabulary,
        preprocessing=corpus.preprocessing,
        ids=corpus.ids,
        document_lengths=corpus.counts.sum(1),
    )
