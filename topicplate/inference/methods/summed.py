"""What a program needs, for a method that sums z out and follows the gradient."""

import scipy.sparse as sp

from topicplate.errors import require_memory
from topicplate.inference import memory
from topicplate.inference.structure.record import Structure
from topicplate.models.data import Data


def why_not_summed(structure: Structure) -> str | None:
    if not isinstance(structure.sample, Data):
        return "it fits documents, and not tuples"
    return "it never draws z, of which theta is made" if "z" in structure.sources("theta") else None


def require_summed_capacity(structure: Structure, counts: sp.csr_array, copies: int) -> None:
    """`copies` is how often the method holds each latent number."""
    least = memory.expected_counts(counts.nnz, sum(counts.shape), structure.num_topics, 1)
    memory.require(least, counts.data)
    latents = sum(structure.sites[name].size for name in structure.latents)
    size, remedy = memory.program(counts.nnz, latents, copies), "use fewer topics or words"
    if not structure.factorises:  # every token is then tried in every topic
        row = 1 if structure.sites["w"].is_indexed else counts.shape[1]
        size += 24 * counts.nnz * row * (structure.num_topics if structure.has_z else 1)
        remedy = "site 'w' is not a lookup in one table of topics; use IndexedCategorical for it"
    require_memory("this program", size, remedy)
