"""Columns of metadata as groups of documents, such as the speeches that passages come from."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from topicplate.models.inputs import cells

EXCEPTIONS = 0.1  # a member who changes party must not hide that members have parties


def groups_of(column: pd.Series) -> np.ndarray:
    """Each document's group, numbered from 0. A document with no value is a group of its own."""
    if not cells.is_numeric(column):
        column = column.astype(object).map(lambda cell: cells.name_of(cell) or None)
    groups = pd.factorize(column)[0]
    is_alone = groups < 0
    groups[is_alone] = groups.max() + 1 + np.arange(is_alone.sum())
    return groups.astype(np.int32)


def groupings(metadata: pd.DataFrame, covariates: Iterable[str]) -> dict[str, np.ndarray]:
    """The groups of each column within whose groups one of the covariates is constant."""
    inner = [groups_of(cells.column_of(metadata, name)) for name in covariates]
    columns = ((str(name), groups_of(column)) for name, column in metadata.items() if inner)
    return {
        name: groups
        for name, groups in columns
        if groups.max() + 1 < len(groups) and any(decides(groups, values) for values in inner)
    }


def decides(groups: np.ndarray, values: np.ndarray) -> bool:
    """Whether a document's group tells its value, by Goodman and Kruskal's lambda."""
    sizes = pd.Series(values).groupby([groups, values], sort=False).size()
    misses = len(values) - sizes.groupby(level=0).max().sum()
    return bool(misses <= EXCEPTIONS * (len(values) - np.bincount(values).max()))
