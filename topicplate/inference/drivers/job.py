"""What a driver is given besides a method, a structure and a corpus."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import numpy as np

from topicplate.errors import InputError
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.kernels import native

type Report = Callable[[int, int | None], None]  # the steps done, and in all if that is known


class Journal:
    """The progress of each of a run's loops, as plain data, in the order in which they began.

    A resumed run goes the same way again, but each loop starts from where it had got to. This one
    remembers nothing; `results.checkpoint` has the one that is kept on disk.
    """

    def begin(self, size: float) -> Any:
        """Return what was saved of the loop that now begins, or None. The run has `size` bytes."""

    def reach(self, snapshot: Callable[[], Any]) -> None:
        """The loop is at a point from which it can go on. This may save, or end the run."""

    def end(self) -> None:
        pass


@dataclass
class Job:
    seed: int = 0
    report: Report = lambda done, total: None
    devices: Devices = field(default_factory=partial(Devices, alone=True))
    journal: Journal = field(default_factory=Journal)

    def rng(self, run: int, step: int, purpose: int = 0) -> np.random.Generator:
        """Its numbers depend on nothing else, so threads and checkpoints cannot change them."""
        return np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=(run, step, purpose))
        )

    def key(self, run: int, step: int) -> jax.Array:
        return native.random_key(self.rng(run, step))


def require_unfinished(done: int, end: int) -> None:
    if done > end:
        raise InputError(f"the checkpoint has made {done:,} steps, more than the {end:,} asked for")
