"""The saved format: every record that a file may hold, and its fields.

A file has these names, whatever the classes call things. If an attribute is renamed, write its
field here as "saved name=attribute". Any other change needs a new version, with a step in
`upgraded` and new fixtures for the tests.
"""

from typing import Any

import numpy as np

VERSION = 2

_CORPUS = "vocabulary preprocessing ids document_lengths corpus_digest word_numbers"
_RUN = "model_settings method_settings seed best_chain traces converged"
_ASPECTS = "shares factors labels"
_RECORDS = {
    "Fit": f"""{_CORPUS} {_RUN} chain_topic_word doc_topic parameters summary draws topic_axes
        top_word_columns variances covariates columns_read encoding guide_parameters is_admixture
        draws_documents obstacle metadata groups smoothing share_empty""",
    "LatentSpace": f"""{_CORPUS}
        doc_coordinates singular_values components squared_norm weighting term_weights normalize""",
    "Aspects": _ASPECTS,
    "AspectFit": f"{_ASPECTS} {_RUN}",
    "Settings": "name arguments is_complete",
    "Preprocessing": "stop_words lowercase min_length ngrams tokenizer_name turkish rules",
    "SavedRun": "identity serial stages",
}
# For each record, the attribute that each saved field fills.
FIELDS = {
    record: {field.split("=")[0]: field.split("=")[-1] for field in fields.split()}
    for record, fields in _RECORDS.items()
}
# What each kind of input has learned. A Fit's `encoding` holds these as plain dicts.
INPUT_FIELDS = {
    "Formula": "text states names centres scales",
    "Labels": "column levels",
    "Members": "column levels",
    "Response": "column levels centre scale",
    "Seeds": "groups levels cells",
    "Slices": "column slices starts",
}
_BEGAN_AT_RANDOM = "CollapsedGibbs", "PartiallyCollapsedGibbs", "CVB0"  # in version 1


def upgraded(record: str, fields: dict[str, Any], version: int) -> dict[str, Any]:
    """Add what an earlier version took for granted."""
    if (version, record) == (1, "Preprocessing"):
        return fields | {"rules": 1}
    if (version, record) == (1, "Settings") and fields["name"] in _BEGAN_AT_RANDOM:
        return fields | {"arguments": fields["arguments"] | {"init": "random"}}
    if (version, record) == (1, "Fit"):
        return fields | {
            "draws_documents": getattr(fields["model_settings"], "name", "") == "PLSA",
            "smoothing": {table: np.zeros((1, 1)) for table in fields.get("variances", ())},
        }
    return fields
