"""No evidence, no value: the kinds of property that the training table can speak for."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parcelworth.dataset.dataset import Array
from parcelworth.errors import InputError
from parcelworth.io import as_text, match_names
from parcelworth.schema import Meaning, Role, Schema
from parcelworth.schema.cells import keys_of
from parcelworth.schema.names import words
from parcelworth.screening.screen import ScreenedTable

_YES_NO = dict.fromkeys(("n", "no", "f", "false"), "0") | dict.fromkeys(
    ("y", "yes", "t", "true"), "1"
)
_OF_THE_RECORD = "sale deed event date year month id row number style"
_UNITS: dict[Meaning, dict[float, str]] = {
    Meaning.AREA: {10.764: "square feet and square metres"},
    Meaning.LOT: {
        4047: "square metres and acres",
        10_000: "square metres and hectares",
        43_560: "square feet and acres",
    },
}
FEWEST_ROWS = 20  # to say that a whole column has shifted
ABSURD = 100  # times the largest size on record
RARE = 0.01
FEWEST_ZEROS = (
    5  # in training, zeros or blanks: to show that land sold, or that sizes go unrecorded
)


@dataclass(frozen=True)
class Size:
    """What training saw of a floor area or a lot size."""

    name: str
    meaning: Meaning
    usual: tuple[float, float, float]  # the 1st, 50th and 99th percentiles
    largest: float
    may_be_zero: bool

    def faults(self, values: Array) -> dict[int, str]:
        found = {
            row: f"not valued: {values[row]:,.0f} in {self.name} is impossible"
            for row in np.flatnonzero((values < 0) | (values > ABSURD * self.largest)).tolist()
        }
        bare = [] if self.may_be_zero else np.flatnonzero(values == 0).tolist()
        why = f"not valued: {self.name} is 0, and no land without a building sold"
        return found | dict.fromkeys(bare, why)

    def check_unit(self, values: Array) -> None:
        if len(values := values[values > 0]) < FEWEST_ROWS:
            return
        (low, middle, high), median = self.usual, float(np.median(values))
        factor, units = min(
            _UNITS[self.meaning].items(),
            key=lambda unit: abs(abs(np.log(median / middle)) - np.log(unit[0])),
        )
        if abs(abs(np.log(median / middle)) - np.log(factor)) < 0.6 and not low <= median <= high:
            raise InputError(
                f"'{self.name}' has a median of {median:,.4g} here, and had {middle:,.5g} in "
                f"training. That is the gap between {units}: give it in the unit of training."
            )


@dataclass(frozen=True)
class Scope:
    sizes: list[Size]
    constants: dict[str, str]  # columns that held one value in training
    classes: list[str]  # those of them that name a class of property

    @classmethod
    def fit(cls, screened: ScreenedTable, table: pl.DataFrame) -> "Scope":
        """`table` holds the usable rows."""
        sizes = [_size(screened.schema, table, meaning) for meaning in _UNITS]
        cells = {k: v for k, v in screened.constants.items() if not _is_of_the_record(k)}
        constants = {name: _keys(pl.Series([cell]))[0] for name, cell in cells.items()}
        classes = [name for name in constants if _is_class(name)]
        return cls([size for size in sizes if size], constants, classes)

    def refusals(self, cells: pl.DataFrame, table: pl.DataFrame) -> dict[int, str]:
        """Why rows get no value. A whole column in another unit stops the run."""
        found: dict[int, str] = {}
        for size in self.sizes:
            size.check_unit(values := table[size.name].to_numpy())
            found |= size.faults(values)
        for name, differs in self._differences(cells, self.classes).items():
            why = f"not valued: in training, {name} was always '{self.constants[name]}'"
            found |= dict.fromkeys(differs.arg_true(), why)
        return found

    def novelties(self, cells: pl.DataFrame) -> pl.Series | None:
        """For each row, a column in which it differs from every training row."""
        if not (differences := self._differences(cells, list(self.constants))):
            return None
        named = (pl.when(differs).then(pl.lit(name)) for name, differs in differences.items())
        return pl.select(pl.coalesce(*named)).to_series()

    def _differences(self, cells: pl.DataFrame, names: list[str]) -> dict[str, pl.Series]:
        cells = match_names(cells, names) if names else cells
        present = (name for name in names if name in cells.columns)
        return {name: _keys(cells[name]) != self.constants[name] for name in present}


def _keys(cells: pl.Series) -> pl.Series:
    return keys_of(as_text(cells)).replace(_YES_NO)


def _is_class(name: str) -> bool:
    return words(name).has("type class") and words(name).only(
        "type class property land building code"
    )


def _is_of_the_record(name: str) -> bool:
    """Such a column differs from one extract to the next, whatever the property."""
    return words(name).has(_OF_THE_RECORD)


def _size(schema: Schema, table: pl.DataFrame, meaning: Meaning) -> Size | None:
    name = next(
        (c.name for c in schema.named(Role.NUMBER) if c.name == schema.meaning(meaning)), None
    )
    if name is None or not (known := (values := table[name].to_numpy())[values > 0]).size:
        return None
    if np.mean(values < 0) >= RARE:  # a code for "not known", then
        return None
    low, middle, high, largest = np.quantile(known, [0.01, 0.5, 0.99, 0.999]).tolist()
    zero_seen = meaning == Meaning.LOT or np.sum(~(values > 0)) >= max(
        FEWEST_ZEROS, RARE / 2 * len(values)
    )
    return Size(
        name,
        meaning,
        (low, middle, high),
        max(largest, 1.0) * (100 if meaning == Meaning.LOT else 1),
        bool(zero_seen),
    )
