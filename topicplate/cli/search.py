"""`topicplate search`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.inputs import read_documents
from topicplate.cli.output import print_json
from topicplate.results.display import printable
lazy from topicplate.results.base import top_columns

EXCERPT = 70


@options.reads_file()
def search(
    file: options.CorpusFile,
    queries: Annotated[list[str], Argument(metavar="QUERY...", help="One or more queries.")],
    model: Annotated[
        list[Path] | None,
        Option(help="A saved model; repeat to average. With none, only terms are matched."),
    ] = None,
    top: Annotated[int, Option(min=1, help="How many documents to show.")] = 10,
    compare: Annotated[str, Option(help="What a topic model compares: words, topics.")] = "words",
    term_weight: Annotated[float, Option(help="Term matching's share, 0 to 1.")] = 0.5,
    json: options.Json = False,
    *,
    reading: options.Flags,
) -> None:
    """Rank the documents of FILE for each query."""
    models = [tp.load(path) for path in model or []]
    corpus = read_documents(file, reading, min_df=0, max_df=1.0)  # a rare word is a good query
    scores = tp.search(models, corpus, queries, compare=compare, term_weight=term_weight)
    results = []
    for query, row, best in zip(queries, scores, top_columns(scores, top).tolist(), strict=True):
        hits = [(d, float(row[d])) for d in best if row[d] > 0]
        results.append(
            {"query": query, "hits": [{"id": corpus.ids[d], "score": s} for d, s in hits]}
        )
        if not json:
            print(printable(query))
            for d, score in hits:
                excerpt = " ".join(corpus.texts[d].split())[:EXCERPT] if corpus.texts else ""
                print(printable(f"  {score:.3f}  {corpus.ids[d]}  {excerpt}"))
    if json:
        print_json(results)
