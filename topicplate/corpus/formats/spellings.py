"""The ways people write numbers, dates and truth values.

Each function reads a column of cells in one way, and gives a missing value where it cannot.
"""

import datetime
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Number
from typing import Any

import pandas as pd

# Only among numbers, dates or truth values do these mean "no value". Among texts they are texts.
MISSING = {"", "-", ".", "na", "n/a", "nan", "nat", "null", "none", "#n/a", "#div/0!", "#value!"}
MISSING |= {"#ref!", "#num!", "#name?", "#null!"}


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # "007" is a code, and so are more digits than a float holds.
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{thousands} '’])\d{{3}}(?:\1\d{{3}}){{0,3}}"
    finite = rf"(?:(?:{whole})(?:[{decimal}]\d+)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    # As text, one "inf" would make a level of every number. As a number, a model refuses it.
    return re.compile(rf"[+-]?(?:{finite}|inf|infinity)")


NUMBERS = {
    "point": (_number_pattern(".", ","), str.maketrans("", "", ", '’")),
    "comma": (_number_pattern(",", "."), str.maketrans(",", ".", ". '’")),
}
ACCOUNTANTS_MINUS = re.compile(r"\(([\d., ]+)\)|([\d., ]+)-")
TIME = (
    r"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[+-][\d:]{2,5}))?)?"
)
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
YEAR_FIRST = re.compile(rf"[12]\d{{3}}([-/.])(?:0?[1-9]|1[012])\1\d\d?{TIME}")
YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2([12]\d{{3}}|\d\d)({TIME})")
MONTH_BY_NAME = re.compile(
    rf"(?:[a-z]{{3,9}}, )?(?:{DAY} {MONTH},? \d{{4}}|{MONTH} (?:{DAY},? )?\d{{4}}"
    rf"|\d\d?-{MONTH}-(?:\d\d){{1,2}}){TIME}"
)


def tidy(cell: Any) -> Any:
    """A cell as the spellings expect it, or None if it holds no value."""
    if not isinstance(cell, str):
        return None if pd.isna(cell) is True else cell
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").strip().lower()
    if match := ACCOUNTANTS_MINUS.fullmatch(text):
        return f"-{match[1] or match[2]}"
    return None if text in MISSING else text


def _numbers(decimal: str, cells: Iterable[Any]) -> pd.Series:
    pattern, plain = NUMBERS[decimal]

    def number(cell: Any) -> Any:
        if isinstance(cell, str):
            return float(cell.translate(plain)) if pattern.fullmatch(cell) else math.nan
        is_code = isinstance(cell, int) and abs(cell) >= 10**15
        return cell if isinstance(cell, Number) and not is_code else math.nan

    return pd.Series([number(cell) for cell in cells], dtype=float)


def _dates(order: str, cells: Iterable[Any]) -> pd.Series:
    spelled = pd.Series([_unambiguous_date(cell, order) for cell in cells], dtype=object)
    moments = pd.to_datetime(spelled, format="mixed", errors="coerce", utc=True)
    return moments.dt.tz_localize(None).dt.as_unit("us")


def _unambiguous_date(cell: Any, order: str) -> str | None:
    """Left alone, pandas would take "1" or "may" for a date, and swap day and month by the cell."""
    if not isinstance(cell, str):
        return cell.isoformat() if isinstance(cell, datetime.date) else None
    if YEAR_FIRST.fullmatch(cell) or MONTH_BY_NAME.fullmatch(cell):
        return cell.upper()
    if not (match := YEAR_LAST.fullmatch(cell)):
        return None
    day, mark, month, year, time = match.groups()
    if mark == "." and len(day + month + year) < 6:  # a version, such as 1.2.10
        return None
    if order == "mdy" and mark != ".":  # where points are used, the day comes first
        day, month = month, day
    if len(year) == 2:
        year = ("19" if int(year) >= 69 else "20") + year  # as strptime does
    return f"{year}-{month:0>2}-{day:0>2}{time.upper()}" if 1 <= int(month) <= 12 else None


def _truths(cells: Iterable[Any]) -> pd.Series:
    values = {"true": 1.0, "false": 0.0}
    return pd.Series([values.get(str(cell).lower(), math.nan) for cell in cells], dtype=float)


SPELLINGS: dict[str, Callable[[Iterable[Any]], pd.Series]] = {
    "truth": _truths,
    "point": partial(_numbers, "point"),
    "comma": partial(_numbers, "comma"),
    "dmy": partial(_dates, "dmy"),
    "mdy": partial(_dates, "mdy"),
}
