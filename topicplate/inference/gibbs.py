"""Collapsed Gibbs sampling for LDA, and for programs edited from it."""

from dataclasses import dataclass, replace

from topicplate.corpus.corpus import Corpus
from topicplate.errors import require_integer, require_number
from topicplate.inference import memory
from topicplate.inference.chain import Chain, Layout, require_capacity
from topicplate.inference.job import Job
from topicplate.inference.kernels import native, sweep
from topicplate.inference.kernels.block import MAX_BLOCK_SIZE
from topicplate.inference.method import Estimate, Model, best_method, refuse
from topicplate.inference.programs.gibbs_run import ProgramRun, ProgramSampler
from topicplate.inference.programs.program import Program
from topicplate.inference.sampling import Sampler
from topicplate.models.data import Data
from topicplate.models.lda import LDA

HOLD_UNTIL = 0.25  # for this part of the warm-up, topics form with a program's other sites held


@dataclass(frozen=True)
class CollapsedGibbs(Sampler):
    """Exact sampling of the tokens' topics, with theta and phi integrated out.

    The first five settings are `Sampler`'s. `block_size` tokens are drawn at once; 1 is the
    textbook sampler. In an edited program, NUTS moves the other sites after every
    `sweeps_per_move` sweeps: by default 10, or 2 if theta or phi is among those sites.
    """

    block_size: int | None = None
    sweeps_per_move: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sweeps_per_move is not None:
            require_integer("sweeps_per_move", self.sweeps_per_move, 1)
        if self.block_size is not None:
            require_integer("block_size", self.block_size, 1)
            require_number("block_size", self.block_size, 1, MAX_BLOCK_SIZE)

    def run(self, model: Model, corpus: Corpus, job: Job) -> Estimate:
        if best_method(model) != "CollapsedGibbs":
            refuse(self, model)
        job.require_one_device("CollapsedGibbs")
        corpus.require_whole_counts("CollapsedGibbs")
        require_capacity(corpus.counts, getattr(model, "num_topics", 1), self.num_chains)
        with native.on_host():
            return self._run(model, corpus, Data.from_corpus(corpus, model), job)

    def _run(self, model: Model, corpus: Corpus, data: Data, job: Job) -> Estimate:
        def lay_out(num_topics: int) -> tuple[Data, list[Chain]]:
            block_size = self.block_size or sweep.default_block_size(data.num_tokens)
            doc, word = sweep.tile(data.doc, data.word, num_topics, block_size)
            tiled = replace(data, doc=doc, word=word)
            layout = Layout(tiled, num_topics, block_size)
            return tiled, [Chain(layout, job.seed, number) for number in range(self.num_chains)]

        if type(model) is LDA:
            return self._run_lda(model, corpus, lay_out(model.num_topics)[1], job)
        program = Program(model, data)
        moving = (program.sites[n].size for n in program.latents if n not in program.collapsible)
        more = memory.PROGRAM_COMPILER + self.num_chains * memory.NUTS_STATE * sum(moving)
        require_capacity(corpus.counts, program.num_topics, self.num_chains, more=more)
        if (plain := program.as_lda(data)) is not None:
            return self._run_lda(plain, corpus, lay_out(plain.num_topics)[1], job)
        hold = int(HOLD_UNTIL * self.num_warmup)
        period = self.sweeps_per_move or (10 if len(program.collapsible) == 2 else 2)
        tiled, chains = lay_out(program.num_topics)
        sampler = ProgramSampler(program, tiled, hold, self.num_warmup, period)
        runs = [ProgramRun(chain, sampler) for chain in chains]
        return self._drive(runs, corpus, program.num_topics, job, sampler.summarise)
