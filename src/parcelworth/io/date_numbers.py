"""Dates written as bare numbers. `42018` is April 2018 or Excel's 14 January 2015, so one cell
cannot always tell: the column's spelling is settled in training, and stored.
"""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta

from parcelworth.io.dates import Dates, calendar_date, full_year, parse_date

_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?(?:e\+?[0-9]{1,2})?")
_MONTH_YEAR = re.compile(r"(0?[1-9]|1[0-2])[-/]([0-9]{2})")
_EXCEL_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)
_SECONDS_A_DAY = 86_400
_YEARS = range(1900, 2100)
_MOST = 0.95  # of the cells
_GLANCE = 5  # cells: most spellings are ruled out by so few
_RECENT = 1990  # a count of days that ends earlier has some other epoch


def _both(day: date | None) -> Dates:
    return day, day


def _date(year: float, month: float, day: float = 1) -> date | None:
    return calendar_date(int(year), int(month), int(day)) if int(year) in _YEARS else None


def _either_order(year: float, rest: float) -> Dates:
    first, second = divmod(rest, 100)
    return _date(year, first, second), _date(year, second, first)


def _yyyymmdd(number: float) -> Dates:
    while number >= 1e11:  # hours, minutes and seconds follow
        number //= 100 if number >= 1e13 else 10_000
    return _both(_date(number // 10_000, number // 100 % 100, number % 100))


def _yymmdd(number: float) -> Dates:
    year = full_year(f"{int(number // 10_000):02}") if 0 < number < 1e6 else 0
    return _both(_date(year, number // 100 % 100, number % 100))


def _mmddyy(number: float) -> Dates:
    return _either_order(full_year(f"{int(number % 100):02}"), number // 100)


def _yyyy_mm(number: float) -> Dates:
    month = number % 1 * 100
    return _both(_date(number, round(month)) if abs(month - round(month)) < 1e-6 else None)


def _decimal_year(number: float) -> Dates:
    start = _date(number, 1)
    return _both(start and start + timedelta(int(number % 1 * 365)))


def _excel(number: float) -> Dates:
    return _both(_EXCEL_EPOCH + timedelta(int(number)) if 2200 < number < 73_000 else None)


def _epoch(ticks_a_second: float) -> Callable[[float], Dates]:
    def read(number: float) -> Dates:
        days = number / ticks_a_second // _SECONDS_A_DAY
        # Within a year of 1970 lie the numbers of every coarser unit.
        return _both(_UNIX_EPOCH + timedelta(days) if 365 < abs(days) < 47_000 else None)

    return read


# The first that fits a column wins. `mmdd` stands for `ddmm` too: those have two readings.
SPELLINGS: dict[str, Callable[[float], Dates]] = {
    "yyyymmdd": _yyyymmdd,
    "mmddyyyy": lambda number: _either_order(number % 10_000, number // 10_000),
    "yyyymm": lambda number: _both(_date(number // 100, number % 100)),
    "mmyyyy": lambda number: _both(_date(number % 10_000, number // 10_000)),
    "yyyy.mm": _yyyy_mm,
    "decimal year": _decimal_year,
    "yymmdd": _yymmdd,
    "mmddyy": _mmddyy,
    "excel": _excel,
    "epoch seconds": _epoch(1),
    "epoch milliseconds": _epoch(1e3),
    "epoch microseconds": _epoch(1e6),
    "epoch nanoseconds": _epoch(1e9),
}
_TWO_DIGIT_YEARS = ("yymmdd", "mmddyy")
# What a lone cell may be, in a column that was not seen to hold numbers.
_SELF_EVIDENT = [name for name in SPELLINGS if name not in {*_TWO_DIGIT_YEARS, "mmyyyy", "yyyy.mm"}]


def as_number(cell: str) -> float | None:
    cell = cell.strip().lower()
    return float(cell.replace(",", ".")) if len(cell) < 30 and _NUMBER.fullmatch(cell) else None


def parse_known_date(cell: str, spelling: str = "") -> Dates:
    """As `parse_date`, in a column known to hold dates, where a bare number is one too."""
    if (number := as_number(cell)) is None:
        if found := _MONTH_YEAR.fullmatch(cell.strip()):
            return _both(_date(full_year(found[2]), int(found[1])))
        return parse_date(cell)
    if spelling and any(dates := SPELLINGS[spelling](number)):
        return dates
    if number.is_integer() and 0 < number <= 2200:
        return _both(calendar_date(int(number), 7, 1))
    readings = (SPELLINGS[name](number) for name in _SELF_EVIDENT)
    return next(filter(any, readings), (None, None))


def find_spelling(numbers: Sequence[float]) -> str | None:
    """The spelling under which nearly all these numbers are dates, most of them past."""
    spans = {}
    for name, read in SPELLINGS.items():
        if name == "decimal year" and all(number.is_integer() for number in numbers):
            continue
        if not any(any(read(number)) for number in numbers[:_GLANCE]):
            continue
        pairs = [read(number) for number in numbers]
        for order in (0, 1):
            days = sorted(day for pair in pairs if (day := pair[order]))
            fits = days and len(days) >= _MOST * len(numbers)
            if fits and days[-1].year >= _RECENT and days[len(days) // 2] <= date.today():
                spans[name] = days[-1] - days[0]
    first = next(iter(spans), None)
    # 150321 is a date either way. Days taken for years would scatter the sales over decades.
    return min(spans, key=spans.__getitem__) if first in _TWO_DIGIT_YEARS else first
