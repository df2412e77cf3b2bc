"""Reading users' files, and writing files whole or not at all."""

import bz2
import gzip
import io
import os
import secrets
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
lazy import lzma
lazy from compression import zstd

lazy import chardet

from topicplate.errors import InputError

type PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    # Left alone, gzip records the draft's name, which archivers give to the unpacked file.
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb"),  # noqa: SIM115
    ".zst": lambda file: zstd.ZstdFile(file, "wb"),
}
SIGNATURES: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\0",): lambda file: lzma.LZMAFile(file),  # noqa: SIM115
    (b"\x28\xb5\x2f\xfd",): lambda file: zstd.ZstdFile(file),
}
BLOCK = 4096
SAMPLE_SIZE = 1 << 20
MAX_EXPANSION = 200  # text packs about 3 to 1, and counts about 5 to 1
MAX_SPARSE_EXPANSION = 20_000
HARMLESS_SIZE = 32_000_000
MIN_CONFIDENCE = 0.1  # a page of text gets about 0.2 or more from chardet
ENCODING_ADVICE = "mend the file, or name its encoding (--encoding)"
FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


@dataclass(frozen=True)
class Source:
    """A file that can be read many times over, uncompressed. It prints as its name."""

    name: str
    path: Path
    size: int  # in bytes, once uncompressed
    sample: bytes  # the blocks that say most about the encoding
    encoding: str | None

    def __str__(self) -> str:
        return self.name

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self}{'' if line is None else f', line {line}'}: {cause}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with open(self.path, "rb") as packed, _unpacked(packed) as file:
            yield file

    @contextmanager
    def open_as(self, kind: str) -> Iterator[IO[bytes]]:
        """Open a binary file for a library, which may raise nearly anything at a damaged one."""
        with self.open() as file:
            try:
                if self.sample.startswith(b"PK"):
                    with zipfile.ZipFile(file) as archive:  # which reads no member past its size
                        unpacked = sum(member.file_size for member in archive.infolist())
                    require_modest_expansion(self, self.path.stat().st_size, unpacked)
                    file.seek(0)
                yield file
            except InputError:
                raise
            except Exception as error:
                raise InputError(f"{self} is truncated, corrupt or not {kind}: {error}") from None

    def lines(self) -> Iterator[str]:
        """The lines of text, with every kind of line end as a line feed."""
        encoding = self.encoding or self._detected_encoding
        try:
            yield from self._decoded(encoding, "strict")
        except UnicodeDecodeError as error:
            line = self._first_line_outside(encoding)
            raise self.error(
                f"not {encoding} text ({error.reason}); {ENCODING_ADVICE}", line
            ) from None
        except (LookupError, UnicodeError) as error:
            raise self.error(f"not {encoding} text ({error}); {ENCODING_ADVICE}") from None

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, each with its number."""
        return ((number, line) for number, line in enumerate(self.lines(), 1) if not line.isspace())

    def text(self) -> str:
        return "".join(self.lines())

    @cached_property
    def _detected_encoding(self) -> str:
        found = chardet.detect(
            _without_damage(self.sample),
            max_bytes=SAMPLE_SIZE,
            prefer_superset=True,
            exclude_encodings=["hz", "utf-7"],  # escapes that plain ASCII holds by chance
        )
        if (encoding := found["encoding"]) is None:
            raise InputError(f"{self} does not look like text; if it is, {ENCODING_ADVICE}")
        # An accent or two earns no confidence, so a weak guess stands if it is the commonest one.
        if found["confidence"] < MIN_CONFIDENCE and (
            self.sample.decode(encoding, "replace") != self.sample.decode("cp1252", "replace")
        ):
            cause = f"cannot tell the encoding, which may be {encoding}; {ENCODING_ADVICE}"
            raise self.error(cause, self._first_line_outside("ascii"))
        return encoding

    def _first_line_outside(self, encoding: str) -> int | None:
        lines = enumerate(self._decoded(encoding, "replace"), 1)
        return next((number for number, text in lines if "\ufffd" in text), None)

    def _decoded(self, encoding: str, errors: str) -> Iterator[str]:
        with self.open() as file, io.TextIOWrapper(file, encoding, errors) as text:
            if first := text.readline().removeprefix("\ufeff"):
                yield first
            yield from text


def _without_damage(sample: bytes) -> bytes:
    """One bad byte makes chardet take UTF-8 for a code page, often with high confidence.

    Shown the rest, it names UTF-8, and decoding then stops at the line of that byte.
    """
    text = sample.decode("utf-8", "ignore")
    sound, num_accents = text.encode(), len(text) - len(text.encode("ascii", "ignore"))
    return sound if num_accents >= len(sample) - len(sound) else sample


@contextmanager
def open_source(
    path: PathLike, encoding: str | None = None, *, is_sparse: bool = False
) -> Iterator[Source]:
    """Open a file, a pipe, or standard input as "-".

    `is_sparse`: it is a table of counts, whose zeros pack to nothing and are dropped as they come.
    """
    max_expansion = MAX_SPARSE_EXPANSION if is_sparse else MAX_EXPANSION
    if os.fspath(path) == STANDARD_INPUT:
        name, opened = "standard input", nullcontext(sys.stdin.buffer)
    elif not Path(path).exists():
        raise InputError(f"{path} does not exist")
    elif Path(path).is_file():
        yield _surveyed(os.fspath(path), Path(path), encoding, max_expansion)
        return
    else:
        name, opened = os.fspath(path), open(path, "rb")  # type: ignore[assignment]  # noqa: SIM115
    with opened as pipe, tempfile.TemporaryDirectory() as folder:
        with open(copy := Path(folder, "piped"), "wb") as file:  # a pipe can be read only once
            shutil.copyfileobj(pipe, file)
        yield _surveyed(name, copy, encoding, max_expansion)


def read_text(path: PathLike, encoding: str | None = None) -> str:
    with open_source(path, encoding) as source:
        return source.text()


def uncompressed_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path


def require_modest_expansion(
    name: object, packed: int, unpacked: int, max_expansion: int = MAX_EXPANSION
) -> None:
    """Refuse a small file that would unpack to fill the memory."""
    if unpacked > max(HARMLESS_SIZE, max_expansion * packed):
        raise InputError(
            f"{name} expands more than {max_expansion:,} times, to {unpacked / 1e6:,.0f} MB or "
            "more; if that is right, give it in an uncompressed form"
        )


def _unpacked(file: io.BufferedReader) -> IO[bytes]:
    """The first bytes tell the compression: a pipe has no name, and browsers unpack downloads."""
    for signatures, unpack in SIGNATURES.items():
        if file.peek().startswith(signatures):
            return unpack(file)
    return file


def _surveyed(name: str, path: Path, encoding: str | None, max_expansion: int) -> Source:
    """Go through a file in blocks, so that damage is found before any of it is used."""
    size, sample = 0, bytearray()
    with open(path, "rb") as packed, _unpacked(packed) as file:
        try:
            while block := file.read(BLOCK):
                size += len(block)
                require_modest_expansion(name, packed.tell(), size, max_expansion)
                if len(sample) < SAMPLE_SIZE and not (sample and block.isascii()):
                    sample += block
                if file is packed and len(sample) >= SAMPLE_SIZE:
                    return Source(name, path, path.stat().st_size, bytes(sample), encoding)
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            raise InputError(f"{name} is truncated or corrupt: {error}") from None
    return Source(name, path, size, bytes(sample), encoding)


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
