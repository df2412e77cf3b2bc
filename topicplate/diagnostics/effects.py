"""How topics' shares change with a covariate.

Each topic's share is regressed on a design matrix. Theta is not seen, so the variance follows
Rubin's rules, with each document's posterior mean m and variance v standing for its imputations.
For an estimate Σ_d h_d θ_d with residuals e, and a share λ of the information missing:

    within imputations   Σ_d h_d² (e_d² + v_d)
    between them         Σ_d h_d² v_d / (1 - λ)

where λ = mean v / (mean v + the variance of m about what the prior expects).

A prior that ignores a covariate also pulls every m towards the others, by that same share. What
the regression finds beyond the prior's own design is therefore divided by 1 - λ.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import ndtri
lazy from matplotlib.figure import Figure

from topicplate.corpus.columns import fold
from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, require_number
from topicplate.models.inputs import cells
from topicplate.models.inputs.encoding import Encoding
from topicplate.models.inputs.formula import Formula
from topicplate.results.alignment import require_fit
from topicplate.results.display import printable
from topicplate.results.fit import Fit

GRID = 15  # values of a numeric covariate
FEWEST_FOR_A_SPLINE = 20  # distinct values


@dataclass(frozen=True, repr=False)
class Effects:
    """`table` has a row for each (topic, value) of the covariate.

    `share` is the topic's mean share if every document had that value and kept its other
    covariates, and `effect` is that less the share at the first value. Each has an interval.
    """

    covariate: str
    formula: str
    prob: float
    table: pd.DataFrame
    words: list[str]  # that stand for each topic

    @property
    def values(self) -> list[Any]:
        return self.table.loc[0].index.tolist()

    @property
    def is_numeric(self) -> bool:
        return not isinstance(self.values[0], str)

    def plot(self) -> Figure:
        """Each topic's curve with its band; or for a factor, the effects with their intervals."""
        names = [printable(f"{topic} {words}") for topic, words in enumerate(self.words)]
        return self._plot_curves(names) if self.is_numeric else self._plot_levels(names)

    def _plot_curves(self, names: list[str]) -> Figure:
        rows = -(-len(names) // 4)
        figure = Figure((12, 2.2 * rows), layout="constrained")
        for topic, name in enumerate(names):
            axes, part = figure.add_subplot(rows, 4, topic + 1), self.table.loc[topic]
            axes.fill_between(part.index, part["share_low"], part["share_high"], alpha=0.3)
            axes.plot(part.index, part["share"])
            axes.set_title(name, fontsize=9, parse_math=False)
        figure.supxlabel(printable(self.covariate), parse_math=False)
        figure.supylabel("share of a document")
        return figure

    def _plot_levels(self, names: list[str]) -> Figure:
        baseline, *others = self.values
        figure = Figure((8, 1.2 + 0.15 * len(names) * (1 + len(others))), layout="constrained")
        axes = figure.add_subplot()
        for number, value in enumerate(others):
            part = self.table.xs(value, level=1)
            places = np.arange(len(names)) + (number - (len(others) - 1) / 2) * 0.7 / len(others)
            error = part["effect_high"] - part["effect"]
            axes.errorbar(part["effect"], places, xerr=error, fmt="o", ms=4)
        legend = axes.legend(axes.containers, list(map(printable, others)))
        for text in legend.get_texts():
            text.set_parse_math(False)
        axes.axvline(0, color="0.6", linewidth=1)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set_xlabel(
            printable(f"share, less that of {self.covariate} {baseline}"), parse_math=False
        )
        axes.invert_yaxis()
        return figure

    def __repr__(self) -> str:
        first, last = self.values[0], self.values[-1]
        shown = self.table.drop(index=first, level=1)[["effect", "effect_low", "effect_high"]]
        if self.is_numeric:
            shown, first = shown.xs(last, level=1, drop_level=False), f"{first:g}"
        shown = shown.assign(words=[self.words[topic] for topic, _ in shown.index]).round(4)
        heading = f"Topic shares against {self.covariate} {first}, with {self.prob:.0%} intervals"
        return "\n".join(map(printable, [heading, *shown.to_string().split("\n")]))


def effects(
    fit: Fit,
    covariate: str,
    documents: Corpus | None = None,
    *,
    formula: str | None = None,
    at: Any = None,
    prob: float = 0.9,
) -> Effects:
    """The effect of a column of the metadata on each topic's share, given the others of `formula`.

    `documents` is the training corpus, needed only for columns that the model did not read. The
    formula is by default the model's own if that has the covariate, and else the covariate alone.
    `at` lists the values to compare, the baseline first.
    """
    require_fit(fit, "effects")
    require_number("prob", prob, 0, 1)
    if "doc_topic" not in fit.variances:
        raise InputError(
            f"{fit.method_settings.name} finds a point, with no uncertainty in theta to carry; "
            "fit by CollapsedGibbs, SVI or VariationalBayes"
        )
    if fit.authors:
        raise InputError(
            "an author's documents share one theta, so they are no sample to regress; compare the "
            "rows of parameters['interests']"
        )
    if documents is not None and (
        not isinstance(documents, Corpus)
        or fit.known_words(documents).digest() != fit.corpus_digest
    ):
        raise InputError("effects needs the Corpus that the model was fitted to, with its metadata")
    metadata = (
        pd.DataFrame(fit.metadata, range(len(fit.ids))) if documents is None else documents.metadata
    )
    column = cells.column_of(metadata, covariate)
    own = next(iter(Encoding.from_saved(fit.encoding).of_kind(Formula).values()), None)
    design = _design(formula, own, column, metadata)
    name = next((c for c in design.columns if fold(c) == fold(covariate)), None)
    if name is None:
        raise InputError(f"the formula {design.text!r} does not have the covariate {covariate!r}")
    values = _values(design.levels(name), column, at)
    others = {c: cells.column_of(metadata, c) for c in design.columns}
    means = np.array(
        [design.encode(pd.DataFrame(others | {name: v}, metadata.index)).mean(0) for v in values]
    )
    points = np.insert(means, 0, 1, 1)  # with an intercept
    prior = np.zeros((len(metadata), 0)) if own is None else own.encode(metadata)
    if fold(covariate) in map(fold, fit.columns_read) and name not in (own.columns if own else ()):
        prior = np.hstack([prior, design.encode(metadata)])  # the model has it in some other way
    found = _regress(fit, design.encode(metadata), prior, np.vstack([points, points - points[0]]))
    words = [", ".join(top) for top in fit.top_words(3)]
    return Effects(covariate, design.text, prob, _table(*found, values, prob), words)


def _table(
    estimates: np.ndarray, errors: np.ndarray, values: list[Any], prob: float
) -> pd.DataFrame:
    """The rows of `estimates` are the shares at each value, and then the effects."""
    margins = ndtri((1 + prob) / 2) * errors
    figures = {"": estimates, "_low": estimates - margins, "_high": estimates + margins}
    columns = {f"share{end}": a[: len(values)].clip(0, 1) for end, a in figures.items()}
    columns |= {f"effect{end}": a[len(values) :] for end, a in figures.items()}
    topics = range(estimates.shape[1])
    index = pd.MultiIndex.from_product([topics, values], names=["topic", "value"])
    return pd.DataFrame({name: a.T.ravel() for name, a in columns.items()}, index)


def _design(
    text: str | None, own: Formula | None, column: pd.Series, metadata: pd.DataFrame
) -> Formula:
    if text is None and own is not None and fold(str(column.name)) in map(fold, own.columns):
        return own
    is_smooth = cells.is_numeric(column) and column.nunique() >= FEWEST_FOR_A_SPLINE
    text = text or (f"~ bs(`{column.name}`)" if is_smooth else f"~ `{column.name}`")
    return Formula(text).learn(
        Corpus.from_counts(sp.csr_array((len(metadata), 1)), metadata=metadata)
    )


def _values(levels: tuple[str, ...], column: pd.Series, at: Any) -> list[Any]:
    if at is not None and not pd.api.types.is_list_like(at):
        raise InputError(f"at must be a list of two or more values, not {at!r}")
    if levels:
        values: list[Any] = list(levels) if at is None else [cells.name_of(value) for value in at]
    elif at is not None:
        values = cells.numbers(cells.typed(pd.Series(at, name="at"))).tolist()
    else:
        seen = np.unique(cells.numbers(column))
        grid = np.linspace(seen[0], seen[-1], GRID)
        grid = grid.round() if (seen % 1 == 0).all() else grid
        values = (seen if len(seen) <= GRID else grid).tolist()
    if len(values) < 2 or len(set(values)) < len(values):
        raise InputError(f"an effect compares two or more different values, not {values}")
    return values


def _regress(
    fit: Fit, design: np.ndarray, prior: np.ndarray, contrasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each contrast of the coefficients, and its standard error: (contrasts, K)."""
    rows = fit.document_lengths > 0  # an empty document only repeats the prior
    m, v = fit.doc_topic[rows], fit.variances["doc_topic"][rows].clip(0)
    x, known = (np.insert(a[rows], 0, 1, 1) for a in (design, prior))
    inverse = np.linalg.pinv(x, 1e-8)
    if not np.allclose(contrasts @ inverse @ x, contrasts, atol=1e-5):
        raise InputError("the data cannot tell this covariate from the others of the formula")
    h, leverage = contrasts @ inverse, np.einsum("dp,pd->d", x, inverse)[:, None]
    squares = (m - x @ (inverse @ m)) ** 2 / np.maximum(1 - leverage, 1e-6)
    squares = np.where(leverage > 0.999, squares.mean(0), squares)  # a level's only document
    expected = known @ np.linalg.lstsq(known, m)[0]
    inflation = 1 + v.mean(0) / np.mean((m - expected) ** 2, 0).clip(1e-30)  # 1 / (1 - λ)
    if inflation.min() > 100:
        raise InputError(
            "the documents say next to nothing of their own topics, so no effect shows"
        )
    estimate = h @ expected + h @ (m - expected) * inflation
    return estimate, np.sqrt(h**2 @ (squares + v + v * inflation))
