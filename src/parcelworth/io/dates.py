"""One cell as a date, read both ways: month first, and day first."""

import re
from datetime import date, timedelta

Dates = tuple[date | None, date | None]

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = re.compile(
    r"(?:(?:t|,? )[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?|t[0-9]{6})(?:[.,][0-9]+)?(?: ?[ap]m)?"
    r" ?(?:z|utc|gmt|[-+][0-9]{2}:?(?:[0-9]{2})?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})\2([0-9]{1,2})")
_COMPACT = re.compile(r"((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})(?:\.0)?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})")
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_UNMISTAKABLE = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>[0-9]{4})[-/m](?P<month>[0-9]{2})",
        r"(?P<month>[0-9]{1,2})/(?P<year>[0-9]{4})",
        rf"{_DAY}[-/. ]*{_MONTH}[-/, ]*{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}[-/, ]+{_YEAR}",
        rf"{_MONTH}[-/, ]+{_YEAR}",
        rf"(?P<year>[0-9]{{4}})[-/ ]{_MONTH}(?:[-/ ]{_DAY})?",
    )
]
_QUARTER = re.compile(r"([0-9]{4})[- ]?q([1-4])")
_FIRST_YEAR, _LAST_YEAR = 1600, 2200
_CENTURY_PIVOT = 50
_EXCEL_EPOCH = date(1899, 12, 30)


def parse_date(cell: str) -> Dates:
    """The cell's date if the month comes first, and if the day does; None where it has none."""
    text = _WEEKDAY.sub("", _TIME.sub("", " ".join(cell.lower().split())))
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), _year(found[4])
        return _date(year, first, second), _date(year, second, first)
    day = _unmistakable(text)
    return day, day


def parse_known_date(cell: str) -> Dates:
    """As `parse_date`, in a column known to hold dates, where a bare number is one too."""
    if not re.fullmatch(r"[0-9]{4,6}(?:[.,][0-9]+)?", cell := cell.strip()):
        return parse_date(cell)
    number = int(re.split("[.,]", cell)[0])
    if number <= _LAST_YEAR:
        day = _date(number, 7, 1)
    elif number < 100_000:
        day = _EXCEL_EPOCH + timedelta(days=number)
    else:
        day = _date(number // 100, number % 100, 1)
    return day, day


def _unmistakable(text: str) -> date | None:
    if found := _YEAR_FIRST.fullmatch(text):
        return _date(int(found[1]), int(found[3]), int(found[4]))
    if found := _COMPACT.fullmatch(text):
        return _date(int(found[1]), int(found[2]), int(found[3]))
    if found := _QUARTER.fullmatch(text):
        return _date(int(found[1]), 3 * int(found[2]) - 1, 15)
    for pattern in _UNMISTAKABLE:
        if found := pattern.fullmatch(text):
            month = found["month"]
            number = int(month) if month.isdigit() else _MONTHS.get(month, 0)
            return _date(_year(found["year"]), number, int(found.groupdict().get("day") or 1))
    return None


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < _CENTURY_PIVOT else 1900)


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if _FIRST_YEAR <= year <= _LAST_YEAR else None
    except ValueError:
        return None
