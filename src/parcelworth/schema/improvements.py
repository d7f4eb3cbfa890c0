"""Which columns are improvements: more of one, all else equal, never lowers a value."""

from parcelworth.errors import InputError
from parcelworth.schema.columns import Column, Meaning, Role
from parcelworth.schema.config import Config
from parcelworth.schema.guess import resolve
from parcelworth.schema.schema import Schema

_IMPROVEMENTS = {
    *(Meaning.AREA, Meaning.OTHER_AREA, Meaning.BASEMENT, Meaning.LOT),
    *(Meaning.BATHROOMS, Meaning.HALF_BATHROOMS),
    *(Meaning.QUALITY, Meaning.GRADE, Meaning.CONDITION),
}
# A scale from low to high may be of flood risk, but one with these words is of quality.
_PRAISE = {"gd", "ex", "vg", "good", "very good", "excellent", "bon", "bueno", "gut"}
_WAYS = {"up": 1, "down": -1, "free": 0}


def directions(schema: Schema, config: Config) -> dict[str, int]:
    """1 for each column that may only raise a value, and -1 for each that may only lower it."""
    ordered = {column.name: column for column in schema.named(Role.NUMBER, Role.SCALE)}
    found = {name: int(_is_improvement(column)) for name, column in ordered.items()}
    known = [column.name for column in schema.columns]
    for given, way in config.monotone.items():
        names = [name for name in resolve(given, known, "named under monotone") if name in ordered]
        if way != "free" and not names:
            raise InputError(
                f"'{given}' cannot be monotone, since it is not used as a number or a scale. "
                "To give its levels an order, list them under [scales]."
            )
        found |= dict.fromkeys(names, _WAYS[way])
    earlier = {name for years in schema.series.values() for name in list(years.values())[:-1]}
    return {name: way for name, way in found.items() if way and name not in earlier}


def _is_improvement(column: Column) -> bool:
    return column.meaning in _IMPROVEMENTS or not _PRAISE.isdisjoint(column.levels)
