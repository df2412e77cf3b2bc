"""Fitting a model to a corpus."""

from typing import Any

from topicplate.corpus.matching import as_corpus
from topicplate.corpus.tuples import Tuples
from topicplate.errors import InputError, require_seed
from topicplate.inference.em.method import EM
from topicplate.inference.method import Method, Model, Report, best_method, refuse
from topicplate.inference.programs.program import Program
from topicplate.inference.programs.svi import SVI
from topicplate.models.aspect import AspectModel, TupleData
from topicplate.models.data import Data
from topicplate.results.aspects import AspectFit
from topicplate.results.base import warn_of_empty_documents
from topicplate.results.fit import Fit
from topicplate.results.progress import progress_bar
from topicplate.results.settings import Settings


def fit(
    model: Model,
    corpus: Any,
    method: Method | None = None,
    *,
    seed: int = 0,
    progress: bool | Report | None = None,
) -> Any:
    """Fit a model by the given method, or by the one that suits it best, and return a Fit.

    `corpus` is a Corpus, or texts, token lists or counts to make one from. An AspectModel takes
    a table of tuples instead, and gives an AspectFit. `progress` turns the bar on or off, or is
    a function to call with the steps done and, if known, the steps in all.
    """
    require_seed(seed)
    if isinstance(model, type) or not callable(model):
        raise InputError(f"the first argument must be a model, such as LDA(20); not {model!r}")
    corpus = corpus if isinstance(model, AspectModel) else as_corpus(corpus)
    method = _default_method(model, corpus) if method is None else method
    if isinstance(method, type) or not hasattr(method, "run"):
        raise InputError(f"method must be one such as CollapsedGibbs(); not {method!r}")
    origin: dict[str, Any] = {
        "model_settings": Settings.of(model),
        "method_settings": Settings.of(method),
        "seed": int(seed),
    }
    with progress_bar(type(method).__name__, progress) as report:
        if isinstance(model, AspectModel):
            return AspectFit(**_fit_tuples(model, corpus, method, int(seed), report), **origin)
        corpus.require_words()
        estimate = method.run(model, corpus, int(seed), report)
    warn_of_empty_documents(corpus, "get the prior mean")
    return Fit(**vars(estimate), **origin, **Fit.remember(corpus)).attach(
        model=model, method=method
    )


def _default_method(model: Model, corpus: Any) -> Any:
    if not Settings.of(model).is_complete:
        corpus.require_words()
        # Gibbs would leave a phi that it cannot collapse to NUTS, in K x V dimensions.
        program = Program(model, Data.from_cells(corpus))
        has_params = any(site.kind == "param" for site in program.sites.values())
        if "phi" not in program.collapsible or has_params or corpus.counts.dtype.kind == "f":
            return SVI()
    return Settings(best_method(model), {}).build()


def _fit_tuples(
    model: AspectModel, table: Any, method: Method, seed: int, report: Report
) -> dict[str, Any]:
    if not isinstance(method, EM):
        refuse(method, model)
    tuples = table if isinstance(table, Tuples) else Tuples.from_table(table)
    state, summary = method.run_tuples(model, TupleData.from_tuples(tuples), seed, report)
    factors = {kind: phi.T for kind, phi in zip(tuples.labels, state.phis, strict=True)}
    return {"shares": state.pi, "factors": factors, "labels": tuples.labels, **summary}
