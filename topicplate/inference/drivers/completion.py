"""Filling in what a method's reading leaves out: tables from z, derived sites, the log joint."""

from collections.abc import Collection
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.util import log_density

from topicplate.errors import InputError, warn
from topicplate.inference.dirichlet import AddUp, Dirichlets
from topicplate.inference.drivers.protocol import Reading
from topicplate.inference.kernels import native
from topicplate.inference.kernels.layout import total
from topicplate.inference.structure import views
from topicplate.inference.structure.log_space import FLOOR
from topicplate.inference.structure.record import Structure
from topicplate.models import contract
from topicplate.models.contract import Values
from topicplate.models.data import Data


def with_tables(structure: Structure, data: Any, reading: Reading) -> Reading:
    """On the host, and with the Dirichlets given z for a theta or phi that is left out."""
    reading = {name: _on_host(value) for name, value in reading.items()}
    for site in structure.learned.values():
        reading.setdefault(site, structure.first_values[site])
    if (missing := structure.collapsible - reading.keys()) and "z" in reading:
        priors = structure.priors
        if not all(map(structure.is_constant, missing)):
            priors = _run(_priors, structure, (), structure.sample, _values(structure, reading))
        z, doc, word = _topics(reading), np.asarray(data.doc), np.asarray(data.word)
        for name in missing:
            shape, cells = structure.sites[name].shape, (doc, z) if name == "theta" else (z, word)
            counts = np.bincount(np.ravel_multi_index(cells, shape), minlength=np.prod(shape))
            reading[name] = Dirichlets(priors[name], counts.reshape(shape))
    for name in ("theta", "phi"):
        if name not in reading and not _can_derive(structure, reading, name):
            raise InputError(f"the method's `read` gives no value for site {name!r}, nor for z")
    return reading


def warn_of_unlearned(structure: Structure, reading: Reading) -> None:
    if names := [site for site in structure.learned.values() if site not in reading]:
        warn(
            f"the run was too short to learn {' and '.join(names)}, or its method cannot; "
            "the first value was kept"
        )


def derived(
    structure: Structure, data: Any, reading: Reading, rng: np.random.Generator, all_sites: bool
) -> Reading:
    """A draw of the deterministic sites that the reading lacks, and of the tables behind them.

    A function of the posterior mean is not the posterior mean of that function, so the tables are
    drawn. With `all_sites`, every table is drawn, and the documents' own sites are derived too.
    """
    wanted = tuple(
        name
        for name in structure.of_kind("deterministic")
        if name not in reading and "tokens" not in structure.sites[name].plates
        if all_sites or name == "theta" or structure.is_global(name)
        if _can_derive(structure, reading, name)
    )
    needed = set[str]().union(*map(structure.sources, wanted))
    drawn = {
        name: table.draw(own)
        for (name, table), own in zip(sorted(reading.items()), rng.spawn(len(reading)), strict=True)
        if isinstance(table, Dirichlets) and (all_sites or name in needed)
    }
    if not wanted:
        return drawn
    values = _values(structure, reading) | {n: a.clip(FLOOR) for n, a in drawn.items()}
    if any(map(structure.reads_tokens, wanted)):
        return drawn | _run(
            _derive, structure, wanted, _tokens(data), values | {"z": _topics(reading)}
        )
    return drawn | _run(_derive, structure, wanted, structure.sample, values)


def log_joint(structure: Structure, data: Any, reading: Reading, add_up: AddUp) -> float:
    """Of the data and the sites that have values, with the Dirichlets integrated out."""
    tables = {name: table for name, table in reading.items() if isinstance(table, Dirichlets)}
    found = sum((add_up if n == "theta" else float)(t.log_evidence()) for n, t in tables.items())
    if structure.is_lda and len(tables) == 2:
        return found
    for name in (n for n in structure.latents if n not in reading):
        raise InputError(f"the method's `read` gives no value for site {name!r}")
    values = _values(structure, reading)
    values |= {"z": _topics(reading)} if "z" in reading and len(tables) < 2 else {}
    collapsed = tuple(sorted(tables))
    return found + sum(map(total, _run(_other_terms, structure, collapsed, _tokens(data), values)))


def _on_host(value: Any) -> Any:
    if isinstance(value, Dirichlets):
        return Dirichlets(np.atleast_2d(value.prior), np.asarray(value.counts))
    return jax.device_get(value)


def _can_derive(structure: Structure, reading: Reading, name: str) -> bool:
    latents = {n for n in structure.sources(name) if n in structure.latents}
    has_tokens = "z" in reading or not structure.reads_tokens(name)
    return (
        structure.sites[name].kind == "deterministic" and has_tokens and latents <= reading.keys()
    )


def _values(structure: Structure, reading: Reading) -> dict[str, Any]:
    names = {*structure.latents, *structure.of_kind("param")} & reading.keys()
    return {name: reading[name] for name in names if not isinstance(reading[name], Dirichlets)}


def _topics(reading: Reading) -> np.ndarray:
    """A method for which z is costly to collect may give a function in its place."""
    return np.asarray(reading["z"]() if callable(reading["z"]) else reading["z"])


def _tokens(data: Data) -> Data:
    """Without whatever a method has laid out beside them."""
    return Data(**{name: getattr(data, name) for name in Data.__dataclass_fields__})


def _run(function: Any, structure: Structure, names: tuple[str, ...], *arguments: Any) -> Any:
    return jax.device_get(structure.shared(_compiled, function, names)(*arguments))


def _compiled(structure: Structure, function: Any, names: tuple[str, ...]) -> Any:
    return native.jit()(partial(function, structure, names))


def _priors(structure: Structure, _: Any, data: Data, values: Values) -> views.Tables:
    return views.concentrations(
        structure, structure.upstream_at(data, values, structure.collapsible)
    )


def _derive(structure: Structure, wanted: Collection[str], data: Data, values: Values) -> Values:
    trace = contract.run(structure.model, data, values, 0)  # what it draws is not used
    return {name: trace[name]["value"] for name in wanted}


def _other_terms(
    structure: Structure, collapsed: Collection[str], data: Data, values: Values
) -> list[Any]:
    upstream, trace = log_density(structure.upstream, (data, collapsed), {}, values)
    if len(collapsed) == 2:
        return [upstream]
    if "z" not in values:
        return [upstream, views.likelihood(structure, data, values)]
    z, values = values["z"], structure.values(structure.upstream_at(data, values, collapsed))
    if not structure.factorises:
        trace = structure.run(data, values, z)
        return [upstream, *(contract.log_prob(trace[n]) for n in {*structure.on_tokens, "z"})]
    cells = {"theta": (data.doc, z), "phi": (z, data.word)}
    given = (side for side in cells if side not in collapsed)
    return [upstream, *(jnp.log(structure.weights(data, values, s)[cells[s]]) for s in given)]
