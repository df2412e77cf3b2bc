"""What commands read."""

from pathlib import Path
from typing import Any

import topicplate as tp
from topicplate.cli.options import Flags, corpus_options
from topicplate.errors import InputError


def read_documents(file: Path, reading: Flags, **limits: Any) -> Any:
    return tp.read_corpus(file, **corpus_options(reading), **limits)


def load_model_of_documents(path: Path) -> Any:
    result = tp.load(path)
    if not hasattr(result, "read"):
        raise InputError(f"{path} is an aspect model, which takes tuples, not documents")
    return result
