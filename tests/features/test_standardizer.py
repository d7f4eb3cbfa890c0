import numpy as np

from parcelworth.dataset.dataset import Dataset, number
from parcelworth.features.standardizer import Standardizer


def test_blanks_are_filled_from_the_columns_that_are_present():
    rng = np.random.default_rng(0)
    first = rng.normal(size=2000)
    second = first + rng.normal(0, 0.2, 2000)
    holed = np.where(np.arange(2000) < 500, np.nan, second)
    rows = Dataset({"a": number(first, "a"), "b": number(holed, "b")}, np.arange(2000))
    filled = Standardizer().fit_transform(rows, first).features["b"].score
    assert np.corrcoef(filled[:500], second[:500])[0, 1] > 0.95
