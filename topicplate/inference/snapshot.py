"""A run's state as plain data, and back again. No class or code is saved: a fresh state, of the
same run, is the template."""

from typing import Any

import jax
import numpy as np

from topicplate.inference.devices import own_parts, spread


def capture(state: Any) -> Any:
    """Arrays are not copied. An object lists the attributes that matter in its `SAVED`."""
    if hasattr(state, "SAVED"):
        return {name: capture(getattr(state, name)) for name in state.SAVED}
    if isinstance(state, np.random.Generator):
        return state.bit_generator.state
    if isinstance(state, jax.Array):
        if jax.dtypes.issubdtype(state.dtype, jax.dtypes.prng_key):
            return np.asarray(jax.random.key_data(state))
        return np.asarray(state) if state.is_fully_addressable else np.stack(own_parts(state))
    if hasattr(state, "_fields"):  # a NamedTuple, which may hold any of JAX's trees
        return [capture(leaf) for leaf in jax.tree.leaves(state)]
    if isinstance(state, dict):
        return {key: capture(value) for key, value in state.items()}
    if isinstance(state, list | tuple):
        return [capture(item) for item in state]
    return state.item() if isinstance(state, np.generic) else state


def restore(fresh: Any, saved: Any) -> Any:
    """Objects are restored in place. Where `fresh` has nothing, the saved data stands as it is."""
    if hasattr(fresh, "SAVED"):
        getattr(fresh, "prepare_for", lambda _: None)(saved)
        for name in fresh.SAVED:
            setattr(fresh, name, restore(getattr(fresh, name), saved[name]))
        return fresh
    if isinstance(fresh, np.random.Generator):
        fresh.bit_generator.state = saved
        return fresh
    if isinstance(fresh, jax.Array):
        return _on_device(fresh, saved)
    if hasattr(fresh, "_fields"):
        leaves, structure = jax.tree.flatten(fresh)
        return jax.tree.unflatten(
            structure, [restore(*pair) for pair in zip(leaves, saved, strict=True)]
        )
    if isinstance(fresh, dict):
        fresh.update({key: restore(fresh.get(key), value) for key, value in saved.items()})
        return fresh
    if isinstance(fresh, list | tuple) and len(fresh) == len(saved):
        return type(fresh)(restore(*pair) for pair in zip(fresh, saved, strict=True))
    return saved


def _on_device(fresh: jax.Array, saved: Any) -> jax.Array:
    if jax.dtypes.issubdtype(fresh.dtype, jax.dtypes.prng_key):
        return jax.random.wrap_key_data(saved, impl=jax.random.key_impl(fresh))
    if not fresh.is_fully_addressable:
        return spread(list(saved), fresh.sharding.mesh)  # type: ignore[attr-defined]
    if np.shape(saved) != fresh.shape:  # kernels trust every shape
        raise ValueError(f"a saved array has the shape {np.shape(saved)}, not {fresh.shape}")
    # A copy, since the run may donate it while the journal still holds the original.
    return jax.device_put(np.array(saved), fresh.sharding if fresh.committed else None)
