"""JSON Lines, and JSON files that hold a table."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from topicplate.files import Source


def json_rows(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line or, in an array, its number."""
    for number, record in _records(source):
        if not isinstance(record, dict | str):
            raise source.error(f"record {number} is not an object with a text in it")
        yield number, {"text": record} if isinstance(record, str) else record


def _records(source: Source) -> Iterator[tuple[int, Any]]:
    """Either form goes by either suffix, so the text decides."""
    lines = source.filled_lines()
    head = list(islice(lines, 2))
    first = head[0][1].strip() if head else ""
    is_whole_record = first.endswith(("}", '"')) and not first.startswith("[")
    if is_whole_record and len(head) == 2:
        return ((number, _parse(source, line, number)) for number, line in chain(head, lines))
    return enumerate(_rows_in(_parse(source, source.text(), 1)) if head else [], 1)


def _parse(source: Source, text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False)  # which lets a text hold a raw tab
    except json.JSONDecodeError as error:
        raise source.error(f"not valid JSON ({error.msg})", first_line + error.lineno - 1) from None
    except (RecursionError, ValueError) as error:
        raise source.error(f"not usable JSON ({error})", first_line) from None


def _rows_in(value: Any) -> list[Any]:
    """The records of an array, of an object that wraps one, or of an object of columns."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    members = list(value.values())
    if members and all(isinstance(member, list) for member in members):
        if len(set(map(len, members))) == 1 and not any(map(_is_array_of_objects, members)):
            return [dict(zip(value, row, strict=True)) for row in zip(*members, strict=True)]
    elif members and all(isinstance(member, dict) for member in members):
        labels = list(members[0])
        if all(map(str.isdecimal, labels)) and all(list(m) == labels for m in members):  # pandas
            return [{name: value[name][label] for name in value} for label in labels]
        return [{"id": name} | record for name, record in value.items()]
    arrays = list(filter(_is_array_of_objects, members))
    return arrays[0] if len(arrays) == 1 and "text" not in value else [value]


def _is_array_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
