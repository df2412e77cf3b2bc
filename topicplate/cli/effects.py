"""`topicplate effects`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.choices import refuse_flags
from topicplate.cli.inputs import read_documents
from topicplate.cli.output import check_destination, print_json, records, save_figure


@options.reads_file()
def effects(
    model: options.ModelFile,
    covariate: Annotated[str, Argument(metavar="COLUMN", help="The covariate.")],
    file: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="The training documents, if MODEL lacks COLUMN."),
    ] = None,
    formula: Annotated[str | None, Option(help="What to adjust for, as '~ party + year'.")] = None,
    cluster: Annotated[
        str | None,
        Option(help="The column that groups related documents, or none; by default, it is found."),
    ] = None,
    plot: Annotated[Path | None, Option(help="Where to save a plot.")] = None,
    json: options.Json = False,
    *,
    reading: options.Flags,
) -> None:
    """Estimate how topics' shares change with a column of the metadata."""
    check_destination(plot, model, file, *options.files_in(reading))
    if file is None:
        refuse_flags("a model with no FILE", **reading)
    result = tp.load(model)
    documents = file and read_documents(file, reading)
    groups = False if cluster and cluster.lower() == "none" else cluster
    found = tp.effects(result, covariate, documents, formula=formula, cluster=groups)
    if json:
        print_json(records(found.table.reset_index().assign(cluster=found.cluster)))
    else:
        print(found)
    if plot is not None:
        save_figure(found.plot(), plot)
