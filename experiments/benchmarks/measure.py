"""Timing that is fair on a noisy machine."""

import atexit
import multiprocessing
import os
import pickle
import re
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np


def interleaved(contenders, repeats=3):
    """Run the contenders in turn, several times over, and return each one's median figure."""
    rounds = [[measure() for measure in contenders.values()] for _ in range(repeats)]
    return dict(zip(contenders, np.median(rounds, axis=0), strict=True))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


class Clock(dict):
    """A progress callback that notes when each step was reached."""

    def __call__(self, done, *_):
        self[done] = time.perf_counter()

    def per_step(self, first, last):
        return (self[last] - self[first]) / (last - first)


def in_new_process(function, *arguments):
    """Run where nothing is compiled yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def older_peer(name, *arguments):
    """Call a function of older_peers.py: (seconds, result). Start-up and transfer are not timed."""
    process = _older_peers()
    try:
        pickle.dump((name, arguments), process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except BrokenPipeError, EOFError:
        raise RuntimeError(f"the peers' process ended in {name}; its error is above") from None


@cache
def _older_peers():
    """One process for the whole run, idle between calls, so that contenders can take turns."""
    script = Path(__file__).with_name("older_peers.py")
    command = [os.environ.get("UV", "uv"), "run", "--quiet", "--script", script]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(process.communicate)
    return process


def peak_gigabytes():
    """This process's peak resident memory. Linux only; `getrusage` would count the parent's."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9


def show(label, figures, unit, larger_is_better=False):
    """Print the figures, and ours as a ratio to the best peer's."""
    ours, *peers = figures.values()
    ratio = ours / max(peers) if larger_is_better else min(peers) / ours
    listed = ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
    print(f"  {label:<14} {ratio:5.2f}x   {listed} {unit}", flush=True)


def token_lists(counts):
    """Documents for the peers that take words: each word is its column's number."""
    words = np.repeat(counts.indices, counts.data).astype(str).tolist()
    ends = np.cumsum(counts.sum(1))
    return [words[a:b] for a, b in zip([0, *ends[:-1]], ends, strict=True) if b > a]


def by_column(topic_word, words):
    """Put a peer's topics back in the order of the columns that `token_lists` named."""
    return np.asarray(topic_word)[:, np.argsort([int(word) for word in words])]
