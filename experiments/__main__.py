"""Reproduce published results: python -m experiments DATA OUT [NAME ...]

Each experiment is a module whose `run` returns a table and a figure. They are saved in OUT.
"""

import argparse
import warnings
from importlib import import_module
from pathlib import Path

import topicplate as tp
from experiments.corpora import Corpora

NAMES = [
    "worked_examples",
    "retrieval",
    "perplexity",
    "bars",
    "kos",
    "kos_splits",
    "newsgroups",
    "posterior",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora; see docs/performance.md")
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(NAMES))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no experiment is named {unknown.pop()}")
    warnings.simplefilter("ignore", tp.TopicplateWarning)
    arguments.out.mkdir(exist_ok=True)
    for name in arguments.names or NAMES:
        table, figure = import_module(f"experiments.{name}").run(Corpora(arguments.data))
        table.to_csv(arguments.out / f"{name}.csv")
        figure.set_layout_engine("constrained")
        figure.savefig(arguments.out / f"{name}.png", dpi=80)
        print(f"\n{name}\n{table.to_string()}", flush=True)
