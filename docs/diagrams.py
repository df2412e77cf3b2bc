"""Redraw the variants' plate diagrams: python docs/diagrams.py"""

from pathlib import Path

import matplotlib

import topicplate as tp

MODELS = {
    "seeded": tp.SeededLDA(2, [["word"]]),
    "labeled": tp.LabeledLDA("labels"),
    "covariate": tp.CovariateLDA(2, "~ x"),
    "correlated": tp.CorrelatedLDA(2, "~ x"),
    "supervised": tp.SupervisedLDA(2, "y"),
    "author": tp.AuthorLDA(2, "authors"),
    "dynamic": tp.DynamicLDA(2, "time"),
    "prodlda": tp.ProdLDA(2),
}
matplotlib.rcParams["svg.hashsalt"] = ""  # the same ids each time
for name, model in MODELS.items():
    tp.render(model, Path(__file__).parent / "diagrams" / f"{name}.svg")
