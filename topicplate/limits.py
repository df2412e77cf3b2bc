"""How much memory and disk the system leaves to this process."""

import math
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

if sys.platform != "win32":
    import resource

PROCESS = Path("/proc/self")
# For each kind of control group: the file with its limit, and the line of memory.stat that has
# what its processes hold. Cached files are not in that, since they give way.
CGROUP_FILES = {"cgroup2": ("memory.max", "anon"), "cgroup": ("memory.limit_in_bytes", "total_rss")}


class MemoryLimit(NamedTuple):
    source: str
    size: int
    used: int

    @property
    def left(self) -> int:
        return max(self.size - self.used, 0)

    def __str__(self) -> str:
        return f"{self.source} {spelled_bytes(self.size)}"


def tightest_memory_limit() -> MemoryLimit:
    held = psutil.Process().memory_info()
    limits = [MemoryLimit("this machine has", psutil.virtual_memory().total, held.rss)]
    for size, used in _cgroup_limits():
        limits.append(MemoryLimit("this container or job is limited to", size, max(used, held.rss)))
    if sys.platform == "linux":  # other systems do not enforce these
        for flag, name, used in ("-v", "RLIMIT_AS", held.vms), ("-d", "RLIMIT_DATA", held.data):
            if (allowed := _ulimit(name)) < math.inf:
                limits.append(MemoryLimit(f"ulimit {flag} allows", int(allowed), used))
    return min(limits, key=lambda limit: limit.left)


def free_space(folder: Path) -> float:
    """In bytes; infinite on the network disks that do not say."""
    usage = shutil.disk_usage(folder)
    return usage.free if usage.total else math.inf


def largest_file() -> float:
    """The size in bytes that `ulimit -f` allows."""
    return _ulimit("RLIMIT_FSIZE")


def spelled_bytes(size: float) -> str:
    for unit, name in (1e9, "GB"), (1e6, "MB"):
        if size >= unit:
            return f"{size / unit:,.{1 if unit == 1e9 or size < 1e7 else 0}f} {name}"
    return f"{size / 1e3:.0f} kB"


def _ulimit(name: str) -> float:
    if sys.platform == "win32":
        return math.inf
    soft = resource.getrlimit(getattr(resource, name))[0]
    return math.inf if soft == resource.RLIM_INFINITY else soft


def _cgroup_limits() -> Iterator[tuple[int, int]]:
    """Each limit of the control groups that hold this process, and how much of it is used."""
    for folder, kind in _cgroups():
        limit_file, usage_line = CGROUP_FILES[kind]
        with suppress(OSError, ValueError):  # with no limit there is no file, or it says "max"
            size, used = int((folder / limit_file).read_text()), 0
            with suppress(OSError, KeyError):
                lines = (folder / "memory.stat").read_text().splitlines()
                used = int(dict(map(str.split, lines))[usage_line])
            yield size, used


def _cgroups() -> Iterator[tuple[Path, str]]:
    """The folders of this process's group and of those above it, whose limits bind it too."""
    try:
        groups, mounts = (os.fsdecode((PROCESS / n).read_bytes()) for n in ("cgroup", "mountinfo"))
    except OSError:
        return
    paths = {
        "cgroup" if controllers else "cgroup2": Path(path)
        for controllers, path in re.findall(r"(?m)^\d+:(|[^:\n]*\bmemory\b[^:\n]*):(.*)", groups)
    }
    for root, place, kind in re.findall(r"(?m)^(?:\S+ ){3}(\S+) (\S+) .*- (cgroup2?) ", mounts):
        # A container mounts only its own branch of the tree.
        if kind in paths and paths[kind].is_relative_to(root):
            own = paths[kind].relative_to(root)
            yield from ((Path(place, group), kind) for group in (own, *own.parents))
