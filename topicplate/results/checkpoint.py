"""Keeping a run's state on disk, so that it survives Ctrl-C or a kill, and can be extended."""

import hashlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from topicplate.corpus.tuples import Tuples
from topicplate.errors import InputError, require_room, warn
from topicplate.files import PathLike
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.job import Job, Journal
from topicplate.inference.structure.record import Structure
from topicplate.models import contract
from topicplate.results import storage
from topicplate.results.rescue import spare_places
from topicplate.results.settings import is_data

LENGTHS = ("num_samples", "max_iter", "tol")  # the settings that may change, to extend a run
LAYOUT = 2  # raise it with any change to what a state holds
INTERVAL = 60.0  # seconds between two saves
PATIENCE = 10  # or this many times what the last one took, if that is more


@dataclass(frozen=True)
class SavedRun:
    identity: dict[str, Any]  # what a run must share with this one to continue it
    serial: int
    stages: list[Any]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a fit. Its `checkpoint` holds what was done."""

    def __init__(self, checkpoint: Path) -> None:
        super().__init__(f"stopped; run it again with the checkpoint {checkpoint} to go on")
        self.checkpoint = checkpoint


class Checkpoint(Journal):
    """With no `path` nothing is saved, unless Ctrl-C comes: then it goes to a temporary file."""

    def __init__(
        self, path: PathLike | None, identity: Callable[[], dict[str, Any]], devices: Devices
    ) -> None:
        self.path = None if path is None else Path(path)
        self.identity, self.devices = cache(identity), devices
        self.snapshots: list[Callable[[], Any]] = []
        self.saved: list[Any] = []
        self.serial, self.due = 0, 0.0
        self.is_stopping = self.has_advanced = self.is_failing = False
        if self.path:
            self._resume()

    @staticmethod
    def can_hold(method: Any) -> bool:
        is_in_memory = isinstance(getattr(method, "keep_draws", False), bool)
        return is_in_memory and all(is_data(getattr(method, f.name)) for f in fields(method))

    def begin(self, size: float) -> Any:
        if self.path and not self.serial:  # the last save stays until the next is whole
            require_room("the checkpoint", self.path, size, size)
        saved = self.saved.pop(0) if self.saved else None
        self.snapshots.append(lambda: saved)
        self.has_advanced = False
        return saved

    def reach(self, snapshot: Callable[[], Any]) -> None:
        self.snapshots[-1], self.has_advanced = snapshot, True
        is_due = bool(self.path) and time.monotonic() >= self.due
        # All processes save the same step, or none does.
        is_due, is_stopping = self.devices.gather([is_due, self.is_stopping]).any(0)
        if is_stopping:
            raise self._stop()
        if is_due:
            self.save()

    def end(self) -> None:
        if self.path and self.has_advanced:  # now, before the method sums up
            self.save()

    def save(self) -> bool:
        """Return whether every process saved. If not, the last good checkpoint stands."""
        began, serial, self.has_advanced = time.monotonic(), self.serial + 1, False
        file, trouble = self._files()[serial % 2], None
        try:
            stages = [*(snapshot() for snapshot in self.snapshots), *self.saved]
            storage.write(file, SavedRun(self.identity(), serial, stages))
        except (OSError, InputError, MemoryError) as error:
            trouble = str(error) or "out of memory"
        is_saved = not self.devices.gather(trouble is not None).any()
        if is_saved:
            self.serial = serial
        elif trouble is None:
            file.unlink()  # a later step will take its number
        elif not self.is_failing:
            kept = "; the last one is kept" * (self.serial > 0)
            warn(f"could not save the checkpoint {self.path} ({trouble}){kept}")
        self.is_failing = not is_saved
        self.due = time.monotonic() + max(INTERVAL, PATIENCE * (time.monotonic() - began))
        return is_saved

    def _stop(self) -> KeyboardInterrupt:
        """Save where the user asked, or failing that wherever there is room."""
        if self.path and self.save():
            return Interrupted(self.path)
        last_good = self.path if self.serial else None
        if not self.path or self.devices.num_processes == 1:
            for spare in spare_places("run.checkpoint"):
                self.path = spare
                if self.save():
                    return Interrupted(spare)
        return Interrupted(last_good) if last_good else KeyboardInterrupt()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Put Ctrl-C or SIGTERM off until the current step is done. A second is not put off."""

        def on_interrupt(*_: Any) -> None:
            if self.is_stopping or not self.snapshots:
                raise KeyboardInterrupt
            self.is_stopping = True
            print("\nstopping after this step; Ctrl-C again loses the work", file=sys.stderr)

        usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
        is_main = threading.current_thread() is threading.main_thread()
        taken = [
            number for number in usual if is_main and signal.getsignal(number) == usual[number]
        ]
        for number in taken:  # a handler that the program has set stays
            signal.signal(number, on_interrupt)
        try:
            yield
        finally:
            for number in taken:
                signal.signal(number, usual[number])  # type: ignore[arg-type]

    def _files(self) -> list[Path]:
        """Processes cannot replace their files at one instant, so each writes two in turn."""
        assert self.path
        if self.devices.num_processes == 1:
            return [self.path] * 2
        return [Path(f"{self.path}.{self.devices.process}{turn}") for turn in "ab"]

    def _resume(self) -> None:
        files = self._files()
        folder = files[0].resolve().parent
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(
                f"cannot write the checkpoint {self.path}: its folder is missing or read-only"
            )
        found = {file: self._read(file) for file in set(files) if file.exists()}
        runs = {run.serial: run for run in found.values()}
        newest = self.devices.gather(max(runs, default=0))
        self.serial = int(newest.min())
        if (
            newest.max() > self.serial + 1
            or not self.devices.gather(self.serial in (0, *runs)).all()
        ):
            raise InputError(f"the files of the checkpoint {self.path} are not all from one run")
        for file in (file for file, run in found.items() if run.serial > self.serial):
            file.unlink()  # the others never saved that step, and may give its number to another
        if self.serial:
            self.saved = runs[self.serial].stages
            self.due = time.monotonic() + INTERVAL

    def _read(self, file: Path) -> SavedRun:
        try:
            run: SavedRun = storage.read(file, [SavedRun])
        except InputError:
            raise InputError(f"{file} exists, and is not a checkpoint that can be read") from None
        for name, value in self.identity().items():
            if run.identity.get(name) != value:
                raise InputError(
                    f"the checkpoint {file} is of a run with another {name}; name a new file"
                )
        return run


def identity_of(structure: Structure, corpus: Any, method: Any, job: Job) -> dict[str, Any]:
    """Everything that a run's result depends on, but for how long it goes on."""
    fixed = {f.name: getattr(method, f.name) for f in fields(method) if f.name not in LENGTHS}
    steps = [getattr(type(method), name).__code__ for name in ("init", "step", "read")]
    code = [(step.co_code, [c for c in step.co_consts if is_data(c)]) for step in steps]
    priors = [structure.priors[name].tobytes() for name in sorted(structure.priors)]
    if isinstance(corpus, Tuples):
        data: list[Any] = [corpus.entities.tobytes(), corpus.weight.tobytes()]
    else:
        data = [
            corpus.digest(),
            corpus.vocabulary,
            getattr(corpus, "metadata", pd.DataFrame()).to_csv(),
        ]
    return {
        "version of topicplate": [version("topicplate"), LAYOUT],
        "corpus": _digest(data),
        "model": _digest((contract.fingerprint(structure.model, structure.sample), priors)),
        "method": _digest((type(method).__name__, fixed, code)),
        "seed": job.seed,
        "number of devices": [job.devices.count, job.devices.num_processes],
    }


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
