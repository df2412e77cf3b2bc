"""The default guide: independent normals on the coordinates of the log-space program."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpyro import handlers
from numpyro.distributions import Normal, TransformedDistribution, biject_to

from topicplate.errors import InputError
from topicplate.inference.structure.coordinates import is_real
from topicplate.inference.structure.names import LOC, LOG_SCALE, Names
from topicplate.inference.structure.views import Evidence
from topicplate.models.data import Data

INITIAL_SCALE = 0.03


def own_guide(model: Any) -> Callable[[Data], None]:
    """The guide that a model has for some of its sites, if it has one."""
    return getattr(model, "guide", lambda _: None)


def normal_guide(
    model: Callable[[Evidence], None], data: Evidence, own: Callable[[Data], None], names: Names
) -> tuple[Callable[[Evidence], None], list[str]]:
    """Return the guide, and the sites that `own` has left to it.

    Unlike AutoNormal it compiles with the model, and takes a minibatch's rows of local sites.
    """
    sites: dict[str, Any] = {}

    def survey(data: Evidence) -> None:
        guided = handlers.trace(handlers.seed(own, 0)).get_trace(data)
        names.taken.update(guided)  # its parameters too
        for name, site in handlers.trace(handlers.seed(model, 0)).get_trace(data).items():
            if site["type"] == "sample" and not site["is_observed"] and name not in guided:
                support = site["fn"].support
                if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(support)):
                    raise InputError(f"the bounds of site {name!r} vary; write a guide for it")
                sites[name] = support, site["fn"].event_dim, site["cond_indep_stack"]

    jax.eval_shape(survey, data)

    def guide(data: Evidence) -> None:
        own(data)
        for name, (support, event_dim, plates) in sorted(sites.items()):
            loc, log_scale = (numpyro.param(names.of(part, name)) for part in (LOC, LOG_SCALE))
            local = [plate for plate in plates if plate.name == "documents"]
            transform = biject_to(support)
            own_dims = event_dim - transform.codomain.event_dim + transform.domain.event_dim
            if local and data.rows is not None:
                axis = local[0].dim - own_dims
                loc, log_scale = (jnp.take(a, data.rows, axis) for a in (loc, log_scale))
            fn = Normal(loc, jnp.exp(log_scale)).to_event(own_dims)
            with (
                numpyro.plate("documents", data.num_documents, dim=local[0].dim)
                if local
                else nullcontext()
            ):
                numpyro.sample(
                    name, fn if is_real(support) else TransformedDistribution(fn, transform)
                )

    return guide, list(sites)


def initial_parameters(coordinates: dict[str, Array], names: Names) -> dict[str, Array]:
    return {names.of(LOC, name): loc for name, loc in coordinates.items()} | {
        names.of(LOG_SCALE, name): jnp.full_like(loc, jnp.log(INITIAL_SCALE))
        for name, loc in coordinates.items()
    }


def own_parameters(model: Any, data: Evidence, parameters: dict[str, Any]) -> dict[str, Any]:
    """Those of the parameters that the model's own guide reads."""
    names: list[str] = []
    trace = handlers.trace(handlers.seed(model.guide, 0)).get_trace
    jax.eval_shape(lambda data: names.extend(trace(data)), data)
    return jax.tree.map(np.array, {n: parameters[n] for n in names if n in parameters})
