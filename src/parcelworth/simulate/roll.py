"""A simulated assessment roll in a large county's layout: five years, in seven files."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parcelworth.errors import InputError
from parcelworth.simulate.assessor import YEARS, Assessor
from parcelworth.simulate.county import draw_places, hashes

FEWEST_PARCELS = 30
SHARE_TRAIN = 0.6
SHARE_BLANK = 0.002
LAST_VALUES = [f"{name}_{YEARS[-1]}" for name in ("building_value", "land_value", "assessed")]


@dataclass(frozen=True)
class Roll:
    """`files` by file name, and the `answers` for the parcels of the test file, in its order."""

    files: dict[str, pl.DataFrame]
    answers: pl.DataFrame


def simulate_roll(rows: int = 20_000, seed: int = 0) -> Roll:
    """Simulate `rows` parcels. The last year's values are known for a random 60% of them.

    >>> simulate_roll(1000).files["test.csv.gz"].height
    400
    """
    if rows < FEWEST_PARCELS:
        raise InputError(f"A simulated roll needs at least {FEWEST_PARCELS} rows, not {rows}.")
    rng = np.random.default_rng(seed)
    places = draw_places(rows, rng)
    assessor = Assessor(places, rng)
    accounts = hashes(rows, rng).alias("acct")
    quirks, blank = rng.normal(size=(8, rows)), rng.random(rows) < SHARE_BLANK
    by_account = accounts.arg_sort().to_numpy()

    history = pl.DataFrame({"acct": accounts, **places.describe(rng)})
    details = {}
    for year in YEARS:
        if year > YEARS[0]:
            assessor.advance(year)
        history = history.hstack(_record(assessor, year))
        listed = (assessor.first_year <= year) & (assessor.buildings.area > 0)
        buildings = assessor.buildings.details(year, quirks, blank).insert_column(0, accounts)
        details[f"building_details_{year}.csv.gz"] = buildings[by_account[listed[by_account]]]

    history = history.select(*_column_order(), TARGET=LAST_VALUES[-1])
    known = round(SHARE_TRAIN * rows)  # parcels are drawn in no order, so this split is random
    train, test = history[:known], history[known:]
    files = {"train.csv.gz": train, "test.csv.gz": test.drop("TARGET", *LAST_VALUES)}
    return Roll(files | details, test.select(ACCOUNT="acct", TARGET="TARGET"))


def _record(assessor: Assessor, year: int) -> pl.DataFrame:
    """The year's columns, blank for parcels that are not yet on the roll."""
    amounts = {
        "building_area": assessor.buildings.area,
        "land_area": assessor.land_area,
        "building_value": assessor.building,
        "land_value": assessor.land,
        "assessed": assessor.total,
    }
    record = pl.DataFrame({name: np.rint(amount).astype(int) for name, amount in amounts.items()})
    on_roll = pl.Series(assessor.first_year <= year)
    return record.with_columns(protested=assessor.protested).select(
        pl.when(on_roll).then(pl.all()).name.suffix(f"_{year}")
    )


def _column_order() -> list[str]:
    def yearly(*names: str) -> list[str]:
        return [f"{name}_{year}" for year in YEARS for name in names]

    areas = yearly("building_area", "land_area")
    return [
        "acct",
        *areas[:-2],
        "region",
        *areas[-2:],
        *yearly("building_value", "land_value"),
        *yearly("assessed", "protested"),
        *("school_dist", "zone", "subneighborhood", "neighborhood"),
    ]
