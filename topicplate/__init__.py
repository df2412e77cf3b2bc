"""Topic models as NumPyro programs, with fast exact inference in JAX.

Each name loads its module when first used, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "corpus.corpus": ["Corpus"],
    "corpus.read": ["read_corpus"],
    "corpus.state_of_the_union": ["state_of_the_union"],
    "diagnostics.heldout": ["perplexity"],
    "errors": ["InputError", "TopicplateWarning"],
    "inference.gibbs": ["CollapsedGibbs"],
    "models.data": ["Data"],
    "models.distributions": ["IndexedCategorical"],
    "models.lda": ["LDA"],
    "models.simulate": ["simulate"],
    "results.fit": ["Fit", "load"],
    "results.fitting": ["fit"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
