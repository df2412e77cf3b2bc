"""The chains of CollapsedGibbs on an edited program, as the host drives them."""

from collections import defaultdict
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp

from topicplate.errors import InputError
from topicplate.inference.chain import Chain
from topicplate.inference.kernels import native, sweep
from topicplate.inference.kernels.block import Priors
from topicplate.inference.method import Beliefs
from topicplate.inference.programs import start, views
from topicplate.inference.programs.alternation import (
    Alternation,
    kernel_concentration,
    lay_out_priors,
)
from topicplate.inference.programs.averages import (
    Averages,
    complete_beliefs,
    flatten,
    has_free_labels,
    summarise_chains,
)
from topicplate.inference.programs.hamiltonian import tune_step_size, warn_of_divergences
from topicplate.inference.programs.program import Program
from topicplate.inference.starts import svd_start
from topicplate.inference.table import total
from topicplate.inference.tracking import Tracker
from topicplate.models.concentration import CLOSED, DEFAULT_ALPHA
from topicplate.models.data import Data

RESCALE_EVERY = 5  # moves, until the step size is left to settle
FIRST_MOVES = 20  # made at once, to bring the other sites to where z has got to


class ProgramSampler:
    """What the chains share: the data and the compiled steps.

    Until sweep `hold`, topics form with the other sites held at the middle of their priors.
    Moved at once, those would fit the random start, and leave no pull towards any topics.
    """

    def __init__(
        self, program: Program, data: Data, hold: int, num_warmup: int, sweeps_per_move: int
    ) -> None:
        self.program, self.host_data, self.data = program, data, jax.device_put(data)
        self.hold, self.num_warmup, self.sweeps_per_move = hold, num_warmup, sweeps_per_move
        self.num_adapting = FIRST_MOVES + (num_warmup - hold) // sweeps_per_move
        steps = Alternation(program, 0, step_size=0.5)
        self.empty_counts, self.moves = steps.empty_counts, bool(steps.moving)

        def tables(data: Data, state: sweep.State) -> views.Tables:
            """The sweep's own counts where it keeps them, which saves a pass over the tokens."""
            counted = views.count(program, data, state.z.ravel()[: data.num_tokens])
            for name, kept in zip(("theta", "phi"), state.counts, strict=False):
                if kept is not None:
                    rows = kept.reshape(-1, native.padded(program.num_topics))
                    rows = rows[:, : program.num_topics].astype(jnp.float32)
                    counted[name] = rows if name == "theta" else rows.T
            return native.settle(counted)

        def centre(key: jax.Array, data: Data) -> Any:
            trace = start.central_trace(program, data, key, {})
            priors = start.smoothing_priors(program, trace)
            return program.values(trace), priors, lay_out_priors(*map(kernel_concentration, priors))

        def init(key: jax.Array, data: Data, values: Any, state: sweep.State) -> Any:
            counts = tables(data, state)
            pseudo = {name: n + DEFAULT_ALPHA for name, n in counts.items()}
            nuts = steps.init(key, data, values | start.from_pseudo_counts(program, pseudo), counts)
            # Every move begins by working these out, so compiling them here too would be waste.
            return nuts and nuts._replace(
                potential_energy=jnp.zeros(()), energy=jnp.zeros(()), z_grad=nuts.z
            )

        def move(nuts: Any, data: Data, state: sweep.State) -> Any:
            nuts = steps.move(nuts, data, tables(data, state))
            return nuts, steps.priors(nuts, data)

        jit = native.jit()
        self.centre, self.init = native.jit_once(centre), native.jit_once(init)
        self.move = jit(move)
        self.rescale = jit(
            lambda nuts, data, s: steps.nuts.rescale(nuts, data, tables(data, s), None)
        )
        self.read = jit(lambda nuts, data, state: steps.read(nuts, data, tables(data, state)))

    def summarise(self, runs: list[ProgramRun], best: int) -> dict[str, Any]:
        warn_of_divergences(np.array([run.traces.get("diverging", []) for run in runs]))
        return summarise_chains(self.program, self.host_data, [run.means for run in runs], best)


