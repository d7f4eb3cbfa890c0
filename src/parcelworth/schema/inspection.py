"""A first look at a table: how each column is read, and what will become of it."""

from dataclasses import dataclass

import polars as pl

from parcelworth.schema.columns import Meaning, Role
from parcelworth.schema.config import Config
from parcelworth.schema.study import study
from parcelworth.schema.survey import Profile
from parcelworth.tables import Reading, as_text, columns_of

_EXAMPLES = 3
_EXAMPLE_LENGTH = 40


@dataclass(frozen=True)
class ColumnReport:
    name: str
    reading: Reading
    role: Role
    meaning: Meaning | None
    levels: tuple[str, ...]
    missing: float  # a share, from 0 to 1
    examples: tuple[str, ...]  # cells as they were given; none for a protected column
    why: str  # it will be left out


def inspect_columns(cells: pl.DataFrame, config: Config) -> list[ColumnReport]:
    """Report on each column, in file order. Leaks show only if the config has a target."""
    found = study(cells, config)
    reports = []
    for name, given in columns_of(found.cells.filter(found.selected)).items():
        column, profile = found.guess.columns[name], found.profiles[name]
        filled = _filled(profile)
        reports.append(
            ColumnReport(
                name=name,
                reading=profile.reading,
                role=column.role,
                meaning=column.meaning,
                levels=column.levels,
                missing=1 - int(filled.sum()) / len(filled),
                examples=() if name in found.guess.protected else _examples(given, filled),
                why="set along with the target" if column.role == Role.PART else column.why,
            )
        )
    return reports


def _filled(column: Profile) -> pl.Series:
    return column.as_keys(column.full).is_not_null()


def _examples(cells: pl.Series, filled: pl.Series) -> tuple[str, ...]:
    first = cells.filter(filled).head(1000).unique(maintain_order=True).head(_EXAMPLES)
    return tuple(as_text(first).str.head(_EXAMPLE_LENGTH))
