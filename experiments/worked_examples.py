"""LSA's textbook examples: synonyms, a word with two meanings, and compressing an image."""

import numpy as np
import pandas as pd
from matplotlib.cbook import get_sample_data
from matplotlib.figure import Figure
from matplotlib.image import imread

import topicplate as tp

TITLES = [  # the index terms of the nine titles of Deerwester et al. (1990)
    "human interface computer",
    "computer user system response time survey",
    "interface user system EPS",
    "human system system EPS",
    "user response time",
    "trees",
    "trees graph",
    "trees graph minors",
    "survey graph minors",
]
VOYAGES = ["ship ocean voyage", "boat ocean", "ship", "voyage trip", "voyage", "trip"]
BANKS = [
    "bank river water",
    "river water fish",
    "bank fish river",
    "bank loan money",
    "loan money cash",
    "bank cash loan",
]


def corpus_of(lines):
    return tp.Corpus.from_tokens(line.split() for line in lines)


def space_of(lines, rank):
    return tp.lsa(corpus_of(lines), rank, weighting="count")


def listed(values):
    return " ".join(f"{value:.2f}" for value in values)


def run(_):
    titles, voyages, banks = space_of(TITLES, 2), space_of(VOYAGES, 2), space_of(BANKS, 2)
    ship, boat = (row / np.linalg.norm(row) for row in voyages.doc_coordinates[[2, 1]])
    aspects = tp.fit(tp.PLSA(2), corpus_of(BANKS), tp.EM(num_restarts=5), progress=False).aspects
    senses = [aspects.posterior(word="bank", document=document) for document in "03"]
    near = dict(banks.similar_terms("bank"))
    with get_sample_data("grace_hopper.jpg") as file:
        image = imread(file)[:512].mean(2).reshape(32, 16, 32, 16).mean((1, 3))
    pixels = tp.lsa(image, 32, weighting="count")
    rows = {
        "titles: singular values": listed(space_of(TITLES, 9).singular_values),
        "titles: 'human' at rank 2": listed(
            titles.reconstruct()[:, titles.vocabulary.index("human")]
        ),
        "voyages: singular values": listed(space_of(VOYAGES, 5).singular_values),
        "voyages: cosine of 'boat ocean' and 'ship' at rank 2": f"{ship @ boat:.2f}",
        "bank, LSA: cosines with 'river' and 'loan'": listed([near["river"], near["loan"]]),
        "bank, PLSA: its topics beside 'river'": listed(senses[0]),
        "bank, PLSA: its topics beside 'loan'": listed(senses[1]),
    }
    figure = Figure((11, 2.6))
    first, *others = figure.subplots(1, 5)
    first.scatter(*titles.term_coordinates.T, s=8)
    for word in "human", "user", "system", "trees", "graph", "survey":
        first.annotate(word, titles.term_coordinates[titles.vocabulary.index(word)], size=8)
    for axes, rank in zip(others, (2, 5, 10, 32), strict=True):
        axes.imshow(pixels.reconstruct(rank), cmap="gray")
        axes.set(title=f"rank {rank}", xticks=[], yticks=[])
        error = pixels.reconstruction_error(rank) / np.linalg.norm(image)
        rows[f"image at rank {rank}: numbers kept, relative error"] = f"{rank * 65} {error:.2f}"
    return pd.Series(rows, name="found").to_frame(), figure
