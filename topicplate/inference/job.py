"""What a method is given besides a model and a corpus."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from topicplate.errors import InputError
from topicplate.inference.devices import Devices
from topicplate.inference.method import Report
from topicplate.inference.snapshot import capture, restore


class Journal:
    """The state of each of a run's loops, numbered in the order in which they began.

    A resumed run goes the same way again, but each loop starts from its saved state. This one
    remembers nothing; `results.checkpoint` has the one that is kept on disk.
    """

    def begin(self) -> Any:
        """Return the saved state of the loop that now begins, or None."""

    def reach(self, snapshot: Callable[[], Any]) -> None:
        """The loop is at a point from which it can go on. This may save, or end the run."""

    def end(self) -> None:
        pass


@dataclass
class Stage[S]:
    state: S
    journal: Journal

    def reach(self, state: S) -> None:
        self.state = state
        self.journal.reach(partial(capture, state))


@dataclass
class Job:
    seed: int = 0
    report: Report = lambda done, total: None
    devices: Devices = field(default_factory=partial(Devices, alone=True))
    journal: Journal = field(default_factory=Journal)
    num_ticks: int = 0

    def tick(self) -> None:
        """Report a step, for a method that cannot know how many it will take."""
        self.num_ticks += 1
        self.report(self.num_ticks, None)

    @contextmanager
    def stage[S](self, fresh: S) -> Iterator[Stage[S]]:
        """A loop that can be resumed. Its `state` is `fresh`, or the one that it last reached."""
        saved = self.journal.begin()
        stage = Stage(fresh if saved is None else restore(fresh, saved), self.journal)
        yield stage
        self.journal.end()

    def repeat[S](self, times: int, step: Callable[[S], S], state: S) -> S:
        with self.stage((0, state)) as stage:
            for done in range(stage.state[0], times):
                stage.reach((done + 1, step(stage.state[1])))
                self.tick()
        return stage.state[1]

    def require_one_process(self, user: str) -> None:
        if self.devices.num_processes > 1:
            self._refuse(user, "process")

    def require_one_device(self, user: str) -> None:
        self.require_one_process(user)
        if self.devices.count > 1:
            self._refuse(user, "device")

    def _refuse(self, user: str, unit: str) -> None:
        raise InputError(
            f"{user} runs on one {unit}; PartiallyCollapsedGibbs, and EM and VariationalBayes on "
            "whole batches of PLSA or LDA, take several"
        )


def require_unfinished(done: int, end: int) -> None:
    if done > end:
        raise InputError(f"the checkpoint has made {done:,} steps, more than the {end:,} asked for")


def require_same_draws(done: int, num_draws: int, kept: list[int]) -> None:
    require_unfinished(done, kept[-1])
    if num_draws != sum(step <= done for step in kept):
        raise InputError("a run can be extended only from a num_samples that thinning divides")
