"""`topicplate validate`."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import topicplate as tp
from topicplate.cli import options
from topicplate.cli.choices import METHODS, build_method, build_model, refuse_flags
from topicplate.cli.output import check_destination, print_json, save_figure
from topicplate.errors import InputError


def validate(
    model: Annotated[str, Option(help="lda, or your own as module:function.")] = "lda",
    method: Annotated[
        str, Option(help=f"One of {', '.join(METHODS)}, or your own as module:name.")
    ] = "gibbs",
    topics: Annotated[int | None, Option("--topics", "-k", help="LDA's topics: 2.")] = None,
    alpha: Annotated[float | None, Option(help="LDA's alpha: 0.5.")] = None,
    eta: Annotated[float | None, Option(help="LDA's eta: 0.5.")] = None,
    references: Annotated[bool, Option(help="Compare with NumPyro's samplers too.")] = True,
    plot: Annotated[Path | None, Option(help="Where to save the rank plots.")] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Test that a sampler draws from its model's posterior. Exits with 1 if it does not."""
    check_destination(plot)
    if ":" in model:
        refuse_flags(model, topics=topics, alpha=alpha, eta=eta)
        program = options.imported(model)
    else:
        program = build_model(model, topics=2 if topics is None else topics, alpha=alpha, eta=eta)
    inference = options.imported(method) if ":" in method else build_method(method)
    inference = inference() if isinstance(inference, type) else inference
    result = tp.validate(program, inference, references=references, seed=seed)
    if not json:
        print(result)
    elif result.passed is None:
        print_json({"passed": None, **dataclasses.asdict(result)})
    else:
        print_json(
            {"passed": result.passed, "checks": [check._asdict() for check in result.checks]}
        )
    if plot is not None:
        if result.passed is None:
            raise InputError("an approximate method has no ranks to plot")
        save_figure(result.plot(), plot)
    if result.passed is False:
        raise Exit(1)
