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
from topicplate.diagnostics.replication import replication
from topicplate.diagnostics.words import diversity
from topicplate.errors import InputError, warn
from topicplate.inference.drivers.protocol import Method
from topicplate.models.lda import LDA
from topicplate.results.fit import Fit
from topicplate.results.fitting import fit

NEGLIGIBLE = 0.002  # of the perplexity; two fits of one model differ by as much
ENOUGH_REPLICATE = 0.7  # of the topics


@dataclass(frozen=True, repr=False)
class Selection:
    """`excess` is a model's perplexity over the lowest, with its error paired by document."""

    table: pd.DataFrame
    models: list[Any]
    choice: int

    @property
    def best(self) -> Any:
        return self.models[self.choice]

    @property
    def edge(self) -> str | None:
        """Whether the choice is the "smallest" or "largest" tried, so that one beyond might win."""
        sizes, chosen = self.table["topics"], self.table["topics"][self.choice]
        if sizes.nunique() == 1:
            return None
        if chosen == sizes.max():
            return "largest"
        return "smallest" if 1 < chosen == sizes.min() else None

    @property
    def _caution(self) -> str:
        beyond = "more" if self.edge == "largest" else "fewer"
        return (
            f"the choice is at the edge: the {self.edge} number of topics tried; try {beyond} too"
        )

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
        edge = f"{self._caution}\n" * bool(self.edge)
        return f"{table}\n{edge}choose {self.table['model'][self.choice]}"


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
                "umass": (umass := coherence(fitted, train, "umass")).mean(),
                "umass_error": umass.std() / len(umass) ** 0.5,
                "diversity": diversity(fitted),
                "replicating": _replicating(fitted),
            }
        )
    table = pd.DataFrame(rows)
    if not np.isfinite(table["perplexity"]).any():
        raise InputError("every model gives some held-out word no probability; add smoothing")
    excess, errors = _excess(scores, int(table["perplexity"].argmin()))
    table.insert(4, "excess", excess)
    table.insert(5, "excess_error", errors)
    if (selection := Selection(table, candidates, _choose(table, scores))).edge:
        warn(selection._caution)
    return selection


def _replicating(fitted: Fit) -> float:
    """The share of the topics that the fit's other runs found too; NaN if it has none."""
    if len(fitted.chain_topic_word) == 1:
        return np.nan
    return float(np.mean(replication(fitted)["status"] == "replicates"))


def _excess(scores: list[Any], row: int) -> tuple[np.ndarray, np.ndarray]:
    base = scores[row]
    errors = [ratio_error(s.by_document - base.by_document, base.lengths) for s in scores]
    excess = [s.perplexity - base.perplexity for s in scores]
    return np.array(excess), base.perplexity * np.array(errors)


def _choose(table: pd.DataFrame, scores: list[Any]) -> int:
    """Keep the models that replicate, then the best at predicting, then the coherent ones."""
    left = table[np.isfinite(table["perplexity"])]
    shares = left["replicating"].to_numpy()
    numbers = np.round(shares * left["topics"].to_numpy())
    # A few topics replicate easily, so a share counts against a model only if it gains no more.
    is_outdone = ((shares > shares[:, None]) & (numbers >= numbers[:, None])).any(1)
    left = left[~(is_outdone & (shares < ENOUGH_REPLICATE))]

    excess, errors = _excess(scores, best := int(left["perplexity"].idxmin()))
    predicts_well = excess <= np.maximum(2 * errors, NEGLIGIBLE * scores[best].perplexity)
    left = left[predicts_well[left.index]]

    top = left.loc[left["umass"].idxmax()]
    margin = 2 * np.hypot(top["umass_error"], left["umass_error"])
    left = left[top["umass"] - left["umass"] <= margin]
    return int(left.sort_values(["topics", "perplexity"]).index[0])
