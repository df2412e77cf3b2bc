"""The ways people write numbers, dates and truth values.

Each function reads distinct cells in one way, and gives a missing value where it cannot.
"""

import datetime
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

# Only among numbers, dates or truth values do these mean "no value". Among texts they are texts.
MISSING = {"", "-", ".", "na", "n/a", "nan", "nat", "null", "none", "#n/a", "#div/0!", "#value!"}
MISSING |= {"#ref!", "#num!", "#name?", "#null!"}
ACCOUNTANTS_MINUS = re.compile(r"\(([\d., ]+)\)|([\d., ]+)-")
TIME = (
    r"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[+-][\d:]{2,5}))?)?"
)
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
# Left alone, pandas would take "1" or "may" for a date, and swap day and month by the cell.
UNAMBIGUOUS_DATE = re.compile(
    rf"(?:[12]\d{{3}}([-/.])(?:0?[1-9]|1[012])\1\d\d?|(?:[a-z]{{3,9}}, )?"
    rf"(?:{DAY}[ -]{MONTH},?[ -]|{MONTH} (?:{DAY},? )?)\d{{4}}){TIME}"
)
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2([12]\d{3})")
SHORT_YEAR = re.compile(  # but 1.2.10 is a version
    rf"\s*(?:\d\d?([-/ ])(?:\d\d?|{MONTH})\1|\d\d\.\d\d\.|{MONTH} {DAY}, )(?P<year>\d\d)(?!\d)",
    re.IGNORECASE,
)


def tidy(cell: Any) -> str | None:
    """A cell as the spellings expect it, or None if it holds no value."""
    if pd.isna(cell) is True:
        return None
    text = unicodedata.normalize("NFKC", str(cell)).replace("−", "-").strip().lower()
    if match := ACCOUNTANTS_MINUS.fullmatch(text):
        return f"-{match[1] or match[2]}"
    return None if text in MISSING else text


def truths(cells: pd.Series) -> pd.Series:
    return cells.map(tidy).map({"true": 1.0, "false": 0.0})


def numbers(decimal: str, cells: pd.Series) -> pd.Series:
    thousands = ".,".replace(decimal, "") + " '’"
    # "007" is a code, and so are more digits than a float holds.
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{thousands}])\d{{3}}(?:\1\d{{3}}){{0,3}}"
    finite = rf"(?:(?:{whole})(?:[{decimal}]\d+)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    # As text, one "inf" would make a level of every number. As a number, a model refuses it.
    pattern = re.compile(rf"[+-]?(?:{finite}|inf|infinity)")
    plain = str.maketrans(decimal, ".", thousands)

    def number(cell: Any) -> float:
        if isinstance(cell, float):
            return cell
        return (
            float(text.translate(plain)) if pattern.fullmatch(text := tidy(cell) or "") else np.nan
        )

    return cells.map(number).astype(float)


def dates(order: str, earliest_year: int, cells: pd.Series) -> pd.Series:
    def spelled(cell: Any) -> str | None:
        text = cell.isoformat().lower() if isinstance(cell, datetime.date) else tidy(cell) or ""
        if short := SHORT_YEAR.match(text):
            year = earliest_year + (int(short["year"]) - earliest_year) % 100
            text = f"{text[: short.start('year')]}{year}{text[short.end() :]}"
        if match := YEAR_LAST.match(text):
            day, mark, month, full_year = match.groups()
            if order == "mdy" and mark != ".":  # where points are used, the day comes first
                day, month = month, day
            text = f"{full_year}-{month:0>2}-{day:0>2}{text[match.end() :]}"
        return text.upper() if UNAMBIGUOUS_DATE.fullmatch(text) else None

    moments = pd.to_datetime(cells.map(spelled), format="mixed", errors="coerce", utc=True)
    return moments.dt.tz_localize(None).dt.as_unit("us")
