"""Guarding the libraries that read binary files."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from topicplate.errors import InputError
from topicplate.files import Source, require_modest_expansion


@contextmanager
def opened_as(source: Source, kind: str) -> Iterator[IO[bytes]]:
    """Open a file for a library, which may raise nearly anything at a damaged one."""
    with source.open() as file:
        try:
            yield file
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{source} is truncated, corrupt or not {kind}: {error}") from None


def require_modest_archive(source: Source, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:  # which reads no member past its declared size
        unpacked = sum(member.file_size for member in archive.infolist())
    require_modest_expansion(source, source.path.stat().st_size, unpacked)
    file.seek(0)
