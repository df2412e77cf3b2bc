"""From the names and flags of the command line to models and methods."""

import dataclasses
from typing import Any

import topicplate as tp
from topicplate.cli.options import given
from topicplate.errors import InputError, require_choice

MODELS = {
    "lda": "LDA",
    "plsa": "PLSA",
    "mixture": "MixtureOfUnigrams",
    "unigram": "Unigram",
    "aspect": "AspectModel",
}
METHODS = {
    "gibbs": "CollapsedGibbs",
    "em": "EM",
    "vb": "VariationalBayes",
    "cvb0": "CVB0",
    "svi": "SVI",
    "nuts": "NUTS",
}
FIELDS = {  # the fields that a flag may stand for, where they do not bear its name
    "topics": ("num_topics",),
    "chains": ("num_chains", "num_restarts"),
    "warmup": ("num_warmup",),
    "samples": ("num_samples",),
}


def build_model(name: str, **flags: Any) -> Any:
    require_choice("--model", name, MODELS)
    if name == "unigram" and flags["topics"] == 1:
        del flags["topics"]
    return _build(MODELS[name], flags)


def build_method(name: str | None, model: Any, **flags: Any) -> Any:
    from topicplate.inference.method import best_method

    if name is not None:
        require_choice("--method", name, METHODS)
    return _build(best_method(model) if name is None else METHODS[name], flags)


def refuse_flags(user: str, **flags: Any) -> None:
    """A flag that would do nothing is a mistake that its user should hear of."""
    for flag in given(**flags):
        raise InputError(f"--{flag.replace('_', '-')} does not apply to {user}")


def _build(class_name: str, flags: dict[str, Any]) -> Any:
    kind, arguments = getattr(tp, class_name), {}
    for flag, value in given(**flags).items():
        fields = [f.name for f in dataclasses.fields(kind) if f.name in FIELDS.get(flag, (flag,))]
        if not fields:
            refuse_flags(class_name, **{flag: value})
        arguments[fields[0]] = value
    return kind(**arguments)
