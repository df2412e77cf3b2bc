"""Reading users' text files, and writing files whole or not at all."""

import bz2
import gzip
import os
import secrets
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from topicplate.errors import InputError

type PathLike = str | os.PathLike[str]

DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
}


def uncompressed_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def read_bytes(path: Path) -> bytes:
    data = path.read_bytes()
    try:
        return DECOMPRESSORS.get(path.suffix.lower(), bytes)(data)
    except (EOFError, OSError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is truncated or corrupt: {error}") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, with every kind of line end as a line feed."""
    import chardet

    data = read_bytes(path)
    encoding = encoding or chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError(f"{path} does not look like text; if it is, name its encoding")
    try:
        text = data.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path} is not {encoding} text ({error}); name its encoding") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    if Path(path).exists() and not Path(path).is_file():
        with open(path, "wb") as device:  # such as /dev/null, which must not be replaced
            yield device
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    draft = target.with_name(f".topicplate-{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