class ProgramRun:
    SAVED = ("chain", "has_begun", "nuts", "priors", "means", "traces")

    def __init__(self, chain: Chain, sampler: ProgramSampler) -> None:
        self.chain, self.sampler, self.has_begun, self.nuts = chain, sampler, False, None
        self.key = jax.random.fold_in(chain.key, 2**31)  # no sweep has this number
        self.values, priors, self.priors = sampler.centre(self.key, sampler.data)
        for name, prior in zip(("theta", "phi"), priors, strict=True):
            start.require_priors(np.asarray(prior), name)
        alpha, eta = map(np.asarray, priors)
        self._draw_first_topics(alpha, eta)
        relabel = has_free_labels(sampler.program, priors)
        self.means = Averages(sampler.program, sampler.host_data, False, relabel)
        self.latest: Beliefs = {}
        self.traces: dict[str, list[Any]] = defaultdict(list)

    def prepare_for(self, saved: dict[str, Any]) -> None:
        self.priors = Priors(*jax.device_put(saved["priors"]))
        if saved["has_begun"]:
            self._release()

    def advance(self, until: int) -> None:
        chain, sampler = self.chain, self.sampler
        while chain.num_sweeps < until:
            if chain.num_sweeps >= sampler.hold and not self.has_begun:
                self._begin()
            if self.nuts is None:
                chain.advance(self.priors, until if self.has_begun else min(until, sampler.hold))
                continue
            period = sampler.sweeps_per_move
            chain.advance(self.priors, min(until, (chain.num_sweeps // period + 1) * period))
            if chain.num_sweeps % period == 0:
                self._move()
                if chain.num_sweeps > sampler.num_warmup:
                    self.traces["diverging"].append(bool(self.nuts.diverging))

    def warm(self) -> None:
        """The log joint is not traced during the warm-up, where it costs as much as a sweep."""

    def keep(self, tracker: Tracker, number: int) -> None:
        values, beliefs, terms = self._read()
        self.latest = self.means.add(values, beliefs)
        self.means.track(tracker, number, self.latest)
        self.traces["log_joint"].append(sum(map(total, terms)))

    def beliefs(self, _: tuple[str, ...] = ()) -> Beliefs:
        beliefs = self.latest or complete_beliefs(*self._read()[:2])
        return beliefs | {"phi": (flatten(beliefs["phi"][0]), beliefs["phi"][1])}

    def _draw_first_topics(self, alpha: np.ndarray, eta: np.ndarray) -> None:
        """Replace the chain's uniform z, where the program calls for a better start."""
        chain, program, data = self.chain, self.sampler.program, self.sampler.host_data
        if (alpha <= CLOSED).any():  # a token's own count would keep it in a closed topic
            chain.draw_from(alpha * (alpha > CLOSED), chain.layout.tokens.doc)
        elif (eta != eta[:1]).any():  # so that a seeded topic forms around its seeds
            chain.draw_from(eta.T, chain.layout.tokens.word)
        elif chain.number == 0 and any(s.logits_of == "theta" for s in program.sites.values()):
            # Topics that occur together take a thousand sweeps to separate from a uniform start.
            # The other chains keep theirs, or all would agree whatever other modes there are.
            shape = data.num_documents, data.vocabulary_size
            counts = sp.csr_array((np.ones(data.num_tokens), (data.doc, data.word)), shape)
            by_word = svd_start(counts, program.num_topics, chain.rng)[1]
            chain.draw_from(by_word, chain.layout.tokens.word)

    def _read(self) -> Any:
        return jax.device_get(self.sampler.read(self.nuts, self.sampler.data, self.chain.state))

    def _release(self) -> None:
        chain, sampler, self.has_begun = self.chain, self.sampler, True
        chain.assign(np.asarray(chain.state.z), sampler.empty_counts(chain.layout.zeros))
        self.nuts = sampler.init(
            jax.random.fold_in(self.key, 2**31), sampler.data, self.values, chain.state
        )

    def _begin(self) -> None:
        self._release()
        for _ in range(FIRST_MOVES if self.sampler.moves else 1):
            self._move()
        if self.nuts is not None and not np.isfinite(self.nuts.potential_energy):
            raise InputError("the model's density is not finite at the middle of its priors")

    def _move(self) -> None:
        sampler, state = self.sampler, self.chain.state
        made = sampler.num_adapting if self.nuts is None else int(self.nuts.i)
        if made % RESCALE_EVERY == 0 and made < 0.7 * sampler.num_adapting:
            self.nuts = sampler.rescale(self.nuts, sampler.data, state)
        self.nuts, self.priors = sampler.move(self.nuts, sampler.data, state)
        if made < sampler.num_adapting and self.nuts is not None:
            self.nuts = tune_step_size(self.nuts)
