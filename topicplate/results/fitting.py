"""Fitting a model to a corpus."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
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
from topicplate.inference.devices import Devices
from topicplate.inference.em.method import EM
from topicplate.inference.job import Job
from topicplate.inference.kernels import native
from topicplate.inference.method import Method, Model, Report, best_method, refuse
from topicplate.inference.programs.program import Program
from topicplate.inference.programs.svi import SVI
from topicplate.inference.sampling import Sampler
from topicplate.inference.variational import VariationalBayes
from topicplate.models.aspect import AspectModel, TupleData
from topicplate.models.contract import require_model
from topicplate.models.data import Data
from topicplate.models.inputs.encoding import Encoding
from topicplate.models.inputs.groups import groupings
from topicplate.models.lda import LDA
from topicplate.results.aspects import AspectFit
from topicplate.results.base import warn_of_empty_documents
from topicplate.results.checkpoint import Checkpoint, identity_of
from topicplate.results.fit import Fit
from topicplate.results.progress import progress_bar
from topicplate.results.settings import Settings
from topicplate.results.sizes import checkpoint_size

UPDATE_WARMUP = 30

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
    require_model(model)
    if isinstance(method, type) or not (method is None or hasattr(method, "run")):
        raise InputError(f"method must be one such as CollapsedGibbs(); not {method!r}")
    job = Job(int(seed), devices=Devices(devices))
    corpus = _documents(model, corpus, method, job.devices)
    method = _default_method(model, corpus, job.devices) if method is None else method
    origin: dict[str, Any] = {
        "model_settings": Settings.of(model),
        "method_settings": Settings.of(method),
        "seed": job.seed,
    }
    with _supervised(job, model, corpus, method, checkpoint, progress):
        if isinstance(model, AspectModel):
            return AspectFit(**_fit_tuples(model, corpus, method, job), **origin)
        estimate = method.run(model, corpus, job)
    if isinstance(corpus, Corpus):
        origin["metadata"] = Encoding.from_saved(estimate.encoding).columns(corpus.metadata)
        origin["groups"] = groupings(corpus.metadata, origin["metadata"])
    warn_of_empty_documents(corpus, "get the prior mean")
    result = Fit(**vars(estimate), **origin, **Fit.remember(corpus))
    return result.attach(model=model, method=method)


@_explaining_memory()
def update(previous: Fit, documents: Any, *, progress: bool | Report | None = None) -> Fit:
    """Let an LDA fit learn from more documents, without the old ones. Topics keep their numbers.

    The earlier topics are the prior for variational Bayes on the new documents (Broderick et al.
    2013), which is approximate. The vocabulary stays, and `doc_topic` is of the new documents.
    """
    if not isinstance(previous, Fit) or previous.model_settings.name != "LDA":
        raise InputError("update needs a fit of LDA")
    corpus, given = previous.known_words(documents), previous.parameters
    corpus.require_words()
    masses = given.get("topic_concentration")
    if masses is None:
        priors = np.broadcast_to(given.get("eta", 0), len(previous.vocabulary)).sum()
        masses = previous.topic_shares * previous.document_lengths.sum() + priors
    method = VariationalBayes(num_warmup=UPDATE_WARMUP)
    with progress_bar("update", progress) as report:
        lambda_ = np.maximum(previous.topic_word.T * masses, 1e-8)
        estimate = method.update(given["alpha"], lambda_, corpus, Job(report=report))
    warn_of_empty_documents(corpus, "get the prior mean")
    remembered: dict[str, Any] = Fit.remember(corpus) | {"preprocessing": previous.preprocessing}
    return replace(previous, **vars(estimate), **remembered, method_settings=Settings.of(method))


def _documents(model: Model, given: Any, method: Any, devices: Devices) -> Any:
    """A store stays on disk for variational Bayes on one device. Else its part is loaded."""
    if isinstance(model, AspectModel):
        return given if isinstance(given, Tuples) else Tuples.from_table(given)
    if isinstance(given, Store):
        is_variational = isinstance(method, VariationalBayes) or (
            method is None and type(model) is LDA
        )
        if is_variational and devices.mesh.size == 1:
            return given
        given = given.shard(devices.process, devices.num_processes)
    corpus = as_corpus(given)
    corpus.require_words()
    if devices.num_processes > 1:
        words = zlib.crc32(ascii(corpus.vocabulary).encode())
        devices.require_same("vocabulary", words, "; fit a Store, or use with_vocabulary")
    return corpus


def default_method_name(model: Model, is_stored: bool, is_shared: bool) -> str:
    """For documents that are on disk or not, and shared among devices or not."""
    if type(model) is LDA and is_stored:
        return "VariationalBayes"
    if type(model) is LDA and (is_shared or not native.on_cpu()):
        return "PartiallyCollapsedGibbs"
    name = best_method(model)
    return "SVI" if is_shared and name == "CollapsedGibbs" else name


def _default_method(model: Model, corpus: Any, devices: Devices) -> Any:
    if not Settings.of(model).is_complete and not hasattr(model, "guide"):
        # Gibbs would leave a phi that it cannot collapse to NUTS, in K x V dimensions.
        program = Program(model, Data.from_cells(corpus, model))
        has_params = any(site.kind == "param" for site in program.sites.values())
        if "phi" not in program.collapsible or has_params or corpus.counts.dtype.kind == "f":
            return SVI()
    name = default_method_name(model, isinstance(corpus, Store), devices.mesh.size > 1)
    return Settings(name, {}).build()


@contextmanager
def _supervised(
    job: Job, model: Model, corpus: Any, method: Any, path: PathLike | None, progress: Any
) -> Iterator[None]:
    """Give the job its progress bar and its checkpoint, and watch for Ctrl-C and lost processes."""
    journal = Checkpoint(path, partial(identity_of, model, corpus, method, job), job.devices)
    if Settings.of(method).is_complete and not (isinstance(method, Sampler) and method.keep_draws):
        if path is not None:
            journal.require_room(checkpoint_size(model, corpus, method))
        job.journal = journal
    elif path is not None:
        raise InputError(
            "a checkpoint cannot hold whole draws, or recognise a guide, optimizer or method of "
            "your own"
        )
    if job.devices.num_processes > 1:
        settings = ascii((Settings.of(model), Settings.of(method), job.seed, path is None))
        job.devices.require_same(
            "model, method, seed and checkpoint", zlib.crc32(settings.encode())
        )
    with progress_bar(type(method).__name__, progress) as job.report, journal.watching():
        try:
            with _explaining_memory():
                yield
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if job.devices.num_processes == 1 or isinstance(error, InputError):
                raise
            resume = f"; start them all again to go on from {path}" * (path is not None)
            raise ConnectionError(f"lost another process of this fit{resume} ({error})") from None


def _fit_tuples(model: AspectModel, tuples: Tuples, method: Method, job: Job) -> dict[str, Any]:
    if not isinstance(method, EM):
        refuse(method, model)
    state, summary = method.run_tuples(model, TupleData.from_tuples(tuples), job)
    factors = {kind: phi.T for kind, phi in zip(tuples.labels, state.phis, strict=True)}
    return {"shares": state.pi, "factors": factors, "labels": tuples.labels, **summary}
