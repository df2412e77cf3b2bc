"""From a model and its data to a Structure."""

import hashlib
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from topicplate.errors import InputError, require_memory
from topicplate.inference.structure.probe import Findings, probe
from topicplate.inference.structure.program import Program
from topicplate.inference.structure.record import Structure
from topicplate.models import contract
from topicplate.models.concentration import DEFAULT_PRIOR
from topicplate.models.contract import Model, Site, Values
from topicplate.models.data import Data
from topicplate.models.distributions import IndexedCategorical

SAMPLE_TOKENS = 61
MOST_CELLS = 2**31 - 1  # kernels index a table with 32 bits
BYTES_PER_CELL = 32  # of each site, while the program is tried
REMEMBERED = 8

_latest: dict[Any, Structure] = {}  # with their compiled code, for a program that is fitted again


def read_structure(model: Model, data: Any, masked: bool = False) -> Structure:
    """Refuse a program that is no topic model. If `masked`, its responses may be missing."""
    sample = _some_tokens(data)
    key = _identity(model), contract.fingerprint(model, sample), _digest(sample)
    _latest[key] = structure = _latest.pop(key, None) or _read(model, sample)
    for old in list(_latest)[:-REMEMBERED]:
        del _latest[old]
    if isinstance(data, Data):
        structure.require_covariates(data, masked)
    for name, prior in () if masked else structure.priors.items():
        require_prior(name, prior)
    return structure


def require_prior(name: str, concentration: np.ndarray) -> None:
    if not ((concentration > 0) & (concentration <= np.finfo(np.float32).max)).all():
        raise InputError(f"the concentration of site {name!r} must be positive and finite")


def spaced(size: int) -> np.ndarray:
    """The places of a sample from all over a list."""
    return np.linspace(0, size - 1, SAMPLE_TOKENS).astype(int)


def _read(model: Model, sample: Any) -> Structure:
    sites = contract.checked_sites(model, sample)
    _require_capacity(sites)
    program = Program(model, sites, sample, _finds_groups(model, sites, sample))
    if program.has_z and (strays := sorted(program.children("z") - set(program.on_tokens))):
        raise InputError(f"z cannot be summed out: it feeds site {strays[0]!r}, not a token's")
    found = probe(program)
    tables = tuple(
        read.table
        for site, read in found.reads.items()
        if read.table
        and program.children(read.table) == {site}
        and program.sources(site) & set(program.latents) == {read.table}
    )
    learned = _learned(program, tables, found)
    priors = {
        name: _rows(
            np.full_like(found.marks[name], DEFAULT_PRIOR) if name in learned else found.marks[name]
        )
        for name in program.latents
        if sites[name].is_dirichlet and (name in learned or program.is_constant(name))
    }
    undefined = tuple(name for name, mark in found.marks.items() if np.isnan(mark).any())
    is_grouped = program.is_grouped and "w" in found.reads
    return Structure(
        model,
        sites,
        sample,
        is_grouped,
        found.reads,
        tables,
        priors,
        learned,
        found.tied,
        undefined,
    )


def _learned(program: Program, tables: tuple[str, ...], found: Findings) -> dict[str, str]:
    """The tables whose concentration is a learned prior as it stands."""
    return {
        table: site
        for table in tables
        for site, value in found.values.items()
        if program.sources(table) == {site}
        and program.children(site) == {table}
        and (value.ndim == 0 or (table == "theta" and value.shape == (program.num_topics,)))
        and (found.marks[table] == value).all()
    }


def _rows(concentration: np.ndarray) -> np.ndarray:
    rows = np.array(concentration, np.float64).reshape(-1, concentration.shape[-1])
    return rows[:1].copy() if (rows == rows[0]).all() else rows


def _finds_groups(model: Model, sites: dict[str, Site], sample: Any) -> bool:
    """Whether w looks up phi itself, by a first index that no site can change."""
    if "phi" not in sites or len(sites["phi"].shape) != 3:
        return False
    if "z" not in sites or sites["z"].plates != ("tokens",):
        return False

    def first_index(values: Values) -> Any:
        trace = contract.run(model, sample, values)
        fn = contract.unexpanded(trace["w"]["fn"])
        is_lookup = isinstance(fn, IndexedCategorical) and fn.table is trace["phi"]["value"]
        return fn.index[0] if is_lookup else values["z"]

    def drawn() -> Values:
        trace = contract.run(model, sample, {}, 0)
        return {n: site["value"] for n, site in trace.items() if site["type"] != "deterministic"}

    return not contract.provenance(first_index, jax.eval_shape(drawn))


def _require_capacity(sites: dict[str, Site]) -> None:
    size = BYTES_PER_CELL * sum(site.size for site in sites.values())
    for site in (site for site in sites.values() if site.size > MOST_CELLS):
        raise InputError(
            f"site {site.name!r} is a table past 2^31 cells, the limit (about "
            f"{size / 1e9:,.0f} GB); use fewer topics"
        )
    require_memory("this program", size, "use fewer topics or words")


def _some_tokens(data: Any) -> Any:
    if not isinstance(data, Data):
        return data.take(spaced(data.num_tokens))
    doc, word = (np.asarray(a) if len(a) else np.zeros(1, np.int32) for a in (data.doc, data.word))
    chosen = spaced(len(doc))
    covariates = jax.tree.map(np.array, data.covariates)
    sizes = data.num_documents, data.vocabulary_size
    return Data(*sizes, doc[chosen], word[chosen], covariates, None, data.unit, data.encoding)


def _digest(sample: Any) -> tuple[Any, bytes]:
    """Of all that a program is given, but for its tokens."""
    blank = replace(sample, doc=0, word=0) if isinstance(sample, Data) else sample.take(slice(0))
    leaves, layout = jax.tree.flatten(blank)
    return layout, hashlib.sha256(b"".join(np.asarray(a).tobytes() for a in leaves)).digest()


def _identity(model: Model) -> Any:
    """A structure keeps its model, and traces it again; so it serves only an equal one."""
    try:
        hash(model)
    except TypeError:
        return id(model)
    return model
