"""Opening saved results."""

from typing import Any

from topicplate.errors import InputError, explaining_memory
from topicplate.files import PathLike
from topicplate.results import storage
from topicplate.results.aspects import AspectFit, Aspects
from topicplate.results.fit import Fit
from topicplate.results.integrity import require_consistent
from topicplate.results.space import LatentSpace


@explaining_memory("loading the model", "it takes about as much as the size of its file")
def load(path: PathLike, model: Any = None) -> Any:
    """Open a saved Fit, LatentSpace or AspectFit.

    A file holds no code, so a fit of your own `model` needs it back to take new documents.
    """
    result = storage.read(path, [Fit, LatentSpace, AspectFit, Aspects], require_consistent)
    if model is None:
        return result
    if not isinstance(result, Fit) or result.model_settings.is_complete:
        raise InputError(f"{path} holds a built-in model; open it without model=")
    return result.attach(model=model)
