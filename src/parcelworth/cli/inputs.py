"""From flags and file names to a Config and tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from parcelworth.errors import InputError
from parcelworth.schema import Config, Role, guess_id, load_config
from parcelworth.tables import CellError, Details, load_details, read_batches, read_cells

if TYPE_CHECKING:  # commands that need no model do not wait for the engine to load
    from parcelworth.model.model import Model


def settle_config(path: Path | None, roles: dict[str, Any], **flags: Any) -> Config:
    """The file's settings, overruled by the flags that were given."""
    settings = (load_config(path) if path else Config()).model_dump()
    settings |= {name: value for name, value in flags.items() if value not in (None, [])}
    for name in flags.get("keep") or []:
        if settings["roles"].get(name) == Role.UNUSED:
            del settings["roles"][name]
    given = {
        name: Role(role)
        for role, named in roles.items()
        for name in ([named] if isinstance(named, str) else named or [])
    }
    return Config.checked(settings, "the options").with_roles(given)


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Name the file in a complaint about one of its cells."""
    try:
        yield
    except CellError as error:
        raise InputError(f"{source}: {error}") from error


def read_joined(config: Config, *sources: str) -> tuple[list[pl.DataFrame], list[str]]:
    """Each table with the columns of the --join files, and a note on each imperfect match."""
    tables = [read_cells(source, sheet=config.sheet) for source in sources]
    if not config.join:
        return tables, []
    details, notes = _details(config.join, guess_id(tables[0], config)), []
    for i, source in enumerate(sources):
        tables[i], reports = details.join(tables[i])
        notes += [
            f"{Path(source).name} with {report}"
            for report in reports
            if report.unmatched or (report.unused and len(sources) == 1)
        ]
    return tables, notes


def read_parcels(
    model: "Model", source: str, join: list[str], sheet: str | None
) -> Iterable[pl.DataFrame]:
    """The parcels for a saved model, a batch at a time."""
    tables: Iterable[pl.DataFrame] = read_batches(source, sheet=sheet)
    if model.intake.long_form:  # a parcel's years may lie anywhere in the file
        tables = [model.intake.widen(pl.concat(tables))]
    if not join:
        return tables
    details = _details(join, model.schema.one(Role.ID))
    return (details.join(cells, must_match=False)[0] for cells in tables)


def _details(patterns: list[str], id_column: str | None) -> Details:
    if id_column is None:
        raise InputError("--join matches rows by id, and no column looks like one. Use --id.")
    return load_details(patterns, id_column)
