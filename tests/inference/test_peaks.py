"""The estimates of memory cover the peaks that the system measures, and by no great margin."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
SHAPES = {  # documents, words, a document's length, topics
    "documents": (60_000, 2_000, 20, 100),
    "words": (2_000, 60_000, 500, 100),
    "tokens": (8_000, 8_000, 750, 20),
}
METHODS = "gibbs", "partial", "em", "tempered", "mixture", "vb", "store", "cvb0", "svi", "lsa"
USUAL = ("gibbs", "words"), ("em", "tokens")
CASES = [
    pytest.param(
        method,
        shape,
        id=f"{method}-{name}",
        marks=pytest.mark.slow if (method, name) in USUAL else pytest.mark.long,
    )
    for method in METHODS
    for name, shape in SHAPES.items()
]


@pytest.mark.parametrize(("method", "shape"), CASES)
def test_the_estimate_covers_the_peak(method, shape):
    command = [sys.executable, "-m", "tests.inference.peak", method, *map(str, shape)]
    peak, foretold = map(int, subprocess.check_output(command).split())
    print(f"{method} {shape}: {peak / 1e6:.0f} MB, foretold {foretold / peak:.2f} times that")
    assert peak <= foretold <= 1.4 * peak
