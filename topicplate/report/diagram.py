"""The plate diagram of a program, drawn from its trace."""

import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch

from topicplate.errors import require_choice
from topicplate.files import PathLike, atomic_write
from topicplate.models import contract
from topicplate.models.aspect import TupleData
from topicplate.models.contract import Model
from topicplate.models.data import Data
from topicplate.models.inputs.encoding import blank_corpus, vocabulary_for
from topicplate.models.priors import holding_priors

GREEK = {"alpha", "beta", "eta", "gamma", "mu", "phi", "pi", "psi", "rho", "sigma", "tau", "theta"}
SPACING, RADIUS, MARGIN = 1.6, 0.36, 0.24
ARROW: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 13, "color": "black"}
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])  # which a page would not show


class Node(NamedTuple):
    plates: tuple[str, ...]  # outermost first
    kind: str  # "latent", "observed" or "deterministic"


@dataclass(frozen=True, repr=False)
class Diagram:
    nodes: dict[str, Node]
    edges: set[tuple[str, str]]

    def save(self, path: PathLike) -> None:
        """Write SVG, PNG or PDF, as the name says."""
        format = Path(path).suffix.lower().removeprefix(".")
        require_choice("a diagram's file type", format, ("svg", "png", "pdf"))
        with atomic_write(path) as file:
            self.figure().savefig(file, format=format, dpi=150)

    def _repr_svg_(self) -> str:
        text = io.StringIO()
        self.figure().savefig(text, format="svg", metadata=NO_METADATA)
        return text.getvalue()

    def __repr__(self) -> str:
        return f"Diagram({', '.join(f'{a} -> {b}' for a, b in sorted(self.edges))})"

    def figure(self) -> Figure:
        places = self._places()
        low, high = np.min(list(places.values()), 0) - 1.2, np.max(list(places.values()), 0) + 1.2
        figure = Figure(tuple(0.75 * (high - low)))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.set_axis_off()
        plates = {n.plates[: i + 1] for n in self.nodes.values() for i in range(len(n.plates))}
        for plate in sorted(plates):
            inside = {name: n for name, n in self.nodes.items() if n.plates[: len(plate)] == plate}
            depth = 1 + max(len(node.plates) for node in inside.values()) - len(plate)
            _draw_plate(axes, plate[-1], np.array([places[name] for name in inside]), depth)
        circles = {
            name: _draw_node(axes, name, node.kind, places[name])
            for name, node in self.nodes.items()
        }
        for source, target in sorted(self.edges):
            ends = places[source], places[target]
            arrow = FancyArrowPatch(
                *ends,
                patchA=circles[source],
                patchB=circles[target],
                connectionstyle=f"arc3,rad={_clear_bend(*ends, list(places.values()))}",
                shrinkA=0,
                shrinkB=0,
                **ARROW,
            )
            axes.add_patch(arrow)
        return figure

    def _places(self) -> dict[str, tuple[float, float]]:
        """Blei's order, left to right: documents' ancestors, documents, tokens, topics, theirs.

        Each set of plates has its own columns, so that no plate encloses a stranger.
        """

        def depth(name: str) -> int:
            peers = (
                a
                for a, b in self.edges
                if b == name and self.nodes[a].plates == self.nodes[name].plates
            )
            return max((depth(peer) + 1 for peer in peers), default=0)

        def feeds_topics(name: str) -> bool:
            targets = [b for a, b in self.edges if a == name]
            is_topic = "topics" in self.nodes[name].plates or name == "phi"
            return is_topic or (bool(targets) and all(map(feeds_topics, targets)))

        columns = defaultdict(list)
        for name, (plates, _) in self.nodes.items():
            is_right = feeds_topics(name)
            if "documents" in plates or "tokens" in plates:
                side = 1
            elif is_right:
                side = 2 if plates else 3
            else:
                side = 0
            columns[side, plates, -depth(name) if is_right else depth(name)].append(name)
        return {
            name: (SPACING * x, -0.75 * SPACING * (y - (len(columns[key]) - 1) / 2))
            for x, key in enumerate(sorted(columns))
            for y, name in enumerate(columns[key])
        }


