import numpy as np
import pytest

from parcelworth.features.rows import Rows, number
from parcelworth.features.scale import Scale
from parcelworth.training.blend import HeldOut, stack
from parcelworth.training.calibration import Calibration, Shapes
from parcelworth.training.workers import open_workers


def test_the_stack_weighs_independent_members_by_their_precision():
    rng, count = np.random.default_rng(0), 20_000
    logs = rng.normal(12, 0.5, count)
    noises = {"good": 0.1, "fair": 0.2, "useless": 3.0}
    estimates = {name: logs + rng.normal(0, noise, count) for name, noise in noises.items()}
    blend = stack(HeldOut(estimates, np.expm1(logs), np.zeros(count, bool)), Scale(), "rmsle")
    assert blend.weights == pytest.approx({"good": 0.8, "fair": 0.2}, abs=0.015)


@pytest.mark.parametrize(
    ("metric", "centre"),
    [("rmse", np.mean), ("mae", np.median), ("rmsle", lambda x: np.expm1(np.log1p(x).mean()))],
)
def test_the_stack_aims_at_the_metrics_own_centre(metric, centre):
    price = 1e5 * np.exp(np.random.default_rng(0).gamma(2, 0.15, 20_000))
    held = HeldOut({"flat": np.full(20_000, np.log(1.3e5))}, price, np.zeros(20_000, bool))
    assert np.expm1(stack(held, Scale(), metric)(held.estimates)[0]) == pytest.approx(
        centre(price), rel=0.004
    )


def test_intervals_and_confidence_hold_for_easy_and_hard_properties_alike():
    rng = np.random.default_rng(0)

    def draw(count):
        hardness = rng.uniform(0, 1, count)
        miss = 0.03 * np.exp(2 * hardness) * (rng.standard_t(4, count) - 0.2)
        return Rows({"hardness": number(hardness, "hardness")}, np.arange(count)), miss

    with open_workers() as workers:
        calibration, _ = Calibration.fit(*draw(12_000), workers)
    rows, miss = draw(40_000)
    spread = calibration.spread(rows, np.zeros(40_000), np.zeros(40_000))
    covered, close = (spread.low <= miss) & (miss <= spread.high), np.abs(np.expm1(-miss)) <= 0.1
    for fifth in np.array_split(np.argsort(rows.features["hardness"].values), 5):
        assert covered[fifth].mean() == pytest.approx(0.9, abs=0.02)
        assert spread.confidence[fifth].mean() == pytest.approx(close[fifth].mean(), abs=0.03)
        assert spread.fsd[fifth].mean() == pytest.approx(miss[fifth].std(), rel=0.2)


def test_with_thirty_sales_intervals_still_cover_on_average():
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        spread = Shapes.fit(rng.standard_t(3, 30), np.ones(30)).spread(np.ones(1), 0.0)
        fresh = rng.standard_t(3, 200)
        covered.append(np.mean((spread.low <= fresh) & (fresh <= spread.high)))
    assert 0.895 < np.mean(covered) < 0.93
