"""Plots of a fit. Each returns a matplotlib figure and touches no global state."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from topicplate.errors import InputError
from topicplate.inference.labels import overlap
from topicplate.results.alignment import require_fit
from topicplate.results.base import top_columns
from topicplate.results.display import printable
from topicplate.results.fit import Fit

BLUE = "#3b6ea5"
OBJECTIVES = ("log_joint", "log_density", "objective", "elbo", "leave_one_out")


def plot_words(fit: Fit, topics: Sequence[int] | None = None, num_words: int = 10) -> Figure:
    """The top words of some topics (the first twelve), with 90% intervals if the fit has them."""
    require_fit(fit, "plotting words")
    chosen = range(min(fit.num_topics, 12)) if topics is None else topics
    if len(chosen) == 0 or not set(chosen) <= set(range(fit.num_topics)):
        raise InputError(f"topics must be numbers from 0 to {fit.num_topics - 1}")
    columns, rows = min(len(chosen), 4), -(-len(chosen) // 4)
    figure = Figure((2.8 * columns, (0.7 + 0.2 * num_words) * rows), layout="constrained")
    tops = top_columns(fit.topic_word, num_words)
    for number, topic in enumerate(chosen, 1):
        words, axes = tops[topic], figure.add_subplot(rows, columns, number)
        axes.barh(range(len(words)), fit.topic_word[topic, words], color=BLUE)
        if "topic_word" in fit.smoothing:
            axes.hlines(
                range(len(words)), *fit.interval("topic_word", at=(topic, words)), color="black"
            )
        axes.set_yticks(
            range(len(words)), [printable(fit.vocabulary[w]) for w in words], parse_math=False
        )
        axes.set_title(f"Topic {topic} ({fit.topic_shares[topic]:.1%})", fontsize=10)
        axes.invert_yaxis()
    return figure


def plot_map(fit: Fit) -> Figure:
    """Topics as discs: near if their words are alike, with areas in proportion to their shares."""
    require_fit(fit, "a topic map")
    figure, places = Figure((7, 7), layout="constrained"), map_places(fit)
    axes = figure.add_subplot(
        xticks=[], yticks=[], aspect="equal", xlim=(-1.25, 1.25), ylim=(-1.25, 1.25)
    )
    axes.scatter(places[:, 0], places[:, 1], 15_000 * fit.topic_shares, color=BLUE, alpha=0.3)
    for topic, (place, words) in enumerate(zip(places, fit.top_words(1), strict=True)):
        axes.annotate(
            f"{topic} {printable(words[0])}", place, ha="center", size=8, parse_math=False
        )
    return figure


def plot_traces(fit: Fit) -> Figure:
    """Each chain's log density, or each restart's objective."""
    require_fit(fit, "plotting traces")
    name, traces = objective(fit)
    figure = Figure((7, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="kept draw" if fit.has_chains else "iteration", ylabel=name)
    axes.plot(traces.T, linewidth=1)
    return figure


def objective(fit: Fit) -> tuple[str, np.ndarray]:
    name = next(name for name in (*OBJECTIVES, *fit.traces) if name in fit.traces)
    return name.replace("_", " "), fit.traces[name]


def map_places(fit: Fit) -> np.ndarray:
    """(K, 2) within [-1, 1]: classical scaling of the topics' Hellinger distances."""
    centring = np.eye(fit.num_topics) - 1 / fit.num_topics
    values, vectors = np.linalg.eigh(centring @ overlap(fit.topic_word, fit.topic_word) @ centring)
    places = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :2]
    places = np.pad(places, ((0, 0), (0, 2 - places.shape[1])))
    places -= (places.min(0) + places.max(0)) / 2
    return places / max(abs(places).max(), 1e-6)
