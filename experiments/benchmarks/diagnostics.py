"""Coherence against gensim, and the cost of diagnosing and reporting a large fit."""

import tempfile
import warnings
from pathlib import Path

import numpy as np

import topicplate as tp
from experiments.benchmarks.measure import in_new_process, older_peer, peak_gigabytes, show, timed


def coherence(corpora):
    """50 topics of ten words on 20NG"""
    corpus = corpora.posts
    fit = tp.fit(tp.LDA(50), corpus, tp.CollapsedGibbs(40, 10), progress=False)
    words = np.array(corpus.vocabulary, object)[corpus.tokens.words]
    texts = [part.tolist() for part in np.split(words, corpus.tokens.offsets[1:-1])]
    topics = fit.top_words(10)
    for measure, name in {"umass": "u_mass", "npmi": "c_npmi", "cv": "c_v"}.items():
        seconds, ours = timed(tp.coherence, topics, corpus, measure)
        peer_seconds, theirs = older_peer("gensim_coherence", topics, texts, name)
        show(measure, {"topicplate": seconds, "gensim": peer_seconds}, "s")
        print(f"{'':26}topics differ by {abs(ours - theirs).max():.1e} at most", flush=True)


def cost(task, folder, corpus):
    warnings.simplefilter("ignore", tp.TopicplateWarning)
    fit = tp.load(folder / "fit.tp")
    before = peak_gigabytes()
    tasks = {
        "diagnose": lambda: tp.diagnose(fit),
        "report": lambda: tp.write_report(fit, folder / "report.html", corpus),
    }
    return timed(tasks[task])[0], peak_gigabytes() - before


def report(corpora):
    """a four-chain fit of 20NG at K=100, in a new process, imports and compilation included"""
    with tempfile.TemporaryDirectory() as name:
        folder, method = Path(name), tp.CollapsedGibbs(num_chains=4)
        tp.fit(tp.LDA(100), corpora.posts, method, progress=False).save(folder / "fit.tp")
        for task in "diagnose", "report":
            seconds, more = in_new_process(cost, task, folder, corpora.posts)
            print(f"  {task}: {seconds:.1f} s, {more:.2f} GB more")
        print(f"  the page has {(folder / 'report.html').stat().st_size / 1e6:.2f} MB")