def render(
    model: Model,
    path: PathLike | None = None,
    *,
    metadata: Any = None,
    vocabulary_size: int | None = None,
) -> Diagram:
    """Read a model's diagram, and save it if given a path. A notebook displays the result.

    Observed nodes are shaded and deterministic ones dashed. A model that reads covariates, and
    lists no `inputs`, needs a `metadata` table, and one tied to a vocabulary needs its size.
    """
    size = vocabulary_size or vocabulary_for(model, 7)
    blank = blank_corpus(model, len(pd.DataFrame(metadata)) or 5, size, metadata)
    data: Any = Data.of_tokens(blank, model, *np.zeros((2, 11), np.int32))
    if getattr(model, "takes_tuples", False):
        data = TupleData((2, 2, 2), np.zeros((1, 3), np.int32), np.ones(1))
    sites = contract.checked_sites(holding_priors(model), data)
    edges = {
        (parent, name)
        for name, site in sites.items()
        for parent in site.parents | (site.observes & sites.keys())
        if parent != contract.DOC
    }
    is_nested = isinstance(data, Data) and ("z", "d") not in edges  # else tokens draw documents

    def node(site: contract.Site) -> Node:
        plates = site.plates
        if is_nested and "tokens" in plates:
            plates = ("documents",) if site.name == "d" else ("documents", *plates)
        is_random = site.kind == "sample"
        return Node(
            plates, "observed" if site.is_observed else "latent" if is_random else "deterministic"
        )

    feeding = {source for source, _ in edges}
    nodes = {n: node(site) for n, site in sites.items() if site.kind == "sample" or n in feeding}
    names = {name: name for name in nodes}
    for source in sorted(source for source in feeding if source.startswith(contract.COVARIATE)):
        column = source.removeprefix(contract.COVARIATE)
        names[source] = f"[{column}]" if column in nodes else column
        nodes[names[source]] = Node(("documents",), "observed")
    diagram = Diagram(nodes, {(names[a], names[b]) for a, b in edges if a in names and b in names})
    if path is not None:
        diagram.save(path)
    return diagram


def _draw_plate(axes: Axes, name: str, points: np.ndarray, depth: int) -> None:
    """A box around the points, with room for the plates that it holds: `depth`, with itself."""
    corner = points.min(0) - RADIUS - depth * np.array([0.7, 1.5]) * MARGIN
    width, height = points.max(0) + RADIUS + depth * 0.7 * MARGIN - corner
    style = "round,pad=0,rounding_size=0.1"
    axes.add_patch(FancyBboxPatch(tuple(corner), width, height, style, fill=False, color="0.45"))
    x, y = corner[0] + width - 0.08, corner[1] + 0.08
    axes.text(x, y, name, ha="right", size=9, color="0.35", parse_math=False)


def _draw_node(axes: Axes, name: str, kind: str, place: tuple[float, float]) -> Circle:
    fill = "0.8" if kind == "observed" else "white"
    line = "--" if kind == "deterministic" else "-"
    circle = Circle(place, RADIUS, fc=fill, ec="black", ls=line, zorder=2)
    axes.add_patch(circle)
    label, size = (f"$\\{name}$", 15) if name in GREEK else (name, min(13, 56 / len(name)))
    axes.text(*place, label, ha="center", va="center", size=size, parse_math=name in GREEK)
    return circle


def _clear_bend(start: Any, end: Any, places: list[tuple[float, float]]) -> float:
    """The least bend, upwards first, with which an arrow passes behind no other node."""
    others = np.reshape([place for place in places if place not in (start, end)], (-1, 1, 2))
    (dx, dy), t = np.subtract(end, start), np.linspace(0, 1, 40)[:, None]

    def clearance(bend: float) -> float:
        arc = np.linspace(start, end, 40) + 2 * t * (1 - t) * bend * np.array([dy, -dx])
        return np.linalg.norm(arc - others, axis=2).min(initial=1.2 * RADIUS)

    return max(
        (bend * (-1 if dx > 0 else 1) for bend in (0, 0.3, -0.3, 0.45, -0.45)), key=clearance
    )
