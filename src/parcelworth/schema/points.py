"""Both coordinates in one column, as open-data portals and map programs write them."""

import polars as pl

from parcelworth.schema.columns import Role
from parcelworth.schema.config import Config
from parcelworth.schema.names import words

_DEGREES = r"-?\d{1,3}\.\d{3,}"
_NUMBER = r"-?\d+(?:\.\d+)?"
_LAT_LON = rf"^\(?{_DEGREES}, ?{_DEGREES}\)?$"
_POINT = rf"^POINT ?\({_NUMBER} {_NUMBER}\)$"  # well-known text, which puts x first
_MOST = 0.9  # of the filled cells


def with_coordinates(config: Config, typed: pl.DataFrame) -> Config:
    """The settings, with a latitude and a longitude derived from a column of points, if needed."""
    names = [*typed.columns, *config.derived]
    if Role.LAT in config.roles.values() or any(words(name).has("lat") for name in names):
        return config
    for name in sorted(set(typed.columns) - set(config.roles)):
        if '"' not in name and (parts := _parts(typed[name])):
            derived = {f"{name}_{role}": sql for role, sql in parts.items()}
            roles = {f"{name}_{role}": role for role in parts} | {name: Role.UNUSED}
            update = {"derived": derived | config.derived, "roles": config.roles | roles}
            return config.model_copy(update=update)
    return config


def _parts(column: pl.Series) -> dict[Role, str]:
    """An expression for each coordinate. Empty if the column does not hold points."""
    if column.dtype != pl.String:
        return {}
    cells = column.drop_nulls()
    bare = f"REPLACE(REPLACE(REPLACE(\"{column.name}\", 'POINT', ''), '(', ''), ')', '')"
    for form, mark, order in (
        (_LAT_LON, ",", (Role.LAT, Role.LON)),
        (_POINT, " ", (Role.LON, Role.LAT)),
    ):
        if cells.str.contains(form).sum() > _MOST * len(cells):
            return {
                role: f"TRY_CAST(TRIM(SPLIT_PART(TRIM({bare}), '{mark}', {place})) AS DOUBLE)"
                for place, role in enumerate(order, 1)
            }
    return {}
