"""Models and methods as plain data, which can be saved and printed without loading JAX."""

import dataclasses
from importlib import import_module
from typing import Any

import numpy as np

from topicplate.errors import InputError

# A saved file can name these and nothing else, so that loading it runs none of its code.
BUILT_IN = {
    "LDA": "topicplate.models.lda",
    "CollapsedGibbs": "topicplate.inference.gibbs",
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
