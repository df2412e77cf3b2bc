"""The `topicplate` command: its subcommands, and how it reports trouble."""

import sys
import warnings
from typing import Any

import typer

from topicplate.cli import (
    demo,
    diagnose,
    evaluate,
    fit,
    report,
    search,
    select,
    topics,
    transform,
    validate,
)
from topicplate.errors import InputError
from topicplate.results.display import printable

app = typer.Typer(
    help="Find the topics of a collection of documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, fit, topics, transform, search, evaluate, select, diagnose, validate, report):
    app.command()(getattr(module, module.__name__.rpartition(".")[2]))


def main(arguments: list[str] | None = None) -> None:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            app(arguments, prog_name="topicplate")
        except (InputError, OSError) as error:
            _say("error", error)
            sys.exit(2)


def _say(kind: str, message: Any) -> None:
    print(f"{kind}: {printable(str(message))}", file=sys.stderr)
