"""Dates as people write them, read without guessing."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from garosu.errors import InputError

_YEAR_FIRST = re.compile(r"^(\d{4})\s*[-:./년年]\s*(\d\d?)\s*[-:./월月]\s*(\d\d?)[.일日]?")
_YEAR_LAST = re.compile(r"(?<![\w:./-])(\d\d?)[-./ ] ?(\d\d?)[-./ ] ?(\d{4}|\d\d)(?![\d:])")
_UNIX_TIME = re.compile(r"(\d{10})(?:\.\d+|\d{3})?")
_FIX = "write it as year-month-day, like 2026-03-31 or 2026-03-31T14:05:00+09:00"


def parse_date(text: str, day_first: bool | None = None) -> datetime:
    """A date, with or without a time; in UTC unless it gives an offset.

    01/02/2026 is refused unless `day_first` says which way to read it.
    """
    text = text.strip()
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    try:
        time = _parse(_as_year_first(text, day_first))
        time = time if time.tzinfo else time.replace(tzinfo=UTC)
        time.astimezone(UTC)  # refuses offsets and years that cannot be stored
    except (ValueError, OverflowError):
        raise InputError(f'"{text}"', f"not a date; {_FIX}") from None
    return time


def infer_day_first(texts: Iterable[str]) -> bool | None:
    """The order that a column's unmistakable dates agree on, if there is one."""
    orders = {_evident_order(found) for text in texts if (found := _YEAR_LAST.search(text))} - {None}
    return orders.pop() if len(orders) == 1 else None


def _evident_order(date: re.Match[str]) -> bool | None:
    first, second = int(date[1]), int(date[2])
    return None if (first > 12) == (second > 12) else first > 12


def _as_year_first(text: str, day_first: bool | None) -> str:
    if _YEAR_FIRST.match(text):
        return _YEAR_FIRST.sub(r"\1-\2-\3", text)
    if not (date := _YEAR_LAST.search(text)):
        return text
    if len(date[3]) == 2:
        raise InputError(f'"{text}"', f"ambiguous date: any of its numbers may be the year; {_FIX}")
    order = day_first if _evident_order(date) is None else _evident_order(date)
    if order is None and int(date[1]) != int(date[2]) and int(date[1]) <= 12:
        raise InputError(f'"{text}"', f"ambiguous date: the day may be first or second; {_FIX}")
    return _YEAR_LAST.sub(r"\3-\2-\1" if order else r"\3-\1-\2", text)


def _parse(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if text.isdecimal() and len(text) != 14:
        raise ValueError("a bare number")
    text = re.sub(r"(UTC|GMT)(?=[+-])", " ", text)  # dateutil would flip the sign, as POSIX does
    # dateutil takes what is missing from its default, so two defaults show whether anything was.
    one, other = (
        parser.parse(text, default=default, tzinfos=_offset_s)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other or ((iso := _YEAR_FIRST.match(text)) and int(iso[2]) != one.month):
        raise ValueError("incomplete, or with a month past 12")
    return one


def _offset_s(zone: str | None, offset_s: int | None) -> int | None:
    if zone and offset_s is None:
        raise ValueError("a name such as CST stands for several zones")
    return offset_s
