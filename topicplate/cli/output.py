"""Where commands' results go."""

import csv
import io
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from topicplate.errors import InputError, require_room
from topicplate.files import STANDARD_INPUT, atomic_write, is_device, spreadsheet_safe
from topicplate.results.display import printable
from topicplate.results.rescue import save_elsewhere
lazy from topicplate.corpus.read import sources_of
lazy from topicplate.results.sizes import result_size


def check_destination(out: Path | None, *inputs: Path | None) -> None:
    """Refuse, before the work is done, a path that cannot be written or that holds an input."""
    if out is None:
        return
    if out.is_dir():
        raise InputError(f"cannot write {out}: it is a folder")
    if out.is_file():
        _refuse_inputs(out, filter(None, inputs))
    if out.exists() and not os.access(out, os.W_OK):
        raise InputError(f"cannot write {out}: permission denied")
    if is_device(out):
        return
    folder = out.resolve().parent
    if not folder.is_dir():
        raise InputError(f"cannot write {out}: there is no folder {folder}")
    try:
        # Permissions do not tell of a read-only disk, a full one or a spent quota.
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"0")
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None


def check_room(out: Path | None, num_topics: int, corpus: Any, method: Any = None) -> None:
    """Refuse a fit whose result `out` has no room for. With no `method`, it is LSA."""
    if out is not None and not is_device(out):
        require_room("the model", out, result_size(num_topics, corpus, method))


@contextmanager
def saving(result: Any, out: Path | None) -> Iterator[None]:
    """Save, and run the block that shows the result. A failure to save is raised only after it."""
    failure = None
    try:
        if out is not None:
            result.save(out)
    except (OSError, InputError) as error:
        cause = f"cannot write {out}: {error.strerror}" if isinstance(error, OSError) else error
        spare = save_elsewhere(result)
        fate = f"it is saved as {spare} instead" if spare else "no other folder has room for it"
        failure = InputError(f"{cause}; the fit is finished, and {fate}")
    try:
        yield
    finally:
        if failure:
            raise failure


def _refuse_inputs(out: Path, inputs: Iterable[Path]) -> None:
    for source in (file for path in inputs for file in sources_of(path)):
        with suppress(OSError):  # one that is not there cannot be overwritten
            is_piped = str(source) == STANDARD_INPUT
            status = os.fstat(sys.stdin.fileno()) if is_piped else source.stat()
            if os.path.samestat(status, out.stat()):
                raise InputError(f"writing {out} would overwrite the input {source}")


def print_json(value: Any) -> None:
    """JSON has no NaN or infinity: they become null."""
    print(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None)))


def records(table: Any) -> list[dict[str, Any]]:
    return table.to_dict("records")


def save_figure(figure: Any, path: Path) -> None:
    """As SVG or PDF if the name says so, and else as PNG."""
    format = path.suffix.lower()[1:] if path.suffix.lower() in (".svg", ".pdf") else "png"
    with atomic_write(path) as file:
        figure.savefig(file, format=format, dpi=120)


def write_csv(out: Path | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table to a file, or to standard output. Texts stay text in a spreadsheet."""
    shown = printable if out is None and sys.stdout.isatty() else str
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow(
            shown(spreadsheet_safe(cell)) if isinstance(cell, str) else f"{cell:.7g}"
            for cell in row
        )
    if out is None:
        sys.stdout.write(text.getvalue())
        return
    with atomic_write(out) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))
