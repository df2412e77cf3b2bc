"""Joining several processes into one fit, by `jax.distributed`."""

import atexit
import os
import sys
from ipaddress import ip_address
from typing import NoReturn

import jax

from topicplate.errors import InputError, require_integer, require_number

HEARTBEAT_SECONDS = 30  # after which JAX ends every process if one has gone silent


def connect(num_processes: int, process_id: int, coordinator: str = "127.0.0.1:7421") -> None:
    """Call this in every process, before anything else uses JAX. They then share every `fit`.

    Process 0 listens at `coordinator`. With the default, nothing listens beyond this machine.
    The connections are neither encrypted nor authenticated.
    """
    require_integer("num_processes", num_processes, 1)
    require_integer("process_id", process_id, 0)
    require_number("process_id", process_id, 0, num_processes - 1)
    host, _, port = coordinator.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(
            f"the coordinator is a host and a port, as 10.0.0.5:7421; not {coordinator!r}"
        )
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    try:
        jax.distributed.initialize(
            coordinator,
            num_processes,
            process_id,
            cluster_detection_method="deactivate",
            coordinator_bind_address=coordinator,
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
            shutdown_timeout_seconds=10 * HEARTBEAT_SECONDS,
        )
    except RuntimeError as error:
        raise InputError(f"cannot connect the processes at {coordinator}: {error}") from None
    atexit.register(lambda: hasattr(sys, "last_exc") and not hasattr(sys, "ps1") and leave(1))
    if _is_loopback(host):
        _keep_transport_on_loopback()


def leave(status: int) -> NoReturn:
    """Exit after an error. JAX would wait for the other processes, which are waiting for this."""
    if not jax.distributed.is_initialized():
        sys.exit(status)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _keep_transport_on_loopback() -> None:
    """Gloo would listen at whatever the host's name resolves to, and JAX has no setting for it."""
    from jax._src import distributed, xla_bridge
    from jax._src.lib import _jax

    def client() -> object:
        peers = distributed.global_state.client
        return xla_bridge.make_cpu_client(
            _jax.make_gloo_tcp_collectives(peers, hostname="127.0.0.1")
        )

    xla_bridge.register_backend_factory("cpu", client, priority=0, fail_quietly=False)
