"""A method's state as plain data, and back again. No code is saved: a fresh state is the mould."""

from typing import Any

import jax
import numpy as np

from topicplate.errors import InputError
from topicplate.inference.kernels.sharding import own_parts, spread


def capture(state: Any) -> list[Any]:
    """Arrays are not copied."""

    def plain(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array):
            return leaf.item() if isinstance(leaf, np.generic) else leaf
        if _is_key(leaf):
            return np.asarray(jax.random.key_data(leaf))
        if leaf.is_fully_addressable:
            return np.asarray(leaf)
        return np.stack(own_parts(leaf, leaf.sharding.mesh))  # type: ignore[attr-defined]

    return list(map(plain, _flatten(state)[0]))


def restore(fresh: Any, saved: list[Any]) -> Any:
    leaves, mould = _flatten(fresh)
    if len(leaves) != len(saved):
        raise InputError("the checkpoint holds another kind of state than this method's")

    def alike(leaf: Any, value: Any) -> Any:
        if isinstance(leaf, np.ndarray) and np.array_equal(leaf, value):
            return leaf  # such as a prior that is still the structure's own
        if value is None or not isinstance(leaf, jax.Array):
            return value
        if _is_key(leaf):
            return jax.random.wrap_key_data(value, impl=jax.random.key_impl(leaf))
        if not leaf.is_fully_addressable:
            return spread(list(value), leaf.sharding.mesh)  # type: ignore[attr-defined]
        # A copy, since the run may donate it while the journal still holds the original.
        return jax.device_put(np.array(value), leaf.sharding if leaf.committed else None)

    return jax.tree.unflatten(mould, list(map(alike, leaves, saved, strict=True)))


def size_of(state: Any) -> float:
    """The bytes that `capture` would give."""
    arrays = (leaf for leaf in jax.tree.leaves(state) if isinstance(leaf, jax.Array | np.ndarray))
    return sum(array.nbytes for array in arrays if not _is_key(array)) / jax.process_count()


def _flatten(state: Any) -> tuple[list[Any], Any]:
    """None is a leaf here, since an array may take its place later."""
    return jax.tree.flatten(state, lambda leaf: leaf is None)


def _is_key(array: Any) -> bool:
    return jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)
