"""Models and methods as plain data, which can be saved and printed without loading JAX."""

import dataclasses
from functools import cached_property
from importlib import import_module
from typing import Any, Self

import numpy as np

from topicplate.errors import InputError

# A saved file can name these and nothing else, so that loading it runs none of its code.
BUILT_IN = {
    "LDA": "topicplate.models.lda",
    "PLSA": "topicplate.models.plsa",
    "AspectModel": "topicplate.models.aspect",
    "Unigram": "topicplate.models.unigrams",
    "MixtureOfUnigrams": "topicplate.models.unigrams",
    "AuthorLDA": "topicplate.models.author",
    "CorrelatedLDA": "topicplate.models.correlated",
    "CovariateLDA": "topicplate.models.covariate",
    "DynamicLDA": "topicplate.models.dynamic",
    "LabeledLDA": "topicplate.models.labeled",
    "ProdLDA": "topicplate.models.prodlda",
    "SeededLDA": "topicplate.models.seeded",
    "SupervisedLDA": "topicplate.models.supervised",
    "CollapsedGibbs": "topicplate.inference.methods.gibbs",
    "PartiallyCollapsedGibbs": "topicplate.inference.methods.partial_gibbs",
    "EM": "topicplate.inference.methods.em",
    "VariationalBayes": "topicplate.inference.methods.variational",
    "SVI": "topicplate.inference.methods.svi",
    "NUTS": "topicplate.inference.methods.nuts",
    "CVB0": "topicplate.inference.methods.cvb0",
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """The name of a model or a method, and the arguments that it was made with."""

    name: str
    arguments: dict[str, Any]
    is_complete: bool = True  # False for a user's own code, of which only the name is kept

    @classmethod
    def of(cls, thing: Any) -> Settings:
        name = getattr(thing, "__name__", type(thing).__name__)
        if BUILT_IN.get(name) != type(thing).__module__:
            return cls(name, {}, is_complete=False)
        given = {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}
        given = {"init" if key == "start" else key: value for key, value in given.items()}
        arguments = {key: _plain(value) for key, value in given.items() if is_data(value)}
        return cls(name, arguments, is_complete=len(arguments) == len(given))

    def build(self) -> Any:
        if not self.is_complete:
            raise InputError(
                f"{self.name} needs code of your own, which a saved file does not hold; give a "
                "model back with load(path, model=...)"
            )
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


def is_data(value: Any) -> bool:
    return value is None or isinstance(value, int | float | str | tuple | np.generic)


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

    def attach(self, **objects: Any) -> Self:
        """Hold on to the live `model` or `method`, so that they need not be rebuilt."""
        vars(self).update(objects)
        return self

    def describe_run(self, converged: bool | None) -> str:
        ending = {None: "", True: ", converged", False: ", not converged"}[converged]
        return f"{self.model_settings} by {self.method_settings.name}{ending}"
