"""The corpus: counts of words in documents, with what is known about both."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.columns import find_id_column, find_text_column, other_columns
from topicplate.corpus.counting import (
    Tokens,
    checked_matrix,
    checked_table,
    describe_cell,
    matrix_of_bags,
    number_words,
    numbered,
    positions,
)
from topicplate.corpus.limits import Dropped, default_min_df, dropped, within_limits
from topicplate.corpus.text import Preprocessing, Tokenizer, is_missing
from topicplate.errors import InputError, require_number, require_seed


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as non-negative weights of words. Build one with a `from_` method.

    Row i of `counts`, `ids` and `metadata` is document i of the input, even if it is empty.
    """

    counts: sp.csr_array
    vocabulary: tuple[str, ...]
    ids: tuple[str, ...]
    metadata: pd.DataFrame
    tokens: Tokens | None = None
    texts: tuple[str, ...] | None = None
    preprocessing: Preprocessing | None = None
    # Each word's number in the bags or the table given, if not its place; -1 if it came with none.
    word_numbers: np.ndarray | None = None
    dropped: tuple[Dropped, ...] = ()

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        *,
        ids: Iterable[Any] | None = None,
        metadata: Any = None,
        stop_words: str | Iterable[str] | None = "english",
        lowercase: bool = True,
        min_length: int | None = None,
        ngrams: int = 1,
        tokenizer: Tokenizer | None = None,
        min_df: float | None = None,
        max_df: float | None = None,
        max_words: int | None = None,
    ) -> Corpus:
        """Split raw texts into words, and drop stop words, rare words and boilerplate.

        `stop_words` is a language, a list of words and languages' names, or None. `ngrams=2`
        counts pairs of words too. `tokenizer` is your own function from a text to its words.
        Without one, single letters are dropped unless you set `min_length`. The limits are those
        of `filter`. Unless set, `min_df` is 5 from 1,000 documents up and 2 from 100 up.
        """
        preprocessing = Preprocessing.choose(stop_words, lowercase, min_length, ngrams, tokenizer)
        corpus = cls._from_texts(texts, preprocessing, ids, metadata)
        return corpus._within_text_limits(min_df, max_df, max_words)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        text_column: str | None = None,
        id_column: str | None = None,
        **options: Any,
    ) -> Corpus:
        """Take a data frame with a column of texts. `options` are those of `from_texts`.

        The ids are the column `id_column` or "id", or else the index. The rest is the metadata.
        """
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"expected a pandas DataFrame, not {type(frame).__name__}")
        text_name = find_text_column("the frame", frame, text_column)
        id_name = find_id_column("the frame", frame, id_column)
        ids = frame.index if id_name is None else frame[id_name]
        metadata = other_columns(frame, text_name, id_name)
        return cls.from_texts(frame[text_name], ids=ids, metadata=metadata, **options)

    @classmethod
    def from_bags(
        cls,
        bags: Iterable[Iterable[tuple[int, float]]],
        vocabulary: Iterable[str] | Mapping[Any, Any] | None = None,
        **options: Any,
    ) -> Corpus:
        """Take gensim's lists of (word's number, count), and its Dictionary or a list of words.

        `options` are those of `from_counts`.
        """
        words = None if vocabulary is None else _in_order(vocabulary)
        matrix = matrix_of_bags(bags, None if words is None else len(words))
        return cls.from_counts(matrix, words, **options)

    @classmethod
    def from_tokens(
        cls,
        documents: Iterable[Iterable[str]],
        *,
        ids: Iterable[Any] | None = None,
        metadata: Any = None,
        **limits: Any,
    ) -> Corpus:
        """Count lists of words as they are, without None, NaN or "". `limits` go to `filter`."""
        tokens, words = number_words(_token_lists(documents))
        names = ["" if is_missing(word) else str(word) for word in words]
        corpus = cls._from_numbers(tokens, names, sorted(set(names) - {""}), ids, metadata)
        return corpus.filter(**limits) if limits else corpus

    @classmethod
    def from_counts(
        cls,
        matrix: Any,
        vocabulary: Iterable[str] | Mapping[str, int] | None = None,
        *,
        ids: Iterable[Any] | None = None,
        metadata: Any = None,
        **limits: Any,
    ) -> Corpus:
        """Take a sparse or dense table of documents by words. `limits` go to `filter`."""
        corpus = cls._from_matrix(matrix, vocabulary, ids, metadata, signed=False)
        return corpus.filter(**limits) if limits else corpus

    @classmethod
    def _from_matrix(
        cls, matrix: Any, vocabulary: Any, ids: Any, metadata: Any, signed: bool
    ) -> Corpus:
        if isinstance(matrix, pd.DataFrame):
            vocabulary = matrix.columns if vocabulary is None else vocabulary
            ids = matrix.index if ids is None else ids
        counts = checked_matrix(matrix, signed=signed)
        words = _checked_vocabulary(vocabulary, counts.shape[1])
        return cls(counts, words, *_checked_documents(counts.shape[0], ids, metadata))

    @classmethod
    def _from_texts(
        cls, texts: Iterable[str], preprocessing: Preprocessing, ids: Any, metadata: Any
    ) -> Corpus:
        texts = checked_texts(texts)
        tokens, words = number_words(map(preprocessing.split, texts))
        is_kept = np.fromiter(map(preprocessing.keeps, words), bool)
        is_stopped = ~is_kept
        is_stopped[~is_kept] = list(map(preprocessing.is_stop_word, compress(words, ~is_kept)))
        kinds = {"stop words": is_stopped, "numbers and short words": ~is_kept & ~is_stopped}
        lost = dropped(kinds, words, np.bincount(tokens.words, minlength=len(words)))
        corpus = cls._from_numbers(tokens, words, sorted(compress(words, is_kept)), ids, metadata)
        return replace(corpus, texts=texts, preprocessing=preprocessing, dropped=lost)

    @classmethod
    def _from_numbers(
        cls, tokens: Tokens, words: list[str], vocabulary: list[str], ids: Any, metadata: Any
    ) -> Corpus:
        tokens = tokens.renumber(positions(words, vocabulary))
        ids, metadata = _checked_documents(len(tokens.offsets) - 1, ids, metadata)
        counts, numbers = tokens.count(len(vocabulary)), np.full(len(vocabulary), -1)
        return cls(counts, tuple(vocabulary), ids, metadata, tokens, word_numbers=numbers)

    def _within_text_limits(
        self, min_df: float | None, max_df: float | None, max_words: int | None
    ) -> Corpus:
        return self.filter(
            min_df=default_min_df(len(self)) if min_df is None else min_df,
            max_df=max_df,
            max_words=max_words,
        )

    def __len__(self) -> int:
        return self.counts.shape[0]

    def __repr__(self) -> str:
        empty = len(self.empty_documents)
        return (
            f"Corpus({len(self):,} documents, {len(self.vocabulary):,} words, "
            f"{self.counts.sum():,.0f} tokens{f', {empty:,} empty documents' if empty else ''})"
        )

    def __str__(self) -> str:
        return "\n  ".join([repr(self), *map(str, self.dropped)])

    def __getitem__(self, documents: Any) -> Corpus:
        """Select documents by a slice, a mask or their positions. The vocabulary stays."""
        rows = np.atleast_1d(np.arange(len(self))[documents])
        return replace(
            self,
            counts=self.counts[rows],
            ids=tuple(self.ids[row] for row in rows),
            metadata=self.metadata.iloc[rows].reset_index(drop=True),
            tokens=self.tokens and self.tokens.select(rows),
            texts=self.texts and tuple(self.texts[row] for row in rows),
            dropped=(),
        )

    @property
    def empty_documents(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.counts.indptr) == 0)

    def lengths(self) -> np.ndarray:
        return abs(self.counts).sum(1)

    def digest(self) -> str:
        """A fingerprint of the counts, by which a fit knows its training documents."""
        digest = hashlib.sha256()
        for part in self.counts.indptr, self.counts.indices, self.counts.data:
            digest.update(part.astype(np.float64))
        return digest.hexdigest()

    def split(self, test_share: float = 0.1, *, seed: int = 0) -> tuple[Corpus, Corpus]:
        """Deal the documents at random into (train, test), each in its original order."""
        require_number("test_share", test_share, 0, 1)
        require_seed(seed)
        size = max(round(test_share * len(self)), 1)
        if test_share == 0 or size >= len(self):
            raise InputError(f"a share of {test_share} of {len(self)} documents empties one side")
        is_test = np.random.default_rng(seed).permutation(len(self)) < size
        return self[~is_test], self[is_test]

    def filter(
        self, *, min_df: float = 0, max_df: float | None = 1.0, max_words: int | None = None
    ) -> Corpus:
        """Keep the words found in `min_df` to `max_df` documents, then the most frequent.

        An int is a number of documents, and a float is a share of them. `max_df=None` drops only
        boilerplate: words that come about once in nearly every document.
        """
        frequency = np.bincount(self.counts.indices, minlength=len(self.vocabulary))
        keep, lost = within_limits(
            self.vocabulary, frequency, self.counts.sum(0), len(self), min_df, max_df, max_words
        )
        new_index = np.where(keep, np.cumsum(keep) - 1, -1)
        kept = self._renumbered(new_index, tuple(compress(self.vocabulary, keep)))
        numbers = np.flatnonzero(keep) if self.word_numbers is None else self.word_numbers[keep]
        return replace(kept, word_numbers=numbers, dropped=self.dropped + lost)

    def with_vocabulary(self, vocabulary: Sequence[str]) -> Corpus:
        """Match words by name to another vocabulary. Those that it lacks are dropped."""
        vocabulary = _checked_vocabulary(vocabulary, len(vocabulary))
        if vocabulary == self.vocabulary:
            return self
        return self._renumbered(positions(self.vocabulary, vocabulary), vocabulary)

    def _renumbered(self, new_index: np.ndarray, vocabulary: tuple[str, ...]) -> Corpus:
        """Give word w the number `new_index[w]`, and drop it where that is negative."""
        columns = new_index.astype(np.int32)[self.counts.indices]
        known = np.flatnonzero(columns >= 0)
        cells = self.counts.data[known], columns[known], np.searchsorted(known, self.counts.indptr)
        counts = sp.csr_array(cells, (len(self), len(vocabulary)))
        counts.sort_indices()
        tokens, numbers = (
            self.tokens and self.tokens.renumber(new_index),
            np.full(len(vocabulary), -1),
        )
        return replace(
            self, counts=counts, vocabulary=vocabulary, tokens=tokens, word_numbers=numbers
        )

    def require_words(self) -> None:
        if self.counts.nnz == 0:
            hint = "; stop_words, min_length, min_df or max_df may have removed them all"
            raise InputError(
                f"the corpus is empty: its {len(self):,} documents hold no words"
                + (hint if self.texts and any(self.texts) else "")
            )

    def require_whole_counts(self, user: str) -> None:
        fractional = self.counts.data != np.rint(self.counts.data)
        if fractional.any():
            entry = fractional.argmax()
            raise InputError(
                f"{user} needs whole counts, but that of {describe_cell(self.counts, entry)} is "
                f"fractional ({self.counts.data[entry]:g}); if these are tf-idf weights, pass "
                "the raw counts"
            )


