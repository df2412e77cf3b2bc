"""Tagged records, as tables: bibliographies in RIS, Web of Science and MEDLINE, and SMART."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from topicplate.files import Source

type Fields = dict[str, list[str]]


class Style(NamedTuple):
    suffixes: str
    opening: str  # the pattern of a file's first lines
    line: str  # the pattern of a line with a tag and a value; others go on from the line above
    first: str
    last: str | None
    columns: dict[str, str]  # each column's tags, of which the first present counts
    lists: tuple[str, ...] = ()  # tags under which each further line is another item
    closing: tuple[str, ...] = ()  # tags that a whole export has at its end


STYLES = {
    "ris": Style(
        "",
        r"(.*\n){0,9}?TY  ?- ?[A-Za-z]+ *\n",
        r"([A-Z][A-Z0-9])  ?-(?: |$)(.*)",
        "TY",
        "ER",
        {"id": "ID AN", "title": "TI T1", "abstract": "AB N2", "year": "PY Y1 DA"}
        | {"authors": "AU A1", "journal": "JF T2 JO JA", "keywords": "KW", "doi": "DO"},
        ("KW",),
    ),
    "wos": Style(
        "ciw isi",
        r"(FN .*\nVR .*\n)?PT [A-Z] *\n",
        r"([A-Z][A-Z0-9])(?: |$)(.*)",
        "PT",
        "ER",
        {"id": "UT", "title": "TI", "abstract": "AB", "year": "PY EA"}
        | {"authors": "AU AF", "journal": "SO", "keywords": "DE ID", "doi": "DI"},
        ("AU", "AF"),
        ("EF",),
    ),
    "medline": Style(
        "nbib",
        r"\s*PMID- ?\d+ *\n",
        r"(?=[A-Z ]{4}-)([A-Z]+) *- ?(.*)",
        "PMID",
        None,
        {"id": "PMID", "title": "TI BTI", "abstract": "AB OAB", "year": "DP"}
        | {"authors": "AU FAU CN", "journal": "JT TA", "keywords": "OT MH", "doi": "AID LID"},
        closing=("SO", "BTI"),
    ),
    "smart": Style(
        "",
        r"\.I +\d+\s*\n\.[A-Z]\s",
        r"\.(I(?=[ \t]+\S+$)|[A-Z]$)(.*)",
        "I",
        None,
        {"id": "I", "title": "T", "abstract": "W", "authors": "A", "source": "B", "keywords": "K"},
    ),
}
WITHIN = {"year": r"\d{4}", "doi": r"10\.\d+/[^\s;]+"}  # the part of a field that is wanted


def tagged_rows(source: Source, format: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each record's line and row. Its text is its title and its abstract."""
    for number, fields in _records(source, format):
        row = {}
        for name, tags in STYLES[format].columns.items():
            values = next(filter(any, (fields[tag] for tag in tags.split())), [])
            row[name] = ("; " if name in ("authors", "keywords") else " ").join(
                filter(None, values)
            )
            if name in WITHIN:
                row[name] = found[0] if (found := re.search(WITHIN[name], row[name])) else ""
        title = row.pop("title") if format == "smart" else row["title"]
        yield number, row | {"text": f"{title}\n{row.pop('abstract')}".strip()}


def _records(source: Source, format: str) -> Iterator[tuple[int, Fields]]:
    style, glue = STYLES[format], "\n" if format == "smart" else " "
    pattern, start, tag, is_cut = re.compile(style.line), 0, "", False
    lines: dict[str, list[list[str]]] = defaultdict(list)

    def record() -> tuple[int, Fields]:
        items = {tag: [glue.join(item).strip() for item in lines[tag]] for tag in lines}
        return start, defaultdict(list, items)

    for number, line in source.filled_lines():
        match = pattern.match(line.removeprefix("\ufeff").rstrip())  # exports joined end to end
        tag = match[1] if match else tag
        if match and tag == style.first:
            if start and style.last:
                break
            if start:
                yield record()
            is_cut |= format == "medline" and "SO" in lines  # until this record has its own
            start, lines = number, defaultdict(list)
        is_cut &= tag not in style.closing
        if not start:
            if format == "smart" or (match and tag == style.last):
                raise source.error(
                    f"expected a {format} record, which starts with {style.first}", number
                )
            is_cut |= format == "wos" and tag == "FN"
        elif tag == style.last:
            yield record()
            start = 0
        elif match or tag in style.lists:
            lines[tag].append([match[2] if match else line])
        else:
            lines[tag][-1].append(line.strip())
    if start and style.last:
        raise source.error(f"the record has no {style.last}; the file may be truncated", start)
    if is_cut:
        raise source.error(f"{style.closing[0]} is missing at the end; the file may be truncated")
    if start:
        yield record()
