import numpy as np
import pytest

from parcelworth.features.rows import LOCATION, Feature, Rows, number
from parcelworth.training.workers import use_one_thread


@pytest.fixture(autouse=True)
def one_thread():
    with use_one_thread():
        yield


@pytest.fixture
def make_rows():
    """Rows of random properties: a size, a quality, a street, coordinates and a sale time."""

    def make(count, seed=0, streets=200):
        rng = np.random.default_rng(seed)
        features = {
            "size": number(rng.lognormal(7.3, 0.35, count), "size"),
            "quality": number(rng.integers(1, 8, count), "quality"),
            "street": Feature(rng.integers(1, streets + 1, count), (LOCATION,), streets + 2),
        }
        xy, time = rng.uniform(-2000, 2000, (count, 2)), rng.uniform(2020, 2023, count)
        return Rows(features, np.arange(count), xy, time)

    return make
