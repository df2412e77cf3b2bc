"""What the report shows of a variant: names, effects, correlations, trends and authors."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from topicplate.diagnostics.effects import effects
from topicplate.errors import InputError
from topicplate.results.fit import Fit

MOST_ROWS = 30

type Panel = tuple[str, str, list[list[Any]]]  # a title, the kind of rows, and each topic's rows


def structure(fit: Fit) -> list[dict[str, Any]]:
    """For each topic, its name and its panels."""
    panels = [*_effects(fit), *_correlations(fit), *_trends(fit), *_authors(fit)]
    return [
        {
            "name": fit.topic_names[topic] if fit.topic_names else "",
            "panels": [{"title": t, "kind": kind, "rows": rows[topic]} for t, kind, rows in panels],
        }
        for topic in range(fit.num_topics)
    ]


def _effects(fit: Fit) -> Iterator[Panel]:
    for covariate in fit.metadata:
        with suppress(InputError):  # a constant or confounded covariate has no effect to show
            found = effects(fit, covariate)
            labels = _spelled(found.values) if found.is_numeric else list(found.values)
            figures = found.table[["share", "share_low", "share_high"]].to_numpy().round(4)
            rows = [
                [[label, *row] for label, row in zip(labels[:MOST_ROWS], part, strict=False)]
                for part in figures.reshape(fit.num_topics, -1, 3).tolist()
            ]
            cut = f" (the first {MOST_ROWS} of {len(labels):,})" * (len(labels) > MOST_ROWS)
            yield f"Share by {covariate}, with 90% intervals{cut}", "share", rows


def _correlations(fit: Fit) -> Iterator[Panel]:
    table = fit.parameters.get("correlation", np.zeros(0))
    if table.shape == (fit.num_topics,) * 2:
        names = [f"{topic} {words[0]}" for topic, words in enumerate(fit.top_words(1))]
        strongest = np.argsort(-abs(table) + 2 * np.eye(len(table)))[:, : min(len(table) - 1, 6)]
        rows = [
            [[names[j], round(float(table[k, j]), 3)] for j in row]
            for k, row in enumerate(strongest)
        ]
        yield "Strongest correlations with other topics", "number", rows


def _trends(fit: Fit) -> Iterator[Panel]:
    if fit.slices and "phi" in fit.parameters:
        words = {
            f"from {label}": fit.top_words(8, time=start)
            for label, start in zip(_spelled(fit.slices), fit.slices, strict=True)
        }
        rows = [[[t, ", ".join(top[k])] for t, top in words.items()] for k in range(fit.num_topics)]
        yield "Words over time", "words", rows


def _authors(fit: Fit) -> Iterator[Panel]:
    if fit.authors and "interests" in fit.parameters:
        by_topic = fit.parameters["interests"].T
        rows = [
            [[fit.authors[a], round(float(row[a]), 4)] for a in np.argsort(-row)[:6]]
            for row in by_topic
        ]
        yield "Authors who give it the largest share", "share", rows


def _spelled(numbers: Collection[float]) -> list[str]:
    """With digits enough to tell them apart: dates are years, so weeks differ late."""
    for digits in range(5, 18):
        labels = [f"{number:.{digits}g}" for number in numbers]
        if len(set(labels)) == len(set(numbers)):
            break
    return labels
