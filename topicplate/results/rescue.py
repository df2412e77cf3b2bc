"""Keeping finished work when the place that was named for it fails."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

lazy from topicplate.results.base import Result


def spare_places(name: str) -> Iterator[Path]:
    """Paths in new private folders, which may be on different disks. One passed over is removed."""
    for parent in tempfile.gettempdir, Path.home, Path.cwd:
        with suppress(OSError, RuntimeError):  # there may be no home
            folder = Path(tempfile.mkdtemp(prefix="topicplate-", dir=parent()))
            yield folder / name
            shutil.rmtree(folder)


def save_elsewhere(result: Result) -> Path | None:
    for path in spare_places("model.tp"):
        with suppress(OSError):
            result.save(path)
            return path
    return None
