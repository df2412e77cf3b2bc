"""`topicplate topics`."""

from typing import Any

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.output import print_json
from topicplate.results.display import topic_lines


def topics(model: options.ModelFile, words: options.Words = 10, json: options.Json = False) -> None:
    """Print the topics of a saved model."""
    print_topics(tp.load(model), words, json)


def print_topics(result: Any, num_words: int, json: bool) -> None:
    shares, words = result.topic_shares.tolist(), result.top_words(num_words)
    if json:
        columns = options.given(
            topic=range(len(words)), name=result.topic_names, share=shares, words=words
        )
        rows = zip(*columns.values(), strict=True)
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        print("\n".join(topic_lines(shares, words, result.topic_names)))
