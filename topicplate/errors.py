"""The error that bad input raises, the warning we give, and checks that all layers share."""

import math
import re
import traceback
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path

from topicplate.limits import free_space, largest_file, spelled_bytes, tightest_memory_limit

NEGLIGIBLE_MEMORY = 1e6  # bytes, for which the system's limits are not looked up
# XLA raises its own RuntimeError, or a ValueError; Python, a RuntimeError if a stack has no room.
NO_MEMORY = re.compile(r"RESOURCE_EXHAUSTED|Out of memory|can't start new thread")


class InputError(ValueError):
    """The data or the settings are at fault. The message names the cause."""


class MissingExtra(InputError, ImportError):
    """A job needs a library that is installed only on request."""


class OutOfMemory(InputError, MemoryError):
    """A job would need more memory than there is, or ran out of it."""


class TopicplateWarning(UserWarning):
    """A result came back, with something about it that its reader should know."""


def warn(message: str) -> None:
    warnings.warn(message, TopicplateWarning, skip_file_prefixes=(str(Path(__file__).parent),))


def require_integer(name: str, value: object, minimum: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def require_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        limits = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {limits}, not {value!r}")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; not {value!r}")


def require_seed(seed: object) -> None:
    require_integer("seed", seed, 0)
    require_number("seed", seed, 0, 2**32 - 1)  # JAX would wrap a larger one in silence


def require_extra(job: str, extra: str, module: str, package: str | None = None) -> None:
    try:
        import_module(module)
    except ModuleNotFoundError:
        raise MissingExtra(
            f"{job} needs topicplate's `{extra}` extra: install that, or run "
            f"`pip install {package or module}`"
        ) from None


def require_memory(job: str, num_bytes: float, remedy: str) -> None:
    """Refuse a job that cannot be held beside what is in memory, before it allocates anything."""
    if num_bytes > NEGLIGIBLE_MEMORY and num_bytes > (limit := tightest_memory_limit()).left:
        raise OutOfMemory(
            f"{job} needs about {spelled_bytes(num_bytes)} of memory, and {limit}, of which "
            f"{spelled_bytes(limit.left)} is left; {remedy}"
        )


@contextmanager
def explaining_memory(job: str, remedy: str) -> Iterator[None]:
    """Turn each library's way of running out of memory into one error. It also decorates."""
    try:
        yield
    except InputError:
        raise
    except (MemoryError, RuntimeError, ValueError) as error:
        if not isinstance(error, MemoryError) and not NO_MEMORY.search(str(error)):
            raise
        traceback.clear_frames(error.__traceback__)  # a notebook would keep their arrays
        asked = str(error).partition("\n")[0] or tightest_memory_limit()
        raise OutOfMemory(f"{job} ran out of memory ({asked}); {remedy}") from None


def require_room(what: str, path: Path, *file_sizes: float) -> None:
    """Refuse, before the work is done, to make files that the disk of `path` cannot hold."""
    free = free_space(path if path.is_dir() else path.resolve().parent)
    if sum(file_sizes) > free:
        size, cause = sum(file_sizes), f"its disk has {spelled_bytes(free)} free"
    elif max(file_sizes) > largest_file():
        size, cause = max(file_sizes), f"ulimit -f allows {spelled_bytes(largest_file())}"
    else:
        return
    raise InputError(
        f"there is no room for {what} at {path}: it needs {spelled_bytes(size)} or more, and "
        f"{cause}; make room, or name another place"
    )
