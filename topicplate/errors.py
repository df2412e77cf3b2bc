"""The error that bad input raises, the warning we give, and checks that all layers share."""

import math
import warnings
from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path

import psutil


class InputError(ValueError):
    """The data or the settings are at fault. The message names the cause."""


class MissingExtra(InputError, ImportError):
    """A job needs a library that is installed only on request."""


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
    """Refuse a job that the machine cannot hold, before it allocates anything."""
    installed = psutil.virtual_memory().total
    if num_bytes > installed:
        raise InputError(
            f"{job} needs about {num_bytes / 1e9:,.1f} GB of memory and this machine has "
            f"{installed / 1e9:,.1f} GB; {remedy}"
        )
