"""Models and methods as plain data, which can be saved and printed without loading JAX."""

import dataclasses
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from topicplate.errors import InputError

# A saved file can name these and nothing else, so that loading it runs none of its code.
BUILT_IN = {
    "LDA": "topicplate.models.lda",
    "PLSA": "topicplate.models.plsa",
    "AspectModel": "topicplate.models.aspect",
    "Unigram": "topicplate.models.unigrams",
    "MixtureOfUnigrams": "topicplate.models.unigrams",
    "CollapsedGibbs": "topicplate.inference.gibbs",
    "EM": "topicplate.inference.em.method",
    "VariationalBayes": "topicplate.inference.variational",
    "CVB0": "topicplate.inference.cvb0",
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """The name of a model or a method, and the arguments that it was made with."""

    name: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, thing: Any) -> "Settings":
        fields = dataclasses.fields(thing)
        return cls(type(thing).__name__, {f.name: _plain(getattr(thing, f.name)) for f in fields})

    def build(self) -> Any:
        if self.name not in BUILT_IN:
            raise InputError(f"{self.name!r} is not built into this version of topicplate")
        return getattr(import_module(BUILT_IN[self.name]), self.name)(**self.arguments)

    def __str__(self) -> str:
        shown = (
            f"{name}={f'[{len(value):,} values]' if isinstance(value, list) else repr(value)}"
            for name, value in self.arguments.items()
            if value is not None
        )
        return f"{self.name}({', '.join(shown)})"


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Configured:
    """The model, method and seed that a result came from."""

    model_settings: Settings
    method_settings: Settings
    seed: int

    @cached_property
    def model(self) -> Any:
        return self.model_settings.build()

    @cached_property
    def method(self) -> Any:
        return self.method_settings.build()

    def describe_run(self, converged: bool | None) -> str:
        ending = {None: "", True: ", converged", False: ", not converged"}[converged]
        return f"{self.model_settings} by {self.method_settings}{ending}"
