"""The `topicplate` command: its subcommands, and how it reports trouble."""

import sys
import warnings
from typing import Any

import typer

from topicplate.cli import demo, fit, search, topics, transform, validate
from topicplate.errors import InputError
from topicplate.results.display import printable

app = typer.Typer(
    help="Find the topics of a collection of documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    fit.fit,
    topics.topics,
    transform.transform,
    search.search,
    validate.validate,
):
    app.command()(command)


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
