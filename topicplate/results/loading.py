"""Opening saved results."""

from typing import Any

from topicplate.files import PathLike
from topicplate.results import storage
from topicplate.results.aspects import AspectFit, Aspects
from topicplate.results.fit import Fit
from topicplate.results.space import LatentSpace


def load(path: PathLike) -> Any:
    """Open a saved Fit, LatentSpace or AspectFit."""
    return storage.read(path, [Fit, LatentSpace, AspectFit, Aspects])
