"""What `validate` returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
lazy from matplotlib.figure import Figure
lazy from scipy.stats import binom

from topicplate.errors import InputError

FALSE_ALARM = 0.005  # the chance that a correct sampler fails any check
NUM_CHECKS = 5


class Check(NamedTuple):
    name: str
    p_value: float | None  # corrected for the check's own statistics; None if it was skipped
    note: str

    @property
    def failed(self) -> bool:
        return self.p_value is not None and not self.p_value >= FALSE_ALARM / NUM_CHECKS

    @classmethod
    def worst(cls, name: str, p_values: dict[str, float]) -> Check:
        """Bonferroni's correction of the least of several p-values."""
        found = {key: float(np.nan_to_num(p)) for key, p in p_values.items()}
        statistic = min(found, key=found.__getitem__)
        return cls(name, min(found[statistic] * len(found), 1), f"worst on {statistic}")


@dataclass(frozen=True, repr=False)
class Validation:
    """The verdict on a sampler."""

    checks: list[Check]
    ranks: dict[str, np.ndarray] = field(default_factory=dict)  # a histogram for each statistic

    @property
    def passed(self) -> bool:
        return not any(check.failed for check in self.checks)

    def plot(self) -> Figure:
        """The calibration's rank histograms, over a band that should hold 99% of the bars."""
        if not self.ranks:
            raise InputError("there are no ranks to plot")
        rows = -(-len(self.ranks) // 3)
        figure = Figure((9, 2.3 * rows), layout="constrained")
        for number, (name, counts) in enumerate(self.ranks.items(), 1):
            axes = figure.add_subplot(rows, 3, number, xlabel="rank of the true value")
            axes.axhspan(*binom.interval(0.99, counts.sum(), 1 / len(counts)), color="0.88")
            axes.bar(range(len(counts)), counts, color="#3b6ea5", width=0.7)
            axes.set_title(name, fontsize=10, parse_math=False)
        return figure

    def __repr__(self) -> str:
        lines = [f"{'check':<22} {'p-value':>8}  result"]
        for check in self.checks:
            verdict = "skipped" if check.p_value is None else "FAILED" if check.failed else "passed"
            p_value = "" if check.p_value is None else f"{check.p_value:.2g}"
            lines.append(f"{check.name:<22} {p_value:>8}  {verdict:<8} {check.note}")
        ending = "passed" if self.passed else "FAILED"
        return "\n".join(
            [*lines, f"{ending}; a correct sampler fails at most {FALSE_ALARM:.1%} of runs"]
        )


@dataclass(frozen=True, repr=False)
class Approximation:
    """How an approximate method's P(w|d) differs from that of NUTS, over all (d, w)."""

    bias: float  # the root mean square error of its mean, in posterior standard deviations
    noise: float  # what `bias` would be from the reference's Monte Carlo error alone
    spread: float  # the median of its standard deviation over the posterior's; 0 for a point

    @property
    def passed(self) -> None:
        """Neither true nor false: the method makes no claim to be exact."""

    def __repr__(self) -> str:
        return (
            "An approximate method: measured against NUTS on P(w|d), not tested for exactness.\n"
            f"bias    {self.bias:.2f} posterior standard deviations (noise {self.noise:.2f})\n"
            f"spread  {self.spread:.2f} of the posterior's"
        )
