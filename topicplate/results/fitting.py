"""Fitting a model to a corpus."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from topicplate.corpus.corpus import Corpus
from topicplate.corpus.matching import as_corpus
from topicplate.corpus.store import Store
from topicplate.corpus.tuples import Tuples
from topicplate.errors import InputError, explaining_memory, require_seed
from topicplate.files import PathLike
from topicplate.inference.drivers.devices import Devices
from topicplate.inference.drivers.job import Job, Report
from topicplate.inference.drivers.optimise import climb, optimise
from topicplate.inference.drivers.protocol import Method, Optimiser, Sampler
from topicplate.inference.drivers.sample import sample
from topicplate.inference.kernels import native
from topicplate.inference.methods.choice import default_method, require_suited
from topicplate.inference.methods.variational import VariationalBayes
from topicplate.inference.structure.reading import read_structure, spaced
from topicplate.inference.structure.record import Structure
from topicplate.models.aspect import TupleData
from topicplate.models.concentration import unit_of
from topicplate.models.contract import Model, require_model
from topicplate.models.data import Data
from topicplate.models.inputs.groups import groupings
from topicplate.models.lda import LDA
from topicplate.results.aspects import AspectFit
from topicplate.results.base import warn_of_empty_documents
from topicplate.results.checkpoint import Checkpoint, identity_of
from topicplate.results.fit import Fit
from topicplate.results.progress import progress_bar
from topicplate.results.settings import Settings

UPDATE_WARMUP = 30
STORE_SAMPLE = 100  # documents, on which the program of a store is read

_explaining_memory = partial(explaining_memory, "the fit", "use fewer topics, chains or words")


@_explaining_memory()
def fit(
    model: Model,
    corpus: Any,
    method: Method | None = None,
    *,
    seed: int = 0,
    devices: int = 1,
    checkpoint: PathLike | None = None,
    progress: bool | Report | None = None,
) -> Any:
    """Fit a model by the given method, or by the one that suits it best, and return a Fit.

    `corpus` is a Corpus, a Store, or texts, token lists or counts to make a Corpus from. An
    AspectModel takes a table of tuples instead, and gives an AspectFit. `devices` shares the
    documents among that many. The run is saved in `checkpoint` as it goes, and goes on from that
    file if it exists. `progress` turns the bar on or off, or is a function to call with the steps
    done and, if known, the steps in all.
    """
    require_seed(seed)
    job = Job(int(seed), devices=Devices(devices))
    structure, corpus, method = plan(model, corpus, method, job.devices)
    if job.devices.num_processes > 1 and getattr(method, "start", "") is None:
        method = replace(method, start="random")  # no process has all the documents for an SVD
    origin: dict[str, Any] = {
        "model_settings": Settings.of(model),
        "method_settings": Settings.of(method),
        "seed": job.seed,
    }
    require_suited(method, structure, job.devices, origin["model_settings"].name)
    if method.needs_whole_counts:
        corpus.require_whole_counts(type(method).__name__)
    method.require_capacity(structure, corpus)
    with _supervised(job, structure, corpus, method, checkpoint, progress):
        if isinstance(corpus, Tuples):
            return AspectFit(**_fit_tuples(method, structure, corpus, job), **origin)
        estimate = (sample if isinstance(method, Sampler) else optimise)(
            method, structure, corpus, job
        )
    if isinstance(corpus, Corpus):
        origin["metadata"] = structure.sample.encoding.columns(corpus.metadata)
        origin["groups"] = groupings(corpus.metadata, origin["metadata"])
    warn_of_empty_documents(corpus, "get the prior mean")
    result = Fit(**vars(estimate), **origin, **Fit.remember(corpus))
    return result.attach(model=model, method=method)


def plan(model: Model, given: Any, method: Any, devices: Devices) -> tuple[Structure, Any, Any]:
    """Read the program and the documents, and choose the method if none is given.

    A store stays on disk for a method that can leave it there. Else this process's part is loaded.
    """
    require_model(model)
    if not (method is None or isinstance(method, Sampler | Optimiser)):
        raise InputError(f"method must be one such as CollapsedGibbs(); not {method!r}")
    if getattr(model, "takes_tuples", False) or isinstance(given, Tuples):
        tuples = given if isinstance(given, Tuples) else Tuples.from_table(given)
        structure = read_structure(model, TupleData.from_tuples(tuples))
        return structure, tuples, method or default_method(structure, tuples, devices)
    if isinstance(given, Store):
        structure = _structure_of(model, given[:STORE_SAMPLE], Devices(alone=True), given)
        chosen = method or default_method(structure, given, devices)
        is_alone = devices.mesh.size == 1 and not structure.sample.encoding.inputs
        if is_alone and getattr(chosen, "takes_stores", False):
            return structure, given, chosen
        given = given.shard(devices.process, devices.num_processes)
    corpus = as_corpus(given)
    corpus.require_words()
    if devices.num_processes > 1:
        words = zlib.crc32(ascii(corpus.vocabulary).encode())
        devices.require_same("vocabulary", words, "; fit a Store, or use with_vocabulary")
    structure = _structure_of(model, corpus, devices)
    return structure, corpus, method or default_method(structure, corpus, devices)


@_explaining_memory()
def update(previous: Fit, documents: Any, *, progress: bool | Report | None = None) -> Fit:
    """Let an LDA fit learn from more documents, without the old ones. Topics keep their numbers.

    The earlier topics are the prior for variational Bayes on the new documents (Broderick et al.
    2013), which is approximate. The vocabulary stays, and `doc_topic` is of the new documents.
    """
    if not isinstance(previous, Fit) or not previous.is_lda or previous.encoding:
        raise InputError("update needs a fit of LDA")
    corpus, given = previous.known_words(documents), previous.parameters
    corpus.require_words()
    masses = given.get("topic_concentration")
    if masses is None:
        priors = np.broadcast_to(given.get("eta", 0), len(previous.vocabulary)).sum()
        masses = previous.topic_shares * previous.document_lengths.sum() + priors
    lambda_, job = np.maximum(previous.topic_word * masses[:, None], 1e-8), Job()
    structure = _structure_of(LDA(previous.num_topics, 1, 1), corpus, job.devices)
    structure = replace(structure, priors={"theta": given["alpha"][None], "phi": lambda_})
    method = VariationalBayes(num_warmup=UPDATE_WARMUP)
    method.require_capacity(structure, corpus)
    with progress_bar("update", progress) as job.report:
        start = np.ones((len(corpus), previous.num_topics)), lambda_.T
        estimate = optimise(method, structure, corpus, job, start)
    estimate.parameters.pop("eta", None)  # the earlier topics took its place
    warn_of_empty_documents(corpus, "get the prior mean")
    remembered: dict[str, Any] = Fit.remember(corpus) | {"preprocessing": previous.preprocessing}
    return replace(previous, **vars(estimate), **remembered, method_settings=Settings.of(method))


def _structure_of(
    model: Model, corpus: Corpus, devices: Devices, store: Store | None = None
) -> Structure:
    """If there is a `store`, the corpus is a sample of it."""
    counts = corpus.counts
    cells = spaced(counts.nnz) if counts.nnz else np.zeros(0, int)
    doc = (np.searchsorted(counts.indptr, cells, "right") - 1).astype(np.int32)
    unit = unit_of(np.array([devices.sum(counts.sum()) / max(devices.sum(counts.nnz), 1)]))
    tokens = Data.of_tokens(corpus, model, doc, counts.indices[cells].astype(np.int32), unit=unit)
    structure = read_structure(model, tokens)
    if store is not None:
        return structure.scaled_to(store.num_tokens, len(store))
    return structure.scaled_to(devices.sum(counts.sum(dtype=float)), devices.sum(len(corpus)))


@contextmanager
def _supervised(
    job: Job, structure: Structure, corpus: Any, method: Any, path: PathLike | None, progress: Any
) -> Iterator[None]:
    """Give the job a progress bar and a checkpoint, and watch for signals and lost processes."""
    journal = Checkpoint(path, partial(identity_of, structure, corpus, method, job), job.devices)
    if Checkpoint.can_hold(method):
        job.journal = journal
    elif path is not None:
        raise InputError(
            "a checkpoint cannot hold draws that go to a folder, or recognise a setting that is "
            "code, such as a guide or an optimizer"
        )
    if job.devices.num_processes > 1:
        settings = ascii(
            (Settings.of(structure.model), Settings.of(method), job.seed, path is None)
        )
        job.devices.require_same(
            "model, method, seed and checkpoint", zlib.crc32(settings.encode())
        )
    with progress_bar(type(method).__name__, progress) as job.report, journal.watching():
        try:
            with _explaining_memory(), native.on_host() if method.needs_cpu else nullcontext():
                yield
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if job.devices.num_processes == 1 or isinstance(error, InputError):
                raise
            resume = f"; start them all again to go on from {path}" * (path is not None)
            raise ConnectionError(f"lost another process of this fit{resume} ({error})") from None


def _fit_tuples(method: Any, structure: Structure, tuples: Tuples, job: Job) -> dict[str, Any]:
    states, best, traces, converged = climb(method, structure, tuples, job)
    reading = method.read(states[best])
    tables = {name: reading[structure.reads[name].table] for name in structure.on_tokens}
    shares, factors = tables.pop("z"), dict(zip(tuples.labels, tables.values(), strict=True))
    run = {"best_chain": best, "traces": traces, "converged": converged}
    return {"shares": shares, "factors": factors, "labels": tuples.labels, **run}
