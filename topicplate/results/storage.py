"""The saved form of a result: a NumPy .npz archive with a JSON header, and no pickle."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from topicplate.corpus.text import Preprocessing
from topicplate.errors import InputError
from topicplate.files import PathLike, atomic_write
from topicplate.results.settings import Settings

FORMAT_VERSION = 1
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
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            encoded = {
                key: encode(item, f"{name}/{key}".lstrip("/")) for key, item in fields.items()
            }
            return {"type": type(value).__name__, "fields": encoded}
        if isinstance(value, list | tuple):
            items = [
                v if isinstance(v, str) else encode(v, f"{name}/{i}") for i, v in enumerate(value)
            ]
            return {"list" if isinstance(value, list) else "tuple": items}
        return value

    header = {"format": "topicplate", "version": FORMAT_VERSION, "result": encode(result, "")}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: PathLike, kinds: Sequence[type]) -> Any:
    """Rebuild a result of one of the given classes."""
    classes = {kind.__name__: kind for kind in (*kinds, Settings, Preprocessing)}

    def decode(value: Any) -> Any:
        match value:
            case {"array": name}:
                with archive.open(f"{name}.npy") as member:
                    return np.lib.format.read_array(member, allow_pickle=False)
            case {"dict": items}:
                return {key: decode(item) for key, item in items.items()}
            case {"type": name, "fields": fields}:
                return classes[name](**decode({"dict": fields}))
            case {"tuple": items}:
                return tuple(v if isinstance(v, str) else decode(v) for v in items)
            case {"list": items}:
                return list(map(decode, items))
        return value

    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(HEADER))
            if header["version"] <= FORMAT_VERSION:
                return decode(header["result"])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a topicplate model, or is damaged ({error})") from None
    raise InputError(
        f"{path} has format version {header['version']}, and this topicplate reads up to "
        f"{FORMAT_VERSION}; upgrade topicplate"
    )
