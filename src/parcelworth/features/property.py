"""Features that any appraiser would work out from a property's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import (
    LOCATION,
    MARKET,
    Array,
    Dataset,
    Feature,
    direction_of,
    number,
)
from parcelworth.schema.columns import Meaning


class Stateless:
    """A step that learns nothing."""

    def transform(self, rows: Dataset) -> Dataset:
        raise NotImplementedError

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        return self.transform(rows)


@dataclass
class Totals(Stateless):
    """Total area, total bathrooms, the year of the last work, and how new it was when sold."""

    # Years from the start of the year built. A sale before that is of a lot or a shell.
    stages: Sequence[float] = (0.0, 0.5, 1.0, 2.0)

    def transform(self, rows: Dataset) -> Dataset:
        made: dict[str, Feature] = {}
        for name, main, extra, combine in (
            ("area with basement", Meaning.AREA, Meaning.BASEMENT, np.add),
            ("all bathrooms", Meaning.BATHROOMS, Meaning.HALF_BATHROOMS, lambda a, b: a + b / 2),
            ("year of last work", Meaning.YEAR_BUILT, Meaning.YEAR_REMODELED, np.maximum),
        ):
            if (first := rows.meaning(main)) and (second := rows.meaning(extra)):
                a, b = rows.features[first], rows.features[second]
                values = combine(a.values, np.nan_to_num(b.values))
                meaning = main if main == Meaning.AREA else None
                made[f"({name})"] = number(
                    values, *a.sources, *b.sources, meaning=meaning, direction=direction_of([a, b])
                )
        if rows.time is not None and (built := rows.meaning(Meaning.YEAR_BUILT)):
            year = rows.features[built]
            stage = np.digitize(np.nan_to_num(rows.time - year.values, nan=np.inf), self.stages) + 1
            made["(stage when sold)"] = Feature(
                stage.astype(np.int32),
                year.sources,
                len(self.stages) + 3,
                direction=None if year.direction else 0,
            )
        return rows.with_features(made).steady


@dataclass
class TreeFeatures(Stateless):
    """What trees cannot see for themselves: slanting boundaries, time, age and proportions."""

    bearings: Sequence[int] = (0, 30, 60, 90, 120, 150)

    def transform(self, rows: Dataset) -> Dataset:
        made: dict[str, Feature] = {}
        if rows.xy is not None:
            for bearing in self.bearings:
                angle = np.radians(bearing)
                along = rows.xy[:, 0] * np.sin(angle) + rows.xy[:, 1] * np.cos(angle)
                made[f"(along {bearing}°)"] = number(along, LOCATION)
        if rows.time is not None:
            made["(sale time)"] = number(rows.time - 2000, MARKET)
            if built := rows.meaning(Meaning.YEAR_BUILT):
                year = rows.features[built]
                made["(age)"] = number(
                    rows.time - year.values, *year.sources, direction=direction_of([], [year])
                )
        if area := rows.meaning(Meaning.AREA):
            size = rows.features[area]
            for meaning in (Meaning.LOT, Meaning.ROOMS, Meaning.BEDROOMS):
                if name := rows.meaning(meaning):
                    other = rows.features[name]
                    share = ratio(size.values, other.values)
                    made[f"(area per {meaning})"] = number(
                        share,
                        *size.sources,
                        *other.sources,
                        direction=direction_of([size], [other]),
                    )
        return rows.with_features(made)


def ratio(top: Array, bottom: Array) -> Array:
    """Blank where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)
