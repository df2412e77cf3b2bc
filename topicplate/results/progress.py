"""The progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from topicplate.inference.drivers.job import Report


@contextmanager
def progress_bar(label: str, show: bool | Report | None) -> Iterator[Report]:
    """Draw a bar on standard error. Unless told, only a terminal or a notebook gets one."""
    if callable(show):
        yield show
        return
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter if show is None else show):
        yield lambda done, total: None
        return
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
