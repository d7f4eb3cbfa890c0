import numpy as np
import pytest

from parcelworth.dataset.dataset import Dataset, number
from parcelworth.postprocess.calibration import Calibration, ErrorQuantiles
from parcelworth.training.cross_fit import ErrorSample, Validation
from parcelworth.training.ensemble import Prediction
from parcelworth.training.executor import open_executor


def test_intervals_and_confidence_hold_for_easy_and_hard_properties_alike():
    rng = np.random.default_rng(0)

    def draw(count):
        hardness = rng.uniform(0, 1, count)
        residual = 0.03 * np.exp(2 * hardness) * (rng.standard_t(4, count) - 0.2)
        return Dataset({"hardness": number(hardness, "hardness")}, np.arange(count)), residual

    rows, residual = draw(12_000)
    errors = ErrorSample(rows.parcel, Prediction(None, rows, None, None), residual)
    with open_executor() as executor:
        calibration, _ = Calibration.fit(Validation(None, None, errors, None, {}, []), executor)
    rows, residual = draw(40_000)
    spread = calibration.errors.interval(calibration.size(rows), 0.0)
    covered, close = (
        (spread.low <= residual) & (residual <= spread.high),
        np.abs(np.expm1(-residual)) <= 0.1,
    )
    for fifth in np.array_split(np.argsort(rows.features["hardness"].values), 5):
        assert covered[fifth].mean() == pytest.approx(0.9, abs=0.02)
        assert spread.confidence[fifth].mean() == pytest.approx(close[fifth].mean(), abs=0.03)
        assert spread.fsd[fifth].mean() == pytest.approx(residual[fifth].std(), rel=0.2)


def test_with_thirty_sales_intervals_still_cover_on_average():
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        spread = ErrorQuantiles.fit(rng.standard_t(3, 30), np.ones(30)).interval(np.ones(1), 0.0)
        fresh = rng.standard_t(3, 200)
        covered.append(np.mean((spread.low <= fresh) & (fresh <= spread.high)))
    assert 0.895 < np.mean(covered) < 0.93
