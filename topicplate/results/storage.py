"""The saved form of a result: a NumPy .npz archive with a JSON header, and no pickle."""

import dataclasses
import json
import math
import os
import zipfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError, require_integer
from topicplate.files import PathLike, atomic_write
from topicplate.results.format import FIELDS, INPUT_FIELDS, upgraded
from topicplate.results.format import VERSION as FORMAT_VERSION
from topicplate.results.settings import Settings

HEADER = "header.json"


def write(path: PathLike, result: Any) -> None:
    arrays: dict[str, np.ndarray] = {}

    def encode(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name] = value
            return {"array": name}
        if isinstance(value, dict):
            return {"dict": {key: encode(item, f"{name}/{key}") for key, item in value.items()}}
        if dataclasses.is_dataclass(value):
            record = next(c.__name__ for c in type(value).__mro__ if c.__name__ in FIELDS)
            fields = {
                key: encode(getattr(value, attribute), f"{name}/{key}".lstrip("/"))
                for key, attribute in FIELDS[record].items()
            }
            return {"type": record, "fields": fields}
        if isinstance(value, list | tuple):
            items = [
                v if isinstance(v, str) else encode(v, f"{name}/{i}") for i, v in enumerate(value)
            ]
            return {"list" if isinstance(value, list) else "tuple": items}
        return value

    for saved in getattr(result, "encoding", {}).values():
        assert saved["fields"].keys() <= set(INPUT_FIELDS[saved["kind"]].split()), "see format.py"
    header = {"format": "topicplate", "version": FORMAT_VERSION, "result": encode(result, "")}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(
    path: PathLike, kinds: Sequence[type], check: Callable[[Any], None] = lambda _: None
) -> Any:
    """Rebuild a result of one of the given classes. `check` raises if it is unsound."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            # We write no compression, so the file's size bounds all that reading it allocates.
            if sum(m.file_size for m in archive.infolist()) > os.fstat(file.fileno()).st_size:
                raise ValueError("it is compressed, or declares more data than it holds")
            header = json.loads(archive.read(HEADER))
            version = header["version"]
            require_integer("its format version", version, 1)
            if version <= FORMAT_VERSION:
                result = _decode(header["result"], version, archive, kinds)
                check(result)
                return result
        except MemoryError:
            raise
        except Exception as error:  # on bad bytes, zipfile, json and NumPy raise a dozen kinds
            raise InputError(f"{path} is not a topicplate model, or is damaged ({error})") from None
    raise InputError(
        f"{path} has format version {version}, and this topicplate reads up to "
        f"{FORMAT_VERSION}; upgrade topicplate"
    )


def _decode(encoded: Any, version: int, archive: zipfile.ZipFile, kinds: Sequence[type]) -> Any:
    classes = {kind.__name__: kind for kind in (*kinds, Settings, Preprocessing)}
    read_array = cache(partial(_read_array, archive))  # once, however often the header names it

    def decode(value: Any) -> Any:
        match value:
            case {"array": name}:
                return read_array(f"{name}.npy")
            case {"dict": items}:
                return {key: decode(item) for key, item in items.items()}
            case {"type": name, "fields": fields}:
                if name not in classes:
                    raise ValueError(f"it names the unknown class {name!r}")
                fields = upgraded(name, decode({"dict": fields}), version)
                return classes[name](**{FIELDS[name][key]: item for key, item in fields.items()})
            case {"tuple": items}:
                return tuple(v if isinstance(v, str) else decode(v) for v in items)
            case {"list": items}:
                return list(map(decode, items))
        return value

    result = decode(encoded)
    if not isinstance(result, tuple(kinds)):
        raise ValueError("it holds no result")
    return result


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Check the .npy header first, since NumPy allocates whatever that declares."""
    with archive.open(name) as member:
        if np.lib.format.read_magic(member) != (1, 0):
            raise ValueError(f"{name} is not in .npy format 1.0")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.hasobject:
            raise ValueError(f"{name} holds pickled objects, which are never loaded")
        declared = math.prod(shape) * max(dtype.itemsize, 1)
        held = archive.getinfo(name).file_size - member.tell()
        if declared != held:
            raise ValueError(f"{name} declares {declared:,} bytes and holds {held:,}")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
