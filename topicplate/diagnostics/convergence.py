"""Has it converged?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy import arviz as az

from topicplate.diagnostics.replication import replication
from topicplate.inference.labels import overlap, partners
from topicplate.results.alignment import require_fit
from topicplate.results.display import printable
from topicplate.results.export import SCALARS
from topicplate.results.fit import Fit

FEWEST_DRAWS = 20  # in each chain
MAX_R_HAT = 1.05  # for the median over the top words' probabilities
MAX_SCALAR_R_HAT = 1.2  # for one quantity, whose estimate from a few dozen draws is noisy
STEEP = 0.02  # nats per token, gained from the first half of the draws to the second


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """`verdict` is "converged", "label switching", "different modes", "too short" or "one run"."""

    verdict: str
    advice: str
    topics: pd.DataFrame
    r_hat: dict[str, float]  # the median for each variable; empty for an optimiser
    ess: dict[str, float]

    def __repr__(self) -> str:
        figures = [f"{n}: R-hat {r:.2f}, ESS {self.ess[n]:.0f}" for n, r in self.r_hat.items()]
        table = self.topics.assign(words=self.topics["words"].map(printable)).dropna(
            axis=1, how="all"
        )
        return "\n".join([f"{self.verdict}: {self.advice}", *figures, table.round(3).to_string()])


def diagnose(fit: Fit) -> Diagnosis:
    """Say whether the chains agree, after aligning their topics, and which topics replicate."""
    require_fit(fit, "diagnose")
    topics = replication(fit)
    unstable = topics.index[
        topics["status"].isin(["splits", "merges", "differs"]) & (topics["note"] != "empty")
    ]
    r_hat: dict[str, np.ndarray] = {}
    ess: dict[str, np.ndarray] = {}
    if fit.has_chains and fit.draws["topic_share"].shape[1] >= 8:
        r_hat, ess = _mixing(fit)
        topics["r_hat"] = _median(r_hat["top_word_probability"], 1)
        topics["ess"] = _median(ess["top_word_probability"], 1)
    topics["words"] = [" ".join(words) for words in fit.top_words(5)]
    medians = [{name: float(_median(a)) for name, a in figures.items()} for figures in (r_hat, ess)]
    judge = _judge_chains if fit.has_chains else _judge_restarts
    return Diagnosis(*judge(fit, list(unstable), medians[0]), topics, medians[0], medians[1])


def _mixing(fit: Fit) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Rank-normalised split R-hat and bulk ESS of the global variables that are aligned."""
    posterior = fit.to_arviz()["posterior"].to_dataset()
    small = [
        name
        for name, variable in posterior.items()
        if variable.ndim == 2
        or name in ("topic_share", "top_word_probability")
        or (name in fit.topic_axes and name in fit.parameters and name != "phi")
    ]
    posterior = posterior[small]
    chains = posterior
    if posterior.sizes["chain"] == 1:  # ArviZ wants two chains: its halves stand in
        half = posterior.sizes["draw"] // 2
        windows = posterior.isel(chain=0, drop=True).coarsen(draw=half, boundary="trim")
        chains = windows.construct(draw=("chain", "step")).drop_vars("draw").rename(step="draw")
    with np.errstate(all="ignore"):
        r_hat, ess = (
            {str(n): a.to_numpy() for n, a in figure.items()}
            for figure in (az.rhat(chains), az.ess(posterior))
        )
    return r_hat, ess


def _median(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """A constant has no R-hat, and is left out."""
    return np.ma.filled(np.ma.median(np.ma.masked_invalid(np.atleast_1d(values)), axis), np.nan)


def _judge_chains(fit: Fit, unstable: list[int], r_hat: dict[str, float]) -> tuple[str, str]:
    name = next(name for name in SCALARS if name in fit.traces)
    trace = fit.traces[name]
    longer = "raise num_warmup and num_samples."
    if trace.shape[1] < FEWEST_DRAWS:
        return "too short", f"{trace.shape[1]} draws a chain cannot show convergence; {longer}"
    early, late = np.array_split(trace, 2, axis=1)
    gain = np.mean(late.mean(1) - early.mean(1))
    is_climbing = gain > 1.5 * late.std(1).mean()
    if is_climbing and (not unstable or gain > STEEP * fit.document_lengths.sum()):
        return "too short", f"the chains are still climbing; {longer}"
    if unstable:
        also = " They are also still climbing." if is_climbing else ""
        return "different modes", _about_modes(fit, unstable, "chains") + also
    diverging = int(fit.traces.get("diverging", np.zeros(0)).sum())
    if diverging:
        return (
            "too short",
            f"{diverging} NUTS moves diverged; lengthen the warm-up or reparameterise.",
        )
    worst_other = max(
        (r for n, r in r_hat.items() if n != "top_word_probability" and not np.isnan(r)), default=1
    )
    if r_hat["top_word_probability"] > MAX_R_HAT or worst_other > MAX_SCALAR_R_HAT:
        return (
            "too short",
            f"the topics are alike, but their probabilities do not yet agree; {longer}",
        )
    if len(trace) == 1:
        return (
            "one run",
            "the chain is steady, but it takes two to show other modes; raise num_chains.",
        )
    orders = (partners(overlap(fit.topic_word, topics)) for topics in fit.chain_topic_word)
    if any((order != np.arange(fit.num_topics)).any() for order in orders):
        return (
            "label switching",
            "the chains agree and only number the topics differently; use the fit.",
        )
    return "converged", "the chains agree; use the fit."


def _judge_restarts(fit: Fit, unstable: list[int], _: dict[str, float]) -> tuple[str, str]:
    if not fit.converged:
        return "too short", "the objective had not settled; raise max_iter."
    if len(fit.chain_topic_word) == 1:
        return "one run", "it settled, but it takes two runs to compare; raise num_restarts."
    if unstable:
        return "different modes", _about_modes(fit, unstable, "restarts")
    return "converged", "the restarts find the same topics; use the fit."


def _about_modes(fit: Fit, unstable: list[int], runs: str) -> str:
    listed = ", ".join(map(str, unstable[:12])) + ", ..." * (len(unstable) > 12)
    return (
        f"the {runs} disagree on {len(unstable)} of {fit.num_topics} topics ({listed}); rely on "
        "those that replicate, or try fewer topics."
    )