def checked_texts(texts: Iterable[str]) -> tuple[str, ...]:
    if isinstance(texts, str | Mapping | pd.DataFrame):
        raise InputError(f"expected a list of texts, not one {type(texts).__name__}")
    checked = []
    for row, text in enumerate(texts):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise InputError(f"document {row} is {type(text).__name__}, not text")
        checked.append(text if isinstance(text, str) else "")  # a missing text is an empty one
    return tuple(checked)


def _token_lists(documents: Iterable[Iterable[str]]) -> Iterator[Iterable[str]]:
    for row, document in enumerate(documents):
        if isinstance(document, str | Mapping) or not isinstance(document, Iterable):
            raise InputError(
                f"document {row} is {type(document).__name__}, not a list of words; "
                "raw texts go to Corpus.from_texts"
            )
        yield document


def _in_order(vocabulary: Iterable[Any]) -> tuple[str, ...]:
    if isinstance(vocabulary, Mapping):
        # scikit-learn's vocabulary_ takes words to numbers, and gensim's Dictionary the reverse.
        is_reversed = all(isinstance(word, str) for word in vocabulary.values())
        words = dict(vocabulary) if is_reversed else {n: word for word, n in vocabulary.items()}
        if words.keys() != set(range(len(vocabulary))):
            raise InputError("a vocabulary given as a mapping must number its words 0, 1, 2, ...")
        vocabulary = [words[number] for number in range(len(words))]
    return tuple(map(str, vocabulary))


def _checked_vocabulary(vocabulary: Any, size: int) -> tuple[str, ...]:
    if vocabulary is None:
        return numbered(size)
    words = _in_order(vocabulary)
    if len(words) != size:
        raise InputError(f"the vocabulary has {len(words):,} words for {size:,} columns of counts")
    if len(set(words)) < size:
        raise InputError(f"the vocabulary repeats {Counter(words).most_common(1)[0][0]!r}")
    return words


def _checked_documents(size: int, ids: Any, metadata: Any) -> tuple[tuple[str, ...], pd.DataFrame]:
    if size == 0:
        raise InputError("the corpus is empty: it has no documents")
    ids = numbered(size) if ids is None else tuple(map(str, ids))
    table = pd.DataFrame(index=range(size)) if metadata is None else checked_table(metadata)
    for name, length in {"ids": len(ids), "metadata": len(table)}.items():
        if length != size:
            raise InputError(f"{name} has {length:,} rows for {size:,} documents")
    return ids, table.reset_index(drop=True)
