"""Has it converged?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy import arviz as az

from topicplate.diagnostics.replication import replication
from topicplate.inference.drivers.schedule import ROUND
from topicplate.inference.drivers.summary import TRACKED
from topicplate.inference.labels import overlap, partners
from topicplate.results.alignment import require_fit
from topicplate.results.display import printable
from topicplate.results.export import SCALARS
from topicplate.results.fit import Fit

FEWEST_DRAWS = 20  # in each chain
MAX_R_HAT = 1.05  # for the median over the top words' probabilities
MAX_SCALAR_R_HAT = 1.1  # for one quantity, whose estimate from a few dozen draws is noisy
FEWEST_EFFECTIVE = 20  # draws, in all the chains
STEEP = 0.02  # nats per token, gained from the first half of the draws to the second
DOUBTFUL = ("splits", "merges", "differs")


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """`verdict` is "converged", "label switching", "different modes", "too short" or "one run"."""

    verdict: str
    advice: str
    topics: pd.DataFrame
    r_hat: dict[str, float]  # the median for each variable; empty for an optimiser
    ess: dict[str, float]

    @property
    def reportable(self) -> list[int]:
        """The topics that every other run found too."""
        return self.topics.index[self.topics["status"] == "replicates"].tolist()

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
    r_hat: dict[str, np.ndarray] = {}
    ess: dict[str, np.ndarray] = {}
    if fit.has_chains and fit.draws["topic_share"].shape[1] >= 8:
        r_hat, ess = _mixing(fit)
        topics["r_hat"] = _median(r_hat["top_word_probability"], 1)
        topics["ess"] = _median(ess["top_word_probability"], 1)
    topics["words"] = [" ".join(words) for words in fit.top_words(5)]
    medians = [{name: float(_median(a)) for name, a in figures.items()} for figures in (r_hat, ess)]
    status = topics["status"]
    judged = (
        _judge_chains(fit, status, *medians) if fit.has_chains else _judge_restarts(fit, status)
    )
    return Diagnosis(*judged, topics, *medians)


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


def _judge_chains(
    fit: Fit, status: pd.Series, r_hat: dict[str, float], ess: dict[str, float]
) -> tuple[str, str]:
    trace, longer = fit.traces[next(n for n in SCALARS if n in fit.traces)], _longer(fit)
    if trace.shape[1] < FEWEST_DRAWS:
        return "too short", f"{trace.shape[1]} draws a chain cannot show convergence; {longer}"
    early, late = np.array_split(trace, 2, axis=1)
    gain, is_agreed = np.mean(late.mean(1) - early.mean(1)), not status.isin(DOUBTFUL).any()
    is_climbing = gain > 1.5 * late.std(1).mean()
    if is_climbing and (is_agreed or gain > STEEP * fit.document_lengths.sum()):
        return "too short", f"the chains are still climbing; {longer}"
    unmixed = [
        name
        for name in r_hat
        if r_hat[name] > (MAX_R_HAT if name == "top_word_probability" else MAX_SCALAR_R_HAT)
        or ess[name] < FEWEST_EFFECTIVE
    ]
    doubts = {
        name: f"{name} has R-hat {r_hat[name]:.2f} and ESS {ess[name]:.0f}" for name in unmixed
    }
    if diverging := int(fit.traces.get("diverging", np.zeros(0)).sum()):
        return "too short", f"{diverging} NUTS moves diverged; reparameterise, or {longer}"
    if not is_agreed:
        sites = "; ".join(doubts[name] for name in doubts if name not in (*TRACKED, *SCALARS))
        also = f" Do not rely on the other parameters yet: {sites}." * bool(sites)
        also += " The chains are also still climbing." * bool(is_climbing)
        also += f" For a longer run, {longer}" * bool(also or fit.converged is False)
        return "different modes", _about_modes(status, "chains") + also
    if unmixed or fit.converged is False:
        why = "; ".join(doubts.values()) or "the chains had not settled"
        return "too short", f"the topics are alike, but {why}; {longer}"
    if len(trace) == 1:
        return (
            "one run",
            "the chain is steady, but it takes two to show other modes; raise num_chains.",
        )
    orders = (partners(overlap(fit.topic_word, topics)) for topics in fit.chain_topic_word)
    if any((order != np.arange(fit.num_topics)).any() for order in orders):
        return (
            "label switching",
            f"the chains agree and only number the topics differently; {_to_report(status)}",
        )
    return "converged", f"the chains agree; {_to_report(status)}"


def _judge_restarts(fit: Fit, status: pd.Series) -> tuple[str, str]:
    if not fit.converged:
        return "too short", "the objective had not settled; raise max_iter."
    if len(fit.chain_topic_word) == 1:
        return "one run", "it settled, but it takes two runs to compare; raise num_restarts."
    if status.isin(DOUBTFUL).any():
        return "different modes", _about_modes(status, "restarts")
    return "converged", f"the restarts find the same topics; {_to_report(status)}"


def _longer(fit: Fit) -> str:
    """Four times the steps halve the error of an average."""
    settings, draws = fit.method_settings.arguments, fit.draws["topic_share"].shape[1]
    if "thinning" not in settings:
        return "raise num_warmup and num_samples."
    steps = max(4 * draws, 2 * FEWEST_DRAWS) * settings["thinning"]
    warmup = settings["num_warmup"] or ROUND * np.shape(fit.traces.get("warmup_log_joint", [[]]))[1]
    return f"fit again with num_warmup={max(2 * warmup, steps // 2)} and num_samples={steps}."


def _about_modes(status: pd.Series, runs: str) -> str:
    doubtful = status.index[status.isin(DOUBTFUL)]
    found = f"the {runs} disagree on {len(doubtful)} of {len(status)} topics ({_listed(doubtful)})"
    if 2 * len(doubtful) <= len(status):
        return f"{found}; {_to_report(status)}"
    return f"{found}; {_to_report(status)} Use `select` to see if another number does better."


def _to_report(status: pd.Series) -> str:
    num_sound, empty = (status == "replicates").sum(), status.index[status == "empty"]
    advice = f"report the {num_sound} that replicate." if num_sound else "report none of them."
    advice = "report them all." if num_sound == len(status) else advice
    if empty.empty:
        return advice
    enough = len(status) - len(empty)
    return f"{advice} Some are empty ({_listed(empty)}), so {enough} topics would do."


def _listed(topics: pd.Index) -> str:
    return ", ".join(map(str, topics[:12])) + ", ..." * (len(topics) > 12)
