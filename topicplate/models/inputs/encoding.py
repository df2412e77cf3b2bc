"""All of a model's inputs, once they have learned from a corpus."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from topicplate.corpus.columns import fold
from topicplate.corpus.corpus import Corpus
from topicplate.corpus.counting import numbered
from topicplate.errors import InputError
from topicplate.models.inputs import cells
from topicplate.models.inputs.base import Input
from topicplate.models.inputs.columns import Labels, Members, Response, Slices
from topicplate.models.inputs.formula import Formula
from topicplate.models.inputs.seeds import Seeds

# A saved file can name these and nothing else.
KINDS = {kind.__name__: kind for kind in (Formula, Labels, Members, Response, Seeds, Slices)}


@dataclass(frozen=True)
class Encoding:
    """`data.encoding[name]` is the learned input whose array is `data.covariates[name]`."""

    inputs: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def learn(cls, model: Any, corpus: Corpus) -> Encoding:
        return cls(tuple((name, given.learn(corpus)) for name, given in inputs_of(model).items()))

    @classmethod
    def from_saved(cls, saved: Mapping[str, Mapping[str, Any]]) -> Encoding:
        try:
            return cls(tuple((n, KINDS[s["kind"]](**s["fields"])) for n, s in saved.items()))
        except (KeyError, TypeError) as error:
            raise InputError(f"the model's saved inputs are damaged ({error!r})") from None

    def saved(self) -> dict[str, dict[str, Any]]:
        return {n: {"kind": type(i).__name__, "fields": asdict(i)} for n, i in self.inputs}

    def __getitem__(self, name: str) -> Any:
        return dict(self.inputs)[name]

    def of_kind[T](self, kind: type[T]) -> dict[str, T]:
        return {name: given for name, given in self.inputs if isinstance(given, kind)}

    def columns_read(self) -> tuple[str, ...]:
        return tuple(column for _, given in self.inputs for column in given.columns)

    def columns(self, metadata: pd.DataFrame) -> dict[str, np.ndarray]:
        """The columns that formulas and slices read, as arrays that can be saved."""
        times = (slices.column for slices in self.of_kind(Slices).values())
        columns = {name: np.array(cells.numbers(cells.column_of(metadata, name))) for name in times}
        for formula in self.of_kind(Formula).values():
            columns |= formula.read(metadata)
        return columns

    def covariates(self, metadata: pd.DataFrame, is_new: bool = False) -> dict[str, np.ndarray]:
        """A model that lists no inputs gets the numeric columns as they are."""
        if not self.inputs:
            return numeric_columns(metadata)
        arrays = {
            name: i.blank(len(metadata)) if is_new and i.is_predicted else i.encode(metadata)
            for name, i in self.inputs
        }
        return {name: array for name, array in arrays.items() if array is not None}


def inputs_of(model: Any) -> dict[str, Input]:
    inputs = getattr(model, "inputs", {})
    if not isinstance(inputs, dict) or any(type(i) not in KINDS.values() for i in inputs.values()):
        raise InputError(f"a model's inputs must be a dict of {', '.join(KINDS)}; not {inputs!r}")
    return inputs


def blank_corpus(model: Any, num_documents: int, vocabulary_size: int, metadata: Any) -> Corpus:
    """Documents with no words yet. The seeds and columns that the model needs are made up."""
    inputs, numbers = inputs_of(model).values(), numbered(vocabulary_size)
    seeds = _seed_words(model)
    vocabulary = numbers if set(seeds) <= set(numbers) else tuple(dict.fromkeys([*seeds, *numbers]))
    if len(seeds) > vocabulary_size:
        raise InputError(f"vocabulary_size must be at least that of the {len(seeds)} seeds")
    empty = sp.csr_array((num_documents, vocabulary_size))
    corpus = Corpus.from_counts(empty, vocabulary[:vocabulary_size], metadata=metadata)
    examples = {name: v for given in inputs for name, v in given.example(num_documents).items()}
    present = set(map(fold, corpus.metadata))
    absent = {name: values for name, values in examples.items() if fold(name) not in present}
    return Corpus(corpus.counts, corpus.vocabulary, corpus.ids, corpus.metadata.assign(**absent))


def vocabulary_for(model: Any, usual: int) -> int:
    """A size of vocabulary that the model's own settings allow."""
    if isinstance(eta := getattr(model, "eta", None), tuple):
        return len(eta)
    return max(usual, len(_seed_words(model)))


def _seed_words(model: Any) -> list[str]:
    seeds = (given for given in inputs_of(model).values() if isinstance(given, Seeds))
    return list(dict.fromkeys(word for given in seeds for word in given.words))


def numeric_columns(metadata: pd.DataFrame) -> dict[str, np.ndarray]:
    """Integers stay integers, so that they can index; a missing value is NaN."""

    def array(column: pd.Series) -> np.ndarray:
        is_index = column.dtype.kind in "biu" and not column.hasnans and abs(column).max() < 2**31
        return column.to_numpy(np.int32) if is_index else column.to_numpy(float, na_value=np.nan)

    return {
        str(name): array(column) for name, column in metadata.items() if column.dtype.kind in "biuf"
    }
