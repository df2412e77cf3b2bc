"""What the report shows of a variant: names, effects, correlations, trends and authors."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from topicplate.diagnostics.effects import effects
from topicplate.errors import InputError
from topicplate.report.disclosure import Disclosure
from topicplate.results.fit import Fit

MOST_ROWS, MOST_TICKS = 30, 15

type Panel = tuple[str, str, list[list[Any]]]  # a title, the kind of rows, and each topic's rows


def structure(fit: Fit, told: Disclosure | None = None) -> list[dict[str, Any]]:
    """For each topic, its name and its panels."""
    told = told or Disclosure.full(fit)
    kinds = _effects, _correlations, _trends, _authors
    panels = [panel for kind in kinds for panel in kind(fit, told)]
    return [
        {
            "name": name,
            "panels": [
                {"title": title, "kind": kind, "rows": rows[topic]}
                for title, kind, rows in panels
                if rows[topic]
            ],
        }
        for topic, name in enumerate(told.topic_names(fit))
    ]


def _effects(fit: Fit, told: Disclosure) -> Iterator[Panel]:
    for covariate, column in fit.metadata.items():
        at = _round_values(column, told.fewest) if told.fewest else None
        try:
            found = effects(fit, covariate, at=at)
        except InputError:  # a covariate that is constant, confounded or thin has no effect to show
            continue
        table = found.table[["share", "share_low", "share_high"]].to_numpy()
        figures = table.round(4).reshape(fit.num_topics, -1, 3)
        labels = _spelled(found.values) if found.is_numeric else found.values
        places = [
            place
            for place, value in enumerate(found.values)
            if np.isfinite(figures[:, place, 0]).any() and (at or told.tells(value, column))
        ]
        rows = [
            [
                [labels[place], *_known(of_topic[place])]
                for place in places[:MOST_ROWS]
                if np.isfinite(of_topic[place, 0])
            ]
            for of_topic in figures
        ]
        cut = f" (the first {MOST_ROWS} of {len(places):,})" * (len(places) > MOST_ROWS)
        yield f"Share by {covariate}, with 90% intervals{cut}", "share", rows


def _round_values(column: np.ndarray, fewest: int) -> list[float] | None:
    """Where to show a number of many values. Its least and greatest may be single documents'."""
    if column.dtype.kind != "f" or len(np.unique(column)) <= MOST_TICKS:
        return None
    low, high = np.sort(column)[[fewest - 1, -fewest]]
    locator = MaxNLocator(MOST_TICKS, steps=[1, 2, 5, 10], integer=(column % 1 == 0).all())
    return [float(tick) for tick in locator.tick_values(low, high) if low <= tick <= high]


def _known(figures: np.ndarray) -> list[float]:
    """A share, with its interval if it has one. JSON has no NaN."""
    return (figures if np.isfinite(figures).all() else figures[:1]).tolist()


def _correlations(fit: Fit, told: Disclosure) -> Iterator[Panel]:
    table = fit.parameters.get("correlation", np.zeros(0))
    if table.shape == (fit.num_topics,) * 2:
        words = _top_words(fit, fit.topic_word, 1, told)
        names = [f"{topic} {word}" for topic, word in enumerate(words)]
        strongest = np.argsort(-abs(table) + 2 * np.eye(len(table)))[:, : min(len(table) - 1, 6)]
        rows = [
            [[names[j], round(float(table[k, j]), 3)] for j in row]
            for k, row in enumerate(strongest)
        ]
        yield "Strongest correlations with other topics", "number", rows


def _trends(fit: Fit, told: Disclosure) -> Iterator[Panel]:
    if not fit.slices or "phi" not in fit.parameters:
        return
    starts, places = _spelled(fit.slices), list(range(len(fit.slices)))
    labels = [f"from {start}" for start in starts]
    if told.fewest:
        times = fit.metadata[str(fit.learned("Slices", "column"))]
        slices = np.searchsorted(fit.slices[1:], times, "right")
        places = [place for place in places if told.tells(place, slices)]
        if not told.tells(fit.slices[0], times):  # it may be the earliest document's own time
            labels[0] = f"before {starts[1]}" if 1 in places else "at first"
    words = {labels[p]: _top_words(fit, fit.parameters["phi"][p], 8, told) for p in places}
    rows = [[[label, top[k]] for label, top in words.items()] for k in range(fit.num_topics)]
    yield "Words over time", "words", rows


def _authors(fit: Fit, told: Disclosure) -> Iterator[Panel]:
    """A fit does not know how much each author wrote, and one's name may stand for a document."""
    if fit.authors and "interests" in fit.parameters and not told.fewest:
        by_topic = fit.parameters["interests"].T
        rows = [
            [[fit.authors[a], round(float(row[a]), 4)] for a in np.argsort(-row)[:6]]
            for row in by_topic
        ]
        yield "Authors who give it the largest share", "share", rows


def _top_words(fit: Fit, topic_word: np.ndarray, n: int, told: Disclosure) -> list[str]:
    return [", ".join(fit.vocabulary[w] for w in top) for top in told.top_columns(topic_word, n)]


def _spelled(numbers: Collection[float]) -> list[str]:
    """With digits enough to tell them apart: dates are years, so weeks differ late."""
    for digits in range(5, 18):
        labels = [f"{number:.{digits}g}" for number in numbers]
        if len(set(labels)) == len(set(numbers)):
            break
    return labels
