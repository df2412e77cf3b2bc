"""The public corpora that experiments use. docs/performance.md says where to get them."""

import re
from functools import cached_property

import numpy as np

import topicplate as tp

RETRIEVAL = {  # documents, queries, judgements, and the judgements' column of documents
    "MED": ("MED.ALL", "MED.QRY", "MED.REL", 2),
    "CRAN": ("cran.all.1400", "cran.qry", "cranqrel", 1),
    "CACM": ("cacm.all", "query.text", "qrels.text", 1),
    "CISI": ("CISI.ALL", "CISI.QRY", "CISI.REL", 1),
}


class Corpora:
    def __init__(self, folder):
        self.folder = folder

    @cached_property
    def ap(self):
        return tp.read_corpus(self.folder / "ap/ap.dat")

    @cached_property
    def kos(self):
        folder = self.folder / "kos"
        return tp.read_corpus(folder / "docword.kos.txt.gz", vocabulary=folder / "vocab.kos.txt")

    @cached_property
    def poliblog(self):
        folder = self.folder / "poliblog5k"
        return tp.read_corpus(folder / "poliblog5k.ldac.gz", metadata=folder / "meta.csv")

    @cached_property
    def posts(self):
        return tp.read_corpus(self.folder / "20ng/20news-bydate.jsonl.gz")

    @cached_property
    def newsgroups(self):
        return _counted(self.posts.texts)

    @cached_property
    def subjects(self):
        """20NG's subject lines: short texts, of about three words."""
        lines = (re.search(r"Subject: ([^\t\n]*)", text) for text in self.posts.texts)
        corpus = _counted([line[1] for line in lines if line])
        return corpus[corpus.lengths() > 0]

    def five(self):
        others = {"KOS": self.kos, "poliblog5k": self.poliblog, "subjects": self.subjects}
        return (dict(self.both()) | others).items()

    def both(self):
        return {"AP": self.ap, "20NG": self.newsgroups}.items()

    def retrieval(self, name):
        """A SMART collection: its corpus, its judged queries, and which documents are relevant."""
        documents, queries, judgements, column = RETRIEVAL[name]
        folder = self.folder / "retrieval" / name.lower()
        corpus = tp.read_corpus(folder / documents, format="smart", min_df=2)
        queries = tp.read_corpus(folder / queries, format="smart").texts
        pairs = np.loadtxt(folder / judgements)
        pairs = pairs[pairs[:, 2] >= 0][:, [0, column]].astype(int) - 1  # CRAN has a grade of -1
        relevant = np.zeros((len(queries), len(corpus)), bool)
        relevant[*pairs.T] = True
        judged = np.flatnonzero(relevant.any(1))
        return corpus, [queries[i] for i in judged], relevant[judged]


def _counted(texts):
    """By scikit-learn, so that a comparison owes nothing to our preprocessing."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(
        stop_words="english", token_pattern=r"\b[a-zA-Z]{3,}\b", min_df=5, max_df=0.5
    )
    return tp.Corpus.from_counts(counter.fit_transform(texts), counter.vocabulary_)
