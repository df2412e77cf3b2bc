"""What a program is made of. Methods know a model only by this."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from topicplate.errors import InputError
from topicplate.inference.structure.probe import Read
from topicplate.inference.structure.program import Program
from topicplate.models.concentration import DEFAULT_PRIOR, SMALLEST
from topicplate.models.contract import COVARIATE
from topicplate.models.data import Data

ADMIXTURE = {"z": Read("theta", "document"), "w": Read("phi", "topic")}
PRIOR_SHARE = {"theta": 0.5, "phi": 0.1}  # of the mean count: the most that a prior starts at


@dataclass(frozen=True, eq=False, repr=False)
class Structure(Program):
    """`reads` says, for each discrete site, which row of which table is its distribution.

    `priors` has the concentration of each Dirichlet site that no other site affects, with one row
    if all rows share it. If it is `learned`, it has the value to start from.
    """

    reads: dict[str, Read]
    tables: tuple[str, ...]  # Dirichlet sites that do nothing but serve one read
    priors: dict[str, np.ndarray]
    learned: dict[str, str]  # for a table, the site that is its concentration
    tied: tuple[str, ...]  # sites that change with the documents' number or order
    undefined: tuple[str, ...]  # sites whose density is NaN, as at a missing response
    first_values: dict[str, np.ndarray] = field(default_factory=dict)  # of the learned sites
    _shared: dict[Any, Any] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        parts = "tables", "choices", "reads", "factors", "rest", "learned"
        return f"Structure({', '.join(f'{part}={getattr(self, part)}' for part in parts)})"

    @property
    def choices(self) -> dict[str, str]:
        """The discrete latent sites, and the plate of each."""
        return {"z": self.sites["z"].plates[0]} if self.has_z else {}

    @cached_property
    def factors(self) -> tuple[str, ...]:
        """Choices and observed sites that are no lookup in a table."""
        drawn = (name for name in self.of_kind("sample") if name not in self.latents)
        return tuple(
            n for n in drawn if n not in self.reads or self.reads[n].table not in self.tables
        )

    @cached_property
    def rest(self) -> tuple[str, ...]:
        """The continuous sites that are neither tables nor their learned priors."""
        known = {*self.tables, *self.learned.values()}
        return tuple(n for n in (*self.latents, *self.of_kind("param")) if n not in known)

    @cached_property
    def factorises(self) -> bool:
        """Whether a token's probability is (its document's weights) · (its word's weights)."""
        is_read = self.reads.keys() >= set(self.on_tokens)
        return isinstance(self.sample, Data) and self.z_by_token and is_read

    @cached_property
    def collapsible(self) -> frozenset[str]:
        """Which of theta and phi have a Dirichlet posterior, given their counts."""
        found = (read.table for site, read in ADMIXTURE.items() if self.reads.get(site) == read)
        return frozenset(t for t in found if self.factorises and t in self.tables)

    @property
    def is_lda(self) -> bool:
        """Whether it is LDA and no more. Its priors may differ by document, topic or word."""
        return self.unlike_lda() is None

    @cached_property
    def is_plsa(self) -> bool:
        """Whether it draws (document, word) pairs in either of Hofmann's ways."""
        if self.unlike_tables() or self.reads.keys() != {"d", "z", "w"} or not self.factorises:
            return False
        d, z = self.reads["d"], self.reads["z"]
        flat = {("", "document"): [d.table], ("topic", ""): [d.table, z.table]}.get((d.row, z.row))
        is_flat = flat is not None and all((self.priors[str(t)] == 1).all() for t in flat)
        return is_flat and "phi" in self.collapsible and (not z.row or z == ADMIXTURE["z"])

    @cached_property
    def is_mixture(self) -> bool:
        """Whether each document, or each tuple, has one topic from which all else is drawn."""
        rows = {name: read.row for name, read in self.reads.items()}
        is_shared = rows.pop("z", "") == "" and (self.has_z or self.num_topics == 1)
        is_whole = not isinstance(self.sample, Data) or (
            not self.z_by_token and rows.keys() == {"w"} and self.reads["w"].table == "phi"
        )
        return (
            not self.unlike_tables() and is_shared and is_whole and set(rows.values()) == {"topic"}
        )

    @property
    def has_guide(self) -> bool:
        return hasattr(self.model, "guide")

    def prior_of(self, table: str) -> np.ndarray:
        """As `priors`. PLSA's symmetric form computes theta, and fits as if its prior were flat."""
        return np.ones((1, self.num_topics)) if table not in self.priors else self.priors[table]

    def scaled_to(self, num_tokens: float, num_documents: int) -> Structure:
        """With its learned priors starting low enough not to drown so many tokens.

        A corpus with many unused words, or very short documents, would else stay without topics.
        """
        by_topic, values = num_tokens / self.num_topics, {}
        sizes = {"theta": num_documents, "phi": self.sites["phi"].shape[-1]}
        for name in (name for name, site in self.sites.items() if site.is_learned):
            side = "phi" if name in self.sources("phi") else "theta"
            value = np.clip(PRIOR_SHARE[side] * by_topic / sizes[side], SMALLEST, DEFAULT_PRIOR)
            values[name] = np.full(self.sites[name].shape, value)
        priors = {
            t: np.full_like(self.priors[t], values[n].flat[0]) for t, n in self.learned.items()
        }
        scaled = replace(self, priors=self.priors | priors, first_values=values)
        # Compiled code holds none of those values, but it does hold the names that it was given.
        vars(scaled).update(_shared=self._shared, names=self.names)
        return scaled

    def has_one_prior(self, table: str) -> bool:
        """Whether all its rows share a constant or learned prior, as a new document's would."""
        if table not in self.priors:
            return self.is_plsa
        return len(self.priors[table]) == 1 and not self.covariates_read()[table]

    def unlike_tables(self) -> str | None:
        """Why the program is more than lookups in tables whose priors are set or learned."""
        for name in self.rest:
            is_prior = self.sites[name].is_learned
            return f"site {name!r} must be {'set to a number' if is_prior else 'inferred too'}"
        for name in self.factors:
            return f"site {name!r} is no plain lookup in a Dirichlet site"
        return None

    def unlike_lda(self) -> str | None:
        if self.reads == ADMIXTURE and self.z_by_token:
            return self.unlike_tables()
        return "a token must have only a topic z from theta[doc], and a word w from phi[z]"

    def covariates_read(self, masked: bool = False) -> dict[str, set[str]]:
        """By site. If `masked`, the responses are left out."""
        return {
            name: {s.removeprefix(COVARIATE) for s in self.sources(name) if s.startswith(COVARIATE)}
            for name in self.sites
            if not (masked and name in self.responses)
        }

    def require_covariates(self, data: Data, masked: bool = False) -> None:
        for name, columns in self.covariates_read(masked).items():
            if name in self.responses and name not in self.undefined:  # it masks what is missing
                continue
            for column in sorted(columns):
                if (rows := np.nonzero(~np.isfinite(data.covariates[column]))[0]).size:
                    raise InputError(
                        f"covariate {column!r} is missing or infinite in row {rows[0]}"
                    )

    def why_tied(self, purpose: str, allow_global: bool = False) -> str | None:
        """Why a document's density changes with its place or its company, if it does."""
        for name in (n for n in self.tied if not (allow_global and self.is_global(n))):
            return (
                f"{purpose} needs documents that stand alone, but site {name!r} changes with "
                "their number or order. Put what is per document in the plate 'documents', "
                "and read it from data.covariates, with no summary over documents"
            )
        return None

    def shared[T](self, make: Callable[..., T], *settings: Any) -> T:
        """`make(self, *settings)`, made once: so chains and later fits share compiled code."""
        if (make, settings) not in self._shared:
            self._shared.setdefault((make, settings), make(self, *settings))
        return self._shared[make, settings]
