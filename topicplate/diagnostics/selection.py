"""Which K, or which model?"""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from topicplate.corpus.matching import as_corpus
from topicplate.diagnostics.coherence import coherence
from topicplate.diagnostics.heldout import heldout, ratio_error
from topicplate.diagnostics.words import diversity
from topicplate.errors import InputError
from topicplate.inference.drivers.protocol import Method
from topicplate.models.lda import LDA
from topicplate.results.fitting import fit

NEGLIGIBLE = 0.002  # of the perplexity; two fits of one model differ by as much


@dataclass(frozen=True, repr=False)
class Selection:
    """`excess` is a model's perplexity over the lowest, with its error paired by document."""

    table: pd.DataFrame
    models: list[Any]
    choice: int  # the row with the fewest topics among those as good as the best

    @property
    def best(self) -> Any:
        return self.models[self.choice]

    def plot(self) -> Figure:
        table, figure = self.table, Figure((7, 4), layout="constrained")
        axes = figure.add_subplot(ylabel="held-out perplexity")
        axes.set_title("Bars: two standard errors of the difference from the lowest", fontsize=10)
        axes.errorbar(
            table.index,
            table["perplexity"],
            2 * table["excess_error"],
            fmt="o-",
            capsize=3,
            color="#3b6ea5",
        )
        axes.plot(
            self.choice, table["perplexity"][self.choice], "o", ms=14, mfc="none", color="#c2571a"
        )
        names = [name.split("(")[0] for name in table["model"]]
        axes.set_xticks(
            table.index,
            [f"{n}\nK={k}" for n, k in zip(names, table["topics"], strict=True)],
            parse_math=False,
        )
        return figure

    def __repr__(self) -> str:
        table = self.table.round(3).to_string(index=False)
        return f"{table}\nchoose {self.table['model'][self.choice]}"


def select(
    models: Iterable[Any],
    corpus: Any,
    method: Method | None = None,
    *,
    test_share: float = 0.2,
    seed: int = 0,
    progress: bool | None = None,
) -> Selection:
    """Fit each model to the same documents, and score it on the rest. A number K means LDA(K)."""
    if not isinstance(models, Iterable):
        raise InputError(
            "the first argument is a list of models or of numbers, such as [10, 20, 40]"
        )
    candidates = [LDA(int(model)) if isinstance(model, Integral) else model for model in models]
    if not candidates:
        raise InputError("there are no models to choose from")
    train, test = as_corpus(corpus).split(test_share, seed=seed)
    rows, scores = [], []
    for model in candidates:
        fitted = fit(model, train, method, seed=seed, progress=progress)
        scores.append(heldout(fitted, test, seed=seed))
        rows.append(
            {
                "model": str(fitted.model_settings),
                "topics": fitted.num_topics,
                "perplexity": scores[-1].perplexity,
                "error": scores[-1].standard_error,
                "umass": coherence(fitted, train, "umass").mean(),
                "diversity": diversity(fitted),
            }
        )
    table = pd.DataFrame(rows)
    lowest = scores[int(table["perplexity"].argmin())]
    errors = np.array(
        [ratio_error(s.by_document - lowest.by_document, lowest.lengths) for s in scores]
    )
    table.insert(4, "excess", table["perplexity"] - lowest.perplexity)
    table.insert(5, "excess_error", errors * lowest.perplexity)
    allowed = np.maximum(2 * table["excess_error"], NEGLIGIBLE * lowest.perplexity)
    as_good = table[(table["excess"] <= allowed) & np.isfinite(table["perplexity"])]
    if as_good.empty:
        raise InputError("every model gives some held-out word no probability; add smoothing")
    return Selection(table, candidates, int(as_good.sort_values(["topics", "perplexity"]).index[0]))
