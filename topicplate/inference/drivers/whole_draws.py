"""Room for whole draws of theta and phi, for those who ask to keep them."""

import os
from pathlib import Path

import numpy as np

from topicplate.errors import InputError, require_memory, require_room
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES

MEMORY_BUDGET = 2e9  # bytes


def allocate(
    structure: Structure, num_chains: int, num_draws: int, where: bool | str | os.PathLike[str]
) -> dict[str, np.ndarray]:
    """Check that they fit in memory, or else make .npy files for them in a folder."""
    if not where:
        return {}
    shapes = {name: (num_chains, num_draws, *structure.sites[name].shape) for name in SIDES}
    sizes = [4 * np.prod(shape, dtype=float) for shape in shapes.values()]
    if where is True:
        size, remedy = sum(sizes), "raise thinning, or give keep_draws a folder"
        if size > MEMORY_BUDGET:
            raise InputError(
                f"the draws would take {size / 1e9:,.1f} GB, over the budget of "
                f"{MEMORY_BUDGET / 1e9:g}; {remedy}"
            )
        require_memory("keeping the draws", 2 * size, remedy)  # they are joined at the end
        return {}
    paths = {name: Path(where) / f"{name}.npy" for name in shapes}
    for path in filter(Path.exists, paths.values()):
        raise InputError(f"{path} holds the draws of another fit; give keep_draws a new folder")
    Path(where).mkdir(parents=True, exist_ok=True)
    require_room("the draws", Path(where), *sizes)  # a full disk kills whoever writes to a map
    return {n: np.lib.format.open_memmap(paths[n], "w+", np.float32, shapes[n]) for n in shapes}
