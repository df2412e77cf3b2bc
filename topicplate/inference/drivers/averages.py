"""One run's readings, matched to one another and averaged, without keeping the large draws."""

from copy import deepcopy
from typing import Any

import numpy as np

from topicplate.inference.dirichlet import Dirichlets
from topicplate.inference.drivers import moments
from topicplate.inference.drivers.moments import flatten
from topicplate.inference.drivers.protocol import Reading
from topicplate.inference.labels import MATCHING_WORDS, partners, reorder
from topicplate.inference.structure.names import LOG
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES
from topicplate.models.inputs.columns import Labels
from topicplate.models.inputs.seeds import Seeds

SMALL_SITE = 10_000  # the draws of global sites up to this size are always kept
# In overlap. Topics that are nearly alike, as empty ones are, blur nothing when they swap.
SLIGHT_SWAP, CLEAR_SWAP = 0.01, 0.1


class Point:
    """A run that ends in one reading."""

    def __init__(self, structure: Structure, reading: Reading) -> None:
        self.reading, self.draws = reading, dict[str, Any]()
        self.names = [n for n in reading if n not in structure.sites or structure.is_global(n)]

    def mean(self, name: str) -> Any:
        value = self.reading[name]
        return value.mean() if isinstance(value, Dirichlets) else value

    def variance(self, name: str, mean: np.ndarray) -> np.ndarray | None:
        value = self.reading[name]
        return value.variance(mean) if isinstance(value, Dirichlets) else None


