"""A fit in the forms that ArviZ and pyLDAvis take."""

from typing import Any

import numpy as np
lazy import xarray as xr
lazy from xarray import DataTree

from topicplate.errors import InputError
from topicplate.inference.structure.names import unused

TOPIC_DIMS = ("topic", "other_topic")
DIMS = ("chain", "draw", "document", "word", "rank", *TOPIC_DIMS)  # no variable may share a name
USUAL_DIMS = {
    "topic_share": ["topic"],
    "top_word_probability": ["topic", "rank"],
    "theta": ["document", "topic"],
    "phi": ["topic", "word"],
    "alpha": ["topic"],
    "eta": ["word"],
}
SCALARS = ("log_joint", "log_density")  # the traces that do not depend on labels


def to_arviz(fit: Any) -> DataTree:
    if not fit.has_chains:
        raise InputError(
            f"{fit.method_settings.name} runs no Markov chains, so ArviZ has nothing to judge; "
            "`diagnose` compares its restarts"
        )
    posterior = {}
    variables = {n: fit.traces[n] for n in SCALARS if n in fit.traces} | fit.draws
    for name, values in variables.items():
        label = unused(name, {*DIMS, *variables}) if name in DIMS else name
        posterior[label] = ["chain", "draw", *_dims(fit, name, values.shape[2:])], values
    dataset = xr.Dataset(posterior)
    labels = {"document": list(fit.ids), "word": list(fit.vocabulary)}
    dataset = dataset.assign_coords(
        {d: labels.get(str(d), np.arange(n)) for d, n in dataset.sizes.items()}
    )

    words = np.array(fit.vocabulary, object)[fit.top_word_columns].astype(str)
    constants: dict[str, Any] = {"top_word": (["topic", "rank"], words)}
    for name in "alpha", "eta":
        if name in fit.parameters and name not in fit.draws:
            constants[name] = _dims(fit, name, fit.parameters[name].shape), fit.parameters[name]
    groups = {
        "posterior": dataset,
        "constant_data": xr.Dataset(constants, {"topic": dataset["topic"]}),
    }
    statistics = {
        name: (["chain", "draw"], fit.traces[name])
        for name in ("diverging", "acceptance")
        if name in fit.traces and fit.traces[name].shape == fit.draws["topic_share"].shape[:2]
    }
    if statistics:
        groups["sample_stats"] = xr.Dataset(statistics, {d: dataset[d] for d in ("chain", "draw")})
    return xr.DataTree.from_dict(groups)


def _dims(fit: Any, name: str, shape: tuple[int, ...]) -> list[str]:
    """A name has its usual axes only at their sizes, since a program may use it for anything."""
    dims = [f"{name}_dim_{axis}" for axis in range(len(shape))]
    sizes = {"document": len(fit.ids), "topic": fit.num_topics, "word": len(fit.vocabulary)}
    usual = USUAL_DIMS.get(name.removeprefix("log_"), [])
    last = list(zip(usual[::-1], shape[::-1], strict=False))
    if len(usual) <= len(shape) and all(sizes.get(dim, size) == size for dim, size in last):
        dims[len(dims) - len(usual) :] = usual
    for axis, dim in zip(np.ravel(fit.topic_axes.get(name, ())), TOPIC_DIMS, strict=False):
        dims[axis] = dim
    return dims


def to_pyldavis(fit: Any) -> dict[str, Any]:
    return {
        "topic_term_dists": fit.topic_word,
        "doc_topic_dists": fit.doc_topic,
        "doc_lengths": fit.document_lengths,
        "vocab": list(fit.vocabulary),
        "term_frequency": fit.word_shares * fit.document_lengths.sum(),
        "sort_topics": False,
        "start_index": 1,  # its page takes topic 0 for "none selected"
    }
