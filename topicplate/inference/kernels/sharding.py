"""Arrays whose rows lie on several devices."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from topicplate.inference.kernels import native

AXIS = "documents"  # of a mesh of devices


def on_each(function: Callable[..., Any], mesh: Mesh, split: int, shared: int = 0) -> Any:
    """`shard_map`, with the first `split` arguments and all results cut along their first axes."""
    specs = (PartitionSpec(AXIS),) * split + (PartitionSpec(),) * shared
    return jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=specs[0], check_vma=False)


def spread(parts: Any, mesh: Mesh) -> Array:
    """One array, joined along its first axis, from a part for each of this process's devices."""
    arrays = [jax.device_put(p, d) for p, d in zip(parts, mesh.local_devices, strict=True)]
    if native.is_traced(arrays):
        return jnp.concatenate(list(parts))
    shape = mesh.size * len(parts[0]), *parts[0].shape[1:]
    sharding = NamedSharding(mesh, PartitionSpec(AXIS))
    return jax.make_array_from_single_device_arrays(shape, sharding, arrays)


def own_parts(array: Array, mesh: Mesh) -> list[Any]:
    """The inverse of `spread`."""
    if native.is_traced(array):
        return jnp.split(array, mesh.size)
    shards = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    return [np.asarray(shard.data) for shard in shards]


def whole(array: Array) -> Any:
    is_here = native.is_traced(array) or array.is_fully_addressable
    return native.host(array if is_here else process_allgather(array, tiled=True))
