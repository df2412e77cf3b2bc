"""Topic models as NumPyro programs, with fast exact inference in JAX.

Each name loads its module when first used, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "corpus.corpus": ["Corpus"],
    "corpus.read": ["read_corpus", "read_tuples"],
    "corpus.state_of_the_union": ["state_of_the_union"],
    "corpus.store": ["Store"],
    "corpus.tuples": ["Tuples"],
    "corpus.write": ["write_corpus"],
    "diagnostics.coherence": ["coherence"],
    "diagnostics.convergence": ["diagnose"],
    "diagnostics.effects": ["effects"],
    "diagnostics.heldout": ["heldout", "perplexity"],
    "diagnostics.predictive": ["predictive_check"],
    "diagnostics.selection": ["select"],
    "diagnostics.words": ["diversity", "exclusivity", "ranked_words"],
    "errors": ["InputError", "TopicplateWarning"],
    "inference.dirichlet": ["Dirichlets"],
    "inference.drivers.processes": ["connect"],
    "inference.drivers.protocol": ["Optimiser", "Sampler"],
    "inference.methods.cvb0": ["CVB0"],
    "inference.methods.em": ["EM"],
    "inference.methods.gibbs": ["CollapsedGibbs"],
    "inference.methods.mcmc_kernel": ["GibbsKernel"],
    "inference.methods.nuts": ["NUTS"],
    "inference.methods.partial_gibbs": ["PartiallyCollapsedGibbs"],
    "inference.methods.svi": ["SVI"],
    "inference.methods.variational": ["VariationalBayes"],
    "inference.structure.record": ["Structure"],
    "inference.structure.views": ["collapsed", "summed_out"],
    "models.aspect": ["AspectModel"],
    "models.author": ["AuthorLDA"],
    "models.correlated": ["CorrelatedLDA"],
    "models.covariate": ["CovariateLDA"],
    "models.dynamic": ["DynamicLDA"],
    "models.labeled": ["LabeledLDA"],
    "models.prodlda": ["ProdLDA"],
    "models.seeded": ["SeededLDA"],
    "models.supervised": ["SupervisedLDA"],
    "models.inputs.columns": ["Labels", "Members", "Response", "Slices"],
    "models.inputs.formula": ["Formula"],
    "models.inputs.seeds": ["Seeds"],
    "models.data": ["Data"],
    "models.distributions": ["IndexedCategorical"],
    "models.lda": ["LDA"],
    "models.plsa": ["PLSA"],
    "models.priors": ["learned"],
    "models.simulate": ["simulate"],
    "models.unigrams": ["MixtureOfUnigrams", "Unigram"],
    "report.diagram": ["render"],
    "report.page": ["write_report"],
    "report.plots": ["plot_map", "plot_traces", "plot_words"],
    "results.alignment": ["align", "align_draws"],
    "results.aspects": ["AspectFit", "Aspects"],
    "results.checkpoint": ["Interrupted"],
    "results.fit": ["Fit"],
    "results.fitting": ["fit", "update"],
    "results.loading": ["load"],
    "results.lsa": ["lsa"],
    "results.search": ["search"],
    "results.space": ["LatentSpace"],
    "validation.validate": ["validate"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
