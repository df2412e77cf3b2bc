"""JSON Lines, and JSON arrays of records."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from topicplate.errors import InputError


def parse_json(path: Path, text: str) -> pd.DataFrame:
    """Either form goes by either suffix, so the text decides."""
    if text.lstrip().startswith("["):
        return _table(path, _parse(path, text, 1))
    lines = enumerate(text.split("\n"), 1)  # splitlines would also cut at U+2028 inside a text
    return _table(path, [_parse(path, line, number) for number, line in lines if line.strip()])


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: not valid JSON ({error.msg})") from None


def _table(path: Path, records: list[Any]) -> pd.DataFrame:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict | str):
            raise InputError(f"{path}, record {number}: expected an object with a text in it")
    rows = [{"text": record} if isinstance(record, str) else record for record in records]
    return pd.DataFrame(rows, dtype=object)
