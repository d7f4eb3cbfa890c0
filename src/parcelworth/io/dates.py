"""One cell as a date, read both ways: month first, and day first."""

import re
import unicodedata
from datetime import date, timedelta

Dates = tuple[date | None, date | None]

_MONTH_NAMES = (  # English, French, German, Spanish, Portuguese, Italian and Dutch
    "january janvier januar janner enero janeiro gennaio januari",
    "february fevrier februar febrero fevereiro febbraio februari",
    "march mars marz mrz marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juin juni junio junho giugno",
    "july juillet juli julio julho luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october octobre oktober octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december decembre dezember diciembre dezembro dicembre",
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"  # juin or juillet
}
_TIME = re.compile(
    r"(?:(?:t|,? |(?<=[0-9]{4}):)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?|t[0-9]{6})"
    r"(?:[.,][0-9]+)?(?: ?[ap]m)? ?(?:z|utc|gmt|[-+][0-9]{2}:?(?:[0-9]{2})?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_INNER_TIME = re.compile(r" [0-9]{2}:[0-9]{2}:[0-9]{2}(?: [a-z]{3,4})?(?= [0-9]{4}$)")
_FILLER = re.compile(r"(?<= )(?:del?|of) |[日일月월]$")
_EAST_ASIAN = re.compile(r" ?[年月년월] ?")
_JSON = re.compile(r"\\?/date\((-?[0-9]{1,13})(?:[-+][0-9]{4})?\)\\?/")
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})\2([0-9]{1,2})")
_COMPACT = re.compile(r"((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})(?:\.0)?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})")
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|er)?"
_MONTH = r"(?P<month>[a-z]{3,10})\.?"
_UNMISTAKABLE = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>[0-9]{4})[-/m](?P<month>[0-9]{2})",
        r"(?P<month>[0-9]{1,2})/(?P<year>[0-9]{4})",
        r"(?P<month>[0-9]{1,2})-(?P<year>(?:19|20)[0-9]{2})",
        r"(?P<year>(?:19|20)[0-9]{2})[-/m](?P<month>[0-9])",
        rf"{_DAY}[-/. ]*{_MONTH}[-/, ]*{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}[-/, ]+{_YEAR}",
        rf"{_MONTH}[-/, ]+{_YEAR}",
        rf"{_MONTH}(?P<year>[0-9]{{4}})",
        rf"(?P<year>[0-9]{{4}})[-/ ]{_MONTH}(?:[-/ ]{_DAY})?",
    )
]
_QUARTERS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>[0-9]{4})[-/ ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[-/ ]?(?P<year>[0-9]{4})",
        r"(?P<quarter>[1-4])(?:q|(?:st|nd|rd|th) quarter)[-/ ]?(?P<year>[0-9]{4})",
    )
]
_FIRST_YEAR, _LAST_YEAR = 1600, 2200
_CENTURY_PIVOT = 50


def parse_date(cell: str) -> Dates:
    """The cell's date if the month comes first, and if the day does; None where it has none."""
    text = _bare(cell)
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), full_year(found[4])
        return calendar_date(year, first, second), calendar_date(year, second, first)
    day = _unmistakable(text)
    return day, day


def _bare(cell: str) -> str:
    """The cell in lower case, without a weekday, a time of day, accents or filler words."""
    text = " ".join(cell.lower().split())
    text = _FILLER.sub("", _WEEKDAY.sub("", _TIME.sub("", _INNER_TIME.sub("", text))))
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", _EAST_ASIAN.sub("-", text))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _unmistakable(text: str) -> date | None:
    if found := _YEAR_FIRST.fullmatch(text):
        return calendar_date(int(found[1]), int(found[3]), int(found[4]))
    if found := _COMPACT.fullmatch(text):
        return calendar_date(int(found[1]), int(found[2]), int(found[3]))
    if found := _JSON.fullmatch(text):
        return date(1970, 1, 1) + timedelta(milliseconds=int(found[1]))
    for pattern in _QUARTERS:
        if found := pattern.fullmatch(text):
            return calendar_date(int(found["year"]), 3 * int(found["quarter"]) - 1, 15)
    for pattern in _UNMISTAKABLE:
        if found := pattern.fullmatch(text):
            month = found["month"]
            number = int(month) if month.isdigit() else _MONTHS.get(month, 0)
            return calendar_date(
                full_year(found["year"]), number, int(found.groupdict().get("day") or 1)
            )
    return None


def full_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < _CENTURY_PIVOT else 1900)


def calendar_date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if _FIRST_YEAR <= year <= _LAST_YEAR else None
    except (ValueError, OverflowError):
        return None
