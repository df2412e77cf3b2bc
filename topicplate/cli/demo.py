"""`topicplate demo`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.output import check_destination, check_room, saving
from topicplate.cli.topics import print_topics
from topicplate.errors import InputError
from topicplate.results.display import printable

CREDIT = (
    "State of the Union addresses, from the American Presidency Project "
    "(Gerhard Peters and John T. Woolley, UC Santa Barbara)"
)


def demo(
    topics: options.Topics = 20,
    out: Annotated[Path | None, Option(help="Where to save the model.")] = None,
    report: Annotated[Path | None, Option(help="Where to write an HTML report.")] = None,
    seed: options.Seed = 0,
    words: options.Words = 9,
    json: options.Json = False,
) -> None:
    """Find the topics of the State of the Union addresses."""
    check_destination(out)
    check_destination(report)
    if out and report and out.resolve() == report.resolve():
        raise InputError("--out and --report name the same file")
    model = tp.LDA(topics)
    corpus = tp.state_of_the_union()
    print(CREDIT, corpus, sep="\n", file=sys.stderr)
    check_room(out, topics, corpus, tp.CollapsedGibbs())
    result = tp.fit(model, corpus, seed=seed)
    with saving(result, out):
        print_topics(result, words, json)
    if report is not None:
        tp.write_report(result, report, corpus, title="Topics of the State of the Union")
        print(printable(f"wrote {report}"), file=sys.stderr)
