"""Reading users' files, and writing files whole or not at all."""

import bz2
import gzip
import io
import os
import secrets
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

lazy import chardet

from topicplate.errors import InputError

type PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    # Left alone, gzip records the draft's name, which archivers give to the unpacked file.
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
}
SIGNATURES = {
    gzip: (b"\x1f\x8b",),
    bz2: tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
}
BLOCK = 1 << 20
MAX_EXPANSION = 200  # text packs about 3 to 1, and counts about 5 to 1
HARMLESS_SIZE = 32_000_000
# What Windows and spreadsheets save. Given all the code pages it knows, chardet misreads one in
# five short Windows-1252 files.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


@dataclass(frozen=True)
class Source:
    """A file that can be read many times over, uncompressed. It prints as its name."""

    name: str
    path: Path
    size: int  # in bytes, once uncompressed
    sample: bytes  # the block that says most about the encoding
    encoding: str | None

    def __str__(self) -> str:
        return self.name

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self}{'' if line is None else f', line {line}'}: {cause}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with open(self.path, "rb") as packed, _unpacked(packed) as file:
            yield file

    def lines(self) -> Iterator[str]:
        """The lines of text, with every kind of line end as a line feed."""
        limits: Any = {"max_bytes": 2 * BLOCK, "include_encodings": ENCODINGS}
        encoding = self.encoding or chardet.detect(self.sample, **limits)["encoding"]
        advice = "name its encoding (--encoding)"
        if encoding is None:
            raise InputError(f"{self} does not look like text; if it is, {advice}")
        try:
            yield from self._decoded(encoding, "strict")
        except UnicodeDecodeError as error:
            lines = enumerate(self._decoded(encoding, "replace"), 1)
            line = next((number for number, text in lines if "\ufffd" in text), None)
            raise self.error(f"not {encoding} text ({error.reason}); {advice}", line) from None
        except (LookupError, UnicodeError) as error:
            raise self.error(f"not {encoding} text ({error}); {advice}") from None

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, each with its number."""
        return ((number, line) for number, line in enumerate(self.lines(), 1) if not line.isspace())

    def text(self) -> str:
        return "".join(self.lines())

    def _decoded(self, encoding: str, errors: str) -> Iterator[str]:
        with self.open() as file, io.TextIOWrapper(file, encoding, errors) as text:
            if first := text.readline().removeprefix("\ufeff"):
                yield first
            yield from text


@contextmanager
def open_source(path: PathLike, encoding: str | None = None) -> Iterator[Source]:
    """Open a file, a pipe, or standard input as "-"."""
    if os.fspath(path) == STANDARD_INPUT:
        name, opened = "standard input", nullcontext(sys.stdin.buffer)
    elif not Path(path).exists():
        raise InputError(f"{path} does not exist")
    elif Path(path).is_file():
        yield _surveyed(os.fspath(path), Path(path), encoding)
        return
    else:
        name, opened = os.fspath(path), open(path, "rb")  # type: ignore[assignment]  # noqa: SIM115
    with opened as pipe, tempfile.TemporaryDirectory() as folder:
        with open(copy := Path(folder, "piped"), "wb") as file:  # a pipe can be read only once
            shutil.copyfileobj(pipe, file)
        yield _surveyed(name, copy, encoding)


def read_text(path: PathLike, encoding: str | None = None) -> str:
    with open_source(path, encoding) as source:
        return source.text()


def uncompressed_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path


def require_modest_expansion(name: object, packed: int, unpacked: int) -> None:
    """Refuse a small file that would unpack to fill the memory."""
    if unpacked > max(HARMLESS_SIZE, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} expands more than {MAX_EXPANSION} times, to {unpacked / 1e6:,.0f} MB or "
            "more; if that is right, give it in an uncompressed form"
        )


def _unpacked(file: io.BufferedReader) -> IO[bytes]:
    """The first bytes tell the compression: a pipe has no name, and browsers unpack downloads."""
    for module, signatures in SIGNATURES.items():
        if file.peek().startswith(signatures):
            return module.open(file)
    return file


def _surveyed(name: str, path: Path, encoding: str | None) -> Source:
    """Go through a file in blocks, so that damage is found before any of it is used."""
    size, sample = 0, b""
    with open(path, "rb") as packed, _unpacked(packed) as file:
        try:
            while block := file.read(BLOCK) + file.readline(BLOCK):
                size += len(block)
                require_modest_expansion(name, packed.tell(), size)
                if not sample or (sample.isascii() and not block.isascii()):
                    sample = block
                if file is packed and not sample.isascii():
                    return Source(name, path, path.stat().st_size, sample, encoding)
        except (EOFError, OSError, zlib.error) as error:
            raise InputError(f"{name} is truncated or corrupt: {error}") from None
    return Source(name, path, size, sample, encoding)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    with atomic_writes(path) as (file,):
        yield file


@contextmanager
def atomic_writes(*paths: PathLike) -> Iterator[list[IO[bytes]]]:
    """The same for files that belong together: none is replaced until all are on disk."""
    drafts: dict[Path, Path] = {}
    try:
        with ExitStack() as stack:
            files: list[IO[bytes]] = []
            for path in paths:
                if is_device(Path(path)):
                    files.append(stack.enter_context(_open_device(Path(path))))
                    continue
                target = Path(path).resolve()
                if not target.parent.is_dir():
                    raise InputError(f"cannot write {path}: there is no folder {target.parent}")
                draft = target.with_name(f".topicplate-{secrets.token_hex(8)}.part")
                files.append(stack.enter_context(_synced(draft)))
                drafts[draft] = target
                if target.exists():
                    draft.chmod(target.stat().st_mode)  # a private file stays private
            yield files
        for draft, target in drafts.items():
            draft.replace(target)
    except OSError as error:
        if error.errno:  # a full disk names no file, and the draft's name would mean nothing
            error.filename = os.fspath(paths[0])
        raise
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def is_device(path: Path) -> bool:
    """Such as /dev/null, /dev/stdout or a pipe, which is written to and must not be replaced."""
    return path.exists() and (not path.is_file() or _redirection(path) is not None)


def _redirection(path: Path) -> int | None:
    """The open descriptor by which a name such as /dev/stdout leads to an ordinary file."""
    if not path.is_file():
        return None
    if path.parent.resolve() == Path("/dev/fd").resolve():
        return int(path.name)
    return _redirection(path.parent / path.readlink()) if path.is_symlink() else None


@contextmanager
def _open_device(path: Path) -> Iterator[IO[bytes]]:
    if (descriptor := _redirection(path)) is None:
        with open(path, "wb") as file:
            yield file
        return
    # A zip file is written by seeking back, which a file opened with >> would garble.
    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        sys.stdout.flush()  # what was printed first comes first
        # Opening it by name would empty it. The descriptor shares its position with the shell.
        with open(descriptor, "wb", closefd=False) as file:
            shutil.copyfileobj(draft, file)


@contextmanager
def _synced(path: Path) -> Iterator[IO[bytes]]:
    with open(path, "xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _is_formula(text) else text


def as_typed(cell: str) -> str:
    """Undo `spreadsheet_safe`."""
    return cell.removeprefix("'") if _is_formula(cell) else cell


def _is_formula(text: str) -> bool:
    bare = text.lstrip("'").lstrip()  # one already marked is marked again, so that it reads back
    return bare.startswith(FORMULA_STARTS) and not bare.removeprefix("-").isdecimal()
