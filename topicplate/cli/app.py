"""The `topicplate` command: its subcommands, and how it reports trouble."""

import io
import os
import sys
import warnings
from contextlib import suppress
from typing import Any

import platformdirs
import typer

from topicplate.cli import (
    convert,
    demo,
    diagnose,
    effects,
    evaluate,
    fit,
    report,
    search,
    select,
    store,
    topics,
    transform,
    validate,
)
from topicplate.errors import InputError, explaining_memory
from topicplate.results.display import printable

app = typer.Typer(
    help="Find the topics of a collection of documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS = (demo, fit, topics, transform, search, evaluate, select, diagnose, validate, report)
for module in (*COMMANDS, effects, convert, store):
    app.command()(getattr(module, module.__name__.rpartition(".")[2]))


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe or a file gets UTF-8 whatever the locale. A terminal gets what it can show.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            with explaining_memory("this command", "use fewer documents, words or topics"):
                app(arguments, prog_name="topicplate")
        except (InputError, OSError) as error:
            _say("error", error)
            status = 1 if type(error) is ConnectionError else 2
            if processes := sys.modules.get("topicplate.inference.drivers.processes"):
                processes.leave(status)
            sys.exit(status)


def run() -> None:
    """The program's entry point. Unlike `main`, it changes the process's environment."""
    with suppress(OSError):  # a home that cannot be written only makes commands slower
        folder = platformdirs.user_cache_path("topicplate")
        folder.mkdir(0o700, parents=True, exist_ok=True)  # private, since its code is run
        # JAX reads these when a command imports it, and most commands never do.
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(500 * 10**6))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    main()


def _say(kind: str, message: Any) -> None:
    print(f"{kind}: {printable(str(message))}", file=sys.stderr)
