"""The buildings of a simulated county: what they are like, and their yearly details file."""

from dataclasses import dataclass

import numpy as np
import polars as pl

QUALITIES = {
    "F": "Poor",
    "E": "Very Low",
    "D": "Low",
    "C": "Average",
    "B": "Good",
    "A": "Excellent",
    "X": "Superior",
}
GRADES = [letter + step for letter in "EDCBAX" for step in ("-", "", "+")]
CONDITIONS = ["Unsound", "Very Poor", "Poor", "Fair", "Average", "Good", "Very Good", "Excellent"]
AVERAGE_CONDITION = CONDITIONS.index("Average")
WALLS = ["Frame", "Aluminum or Vinyl", "Brick Veneer", "Brick Masonry", "Stucco", "Stone"]
FOUNDATIONS = ["Crawl Space", "Slab", "Basement"]


@dataclass
class Buildings:
    """One entry for each parcel. An area of zero is vacant land."""

    area: np.ndarray
    grade: np.ndarray  # a position in GRADES
    condition: np.ndarray  # a position in CONDITIONS
    year_built: np.ndarray
    year_remodeled: np.ndarray

    def cost(self) -> np.ndarray:
        """Relative value as a cost manual gives it, before the local market's factor."""
        return self.area**0.9 * np.exp(
            0.085 * self.grade + 0.09 * self.condition + 0.004 * (self.year_built - 1985)
        )

    def details(self, year: int, quirks: np.ndarray, blank: np.ndarray) -> pl.DataFrame:
        """The year's record. `quirks` are lasting normal draws, so that only real changes show."""
        layout, rooms, baths, outdoors, garage, walls, footing, upkeep = quirks
        size = np.log(np.maximum(self.area, 1) / 1900)
        age = (1985 - self.year_built) / 30
        floors = 1 + np.digitize(size - 0.1 * age + 0.25 * layout, [0.15, 1.1])
        upper = np.where(floors > 1, 0.42 * self.area, 0)
        lower = np.where(footing > 2.6, 0.2 * self.area, 0)
        mobile = (self.grade < 5) & (layout < -1.3)
        bedrooms = np.rint(3.2 + 1.3 * size + 0.45 * rooms).clip(1, 8)
        quality = np.where(self.grade == 0, 0, self.grade // 3 + 1)
        counts = {
            "floor_area_primary": self.area - upper.astype(int) - lower.astype(int),
            "floor_area_upper": upper,
            "floor_area_lower": lower,
            "garage_area": np.where(garage - age > -1.3, 440 * np.exp(0.3 * size), 0),
            "porch_area": np.where(outdoors > -0.8, 90 * np.exp(size + 0.6 * outdoors), 0),
            "deck_area": np.where(outdoors > 1.7, 130 * outdoors, 0),
            "mobile_home_area": np.where(mobile, self.area, 0),
            "floors": floors,
            "half_bath": size + 0.3 * layout > 0.1,
            "full_bath": np.rint(2.1 + 1.4 * size - 0.2 * age + 0.3 * baths).clip(1, 9),
            "total_rooms": bedrooms + np.rint(3.2 + 1.8 * size + 0.5 * layout).clip(1, 12),
            "bedrooms": bedrooms,
            "fireplaces": np.digitize(size + 0.4 * baths, [-0.1, 1.3]),
        }
        return pl.DataFrame(
            {name: count.astype(np.int32) for name, count in counts.items()}
            | {
                "elevator": size + 0.3 * layout > 1.4,
                "quality": _labels(list(QUALITIES), quality),
                "quality_description": _labels(list(QUALITIES.values()), quality),
                "year_built": self.year_built.copy(),
                "year_remodeled": self.year_remodeled.copy(),
                "building_condition": _labels(CONDITIONS, self.condition),
                "foundation_type": _labels(
                    FOUNDATIONS, np.where(lower > 0, 2, age - 0.4 * footing < 1.2)
                ),
                "grade": _labels(GRADES, self.grade),
                "has_cooling": age - 0.5 * upkeep < 1.6,
                "has_heat": age - 0.5 * upkeep < 1.8,
                "physical_condition": _labels(
                    CONDITIONS, (self.condition + np.trunc(0.6 * upkeep)).clip(0, 7)
                ),
                "exterior_walls": _labels(
                    WALLS, np.digitize(walls + size, [-0.7, -0.5, 0.9, 1.5, 2.6])
                ),
            }
        ).with_columns(
            pl.when(pl.Series(~blank)).then(pl.col("total_rooms", "bedrooms", "exterior_walls")),
            year=pl.lit(year),
        )


def draw_buildings(
    value: np.ndarray, year_built: np.ndarray, rng: np.random.Generator
) -> Buildings:
    """Buildings that suit their values, with room for the market to differ from the cost."""
    count = len(value)
    worth, newness = np.log(value / 120_000), (year_built - 1985) / 30
    area = 1950 * np.exp(0.42 * worth + 0.05 * newness + rng.normal(0, 0.15, count))
    grade = 7.3 + 2.3 * worth + 0.5 * newness + rng.normal(0, 0.9, count)
    condition = AVERAGE_CONDITION + 0.35 * worth + rng.normal(0, 0.7, count)
    remodeled = (year_built < 1995) & (rng.random(count) < 0.15)
    return Buildings(
        area=area.clip(300).astype(int),
        grade=np.rint(grade).clip(0, len(GRADES) - 1).astype(int),
        condition=np.rint(condition).clip(0, len(CONDITIONS) - 1).astype(int),
        year_built=year_built.copy(),
        year_remodeled=np.where(remodeled, rng.integers(1996, 2015, count), 0),
    )


def _labels(labels: list[str], positions: np.ndarray) -> pl.Series:
    return pl.Series(labels).gather(positions.astype(int))
