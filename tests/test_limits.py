"""Limits on memory: a container's, from made-up files, and ulimit's, in a process of its own."""

import subprocess
import sys
from dataclasses import dataclass

import jax
import numpy as np
import pytest

import topicplate as tp
from topicplate import limits
from topicplate.errors import OutOfMemory, require_memory

GB = 10**9
V2 = "30 20 0:26 {root} {place} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = "31 20 0:27 {root} {place} rw,relatime - cgroup cgroup rw,memory\n"
UNLIMITED_V1 = 9223372036854771712
linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce ulimit -v")


@pytest.fixture
def container(tmp_path, monkeypatch):
    def describe(groups, mount, root, files):
        mounts = "20 1 8:1 / / rw - ext4 /dev/sda rw\n" + mount
        files |= {"cgroup": groups, "mountinfo": mounts.format(root=root, place=tmp_path / "fs")}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(limits, "PROCESS", tmp_path)
    machine = limits.psutil.virtual_memory()._replace(total=1000 * GB)
    monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: machine)
    return describe


@pytest.mark.parametrize(
    ("groups", "mount", "root", "files"),
    [
        pytest.param("0::/", V2, "/", {"fs/memory.max": 40 * GB}, id="docker"),
        pytest.param(
            "0::/job/step/task",
            V2,
            "/",
            {
                "fs/job/memory.max": 40 * GB,
                "fs/job/step/memory.max": 80 * GB,
                "fs/job/step/task/memory.max": "max",
                "fs/other/memory.max": GB,
            },
            id="nested",
        ),
        pytest.param(
            "5:cpu,cpuacct:/other\n4:memory:/a/b\n0::/",
            V2 + V1,
            "/",
            {
                "fs/memory.limit_in_bytes": UNLIMITED_V1,
                "fs/a/memory.limit_in_bytes": 40 * GB,
                "fs/a/b/memory.limit_in_bytes": UNLIMITED_V1,
                "fs/other/memory.limit_in_bytes": GB,
            },
            id="version 1",
        ),
        pytest.param(
            "4:memory:/docker/1f",
            V1,
            "/docker/1f",
            {"fs/memory.limit_in_bytes": 40 * GB},
            id="version 1, of which one branch is mounted",
        ),
    ],
)
def test_a_containers_limit_is_heeded(container, groups, mount, root, files):
    container(groups, mount, root, files)
    require_memory("a job", 20 * GB, "")
    with pytest.raises(tp.InputError, match=r"needs about 40\.0 GB .* limited to 40\.0 GB"):
        require_memory("a job", 40 * GB - 10**6, "")  # the process holds more than the megabyte


def test_what_other_processes_hold_counts_and_cached_files_do_not(container):
    stat = f"anon {30 * GB}\nfile {9 * GB}"
    container("0::/", V2, "/", {"fs/memory.max": 40 * GB, "fs/memory.stat": stat})
    assert limits.tightest_memory_limit().left == 10 * GB


@pytest.mark.parametrize("groups", [None, "", "0::/", "0::/../outside", "nonsense"])
def test_without_a_limit_the_machine_is_the_limit(container, groups):
    if groups is not None:
        container(groups, V2, "/", {"fs/memory.max": "max"})
    assert limits.tightest_memory_limit().size == 1000 * GB


@dataclass(frozen=True)
class Greedy(tp.Optimiser):
    allocate: object = None

    def check(self, structure):
        return None

    def init(self, key, structure, data, start):
        self.allocate(2**50, "int8").sum().item()  # more than a process can address


@pytest.mark.parametrize("allocate", [np.ones, jax.numpy.ones])
def test_running_out_of_memory_is_one_error(texts, allocate):
    with pytest.raises(OutOfMemory, match=r"^the fit ran out of memory \(.+\); use fewer") as error:
        tp.fit(tp.LDA(2), texts, Greedy(allocate=allocate))
    assert isinstance(error.value, MemoryError)
    assert error.value.__suppress_context__


def test_other_errors_are_not_put_down_to_memory(texts):
    with pytest.raises(ValueError, match="negative dimensions"):
        tp.fit(tp.LDA(2), texts, Greedy(allocate=lambda *_: np.ones(-1)))


UNDER_ULIMIT = """
import resource, sys, jax, psutil
import topicplate as tp
from topicplate import errors
from topicplate.cli.app import main
if sys.argv[1] == "unchecked":
    errors.NEGLIGIBLE_MEMORY = float("inf")
tp.fit, tp.read_corpus, jax.devices()
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**9,) * 2)
main(sys.argv[2:])
"""


@linux
@pytest.mark.parametrize(
    ("checks", "message"), [("checked", "ulimit -v allows"), ("unchecked", "ran out of memory")]
)
def test_a_command_under_ulimit_gives_one_line(tmp_path, texts, checks, message):
    (tmp_path / "docs.txt").write_text("\n".join(texts))
    command = [sys.executable, "-c", UNDER_ULIMIT, checks, "fit", tmp_path / "docs.txt"]
    done = subprocess.run([*command, "-k", "2000000", "--model", "plsa"], capture_output=True)
    (line,) = done.stderr.decode().splitlines()
    assert done.returncode == 2
    assert line.startswith("error: ")
    assert message in line
