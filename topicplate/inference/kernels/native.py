"""Compiler tricks, kept away from the mathematics. None of them changes what is computed.

To see why XLA did not compile a loop as one kernel, set
`TF_CPP_MIN_LOG_LEVEL=0 TF_CPP_VMODULE=thunk_emitter=3`.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, wraps
from threading import RLock
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import find_top_trace
lazy from jax.experimental.xla_metadata import xla_metadata_call

WIDE = 512  # past this many columns, a block's weights do not fit a core's first cache
WIDEST_VECTORS = {"xla_cpu_prefer_vector_width": 512}
QUICK_COMPILING = {"xla_backend_optimization_level": 0, "xla_llvm_disable_expensive_passes": True}

# Makes XLA compute a value here, once. Without it a read of a carried table can be fused past a
# write to it, and the table is then copied at every step (`copy(` in the compiled text).
settle = lax.optimization_barrier

# Chains run in threads, and NumPyro has one stack of handlers for all: so one traces at a time.
_tracing = RLock()


def on_cpu() -> bool:
    chosen = jax.config.jax_default_device
    return getattr(chosen, "platform", chosen or jax.default_backend()) == "cpu"


def on_host() -> Any:
    """A context for kernels of many small steps, which on a GPU would each wait for a launch."""
    return nullcontext() if on_cpu() else jax.default_device(jax.local_devices(backend="cpu")[0])


def is_traced(*trees: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def is_tracing() -> bool:
    return type(find_top_trace(())).__name__ != "EvalTrace"


def host(array: Any) -> Any:
    """NumPy's view of an array, on which nothing need be compiled; inside compiled code, itself."""
    return array if is_traced(array) else np.asarray(array)


def count_type(largest: Any) -> type:
    """Narrow if it can be, to stay in the cache."""
    return np.uint16 if largest <= np.iinfo(np.uint16).max else np.int32


@cache
def takes_hints() -> bool:
    """The hints are experimental. If this JAX rejects one, we do without: slower, and as right."""

    def count(total: Array) -> Array:
        return lax.fori_loop(0, total, _as_one_kernel(lambda i, n: n + i), total)

    try:
        lowered = jax.jit(count).lower(np.int32(4))
        return int(lowered.compile(WIDEST_VECTORS | QUICK_COMPILING)(np.int32(4))) == 10
    except Exception:  # a later release may fail in any way
        return False


def jit(hints: Any = None, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`jax.jit` with the widest vectors. The backend is looked up at the first call, not before."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def one_at_a_time(*args: Any, **kwargs: Any) -> Any:
            with _tracing:
                return function(*args, **kwargs)

        @cache
        def compiled(is_hinted: bool) -> Callable[..., Any]:
            chosen = (hints or WIDEST_VECTORS) if is_hinted else None
            return jax.jit(one_at_a_time, compiler_options=chosen, **options)

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if is_tracing():  # only the outermost jit may have options
                return function(*args, **kwargs)
            return compiled(on_cpu() and takes_hints())(*args, **kwargs)

        return call

    return decorate


def jit_once(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit` for what runs once, where optimising would take longer than it saves."""
    return jit(QUICK_COMPILING)(function)


def loop[T](steps: int | Array, body: Callable[[Array, T], T], state: T) -> T:
    """`lax.fori_loop` whose body is one native kernel, not an operation-by-operation dispatch."""
    is_hinted = on_cpu() and takes_hints()
    return lax.fori_loop(0, steps, _as_one_kernel(body) if is_hinted else body, state)


def _as_one_kernel[T](body: Callable[[Array, T], T]) -> Callable[[Array, T], T]:
    return xla_metadata_call(xla_cpu_small_call="true", inlineable="false")(body)


def take(array: Array, index: Array) -> Array:
    """`array[index]`, unchecked."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def add(array: Array, index: Array, value: Array) -> Array:
    """`array.at[index].add(value)`, unchecked."""
    value = value.astype(array.dtype)
    return array.at[index].add(value, mode="promise_in_bounds", wrap_negative_indices=False)


def add_distinct(array: Array, index: Array, value: Array) -> Array:
    """`add`, where no two non-zero values share an index. That spares a GPU its atomic steps."""
    if on_cpu():
        return add(array, index, value)
    index = jnp.where(value != 0, index, len(array) + jnp.arange(len(index), dtype=index.dtype))
    return array.at[index].add(
        value.astype(array.dtype), mode="drop", unique_indices=True, wrap_negative_indices=False
    )


def read_step[T](arrays: T, step: Array) -> T:
    """Row `step` of each array."""

    def row(array: Array) -> Array:
        return lax.dynamic_index_in_dim(array, step, 0, False, allow_negative_indices=False)

    rows = jax.tree.map(row, arrays)
    return settle(rows) if on_cpu() else rows  # a GPU would launch a copy for each


def write_step(array: Array, step: Array, row: Array) -> Array:
    return lax.dynamic_update_index_in_dim(array, row, step, 0, allow_negative_indices=False)


def fold(array: Array, width: int) -> Array:
    """Add up the slices of `width` columns: whole vectors at a time, unlike `sum(-1)`."""
    first, *rest = (array[..., start : start + width] for start in range(0, array.shape[-1], width))
    return settle(sum(rest, first))


def sum_groups(matrix: Array) -> tuple[Array, int, int]:
    """Sums over equal groups of columns, and a and b: member j of group g is column a g + b j.

    A CPU adds whole vectors, so a group's members lie apart. A GPU reads neighbours together.
    """
    if on_cpu():
        width = fold_width(matrix.shape[1])
        return fold(matrix, width), 1, width
    return settle(matrix.reshape(len(matrix), -1, 8).sum(2)), 8, 1


def columns_of(matrix: Array) -> list[Array]:
    """The columns, each contiguous. Without `ravel` XLA would only relabel the axes."""
    if not on_cpu():
        return list(matrix.T)
    return jnp.split(settle(matrix.T.ravel()), matrix.shape[1])


def sum_topics(terms: Array) -> Array:
    """`terms.sum(-1)` over a padded axis, several times faster."""
    while terms.shape[-1] > 8:
        terms = fold(terms, fold_width(terms.shape[-1]))
    first, *rest = columns_of(terms.reshape(-1, 8))
    return settle(sum(rest, first).reshape(terms.shape[:-1]))


def fold_width(columns: int) -> int:
    """The width to fold that many columns to: one vector, or a quarter of very many."""
    return 8 if columns <= 64 else 16 if columns <= WIDE else columns // 4


def random_key(rng: np.random.Generator, impl: str = "threefry2x32") -> Array:
    bits = rng.integers(2**32, size=2, dtype=np.uint32)
    return jax.random.wrap_key_data(jax.device_put(bits), impl=impl)


def generator(key: Array) -> np.random.Generator:
    """NumPy's generator for a key, for what is drawn outside compiled code."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def fast_uniform(key: Array, shape: tuple[int, ...]) -> Array:
    """Uniforms in [0, 1). On a CPU, Philox makes them five times faster than the default."""
    if on_cpu():
        key = jax.random.wrap_key_data(jax.random.bits(key, (1,), "uint32"), impl="philox2x32")
    return jax.random.uniform(key, shape, "float32")
