"""Time topicplate and its peers side by side: python -m experiments.benchmarks DATA [NAME ...]"""

import argparse
import warnings
from pathlib import Path

import topicplate as tp
from experiments.benchmarks import (
    audit,
    classical,
    defaults,
    diagnostics,
    gibbs,
    placebos,
    programs,
    reading,
    scale,
    variants,
)
from experiments.corpora import Corpora

BENCHMARKS = {
    "sweep": gibbs.sweep,
    "chains": gibbs.chains,
    "quality": defaults.quality,
    "recurrence": defaults.recurrence,
    "planted": defaults.planted,
    "intervals": defaults.intervals,
    "memory": defaults.memory,
    "em": classical.em,
    "variational": classical.variational,
    "cvb0": classical.cvb0,
    "transform": classical.transform,
    "svd": classical.svd,
    "audit": audit.audit,
    "audit-gibbs": audit.audit_gibbs,
    "commands": audit.commands,
    "gradient": programs.gradient,
    "svi": programs.svi,
    "mixing": programs.mixing,
    "edited": programs.edited,
    "validate": programs.validate,
    "false-alarms": programs.false_alarms,
    "variants": variants.against_tomotopy,
    "variant-sweeps": variants.sweeps,
    "variant-findings": variants.findings,
    "coverage": variants.coverage,
    "placebos": placebos.placebos,
    "cores": scale.cores,
    "disk": scale.disk,
    "reading": reading.reading,
    "coherence": diagnostics.coherence,
    "report": diagnostics.report,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora; see docs/performance.md")
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(BENCHMARKS))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {unknown.pop()}")
    warnings.simplefilter("ignore", tp.TopicplateWarning)
    corpora = Corpora(arguments.data)
    for name in arguments.names or BENCHMARKS:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
        BENCHMARKS[name](corpora)
