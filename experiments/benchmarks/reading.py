"""From a raw file to a corpus: against scikit-learn, and at ten times the size."""

import gzip
import tempfile
import time
from pathlib import Path

import topicplate as tp
from experiments.benchmarks.measure import in_new_process, interleaved, peak_gigabytes, show


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def cost(path, tiny):
    tp.read_corpus(tiny)  # so that imports count for neither size
    before = peak_gigabytes()
    return cpu_seconds(tp.read_corpus, path), peak_gigabytes() - before


def reading(corpora):
    """20NG from its gzipped JSON Lines, against CountVectorizer on texts already in memory"""
    from sklearn.feature_extraction.text import CountVectorizer

    path, texts = corpora.folder / "20ng/20news-bydate.jsonl.gz", corpora.posts.texts
    counter = CountVectorizer(stop_words="english", min_df=5, max_df=0.5)
    contenders = {
        "topicplate": lambda: cpu_seconds(tp.read_corpus, path),
        "scikit-learn": lambda: cpu_seconds(counter.fit_transform, texts),
    }
    show("from the file", interleaved(contenders), "s of CPU")
    contenders["topicplate"] = lambda: cpu_seconds(tp.Corpus.from_texts, texts)
    show("from memory", interleaved(contenders), "s of CPU")

    with tempfile.TemporaryDirectory() as folder:
        tiny, tenfold = Path(folder, "tiny.jsonl.gz"), Path(folder, "tenfold.jsonl.gz")
        tiny.write_bytes(gzip.compress(b'{"text": "a few words"}'))
        tenfold.write_bytes(path.read_bytes() * 10)  # gzip files can be joined end to end
        (seconds, memory), (more_seconds, more_memory) = (
            in_new_process(cost, file, tiny) for file in (path, tenfold)
        )
    print(
        f"  ten copies: {more_seconds:.1f} s ({more_seconds / seconds:.1f}x), "
        f"{more_memory:.2f} GB ({more_memory / memory:.1f}x)"
    )
