"""Blank and nearly empty columns."""

from dataclasses import dataclass, field, replace

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, Feature, learned, number
from parcelworth.features.naming import find_all, find_number
from parcelworth.features.statistics import Fitted, counts, median, or_else, quantiles_by

VACANT = "(vacant land)"
EARLIEST_YEAR, LATEST_YEAR = 1500, 2200


@dataclass
class VacantLand(Fitted):
    """Where there is no floor area, a blank building figure is zero, or a level of its own.

    By default the building figures are those that vacant parcels lack and built ones have.
    Years are left blank, since zero would be a very old building.
    """

    area: str = "area"
    columns: list[str] | None = None
    area_: str | None = learned()
    names_: list[str] = learned()

    def fit(self, rows: Dataset) -> None:
        self.area_ = find_number(rows, self.area)
        self.names_ = []
        if self.area_ is None:
            return
        vacant = ~(rows.features[self.area_].values > 0)
        for name in find_all(rows, self.columns):
            if self.columns or name == self.area_ or _is_of_building(rows.features[name], vacant):
                self.names_.append(name)

    def transform(self, rows: Dataset) -> Dataset:
        if self.area_ is None:
            return rows
        area = rows.features[self.area_]
        vacant = ~(area.values > 0)
        made = {VACANT: number(vacant, *area.sources)}
        for name in self.names_:
            feature = rows.features[name]
            values, levels = feature.values, feature.levels
            if levels:  # "none" goes in before the code for new levels, which stays last
                values, levels = values + (values == levels - 1), levels + 1
            values = np.where(vacant & feature.blank, levels - 2 if levels else 0, values)
            made[name] = replace(feature, values=values, levels=levels)
        return rows.with_features(made)


def _is_of_building(feature: Feature, vacant: Array) -> bool:
    blank = feature.blank
    if feature.is_place or vacant.all() or not vacant.any():
        return False
    if blank[vacant].mean() < 0.9 or blank[~vacant].mean() > 0.5:
        return False
    return bool(feature.levels) or not (
        np.nanmin(feature.values) > EARLIEST_YEAR and np.nanmax(feature.values) < LATEST_YEAR
    )


@dataclass
class DropSparse(Fitted):
    """Drops the numbers of which more than this share are zero."""

    share: float = 0.9
    names_: list[str] = learned()

    def fit(self, rows: Dataset) -> None:
        zeros = {name: (rows.features[name].values == 0).mean() for name in rows.numbers}
        self.names_ = [name for name, share in zeros.items() if share > self.share]

    def transform(self, rows: Dataset) -> Dataset:
        return rows.without(self.names_)


@dataclass
class FillByPlace(Fitted):
    """Fills a number with the first of these places' medians, else the overall one.

    A category gets its commonest level. A blank place stays blank.
    """

    places: list[str] = field(default_factory=lambda: ["place", "region"])
    medians_: dict[str, float] = learned()
    local_: dict[str, Array] = learned()  # for each place: a row of medians for each number
    modes_: dict[str, int] = learned()

    def fit(self, rows: Dataset) -> None:
        places = find_all(rows, self.places, rows.categories)
        columns = [rows.features[name].values for name in rows.numbers]
        self.medians_ = dict(zip(rows.numbers, map(median, columns), strict=True))
        self.local_ = {place: quantiles_by(rows, place, columns, 0.5) for place in places}
        others = (name for name in rows.categories if name not in {*places, *rows.places})
        self.modes_ = {name: 1 + int(counts(rows, name)[1:].argmax()) for name in others}

    def transform(self, rows: Dataset) -> Dataset:
        filled = {}
        for j, (name, overall) in enumerate(self.medians_.items()):
            if np.isnan(values := rows.features[name].values).any():
                for place, medians in self.local_.items():
                    values = or_else(values, medians[j][rows.features[place].values])
                filled[name] = or_else(values, overall)
        for name, mode in self.modes_.items():
            filled[name] = np.where(rows.features[name].blank, mode, rows.features[name].values)
        return rows.with_features(
            {name: replace(rows.features[name], values=values) for name, values in filled.items()}
        )
