import os
import tempfile
from pathlib import Path

import hypothesis
import numpy as np
import pytest

import topicplate as tp

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
hypothesis.settings.load_profile("seeded")
os.environ["COLUMNS"] = "120"
# Compiling takes most of the time, so the workers and the commands that they run share a cache.
if "PYTEST_XDIST_WORKER" not in os.environ and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    CACHE = tempfile.TemporaryDirectory()
    os.environ["JAX_COMPILATION_CACHE_DIR"] = CACHE.name
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = "-1"
lazy import jax  # noqa: E402  # it reads those when it is imported

THEMES = [
    ["apple", "pear", "plum", "cherry", "grape", "melon"],
    ["engine", "wheel", "brake", "clutch", "piston", "gear"],
    ["violin", "cello", "flute", "oboe", "piano", "harp"],
]


@pytest.fixture(scope="session")
def themes():
    return THEMES


@pytest.fixture(scope="session")
def texts():
    """Document i is about theme i % 3."""
    rng = np.random.default_rng(0)
    return ["The " + " and ".join(rng.choice(THEMES[i % 3], 12)) + "." for i in range(60)]


@pytest.fixture(scope="session")
def themed_fit(texts):
    return tp.fit(tp.LDA(3), tp.Corpus.from_texts(texts))


@pytest.fixture(scope="session")
def simulated():
    """Enough tokens to recover five topics."""
    model = tp.LDA(5, 0.2, 0.05)
    return tp.simulate(model, num_documents=500, document_length=60, vocabulary_size=300, seed=1)


@pytest.fixture(scope="session")
def simulated_fit(simulated):
    return tp.fit(tp.LDA(5), simulated.corpus, tp.CollapsedGibbs(300, 600, num_chains=3))


# These run many programs briefly on tiny corpora, and spend nearly all their time compiling.
# Unoptimised code compiles in half the time. Kernels' tests and long runs stay optimised.
BRIEF_RUNS = """cli/ report/ test_sklearn models/test_variant_densities
    inference/test_names inference/test_structure inference/test_views results/test_checkpoint
    results/test_old_files results/test_priors_and_times results/test_room results/test_fit"""


@pytest.fixture(scope="module", autouse=True)
def _compile_brief_runs_quickly(request):
    name = request.path.relative_to(Path(__file__).parent).as_posix()
    is_brief = name.startswith(tuple(BRIEF_RUNS.split())) and name != "cli/test_demo.py"
    jax.config.update("jax_disable_most_optimizations", is_brief)
