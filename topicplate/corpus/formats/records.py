"""Tagged records, as tables: bibliographies in RIS, Web of Science and MEDLINE, and SMART."""

import re
from collections import defaultdict
from collections.abc import Iterator

from topicplate.files import Source

type Fields = dict[str, list[list[str]]]  # under each tag its items, and of each item its lines

OPENINGS = {  # how a file begins
    "ris": r"(.*\n){0,9}?TY  ?- ?[A-Za-z]+\s*\n",
    "wos": r"(FN .*\nVR .*\n)?\s*PT [A-Z]\s*\n",
    "medline": r"\s*PMID- ?\d+\s*\n",
    "smart": r"\.I +\d+\s*\n\.[A-Z]\s",
}
SYNTAX = {  # the first tag of a record, and a line with a tag; others go on from the line above
    "ris": ("TY", re.compile(r"([A-Z][A-Z0-9])\s\s?[-–](?:\s|$)(.*)")),
    "wos": ("PT", re.compile(r"([A-Z][A-Z0-9])(?: |$)(.*)")),
    "medline": ("PMID", re.compile(r"(?=.{4}[-–])([A-Z]+)\s*[-–](.*)")),
    "smart": ("I", re.compile(r"\.(I(?=[ \t]+\S+$)|[A-Z]$)(.*)")),
}
TAGS = {  # of several tags, the first that is present counts
    "id": {"ris": "ID AN", "wos": "UT", "medline": "PMID", "smart": "I"},
    "title": {"ris": "TI T1", "wos": "TI", "medline": "TI BTI", "smart": "T"},
    "abstract": {"ris": "AB N2", "wos": "AB", "medline": "AB OAB", "smart": "W"},
    "year": {"ris": "PY Y1 DA", "wos": "PY EA", "medline": "DP"},
    "authors": {"ris": "AU A1", "wos": "AU AF", "medline": "AU FAU CN", "smart": "A"},
    "journal": {"ris": "JF T2 JO JA", "wos": "SO", "medline": "JT TA"},
    "source": {"smart": "B"},
    "keywords": {"ris": "KW", "wos": "DE ID", "medline": "MH OT", "smart": "K"},
    "doi": {"ris": "DO", "wos": "DI", "medline": "AID LID"},
}
ITEM_ON_EACH_LINE = {("ris", "keywords"), ("wos", "authors")}
WITHIN = {"year": r"\d{4}", "doi": r"10\.\d+/[^\s;]+"}  # the part of a field that is wanted


def tagged_rows(source: Source, format: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each record's line and row. Its text is its title and its abstract."""
    records = _records(source, format)
    _, preamble = next(records)
    if "ER" in preamble or (preamble and format == "smart"):
        raise source.error(f"expected {format.upper()}'s first tag, {SYNTAX[format][0]}", 1)
    previous = last = preamble
    for number, fields in records:
        if format in ("ris", "wos") and len(fields.get("ER", ())) != 1:
            raise source.error("the record needs one ER at its end; it may be truncated", number)
        row = {name: _value(fields, format, name) for name in TAGS if format in TAGS[name]}
        text = f"{row['title']}\n{row.pop('abstract')}".strip()
        yield number, row | {"text": text}
        previous, last = last, fields
    if format == "wos" and "FN" in preamble and "EF" not in last:
        raise source.error("the export does not end with EF; it may be truncated")
    if format == "medline" and "SO" in previous and not last.keys() & {"SO", "BTI"}:
        raise source.error("the last article does not end with SO; it may be truncated", number)


def _records(source: Source, format: str) -> Iterator[tuple[int, Fields]]:
    """What comes before the first record, and then each record."""
    first, pattern = SYNTAX[format]
    fields: Fields = defaultdict(list)
    start, item = 0, None
    for number, line in source.filled_lines():
        match = pattern.match(line.removeprefix("\ufeff").rstrip())  # exports joined end to end
        if match and match[1] == first:
            yield start, fields
            start, fields = number, defaultdict(list)
        if match or item is None:
            fields[match[1] if match else ""].append(item := [])
        item.append((match[2] if match else line).strip())
    yield start, fields


def _value(fields: Fields, format: str, name: str) -> str:
    glue = "; " if (format, name) in ITEM_ON_EACH_LINE else "\n" if format == "smart" else " "
    for tag in TAGS[name][format].split():
        items = filter(None, (glue.join(filter(None, lines)) for lines in fields.get(tag, ())))
        if text := ("; " if name in ("authors", "keywords") else " ").join(items):
            return found[0] if (found := re.search(WITHIN.get(name, "(?s).*"), text)) else ""
    return ""
