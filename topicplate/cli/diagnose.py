"""`topicplate diagnose`."""

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.output import print_json, records


def diagnose(model: options.ModelFile, json: options.Json = False) -> None:
    """Say whether a saved fit has converged, and which of its topics replicate."""
    result = tp.diagnose(tp.load(model))
    if json:
        print_json({**vars(result), "topics": records(result.topics.reset_index())})
    else:
        print(result)
