"""How topics' shares change with a covariate."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.columns import fold
from topicplate.corpus.corpus import Corpus
from topicplate.diagnostics.clusters import Clusters, find_clusters
from topicplate.diagnostics.effect_table import Effects
from topicplate.diagnostics.share_regression import Mean, ShareRegression
from topicplate.diagnostics.support import Support
from topicplate.errors import InputError, require_number
from topicplate.models.inputs import cells
from topicplate.models.inputs.encoding import Encoding
from topicplate.models.inputs.formula import Formula
from topicplate.models.inputs.groups import groupings, groups_of
from topicplate.results.alignment import require_fit
from topicplate.results.fit import Fit

FEWEST_FOR_A_SPLINE = 20  # distinct values
FIGURES = [f"{name}{end}" for name in ("share", "effect") for end in ("", "_low", "_high")]


def effects(
    fit: Fit,
    covariate: str,
    documents: Corpus | None = None,
    *,
    formula: str | None = None,
    at: Any = None,
    prob: float = 0.9,
    cluster: str | Literal[False] | None = None,
) -> Effects:
    """The effect of a column of the metadata on each topic's share, given the others of `formula`.

    `documents` is the training corpus, needed only for columns that the model did not read. The
    formula is by default the model's own if that has the covariate, and else the covariate alone.
    `at` lists the values to compare, the baseline first. `cluster` is the column that groups
    related documents, such as the passages of a speech. Unset, it is looked for in the metadata;
    False says that the documents are independent.
    """
    require_number("prob", prob, 0, 1)
    metadata, covariate = _metadata(fit, documents), str(covariate)
    own = next(iter(Encoding.from_saved(fit.encoding).of_kind(Formula).values()), None)
    design = _design(formula, own, cells.column_of(metadata, covariate), metadata)
    name = next((c for c in design.columns if fold(c) == fold(covariate)), None)
    if name is None:
        raise InputError(f"the formula {design.text!r} does not have the covariate {covariate!r}")

    rows = fit.document_lengths > 0  # an empty document only repeats the prior
    support = Support(design, name, metadata, rows, at)
    matrix = design.encode(metadata)[rows]
    prior = np.zeros((len(matrix), 0)) if own is None else own.encode(metadata)[rows]
    if fold(covariate) in map(fold, fit.columns_read) and name not in (own.columns if own else ()):
        prior = np.hstack([prior, matrix])  # the model has it in some other way
    basis, to_basis, unseen = _orthonormal(_with_intercept(matrix))
    shares, variances = fit.doc_topic[rows], fit.variances["doc_topic"][rows].clip(0)
    if cluster is None:
        candidates = _candidates(fit, metadata, name, rows, documents is None)
        values = groups_of(cells.column_of(metadata, name))[rows]
        cluster = find_clusters(candidates, values, basis, shares) or False
    clusters = _clusters(fit, metadata, cluster, rows, basis)
    regression = ShareRegression(shares, variances, basis, _with_intercept(prior), clusters)

    def mean(value: Any, population: np.ndarray) -> Mean | None:
        """None if no such documents exist, or the regression cannot predict them."""
        if not population.any():
            return None
        encoded, weights = support.encode(value, population)
        points = _with_intercept(encoded)
        is_known = np.allclose(points @ unseen, 0, atol=1e-5)
        return regression.mean(points @ to_basis, weights) if is_known else None

    figures = np.full((len(support.values), len(FIGURES), fit.num_topics), np.nan)
    for place, value in enumerate(support.values):
        if found := mean(value, support.population(place)):
            figures[place, :3] = regression.share(found, prob)
        if support.common is None:
            alike = support.possible[place] & support.possible[0]
            found, baseline = mean(value, alike), mean(support.values[0], alike)
        elif place == 0:
            baseline = found
        if found and baseline:
            figures[place, 3:] = regression.difference(found, baseline, prob) if place else 0
    if unseen.size and np.isnan(figures[1:, 3:]).all():
        raise InputError("the data cannot tell this covariate from the others of the formula")

    words = [", ".join(top) for top in fit.top_words(3)]
    used = None if cluster is False else str(cluster)
    return Effects(covariate, design.text, prob, _table(figures, support), words, used)


def _metadata(fit: Fit, documents: Corpus | None) -> pd.DataFrame:
    require_fit(fit, "effects")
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
    if documents is None:
        return pd.DataFrame(fit.metadata, range(len(fit.ids)))
    if (
        not isinstance(documents, Corpus)
        or fit.known_words(documents).digest() != fit.corpus_digest
    ):
        raise InputError("effects needs the Corpus that the model was fitted to, with its metadata")
    return documents.metadata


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


def _with_intercept(matrix: np.ndarray) -> np.ndarray:
    return np.insert(matrix, 0, 1, 1)


def _orthonormal(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A basis of the columns, the map from rows to it, and the directions that no row takes."""
    _, lengths, directions = np.linalg.svd(np.linalg.qr(matrix, "r"))
    rank = np.sum(lengths > 1e-8 * lengths[0])
    to_basis = directions[:rank].T / lengths[:rank]
    return matrix @ to_basis, to_basis, directions[rank:].T


def _candidates(
    fit: Fit, metadata: pd.DataFrame, covariate: str, rows: np.ndarray, is_saved: bool
) -> dict[str, np.ndarray]:
    """The columns that might group the documents. The covariate itself comes last."""
    found = groupings(metadata, [covariate]) | (fit.groups if is_saved else {})
    return {n: found[n][rows] for n in sorted(found, key=lambda n: fold(n) == fold(covariate))}


def _clusters(
    fit: Fit, metadata: pd.DataFrame, name: Any, rows: np.ndarray, basis: np.ndarray
) -> Clusters:
    if name is True:
        raise InputError("cluster takes the name of a column, or False; leave it out to find one")
    if name is False:
        groups, units = np.arange(len(rows)), "documents"
    else:
        saved = pd.DataFrame({n: g for n, g in fit.groups.items() if n not in metadata})
        groups = groups_of(cells.column_of(pd.concat([metadata, saved], axis=1), str(name)))
        units = f"values of {name!r}"
    clusters = Clusters(groups[rows], basis)
    if not clusters.can_be_compared:
        raise InputError(
            f"the formula fits each of the {len(clusters.sizes):,} {units} exactly, which leaves "
            "nothing to measure chance by; use a simpler formula or a finer cluster"
        )
    return clusters


def _table(figures: np.ndarray, support: Support) -> pd.DataFrame:
    num_topics = figures.shape[2]
    index = pd.MultiIndex.from_product([range(num_topics), support.values])
    table = pd.DataFrame(figures.transpose(2, 0, 1).reshape(len(index), -1), index, FIGURES)
    return table.assign(documents=np.tile(support.sizes, num_topics)).rename_axis(
        ["topic", "value"]
    )
