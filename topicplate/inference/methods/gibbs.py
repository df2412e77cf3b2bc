"""Collapsed Gibbs sampling for LDA, and for programs edited from it."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax
import numpy as np
from jax import Array

from topicplate.errors import InputError, require_integer, require_number
from topicplate.inference import memory
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.protocol import Reading, Traced, pytree, start_is_called_init
from topicplate.inference.drivers.starts import kernel_priors
from topicplate.inference.kernels import native, sweep
from topicplate.inference.kernels.block import MAX_BLOCK_SIZE
from topicplate.inference.methods.alternation import Alternation, why_not_sweepable
from topicplate.inference.methods.gibbs_base import Chain, Gibbs
from topicplate.inference.methods.hamiltonian import tune_step_size
from topicplate.inference.structure.record import Structure
from topicplate.inference.structure.views import SIDES
from topicplate.models.data import Data

# For so many sweeps, or a quarter of the warm-up, a program's other sites are held at the middle of
# their priors. Moved at once, those would fit a random start, and leave no pull towards topics.
HOLD, HOLD_FROM_RANDOM = 10, 50
FIRST_MOVES = 20  # made at once, to bring the other sites to where z has got to
RESCALE_EVERY = 5  # moves, until the step size is left to settle


@pytree
class Swept(Data):
    """Tokens in the order in which they are swept, and as the kernel holds them."""

    laid_out: Any = None


@pytree
class Moves:
    nuts: Any
    sites: dict[str, Array]
    count: int = 0
    is_held: bool = False


@start_is_called_init
@dataclass(frozen=True)
class CollapsedGibbs(Gibbs):
    """Exact sampling of the tokens' topics, with theta and phi integrated out.

    The first five settings are `Sampler`'s, and a step is a sweep. Unset, the warm-up lasts until
    the chains have settled, and `num_samples` follows the corpus. `init="random"` starts at
    random, and not from the SVD. `block_size` tokens are drawn at once; 1 is the textbook sampler.
    In an edited program, NUTS moves the other sites every `sweeps_per_move` sweeps: by default 10,
    or 2 if theta or phi is among those sites.
    """

    block_size: int | None = None
    sweeps_per_move: int | None = None

    needs_cpu: ClassVar = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sweeps_per_move is not None:
            require_integer("sweeps_per_move", self.sweeps_per_move, 1)
        if self.block_size is not None:
            require_integer("block_size", self.block_size, 1)
            require_number("block_size", self.block_size, 1, MAX_BLOCK_SIZE)

    def check(self, structure: Structure) -> str | None:
        return why_not_sweepable(structure)

    def require_capacity(self, structure: Structure, corpus: Any) -> None:
        moving = (
            structure.sites[n].size for n in structure.latents if n not in structure.collapsible
        )
        more = memory.PROGRAM_COMPILER + self.num_chains * memory.NUTS_STATE * sum(moving)
        self._require(structure, corpus.counts, False, 0 if structure.is_lda else more)

    def prepare(self, structure: Structure, data: Data, devices: Devices) -> Swept:
        topics, size = (
            structure.num_topics,
            self.block_size or sweep.default_block_size(data.num_tokens),
        )
        doc, word = sweep.tile(data.doc, data.word, topics, size)
        laid_out = sweep.lay_out(
            doc, word, (data.num_documents, data.vocabulary_size), topics, size
        )
        swept = Swept(**vars(replace(data, doc=doc, word=word)), laid_out=laid_out)
        return swept if structure.is_lda else jax.device_put(swept)

    def init(self, key: Array, structure: Structure, data: Swept, start: Any) -> Chain:
        if structure.is_lda:
            return self._begin(structure, data, start["z"], structure.priors, 0)
        if self.num_warmup == 0:
            values = {name: start[name] for name in structure.shared(Alternation).moving}
            return _with_moves(key, structure, data, start["z"], values, False)
        chain = _with_moves(key, structure, data, start["z"], start.centre, False)
        return replace(
            chain,
            assignments=sweep.begin(start["z"], data.laid_out),
            laid_out=kernel_priors(*start.priors),
            moves=replace(chain.moves, is_held=True),
        )

    def advance(
        self, key: Array, state: Chain, data: Swept, num_steps: int
    ) -> tuple[Chain, Traced]:
        end, traced = state.num_sweeps + num_steps, dict[str, list[Any]](acceptance=[])
        while (done := state.num_sweeps) < end:
            until, moves, hold = end, state.moves, self._hold
            if moves and moves.is_held and done < hold:
                until = min(end, hold)
            elif moves:
                state = self._release(key, state) if moves.is_held else state
                if state.moves.nuts is not None:
                    period = self._period(state.structure)
                    until = min(end, done - done % period + period)
                    state = self._move(state) if done % period == 0 else state
                    traced.setdefault("diverging", []).append(state.moves.nuts.diverging)
            span = np.array([done, until], np.int32)
            swept, info = sweep.sweeps(
                state.assignments, data.laid_out.tokens, state.laid_out, key, *span
            )
            traced["acceptance"].append(native.host(info.accepted).mean() / (until - done))
            state = replace(state, assignments=swept, num_sweeps=until)
        return state, traced

    def read(self, state: Chain) -> Reading:
        reading = self._reading(state, sweep.tables(state.assignments, state.structure.num_topics))
        return reading | (state.moves.sites if state.moves else {})

    def _begin(
        self, structure: Structure, data: Swept, z: Any, priors: Any, num_sweeps: int
    ) -> Chain:
        priors = {name: priors[name] for name in SIDES}
        laid_out = kernel_priors(*priors.values())
        return Chain(structure, data, sweep.begin(z, data.laid_out), priors, laid_out, num_sweeps)

    def _topics(self, state: Chain) -> Any:
        return sweep.topics(state.assignments, state.data.num_tokens)

    @property
    def _hold(self) -> int:
        return min(HOLD_FROM_RANDOM if self.start == "random" else HOLD, self.num_warmup // 4)

    def _period(self, structure: Structure) -> int:
        return self.sweeps_per_move or (10 if len(structure.collapsible) == 2 else 2)

    def _release(self, key: Array, held: Chain) -> Chain:
        key = jax.random.fold_in(key, 2**31)  # no sweep has this number
        state = _with_moves(
            key, held.structure, held.data, self._topics(held), held.moves.sites, True
        )
        if state.moves.nuts is not None:
            for _ in range(FIRST_MOVES):
                state = self._move(state)
            if not np.isfinite(state.moves.nuts.potential_energy):
                raise InputError("the model's density is not finite at the middle of its priors")
        return replace(state, num_sweeps=held.num_sweeps)

    def _move(self, state: Chain) -> Chain:
        """During the warm-up, it tunes NUTS too."""
        steps, nuts, made = state.structure.shared(Alternation), state.moves.nuts, state.moves.count
        later = (self.num_warmup - self._hold) // self._period(state.structure)
        adapting = FIRST_MOVES + later if state.num_sweeps < self.num_warmup else 0
        if made % RESCALE_EVERY == 0 and made < 0.7 * adapting:
            nuts = steps.rescale(nuts, state.data, state.assignments)
        nuts = steps.move(nuts, state.data, state.assignments)
        nuts = tune_step_size(nuts, state.structure.names) if adapting else nuts
        sites, priors, laid_out = steps.view(nuts, state.data)
        return replace(state, priors=priors, laid_out=laid_out, moves=Moves(nuts, sites, made + 1))


def _with_moves(
    key: Array, structure: Structure, data: Swept, z: Any, values: Any, from_counts: bool
) -> Chain:
    steps = structure.shared(Alternation)
    assignments = steps.count(z, data.laid_out)
    values = {name: values[name] for name in steps.moving}
    nuts = steps.init(key, data, values, assignments, from_counts)
    sites, priors, laid_out = steps.view(nuts, data)
    return Chain(structure, data, assignments, priors, laid_out, 0, Moves(nuts, sites))
