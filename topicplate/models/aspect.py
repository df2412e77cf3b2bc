"""The aspect model for any number of kinds of entity."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from numpyro import plate, sample
from numpyro.distributions import Categorical, Dirichlet

from topicplate.corpus.tuples import Tuples
from topicplate.errors import require_integer
from topicplate.models.concentration import check_smoothing, pseudo_count, unit_of
from topicplate.models.distributions import IndexedCategorical


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TupleData:
    """Row i of `entities` is a tuple seen `weight[i]` times. Kind m has `sizes[m]` entities."""

    sizes: tuple[int, ...] = field(metadata={"static": True})
    entities: Any
    weight: Any
    unit: Any = 1.0  # the size of one count, for default smoothing

    @property
    def num_tokens(self) -> int:
        return len(self.entities)

    def take(self, rows: Any) -> TupleData:
        return replace(self, entities=self.entities[rows], weight=self.weight[rows])

    @classmethod
    def from_tuples(cls, tuples: Tuples) -> TupleData:
        sizes = tuple(map(len, tuples.labels.values()))
        return cls(sizes, tuples.entities, tuples.weight, unit_of(tuples.weight))


@dataclass(frozen=True)
class AspectModel:
    """P(x_1, ..., x_M) = Σ_z P(z) Π_m P(x_m|z). `smoothing` is added to each entity's count."""

    num_topics: int
    smoothing: float | None = None

    takes_tuples: ClassVar = True

    def __call__(self, data: TupleData) -> None:
        eta = 1 + pseudo_count(self.smoothing, data.unit)
        pi = sample("pi", Dirichlet(jnp.ones(self.num_topics)))
        with plate("topics", self.num_topics):
            phis = [
                sample(f"phi_{m}", Dirichlet(jnp.full(size, eta)))
                for m, size in enumerate(data.sizes)
            ]
        with plate("tokens", data.num_tokens):
            z = sample("z", Categorical(pi))
            for m, phi in enumerate(phis):
                sample(f"x_{m}", IndexedCategorical(phi, z), obs=data.entities[:, m])

    def __post_init__(self) -> None:
        require_integer("num_topics", self.num_topics, 1)
        check_smoothing(self.smoothing)
