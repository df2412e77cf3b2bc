"""Fit in this process, and print the peak of its memory and what the estimates foretold.

python -m tests.inference.peak gibbs DOCUMENTS WORDS LENGTH TOPICS
"""

import re
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import topicplate as tp
from topicplate import errors

foretold = []


def status(name):
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(name, documents, words, length, topics):
    errors.require_memory = lambda job, size, remedy: foretold.append(status("VmRSS") + size)
    gibbs = tp.CollapsedGibbs(2, 2, thinning=1)
    model, method = {
        "gibbs": (tp.LDA(topics), gibbs),
        "partial": (tp.LDA(topics), tp.PartiallyCollapsedGibbs(2, 2, thinning=1)),
        "correlated": (tp.CorrelatedLDA(topics), gibbs),
        "em": (tp.PLSA(topics), tp.EM(3, temperature=1, num_restarts=2)),
        "tempered": (tp.PLSA(topics), tp.EM(3)),
        "mixture": (tp.MixtureOfUnigrams(topics), tp.EM(3)),
        "vb": (tp.LDA(topics), tp.VariationalBayes(2, num_warmup=2)),
        "store": (tp.LDA(topics), tp.VariationalBayes(1, num_warmup=2)),
        "cvb0": (tp.LDA(topics), tp.CVB0(22)),
        "svi": (tp.LDA(topics, 0.1, 0.1), tp.SVI(3, num_samples=2)),
        "lsa": (None, None),
    }[name]
    zipf, size = 1 / (np.arange(words) + 50), documents * length
    word = np.random.default_rng(0).choice(words, size, p=zipf / zipf.sum())
    table = np.ones(size, np.int32), word, np.arange(0, size + 1, length)
    corpus = tp.Corpus.from_counts(sp.csr_array(table, (documents, words)))
    del word, table
    folder = tempfile.TemporaryDirectory()
    if name == "store":
        corpus = tp.Store.build(corpus, Path(folder.name, "store"))
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    foretold.clear()
    _ = tp.fit(model, corpus, method, progress=False) if model else tp.lsa(corpus, topics)
    print(status("VmHWM"), round(max(foretold)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", tp.TopicplateWarning)
    main(sys.argv[1], *map(int, sys.argv[2:]))
