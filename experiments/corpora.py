"""The public corpora that experiments use. docs/performance.md says where to get them."""

from functools import cached_property

import topicplate as tp


class Corpora:
    def __init__(self, folder):
        self.folder = folder

    @cached_property
    def ap(self):
        return tp.read_corpus(self.folder / "ap/ap.dat")

    @cached_property
    def posts(self):
        return tp.read_corpus(self.folder / "20ng/20news-bydate.jsonl.gz")

    @cached_property
    def newsgroups(self):
        """Counted by scikit-learn, so that the comparison owes nothing to our preprocessing."""
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(
            stop_words="english", token_pattern=r"\b[a-zA-Z]{3,}\b", min_df=5, max_df=0.5
        )
        return tp.Corpus.from_counts(counter.fit_transform(self.posts.texts), counter.vocabulary_)

    def both(self):
        return {"AP": self.ap, "20NG": self.newsgroups}.items()
