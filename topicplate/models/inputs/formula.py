"""A design matrix from a formula, with no Python evaluated.

formulaic parses the formula and codes its terms. Each factor is computed here, from a column and
a listed transform, and formulaic is told only to look it up.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline
lazy import formulaic
lazy from formulaic.parser import types

from topicplate.corpus.corpus import Corpus
from topicplate.errors import InputError, require_integer, require_memory
from topicplate.models.inputs import cells
from topicplate.models.inputs.base import Input

CALL = re.compile(r"(\w+)\(([\w.]+|`[^`]+`)((?:, \w+=\d{1,3})*)\)")
FUNCTIONS = {"log": np.log, "log1p": np.log1p, "sqrt": np.sqrt}
OPTIONS: dict[str, dict[str, int]] = {"C": {}, "bs": {"df": 5, "degree": 3}}
OPTIONS |= {name: {} for name in FUNCTIONS}
LONGEST = 2000


class Factor(NamedTuple):
    column: str
    transform: str  # empty for the column as it stands
    options: dict[str, int]


@dataclass(frozen=True)
class Formula(Input):
    """Encoded as (D, len(names)), centred, with no intercept: the program supplies that.

    Indicators and splines keep their scale, and other columns get a standard deviation of one.
    `states` has, for each factor, its levels, its knots, or nothing for a plain number.
    """

    text: str
    states: tuple[tuple[Any, ...], ...] = ()
    names: tuple[str, ...] = ()
    centres: tuple[float, ...] = ()
    scales: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        _parse(self.text)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(factor.column for factor in _parse(self.text)[1].values()))

    def levels(self, column: str) -> tuple[str, ...]:
        """The levels of a column that enters as a factor; none for a number."""
        pairs = zip(_parse(self.text)[1].values(), self.states, strict=True)
        return next((s for factor, s in pairs if factor.column == column and _is_levels(s)), ())

    def read(self, metadata: pd.DataFrame) -> dict[str, np.ndarray]:
        """Its columns as they enter: a factor's as names, and the others as numbers."""
        readers = {c: cells.names if self.levels(c) else cells.numbers for c in self.columns}
        return {c: np.array(read(cells.column_of(metadata, c))) for c, read in readers.items()}

    def learn(self, corpus: Corpus) -> Self:
        factors = _parse(self.text)[1]
        learned = replace(self, states=tuple(_state(f, corpus.metadata) for f in factors.values()))
        matrix, names, is_plain = learned._matrix(corpus.metadata)
        deviations = matrix.std(0)
        return replace(
            learned,
            names=names,
            centres=tuple(matrix.mean(0).tolist()),
            scales=tuple(np.where(is_plain & (deviations > 0), deviations, 1).tolist()),
        )

    def encode(self, metadata: pd.DataFrame) -> np.ndarray:
        return (self._matrix(metadata)[0] - self.centres) / self.scales

    def example(self, num_documents: int) -> dict[str, Any]:
        factors = _parse(self.text)[1].values()
        return {
            factor.column: np.arange(num_documents) % 2
            if factor.transform == "C"
            else np.roll(np.linspace(1, 2, num_documents), number * num_documents // len(factors))
            for number, factor in enumerate(factors)
        }

    def _matrix(self, metadata: pd.DataFrame) -> tuple[np.ndarray, tuple[str, ...], np.ndarray]:
        """The columns, their names, and which have a plain number among their factors."""
        terms, factors = _parse(self.text)
        states = dict(zip(factors, self.states, strict=True))
        width = sum(np.prod([len(states.get(f.expr, ())) or 1.0 for f in t.factors]) for t in terms)
        require_memory(
            f"a design matrix of {width:,.0f} columns",
            32 * width * len(metadata),
            "a column of ids or texts is no covariate",
        )
        context = {name: _values(factors[name], state, metadata) for name, state in states.items()}
        rows = pd.DataFrame(index=range(len(metadata)))
        matrix = terms.get_model_matrix(rows, context=context, na_action="ignore")
        is_plain = [
            any(states.get(factor.expr) == () for factor in row.term.factors)
            for row in matrix.model_spec.structure
            for _ in row.columns
        ]
        return (
            matrix.to_numpy(np.float64)[:, 1:],
            tuple(matrix.columns[1:]),
            np.array(is_plain[1:], bool),
        )


def _parse(text: str) -> tuple[Any, dict[str, Factor]]:
    """The terms, in which every factor is a name to look up; and what each name stands for."""
    example = 'a formula is such as "~ party + bs(year, df=5)"'
    if not isinstance(text, str) or len(text) > LONGEST or re.search(r"(\*\*|\^)\s*\d\d", text):
        raise InputError(f"{example}, of at most {LONGEST:,} characters and ninth powers")
    try:
        terms = formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError, RecursionError) as error:
        raise InputError(
            f"cannot read the formula {text!r}: {str(error).splitlines()[0]}"
        ) from None
    if not isinstance(terms, formulaic.SimpleFormula) or "1" not in map(str, terms):
        raise InputError(f"{example}, with no left side and with its intercept; not {text!r}")
    factors = {}
    for factor in (f for term in terms if str(term) != "1" for f in term.factors):
        is_name = factor.eval_method is types.Factor.EvalMethod.LOOKUP
        factors[factor.expr] = Factor(factor.expr, "", {}) if is_name else _call(factor.expr)
    for factor in (f for term in terms if str(term) != "1" for f in term.factors):
        factor.eval_method = "lookup"
    return terms, dict(sorted(factors.items()))


