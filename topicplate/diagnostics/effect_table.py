"""What `effects` returns: a table that prints and plots."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from topicplate.results.display import printable


@dataclass(frozen=True, repr=False)
class Effects:
    """`table` has a row for each (topic, value) of the covariate.

    `share` is the topic's mean share at that value, and `effect` is how much higher it is than at
    the first value, in documents alike in the other covariates. Each has an interval. `documents`
    counts those at or near the value. `cluster` is the column whose groups were taken as the
    independent units, or None if the documents were.
    """

    covariate: str
    formula: str
    prob: float
    table: pd.DataFrame
    words: list[str]  # that stand for each topic
    cluster: str | None = None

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
            error = abs(part[["effect_low", "effect_high"]].T - part["effect"])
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
        shown = self.table.drop(index=first, level=1)
        if self.is_numeric:
            shown, first = shown.xs(last, level=1, drop_level=False), f"{first:g}"
        shown = shown[["share", "effect", "effect_low", "effect_high"]].round(4)
        shown["words"] = [self.words[topic] for topic, _ in shown.index]
        units = "document" if self.cluster is None else f"value of {self.cluster!r}"
        lines = [
            f"Topic shares against {self.covariate} {first}, with {self.prob:.0%} intervals",
            f"Each {units} counts as one independent case",
            *shown.to_string(na_rep="-").split("\n"),
        ]
        if shown["effect"].isna().any():
            lines.append(
                f"-: no documents at the two values are alike in the rest of "
                f"{self.formula!r}; compare closer values, or adjust for less"
            )
        return "\n".join(map(printable, lines))
