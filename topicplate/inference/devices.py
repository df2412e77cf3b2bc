"""The devices that a fit runs on, and the other processes that share it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from topicplate.errors import InputError, require_integer, require_number
from topicplate.inference.kernels import native

MOST_DEVICES = 256


class Devices:
    """`count` of this process's devices. Every process holds its own documents and all the words.

    What a method adds up over documents it passes through `sum` or `sum_table`, which every
    process must call in the same order.
    """

    def __init__(self, count: int = 1, alone: bool = False) -> None:
        """If `alone`, other processes have no part in the work."""
        require_integer("devices", count, 1)
        require_number("devices", count, 1, MOST_DEVICES)
        if count > 1 and jax.config.jax_num_cpu_devices < count:
            with suppress(RuntimeError):  # too late, if JAX has started
                jax.config.update("jax_num_cpu_devices", int(count))
        if count > len(found := jax.local_devices()):
            hint = f"; set JAX_NUM_CPU_DEVICES={count} before Python starts" * native.on_cpu()
            raise InputError(f"devices={count}, but JAX has {len(found)}{hint}")
        self.count, self.local_mesh = count, Mesh(np.array(found[:count]), (native.AXIS,))
        self.num_processes: int = 1 if alone else jax.process_count()
        self.process: int = 0 if alone else jax.process_index()
        self.mesh = self.local_mesh
        if self.num_processes > 1:
            self.require_same("number of devices", count)
            every = [jax.local_devices(process)[:count] for process in range(self.num_processes)]
            self.mesh = Mesh(np.ravel(every), (native.AXIS,))

    @property
    def most_threads(self) -> int | None:
        """Devices that exchange data must be given their work in one order."""
        return 1 if self.mesh.size > 1 else None

    def gather(self, values: Any) -> np.ndarray:
        """Every process's array of one shape, stacked. As raw words, since JAX would round it."""
        array = np.ascontiguousarray(values, np.float64)
        if self.num_processes > 1:
            array = np.array(process_allgather(array.view(np.uint32))).view(np.float64)
        return array.reshape(self.num_processes, *np.shape(values))

    def sum(self, values: Any, shared: float = 0) -> Any:
        """Over the processes, with the same result on each. What is `shared` counts once."""
        if self.num_processes == 1:
            return values + shared
        return self.gather(values + shared * (self.process == 0)).sum(0)

    def sum_table(self, table: Array) -> Array:
        """`sum` for a large table, which stays on the devices."""
        if self.num_processes == 1:
            return table
        firsts = Mesh(self.mesh.devices[:: self.count], (native.AXIS,))
        total = _psum(firsts)(spread([table], firsts)).addressable_data(0)
        return jax.device_put(total, table.sharding)

    def span(self, num_documents: int) -> tuple[int, int]:
        """How many documents the processes before this one hold, and those after it."""
        sizes = self.gather(num_documents).astype(int)
        return int(sizes[: self.process].sum()), int(sizes[self.process + 1 :].sum())

    def require_same(self, what: str, fingerprint: Any, remedy: str = "") -> None:
        found = self.gather(fingerprint)
        if (found != found[0]).any():
            raise InputError(f"the processes do not all have the same {what}{remedy}")


def spread(parts: Sequence[Any], mesh: Mesh) -> Array:
    """One array, joined along its first axis, from a part for each of this process's devices."""
    arrays = [
        jax.device_put(p, device) for p, device in zip(parts, mesh.local_devices, strict=True)
    ]
    shape = mesh.size * len(parts[0]), *parts[0].shape[1:]
    sharding = NamedSharding(mesh, PartitionSpec(native.AXIS))
    return jax.make_array_from_single_device_arrays(shape, sharding, arrays)


def own_parts(array: Array) -> list[np.ndarray]:
    """The inverse of `spread`."""
    shards = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    return [np.asarray(shard.data) for shard in shards]


def whole(array: Array) -> np.ndarray:
    return np.asarray(array if array.is_fully_addressable else process_allgather(array, tiled=True))


@cache
def _psum(mesh: Mesh) -> Any:
    return jax.jit(native.on_each(lambda table: lax.psum(table, native.AXIS), mesh, 1))
