"""JIT kernels on bare arrays. They do not check their arguments: callers do, once."""
