"""`inspect`: a first look at a table: how each column is read, and what will become of it."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from parcelworth.io import ColumnFormat, as_text, columns_of
from parcelworth.schema.arrangement import arrange
from parcelworth.schema.columns import Meaning, Role
from parcelworth.schema.config import Config
from parcelworth.schema.infer import infer
from parcelworth.schema.profile import Profile
from parcelworth.workflows.inputs import Settings, Table, naming, read_training, settle_config

_EXAMPLES = 3
_EXAMPLE_LENGTH = 40


@dataclass(frozen=True)
class ColumnReport:
    name: str
    reading: ColumnFormat
    role: Role
    meaning: Meaning | None
    levels: tuple[str, ...]
    missing: float  # a share, from 0 to 1
    examples: tuple[str, ...]  # cells as they were given; none for a protected column
    why: str  # it will be left out


@dataclass(frozen=True)
class Inspection:
    rows: int
    columns: list[ColumnReport]
    notes: list[str]


def inspect(source: Table, *, config: Settings = None, **settings: Any) -> Inspection:
    """How each column is read, and what it would be used for. Parameters are as for `value`."""
    given = settle_config(config, **settings)
    (cells,), notes = read_training(given, source)
    with naming(source):
        arranged = arrange(cells, given)
        columns = inspect_columns(
            arranged.cells, given.model_copy(update={"target": arranged.learned})
        )
    if arranged.long_form:
        notes.append(
            f"The file has a row for each {arranged.long_form.year}; here it is made wide."
        )
    if arranged.years_ahead:
        notes.append(
            f"No parcel has {arranged.target} yet. It will be forecast, as {arranged.learned} is "
            "here from the years before it."
        )
    return Inspection(len(arranged.cells), columns, notes)


def inspect_columns(cells: pl.DataFrame, config: Config) -> list[ColumnReport]:
    """Report on each column, in file order. Leaks show only if the config has a target."""
    found = infer(cells, config)
    reports = []
    for name, given in columns_of(found.cells.filter(found.selected)).items():
        column, profile = found.guess.columns[name], found.profiles[name]
        filled = _filled(profile)
        reports.append(
            ColumnReport(
                name=name,
                reading=profile.form,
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
