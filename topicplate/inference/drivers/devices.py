"""The devices that a fit runs on, and the other processes that share it."""

from contextlib import suppress
from functools import cache
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import Mesh

from topicplate.errors import InputError, require_integer, require_number
from topicplate.inference.kernels import native
from topicplate.inference.kernels.sharding import AXIS, on_each, spread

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
        self.count, self.local_mesh = count, Mesh(np.array(found[:count]), (AXIS,))
        self.num_processes: int = 1 if alone else jax.process_count()
        self.process: int = 0 if alone else jax.process_index()
        self.mesh = self.local_mesh
        if self.num_processes > 1:
            self.require_same("number of devices", count)
            every = [jax.local_devices(process)[:count] for process in range(self.num_processes)]
            self.mesh = Mesh(np.ravel(every), (AXIS,))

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
        firsts = Mesh(self.mesh.devices[:: self.count], (AXIS,))
        total = _psum(firsts)(spread([table], firsts)).addressable_data(0)
        return jax.device_put(total, table.sharding)

    def span(self, num_documents: int) -> tuple[int, int]:
        """How many documents the processes before this one hold, and those after it."""
        sizes = self.gather(num_documents).astype(int)
        return int(sizes[: self.process].sum()), int(sizes[self.process + 1 :].sum())

    def why_not_shared(self, structure: Any, from_svd: bool = False) -> str | None:
        """What keeps several processes, each of which sees only its own documents, from a fit."""
        if self.num_processes > 1 and from_svd:
            return "a start from the SVD takes one process"
        if self.num_processes > 1 and (
            structure.sample.encoding.inputs or (structure.tied and not structure.is_plsa)
        ):
            return "what a model learns of the whole corpus's metadata or order takes one process"
        return None

    def require_same(self, what: str, fingerprint: Any, remedy: str = "") -> None:
        found = self.gather(fingerprint)
        if (found != found[0]).any():
            raise InputError(f"the processes do not all have the same {what}{remedy}")


@cache
def _psum(mesh: Mesh) -> Any:
    return jax.jit(on_each(lambda table: lax.psum(table, AXIS), mesh, 1))