class Averages:
    """On a small corpus a chain swaps the labels of whole topics, which would blur an average.

    So each draw is matched to the mean so far. Where the program tells its topics apart, the plain
    average is the posterior mean: that is kept too, and used unless the chain often swapped them.
    """

    def __init__(self, structure: Structure, frequencies: np.ndarray | None, keep_draws: bool):
        """With no `frequencies` of the words, draws keep their labels."""
        self.structure, self.keep_draws, self.axes = structure, keep_draws, topic_axes(structure)
        self.frequent = None
        if frequencies is not None:
            self.frequent = np.sort(np.argsort(-frequencies, kind="stable")[:MATCHING_WORDS])
        self.same = np.arange(structure.num_topics)
        self.is_labelled = _tells_topics_apart(structure)
        record = {"theta": {}, "phi": {}, "sums": {}, "sizes": {}, "tracked": []}  # type: ignore[var-annotated]
        # All that changes, as plain data. The draws are as they came; `orders` aligns them.
        self.saved: dict[str, Any] = {"records": [record], "draws": {}, "orders": [], "latest": {}}
        self.saved |= {"reference": None, "num_swapped": 0}

    def add(self, reading: Reading, drawn: Reading, track: Any = None) -> None:
        """`drawn` has draws of Dirichlets, and further sites. `track(order)` is recorded too."""
        order, is_swapped = self._match(reading["phi"] if "phi" in reading else drawn["phi"])
        records, values = self.saved["records"], drawn | reading
        if self.is_labelled and len(records) == 1 and (order != self.same).any():
            records.append(deepcopy(records[0]))
        self.saved["orders"].append(order)
        self.saved["num_swapped"] += is_swapped
        for record, own, is_moved in zip(
            records, (order, self.same), (is_swapped, False), strict=False
        ):
            self._average(record, values, own, is_moved)
            record["tracked"] += [track(own)] if track else []
        for name, value in (reading | drawn).items():
            if self._is_constant(name):
                self.saved["latest"][name] = value
            elif not isinstance(value, Dirichlets) and self._keeps(name):
                self.saved["draws"].setdefault(name, []).append(np.array(value))

    @property
    def record(self) -> dict[str, Any]:
        return self.saved["records"][0 if self._is_matched else -1]

    @property
    def orders(self) -> list[np.ndarray]:
        """For each draw, which of its topics is the k-th of the averages."""
        return [order if self._is_matched else self.same for order in self.saved["orders"]]

    @property
    def names(self) -> list[str]:
        return [*self.record["sums"], *self.saved["latest"], "phi"]

    @property
    def draws(self) -> dict[str, list[np.ndarray]]:
        """Less those of a learned prior that the method has frozen."""
        learned, draws = self.structure.learned.values(), self.saved["draws"]
        return {n: a for n, a in draws.items() if n not in learned or np.ptp(a, 0).any()}

    def mean(self, name: str) -> Any:
        if name in SIDES:
            return moments.mean(self.record[name])
        if name in self.saved["latest"]:
            return self.saved["latest"][name]
        return np.asarray(self.record["sums"][name] / self.record["sizes"][name])

    def variance(self, name: str, mean: np.ndarray) -> np.ndarray:
        return moments.variance(self.record[name], mean)

    @property
    def _is_matched(self) -> bool:
        return not self.is_labelled or self.saved["num_swapped"] > len(self.saved["orders"]) / 4

    def _average(self, record: dict[str, Any], values: Reading, order: Any, is_moved: bool) -> None:
        for name in SIDES:
            moments.add(record[name], values[name], order, self.axes[name])
        sites = self.structure.sites
        for name in (n for n in values if n in sites and n not in (*SIDES, "z")):
            if self._is_constant(name) or not self.structure.is_global(name):
                continue
            # A site may hold topics along an axis that we do not know, and so cannot reorder.
            if is_moved and name not in self.axes and len(order) in sites[name].shape:
                continue
            value = values[name].mean() if isinstance(values[name], Dirichlets) else values[name]
            value = reorder({name: np.asarray(value, np.float64)}, self.axes, order)[name]
            record["sums"][name] = record["sums"].get(name, 0) + value
            record["sizes"][name] = record["sizes"].get(name, 0) + 1

    def _match(self, phi: Any) -> tuple[np.ndarray, bool]:
        """The order of most Bhattacharyya overlap with the mean, and whether it is a clear swap."""
        if self.frequent is None:
            return self.same, False
        at, orders = np.s_[:, self.frequent], self.saved["orders"]
        topics = (phi.mean(at) if isinstance(phi, Dirichlets) else flatten(phi)[at]).astype("f")
        if not orders:
            self.saved["reference"] = topics
            return self.same, False
        similarity = np.sqrt(self.saved["reference"] / len(orders)) @ np.sqrt(topics).T
        order, best = orders[-1], partners(similarity)
        if (similarity[self.same, best] - similarity[self.same, order]).max() > SLIGHT_SWAP:
            order = best
        self.saved["reference"] += topics[order]
        return order, bool(
            (similarity[self.same, order] - similarity.diagonal()).max() > CLEAR_SWAP
        )

    def _is_constant(self, name: str) -> bool:
        """A param, which may be nested as a network's is; or else something that is no site."""
        site = self.structure.sites.get(name)
        return site.kind == "param" if site else not self.structure.names.is_of(LOG, name)

    def _keeps(self, name: str) -> bool:
        if self.keep_draws or name in (*SIDES, "z") or name not in self.structure.sites:
            return self.keep_draws and name != "z"
        return self.structure.is_global(name) and self.structure.sites[name].size <= SMALL_SITE


def topic_axes(structure: Structure) -> dict[str, Any]:
    sites = structure.sites
    axes = {name: site.topic_axis for name, site in sites.items() if site.topic_axis is not None}
    logs = {structure.names.of(LOG, name): axes[name] for name in axes if sites[name].is_dirichlet}
    return axes | logs | getattr(structure.model, "topic_axes", {})


def _tells_topics_apart(structure: Structure) -> bool:
    """By labels, seeds or a response, or by priors that are not the same for all topics."""
    for name, axis in ("theta", 1), ("phi", 0):
        if name in structure.priors and np.ptp(structure.priors[name], axis).any():
            return True
    is_seeded = bool(structure.sample.encoding.of_kind(Labels | Seeds))
    return is_seeded or any(name not in ("z", "w") for name in structure.factors)