def _call(expression: str) -> Factor:
    match = CALL.fullmatch(expression)
    given = {k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", match[3])} if match else {}
    if not match or match[1] not in OPTIONS or not given.keys() <= OPTIONS[match[1]].keys():
        raise InputError(
            f"a formula cannot compute {expression!r}. It takes columns, C(x), log(x), log1p(x), "
            "sqrt(x) and bs(x, df=5, degree=3); add anything else to the metadata as a column"
        )
    options = OPTIONS[match[1]] | given
    if options:
        require_integer("a spline's degree", options["degree"], 1)
        require_integer("a spline's df", options["df"], options["degree"])
    return Factor(match[2].strip("`"), match[1], options)


def _state(factor: Factor, metadata: pd.DataFrame) -> tuple[Any, ...]:
    column = cells.column_of(metadata, factor.column)
    if factor.transform == "C" or (not factor.transform and not _holds_numbers(column)):
        return cells.levels_of(cells.names(column), column)
    if factor.transform != "bs":
        return ()
    values, degree = cells.numbers(column), factor.options["degree"]
    breaks = np.unique(np.quantile(values, np.linspace(0, 1, factor.options["df"] - degree + 2)))
    if len(breaks) < 2:
        raise InputError(f"column {factor.column!r} is constant, so it has no spline")
    return tuple(np.pad(breaks, degree, "edge").tolist())


def _holds_numbers(column: pd.Series) -> bool:
    """A stray "n/a" among many numbers must be reported, not make each of them a level."""
    if cells.is_numeric(column) or column.dtype.kind == "b" or column.dtype == "category":
        return cells.is_numeric(column)
    names = pd.Series(cells.names(column))
    parsed = pd.to_numeric(names.str.replace(",", "."), errors="coerce")
    is_number = np.isfinite(parsed.to_numpy(float))
    if (0.5 if parsed.nunique() > 20 else 0.9) < is_number.mean() < 1:
        row = is_number.argmin()
        raise InputError(
            f"column {column.name!r} is {names[row][:40]!r}, not a finite number, in row {row}; "
            f"if its values are levels, write C({column.name})"
        )
    return False


def _is_levels(state: tuple[Any, ...]) -> bool:
    return bool(state) and isinstance(state[0], str)


def _values(factor: Factor, state: tuple[Any, ...], metadata: pd.DataFrame) -> Any:
    column = cells.column_of(metadata, factor.column)
    if _is_levels(state):
        places = cells.codes(factor.column, cells.names(column), state)
        return pd.Series(pd.Categorical.from_codes(places, list(state)))
    values = cells.numbers(column)
    if factor.transform == "bs":  # constant beyond the knots, where a polynomial would run away
        inside = values.clip(state[0], state[-1])
        basis = BSpline.design_matrix(inside, state, factor.options["degree"]).toarray()
        return dict(enumerate(basis.T[1:], 1))
    with np.errstate(all="ignore"):
        values = FUNCTIONS.get(factor.transform, np.asarray)(values)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        raise InputError(f"{factor.transform}({factor.column}) is not defined in row {row}")
    return values
