"""From the names and flags of the command line to models and methods."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import topicplate as tp
from topicplate.cli.options import given
from topicplate.errors import InputError, require_choice
from topicplate.files import read_text

MODELS = {
    "lda": "LDA",
    "plsa": "PLSA",
    "mixture": "MixtureOfUnigrams",
    "unigram": "Unigram",
    "aspect": "AspectModel",
    "seeded": "SeededLDA",
    "labeled": "LabeledLDA",
    "covariate": "CovariateLDA",
    "correlated": "CorrelatedLDA",
    "supervised": "SupervisedLDA",
    "author": "AuthorLDA",
    "dynamic": "DynamicLDA",
    "prodlda": "ProdLDA",
}
METHODS = {
    "gibbs": "CollapsedGibbs",
    "partial-gibbs": "PartiallyCollapsedGibbs",
    "em": "EM",
    "vb": "VariationalBayes",
    "cvb0": "CVB0",
    "svi": "SVI",
    "nuts": "NUTS",
}
FIELDS = {  # the fields that a flag may stand for, where they do not bear its name
    "topics": ("num_topics",),
    "shared": ("num_shared",),
    "chains": ("num_chains", "num_restarts"),
    "warmup": ("num_warmup",),
    "samples": ("num_samples",),
    "init": ("start",),
}


def build_model(name: str, **flags: Any) -> Any:
    require_choice("--model", name, MODELS)
    if name == "unigram" and flags["topics"] == 1:
        del flags["topics"]
    if flags.get("seeds") is not None:
        flags["seeds"] = _read_seeds(flags["seeds"])
    return _build(MODELS[name], flags)


def build_method(name: str | None, **flags: Any) -> Any:
    if name is None:
        return None
    require_choice("--method", name, METHODS)
    return _build(METHODS[name], flags)


def with_flags(method: Any, **flags: Any) -> Any:
    """A method of the same kind, with these settings."""
    return _build(type(method).__name__, flags)


def _read_seeds(path: Path) -> list[tuple[str, list[str]]]:
    """A line for each topic: its words, after a name and a colon if it has one."""
    groups = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        name, _, listed = line.rpartition(":")
        if words := re.findall(r'[^\s,;"]+', listed):
            groups.append((name.strip(' \t"') or words[0], words))
        elif name:
            raise InputError(f"{path}, line {number}: {name!r} has no seed words after its colon")
    if not groups:
        raise InputError(f"{path} has no seed words")
    return groups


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
        arguments["init" if flag == "init" else fields[0]] = value
    for field in dataclasses.fields(kind):
        if field.default is dataclasses.MISSING and field.name not in arguments:
            raise InputError(f"{class_name} needs --{field.name.removeprefix('num_')}")
    return kind(**arguments)
