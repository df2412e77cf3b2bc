"""Which method fits a program, by default or at all."""

from typing import Any

from topicplate.corpus.store import Store
from topicplate.errors import InputError
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import Method
from topicplate.inference.kernels import native
from topicplate.inference.methods.cvb0 import CVB0
from topicplate.inference.methods.em import EM
from topicplate.inference.methods.gibbs import CollapsedGibbs
from topicplate.inference.methods.nuts import NUTS
from topicplate.inference.methods.partial_gibbs import PartiallyCollapsedGibbs
from topicplate.inference.methods.svi import SVI
from topicplate.inference.methods.variational import VariationalBayes
from topicplate.inference.structure.record import Structure

METHODS = CollapsedGibbs, PartiallyCollapsedGibbs, EM, VariationalBayes, CVB0, SVI, NUTS


def default_method(structure: Structure, corpus: Any, devices: Devices) -> Method:
    """The first that accepts the program, after any that its case calls for."""
    is_weighted = hasattr(corpus, "metadata") and corpus.counts.dtype.kind == "f"
    preferred = {
        # Gibbs would leave a phi that it cannot integrate out to NUTS, in K x V dimensions.
        SVI: structure.has_guide
        or (structure.factorises and "phi" not in structure.collapsible)
        or (is_weighted and bool(structure.unlike_tables())),
        VariationalBayes: isinstance(corpus, Store) and devices.mesh.size == 1,
        PartiallyCollapsedGibbs: not native.on_cpu(),
    }
    methods = [kind() for kind in (*(k for k in preferred if preferred[k]), *METHODS)]
    accepting = (method for method in methods if not _objection(method, structure, devices))
    fitting = (method for method in methods if not method.check(structure))
    return next(accepting, None) or next(fitting, methods[0])


def require_suited(method: Method, structure: Structure, devices: Devices, name: str) -> None:
    """A refusal names only methods that would take this program on these devices."""
    if objection := _objection(method, structure, devices):
        others = [k.__name__ for k in METHODS if not _objection(k(), structure, devices)]
        advice = f"; use {' or '.join(others)}" if others else ""
        trouble = "was not derived for" if method.check(structure) else "cannot share the work on"
        raise InputError(
            f"{type(method).__name__} {trouble} {name}{advice}. The reason: {objection}"
        )


def _objection(method: Method, structure: Structure, devices: Devices) -> str | None:
    is_shared = devices.mesh.size > 1
    return method.check(structure) or (
        method.check_devices(structure, devices) if is_shared else None
    )
