"""What every input can do."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from topicplate.corpus.corpus import Corpus


@dataclass(frozen=True)
class Input:
    is_predicted: ClassVar[bool] = False  # and so is not read from new documents

    @property
    def columns(self) -> list[str]:
        """Those of the metadata that it reads."""
        return []

    def learn(self, corpus: Corpus) -> Self:
        """A copy that has learned from the training documents."""
        raise NotImplementedError

    def encode(self, metadata: pd.DataFrame) -> np.ndarray | None:
        """The entry of `data.covariates`, with a row for each document."""
        return None

    def blank(self, num_documents: int) -> np.ndarray:
        """What stands in for an input that is predicted."""
        raise NotImplementedError

    def example(self, num_documents: int) -> dict[str, Any]:
        """Made-up columns, on which a model can be drawn, simulated or validated."""
        return {}
