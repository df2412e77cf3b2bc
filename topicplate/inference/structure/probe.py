"""Running a program at one random point, to see what it really computes.

Every cell of every Dirichlet site gets a tag, a value of its own. Tabulating a discrete site over
the documents or the topics then shows which table it reads, however the lookup was written.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental import checkify
from numpyro import handlers, validation_enabled
from numpyro.distributions import biject_to

from topicplate.errors import InputError
from topicplate.inference.structure.program import Program
from topicplate.models import contract
from topicplate.models.contract import Trace, Values
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical


class Read(NamedTuple):
    """Where a discrete site takes its distribution from."""

    table: str | None  # a Dirichlet site, or None for weights that the program computes
    row: str  # "document", "topic", "group and topic", or "" if all share one


class Findings(NamedTuple):
    reads: dict[str, Read]  # of the sites whose density is that of such a lookup
    values: Values  # of the learned priors, at the point
    # At the point: a latent Dirichlet's concentration, another sample site's log density, and the
    # value of a theta or phi that is computed.
    marks: dict[str, np.ndarray]
    tied: tuple[str, ...]  # the sites that change with the documents' number or order


def probe(program: Program) -> Findings:
    # Double precision reads a prior such as 1 + 1e-9 whole. Not every program allows it.
    with validation_enabled(False):
        with suppress(TypeError), jax.enable_x64():
            return _probe(program)
        return _probe(program)


def _probe(program: Program) -> Findings:
    sample, rng = program.sample, np.random.default_rng(0)
    size = sample.num_tokens if program.z_by_token or not program.has_z else sample.num_documents
    z, point = rng.integers(program.num_topics, size=size), _RandomPoint(program, rng)
    fewer = _Fewer(program, rng) if isinstance(sample, Data) else None

    def examine(sample: Any, z: Array) -> tuple[Any, dict[str, Any]]:
        error, values = checkify.checkify(point, checkify.index_checks)(sample, z)
        trace = program.run(sample, values, z)
        lookups = {name: contract.unexpanded(trace[name]["fn"]) for name in program.on_tokens}
        return error, {
            "marks": _marks(program, trace),
            "alone": _alone(program, sample, values, z),
            "fewer": fewer and fewer.marks(sample, values, z),
            "tabulated": _tabulate(program, sample, values, z, trace),
            "indices": [fn.index for fn in lookups.values() if isinstance(fn, IndexedCategorical)],
            "sizes": [
                fn.table.shape for fn in lookups.values() if isinstance(fn, IndexedCategorical)
            ],
            "learned": {n: values[n] for n in program.latents if program.sites[n].is_learned},
        }

    error, found = jax.device_get(jax.jit(examine)(sample, z))
    _require_inside(error.get(), found["indices"], found["sizes"])
    marks, reads = found["marks"], {}
    for name in (n for n, mark in found["alone"].items() if not _close(mark, marks[n])):
        raise InputError(f"site {name!r} depends on the other tokens or on their number")
    for name, by_row in found["tabulated"].items():
        for row, (weights, is_table) in by_row.items():
            with np.errstate(divide="ignore"):  # the check against the program's own density
                if _close(np.log(weights).clip(-80), marks[name].clip(-80)):
                    reads[name] = Read(next((t for t in is_table if is_table[t]), None), row)
    tied = fewer.tied(found["fewer"], marks) if fewer else ()
    return Findings(reads, found["learned"], marks, tied)


class _RandomPoint:
    """Its random numbers are few and made by NumPy, since a generator is slow to compile."""

    def __init__(self, program: Program, rng: np.random.Generator) -> None:
        self.program, self.rng = program, rng

    def __call__(self, sample: Any, z: Array) -> Values:
        program = self.program
        model = handlers.substitute(program.model, substitute_fn=self._anywhere)
        trace = contract.run(model, sample, {"z": z}, 0)
        return {
            name: trace[name]["value"] for name in (*program.latents, *program.of_kind("param"))
        }

    def _anywhere(self, site: dict[str, Any]) -> Any:
        if site["type"] != "sample" or site["name"] not in self.program.latents:
            return None
        described = self.program.sites[site["name"]]
        if not described.is_dirichlet:
            transform = biject_to(site["fn"].support)
            shape = transform.inverse_shape(described.shape)
            return transform(jnp.resize(self.rng.uniform(-1, 1, 1009), shape))  # a prime length
        # Each row is its own blend of two simplexes, spread widely to show up a small addition.
        ends = np.exp(self.rng.uniform(-5, 5, (2, described.shape[-1])))
        first, second = jnp.asarray(ends / ends.sum(1, keepdims=True))
        share = jnp.asarray(self.rng.random((*described.shape[:-1], 1)))
        return share * first + (1 - share) * second


def _marks(program: Program, trace: Trace) -> dict[str, Array]:
    def mark(name: str, site: dict[str, Any]) -> Array:
        if site["type"] != "sample":
            return jnp.asarray(site["value"])
        is_table = program.sites[name].is_dirichlet and name in program.latents
        return contract.concentration_of(site) if is_table else contract.log_prob(site)

    marked = {*program.of_kind("sample"), "theta", "phi"}
    return {name: mark(name, site) for name, site in trace.items() if name in marked}


def _alone(program: Program, sample: Any, values: Values, z: Array) -> dict[str, Array]:
    """The marks, when each token is the only one in the corpus."""
    if not isinstance(sample, Data):
        return {}

    def alone(token: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        own = z[token] if program.z_by_token or not program.has_z else z
        marks = _marks(program, program.run(sample.take(token[None]), values, own))
        return {name: marks.pop(name)[0] for name in program.on_tokens}, marks

    by_token, others = jax.vmap(alone)(jnp.arange(sample.num_tokens))
    return {name: mark[0] for name, mark in others.items()} | by_token


class _Fewer:
    """Half of the documents, in another order."""

    def __init__(self, program: Program, rng: np.random.Generator) -> None:
        self.program, size = program, program.sample.num_documents
        self.rows = rng.permutation(size)[: size // 2 + 1]
        place = np.full(size, -1)
        place[self.rows] = np.arange(len(self.rows))
        self.doc = place[program.sample.doc]

    def marks(self, sample: Data, values: Values, z: Array) -> dict[str, Array] | None:
        program, rows = self.program, self.rows
        covariates = {name: column[rows] for name, column in sample.covariates.items()}
        fewer = replace(
            sample, num_documents=len(rows), doc=self.doc.clip(0), covariates=covariates
        )
        with suppress(
            AssertionError, IndexError, TypeError, ValueError
        ):  # shapes tied to the corpus
            given = {n: value[rows] if self._is_local(n) else value for n, value in values.items()}
            own = z if program.z_by_token or not program.has_z else z[rows]
            return _marks(program, program.run(fewer, given, own))
        return None

    def tied(self, found: Values | None, marks: Values) -> tuple[str, ...]:
        def agrees(name: str, mark: np.ndarray) -> bool:
            if name in self.program.on_tokens:
                return _close(mark[self.doc >= 0], marks[name][self.doc >= 0])
            site = self.program.sites[name]
            is_shared = site.is_dirichlet and marks[name].size == site.shape[-1]
            has_rows = self._is_local(name) and marks[name].ndim and not is_shared
            return _close(mark, marks[name][self.rows] if has_rows else marks[name])

        return ("theta",) if found is None else tuple(n for n in found if not agrees(n, found[n]))

    def _is_local(self, name: str) -> bool:
        return self.program.sites[name].kind != "param" and not self.program.is_global(name)


def _tabulate(
    program: Program, sample: Any, values: Values, z: Array, trace: Trace
) -> dict[str, dict[str, tuple[Array, dict[str, Array]]]]:
    """For each discrete site, and the kind of row that it would read: the weights that the
    sample's tokens would get there, and whether each Dirichlet site is that table."""
    found = {}
    for name in (n for n in dict.fromkeys([*program.on_tokens, "z"]) if n in trace):
        if not hasattr(contract.unexpanded(trace[name]["fn"]), "probs"):
            continue
        value, sources = trace[name]["value"], program.sources(name)
        if name == "w" or "z" in sources:
            is_grouped = program.is_grouped and name == "w"
            if _reads_document(program, name) and not is_grouped:
                continue
            table = program.by_topic(sample, values, name)
            if is_grouped:
                value += program.groups(sample)[sample.doc] * sample.vocabulary_size
            topic = z if program.z_by_token or not program.has_z else z[sample.doc]
            row, weights = "group and topic" if is_grouped else "topic", table[topic, value]
        elif (table := program.by_document(sample, values, name)).ndim == 1:
            row, weights = "", table[value]
        elif name == "z" and isinstance(sample, Data):
            table = jnp.broadcast_to(table, (sample.num_documents, program.num_topics))
            rows = sample.doc if program.z_by_token else np.arange(sample.num_documents)
            row, weights = "document", table[rows, value]
        else:
            continue
        is_table = {
            source: jnp.allclose(table, values[source], 1e-5, 0)
            for source in sources & set(program.latents)
            if program.sites[source].is_dirichlet and values[source].shape == table.shape
        }
        found[name] = {row: (weights, is_table)}
    return found


def _reads_document(program: Program, name: str) -> bool:
    """Other than to find its topic. The sample might miss the few documents that it changes."""
    sources = program.sources(name)
    if program.z_by_token:
        return bool(sources & {contract.DOC, *program.on_tokens} - {"z"})
    return any(source.startswith(contract.COVARIATE) for source in sources)


def _require_inside(message: str | None, indices: list[Any], sizes: list[Any]) -> None:
    """JAX would clamp an index that is too large, and go on."""
    for lookup, shape in zip(indices, sizes, strict=True):
        for index, size in zip(lookup, shape, strict=False):
            if index.max() >= size:
                message = f"index {index.max()} in an axis of size {size}"
    if message:
        raise InputError(f"the model indexes past the end of an array; count from 0: {message}")


def _close(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and np.allclose(a, b, 1e-4, 1e-5, equal_nan=True)
