"""What a method is: a frozen dataclass of settings, with four functions.

Ours and a user's are written alike. The other functions here have defaults that serve most.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, ClassVar, NamedTuple, dataclass_transform

import jax
import numpy as np
from jax import Array, lax

from topicplate.errors import require_choice, require_integer, require_number
from topicplate.files import PathLike
from topicplate.inference import memory
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels import native
from topicplate.inference.structure.record import Structure
from topicplate.models.data import Data

type Reading = dict[str, Any]  # each site's value, or its Dirichlets
type Traced = Mapping[str, Any]

GUIDE = "guide parameters"  # in a reading, those that a fit needs to take new documents
STATIC = {"static": True}  # for a field of a state that `init` makes anew, and no checkpoint holds


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def pytree[T](cls: type[T]) -> type[T]:
    return jax.tree_util.register_dataclass(dataclass(frozen=True, eq=False)(cls))


def start_is_called_init[T](cls: type[T]) -> type[T]:
    """Users set `init="random"`. The field is `start`, since a method's `init` is its function."""
    plain = cls.__init__

    @wraps(plain)
    def initialise(self: T, *arguments: Any, **settings: Any) -> None:
        renamed = {"start": settings.pop("init")} if "init" in settings else {}
        plain(self, *arguments, **settings | renamed)
        if self.start is not None:  # type: ignore[attr-defined]
            require_choice("init", self.start, ("random", "svd"))  # type: ignore[attr-defined]

    cls.__init__ = initialise  # type: ignore[method-assign, assignment]
    return cls


class Method:
    needs_whole_counts: ClassVar[bool] = False
    needs_cpu: ClassVar[bool] = False  # if its steps are too small for a GPU

    def check(self, structure: Structure) -> str | None:
        """Why it cannot fit this program, if it cannot."""
        raise NotImplementedError

    def init(self, key: Array, structure: Structure, data: Any, start: Any) -> Any:
        """A state, which is any pytree. `start` has a first value for each latent site."""
        raise NotImplementedError

    def step(self, key: Array, state: Any, data: Any) -> tuple[Any, Traced]:
        """The next state, and the numbers to trace."""
        raise NotImplementedError

    def read(self, state: Any) -> Reading:
        """The sites' values, or their conditional distributions."""
        raise NotImplementedError

    def check_devices(self, structure: Structure, devices: Devices) -> str | None:
        """Why it cannot share this program's documents among several devices."""
        return "it runs on one device"

    def require_capacity(self, structure: Structure, corpus: Any) -> None:
        """Refuse a job that is too large, before anything is made for it."""


@dataclass(frozen=True)
class Sampler(Method):
    """The base of a Markov chain method. Its `step` must be pure JAX, and is compiled for it.

    Each chain makes `num_warmup + num_samples` steps, and keeps every `thinning`-th of the last
    `num_samples`, and the last. `keep_draws` keeps whole draws of every site but z: in memory if
    True, or with theta and phi in the given folder.
    """

    num_warmup: Any = 200  # None, in a class that has it for its default, is left to the driver
    num_samples: Any = 200
    num_chains: int = 2
    thinning: int = 5
    keep_draws: bool | PathLike = False

    needs_whole_counts: ClassVar[bool] = True  # if not, its tokens have weights
    most_steps: ClassVar[int] = 10  # in one call of `advance`

    def __post_init__(self) -> None:
        for name in ("num_warmup", "num_samples", "num_chains", "thinning"):
            if (value := getattr(self, name)) is not None or getattr(type(self), name) is not None:
                require_integer(name, value, int(name != "num_warmup"))

    def require_capacity(self, structure: Structure, corpus: Any) -> None:
        sizes = corpus.counts.sum(dtype=float), corpus.counts.shape, structure.num_topics
        memory.require(memory.sampling(*sizes, self.num_chains, False))

    def prepare(self, structure: Structure, data: Data, devices: Devices) -> Data:
        """The `data` that all chains get. Its tokens may be put in another order."""
        return jax.device_put(data)

    def advance(self, key: Array, state: Any, data: Any, num_steps: int) -> tuple[Any, Traced]:
        """Several steps at once. Each trace is then a list of numbers."""
        return self._compiled(key, state, data, num_steps)

    def adapt(self, states: Sequence[Any], data: Any, done: int) -> Sequence[Any]:
        """Tune all the chains, every ten steps of the warm-up and at its end."""
        return states

    def judge(self, traces: dict[str, np.ndarray]) -> bool | None:
        """Whether the chains passed the method's own checks, if it has any."""
        return None

    @cached_property
    def _compiled(self) -> Any:
        def steps(key: Array, state: Any, data: Any, num_steps: int) -> tuple[Any, Traced]:
            keys = jax.random.split(key, num_steps)
            return lax.scan(lambda state, key: self.step(key, state, data), state, keys)

        return native.jit(static_argnums=3)(steps)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


class Stopping(NamedTuple):
    """How a method's objective is to be watched."""

    max_iter: int
    window: int = 1  # iterations that are averaged, if it is noisy
    patience: int = 3  # small changes in a row, from one window to the next
    min_iter: int = 0


@dataclass(frozen=True)
class Optimiser(Method):
    """The base of a method that climbs an objective, the first number that its `step` traces.

    It stops when that gains under `tol` per token, or after `max_iter` iterations. A step that
    traces nothing is only part of an iteration.
    """

    max_iter: Any = 500
    tol: float = 1e-4

    num_restarts = 1  # a field in any subclass that offers restarts
    takes_stores: ClassVar[bool] = False
    finds_mode: ClassVar[bool] = False  # and not a mean

    def __post_init__(self) -> None:
        require_integer("max_iter", 1 if self.max_iter is None else self.max_iter, 1)
        require_number("tol", self.tol, 0)
        require_integer("num_restarts", self.num_restarts, 1)

    def prepare(self, structure: Structure, corpus: Any, devices: Devices) -> Any:
        """The `data` that all restarts get: by default a token, with a weight, for each count."""
        return jax.device_put(structure.sample.with_counts(corpus.counts, weighted=True))

    def stopping(self, data: Any) -> Stopping:
        return Stopping(self.max_iter)

    def draws(self, state: Any) -> Iterable[tuple[Reading, Reading]] | None:
        """In place of `read`, for a distribution that it cannot describe: readings to average,
        each with the draws that its Dirichlets stand for."""
        return None
