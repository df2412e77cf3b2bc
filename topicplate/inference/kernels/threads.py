"""Threads for kernels, which release the interpreter and so run side by side."""

import os
from concurrent.futures import ThreadPoolExecutor

import jax


def num_cores() -> int:
    return os.process_cpu_count() or 1


def threads(most: int | None = None) -> ThreadPoolExecutor:
    """A thread for each core."""
    device = jax.config.jax_default_device  # which JAX keeps by thread
    return ThreadPoolExecutor(
        most or num_cores(), initializer=lambda: jax.default_device(device).__enter__()
    )
