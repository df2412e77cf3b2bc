"""The report: one HTML file that needs no network."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.diagnostics.convergence import diagnose
from topicplate.diagnostics.predictive import predictive_check
from topicplate.errors import InputError, explaining_memory
from topicplate.files import PathLike, atomic_write
from topicplate.report.diagram import render
from topicplate.report.disclosure import Disclosure
from topicplate.report.plots import map_places, objective
from topicplate.report.structure import structure
from topicplate.results.base import top_columns
from topicplate.results.fit import Fit
from topicplate.results.space import LatentSpace

SHOWN_WORDS = 15
SLIDER_STOPS = np.linspace(0, 1, 11)  # the page's slider has the same, and a ranking for each
TYPICAL_DOCUMENTS, EXCERPT = 3, 320
TRACE_POINTS = 300


@explaining_memory("the report", "give it fewer documents, or none")
def write_report(
    fit: Fit | LatentSpace, path: PathLike, documents: Any = None, *, title: str = "Topics"
) -> None:
    """Write the report. With `documents`, it has excerpts of them, and predictive checks.

    Without them it names no document or author, and leaves out the words, labels and values of
    covariates that only a few documents have.
    """
    if not isinstance(fit, Fit | LatentSpace):
        raise InputError(f"a report needs a Fit or a LatentSpace, not {type(fit).__name__}")
    corpus = None if documents is None else fit.known_words(documents)
    told = Disclosure.without_documents(fit) if corpus is None else Disclosure.full(fit)
    page = _of_fit(fit, corpus, told) if isinstance(fit, Fit) else _of_space(fit, told)
    for topic, share in zip(page["topics"], fit.topic_shares, strict=True):
        topic["share"] = round(float(share), 5)
    if corpus is not None:
        for topic, typical in zip(page["topics"], _typical(fit, corpus), strict=True):
            topic["documents"] = typical
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html")
    description = fit.describe().splitlines()
    html = template.render(title=title, description=description, fewest=told.fewest, **page)
    with atomic_write(path) as file:
        file.write(html.encode(errors="replace"))


def _of_fit(fit: Fit, corpus: Corpus | None, told: Disclosure) -> dict[str, Any]:
    diagnosis, places = diagnose(fit), map_places(fit)
    can_check = corpus is not None and corpus.counts.dtype.kind == "i" and corpus.counts.nnz > 0
    check = predictive_check(fit, corpus) if can_check and fit.is_admixture else None
    log_overall, topics = np.log(fit.word_shares + 1e-300), []
    for topic, row in diagnosis.topics.iterrows():
        relevance = (
            np.log(fit.topic_word[topic] + 1e-300) - (1 - SLIDER_STOPS[:, None]) * log_overall
        )
        columns, rankings = np.unique(told.top_columns(relevance, SHOWN_WORDS), return_inverse=True)
        figures = [fit.topic_word[topic, columns]]
        if "topic_word" in fit.smoothing:
            figures += fit.interval("topic_word", at=(topic, columns))
        facts = {"Status": ", ".join(dict.fromkeys(filter(None, row[["status", "note"]])))}
        for label, name in ("Similarity to other runs", "similarity"), ("R-hat", "r_hat"):
            if np.isfinite(row.get(name, np.nan)):
                facts[label] = f"{row[name]:.2f}"
        if check is not None:
            facts["Clumping beyond the model"] = f"{check.topics['deviance'][topic]:.1f} s.d."
        topics.append(
            {
                "words": _words(fit, columns, figures),
                "rankings": rankings.tolist(),
                "place": places[topic].round(3).tolist(),
                "unstable": row["status"] not in ("replicates", "not compared"),
                "facts": [*facts.items(), *_withheld(fit.topic_word[topic], told)],
            }
        )
    for topic, more in zip(topics, structure(fit, told), strict=True):
        topic |= more
    return {
        "topics": topics,
        "is_probabilistic": True,
        "has_intervals": "topic_word" in fit.smoothing,
        "diagnosis": diagnosis,
        "check": check,
        "trace": _trace(fit),
        "diagram": _diagram(fit),
    }


def _of_space(space: LatentSpace, told: Disclosure) -> dict[str, Any]:
    topics = [
        {
            "words": _words(space, columns, [loadings[columns]]),
            "rankings": [list(range(len(columns)))],
            "facts": [("Singular value", f"{value:.3g}"), *_withheld(abs(loadings), told)],
        }
        for columns, loadings, value in zip(
            told.top_columns(abs(space.components), SHOWN_WORDS),
            space.components,
            space.singular_values,
            strict=True,
        )
    ]
    return {"topics": topics, "is_probabilistic": False}


def _words(
    fit: Fit | LatentSpace, columns: np.ndarray, figures: list[np.ndarray]
) -> list[list[Any]]:
    """Rows of [word, weight, low, high], as far as there are figures."""
    rows = zip(columns, np.transpose(figures), strict=True)
    return [[fit.vocabulary[column], *(float(f"{x:.4g}") for x in row)] for column, row in rows]


def _withheld(weights: np.ndarray, told: Disclosure) -> list[tuple[str, str]]:
    """The fact, if it is one, that the page lacks some of a topic's top words."""
    top = top_columns(weights[None], SHOWN_WORDS)[0]
    missing = len(top) - np.isin(top, told.columns).sum()
    return [("Top words left out", f"{missing} of {len(top)}")] if missing else []


def _typical(fit: Fit | LatentSpace, corpus: Corpus) -> list[list[dict[str, Any]]]:
    weights, lengths = getattr(fit, fit.DOCUMENT_TABLE), corpus.lengths()
    if corpus.digest() != fit.corpus_digest:
        weights = fit.fold_in(corpus)
    # A very short document is easily all of one topic, and shows little of it.
    rows = np.flatnonzero(lengths >= np.median(lengths) / 2)

    def describe(row: int, topic: int) -> dict[str, Any]:
        text = " ".join(corpus.texts[row][: 20 * EXCERPT].split()) if corpus.texts else ""
        excerpt = text if len(text) <= EXCERPT else f"{text[:EXCERPT]}…"
        weight = round(float(weights[row, topic]), 3)
        return {"id": corpus.ids[row], "weight": weight, "text": excerpt}

    tops = top_columns(weights[rows].T, TYPICAL_DOCUMENTS)
    return [[describe(rows[place], topic) for place in top] for topic, top in enumerate(tops)]


def _trace(fit: Fit) -> dict[str, Any]:
    """Polylines in a box 100 wide and 100 high."""
    name, traces = objective(fit)
    finite = traces[np.isfinite(traces)]
    low, high, steps = finite.min(), finite.max(), traces.shape[1]
    shown = np.unique(np.linspace(0, steps - 1, TRACE_POINTS).astype(int))
    lines = [
        " ".join(
            f"{100 * i / max(steps - 1, 1):.2f},{100 * (high - trace[i]) / (high - low or 1):.2f}"
            for i in shown
            if np.isfinite(trace[i])
        )
        for trace in traces
    ]
    unit = "kept draws" if fit.has_chains else "iterations"
    return {
        "name": name,
        "lines": lines,
        "low": f"{low:,.0f}",
        "high": f"{high:,.0f}",
        "length": f"{steps:,} {unit}",
    }


def _diagram(fit: Fit) -> str | None:
    with suppress(InputError):  # a user's model may not have been given back
        blank = {name: np.zeros(len(fit.ids), int) for name in fit.covariates if not fit.encoding}
        svg = render(
            fit.model, metadata=blank or None, vocabulary_size=len(fit.vocabulary)
        )._repr_svg_()
        return base64.b64encode(svg.encode()).decode()
    return None
