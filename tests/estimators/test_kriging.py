from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from parcelworth.dataset.dataset import UNKNOWN_PARCEL
from parcelworth.estimators.gaussian_process import GaussianProcess, _MarginalLikelihood
from parcelworth.estimators.hedonic import HedonicModel
from parcelworth.estimators.kernel import FREEDOM, Kernel, Neighbourhood
from parcelworth.estimators.kriging import Kriging
from parcelworth.features.standardizer import Standardizer
from parcelworth.training.pipeline import Pipeline


def hills(rows):
    return 12 + 0.3 * np.sin(rows.xy[:, 0] / 150) * np.cos(rows.xy[:, 1] / 200)


def fitted(rows, y, kriging):
    return Pipeline.fit([Standardizer(), HedonicModel("trend"), kriging], rows, y)


def test_with_every_sale_a_neighbour_it_is_scikit_learns_exact_process(make_rows):
    sales, subjects = (
        make_rows(80),
        replace(make_rows(25, seed=1), parcel=np.full(25, UNKNOWN_PARCEL)),
    )
    pipeline, _ = fitted(sales, hills(sales), Kriging("kriging", "trend", neighbours=80, steps=4))
    kriging = pipeline.estimators["kriging"]
    sizes, ranges, noise = [0.2, 0.5, 0.3], [40.0, 400.0, 3000.0], 0.15
    fades = [[1 / reach, 1e-12, 1e-12] for reach in ranges]
    packed = [*np.log(sizes), *np.log(fades).ravel(), np.log(noise - 1e-3), 0]
    kriging.kernel_ = Kernel(np.append(packed, kriging.kernel_.packed[14:]))

    covariance = WhiteKernel(noise)
    for size, reach in zip(sizes, ranges, strict=True):
        covariance += ConstantKernel(size) * Matern(reach, nu=0.5)
    exact = GaussianProcessRegressor(covariance, optimizer=None).fit(sales.xy, kriging.residuals_)
    mean, deviation = exact.predict(subjects.xy, return_std=True)

    found = pipeline.transform(subjects)
    correction = (found.estimates["kriging"] - found.estimates["trend"]) / kriging.scale_
    assert np.abs(mean).max() > 0.3
    assert correction == pytest.approx(mean, abs=2e-3)
    assert found.features["(kriging variance)"].values == pytest.approx(deviation**2, abs=2e-3)


def test_the_kernels_gradient_matches_finite_differences():
    rng, shape = np.random.default_rng(0), (40, 12)
    arrays = [rng.normal(size=(*shape, *more)) for more in ((2,), (), (3,), (), ())]
    neighbourhood = Neighbourhood(
        *(array.astype(np.float32) for array in arrays), np.ones(shape, bool)
    )
    kernel = Kernel.start(1.0, np.full(3, 0.5))

    def loss(packed):
        mean, variance = Kernel(packed).estimate(neighbourhood)
        square = (neighbourhood.residual[:, 0] - mean.astype(float)) ** 2 / variance
        return np.mean(np.log(variance) / 2 + (FREEDOM + 1) / 2 * np.log1p(square / FREEDOM))

    steps = 0.02 * np.eye(len(kernel.packed))
    slope = [(loss(kernel.packed + step) - loss(kernel.packed - step)) / 0.04 for step in steps]
    assert kernel.slope(neighbourhood) == pytest.approx(slope, abs=1e-3, rel=0.03)


def test_it_finds_hills_too_small_for_the_trend(make_rows):
    sales, subjects = (
        make_rows(2500),
        replace(make_rows(400, seed=1), parcel=np.full(400, UNKNOWN_PARCEL)),
    )
    noisy = hills(sales) + np.random.default_rng(2).normal(0, 0.03, len(sales))
    found = fitted(sales, noisy, Kriging("kriging", "trend"))[0].transform(subjects).estimates
    assert np.std(found["kriging"] - hills(subjects)) < 0.5 * np.std(
        found["trend"] - hills(subjects)
    )


def test_a_sale_leans_on_its_parcels_earlier_sales_and_never_its_later_ones(make_rows):
    once = make_rows(400)
    twice = replace(once.take(np.tile(np.arange(400), 2)), time=np.repeat([2020.0, 2021.0], 400))
    rng = np.random.default_rng(1)
    own = np.tile(rng.normal(0, 0.3, 400), 2)
    _, found = fitted(twice, 12 + own + rng.normal(0, 0.02, 800), Kriging("kriging", "trend"))
    correction = found.features["(kriged correction)"].values
    assert abs(np.corrcoef(correction[:400], own[:400])[0, 1]) < 0.2
    assert np.corrcoef(correction[400:], own[400:])[0, 1] > 0.8


def test_the_exact_process_ignores_noise_columns_and_outliers(make_rows):
    def truth(rows):
        return (
            np.sin(3 * np.log(rows.features["size"].values)) * rows.features["quality"].values / 7
        )

    sales, subjects = make_rows(400), make_rows(200, seed=1)
    noisy = truth(sales) + np.random.default_rng(2).normal(0, 0.03, 400)
    noisy[:8] -= 3
    pipeline, _ = Pipeline.fit([Standardizer(), GaussianProcess("process")], sales, noisy)
    assert np.abs(pipeline.transform(subjects).estimates["process"] - truth(subjects)).mean() < 0.05


def test_the_exact_process_climbs_scikit_learns_marginal_likelihood():
    from sklearn.gaussian_process.kernels import DotProduct

    rng = np.random.default_rng(0)
    points, target = (rng.normal(size=shape).astype(np.float32) for shape in ((60, 1), 60))
    evidence = _MarginalLikelihood(points, None, target, np.zeros(1, int), np.ones(1, bool))
    start = evidence.unpack(evidence.start)
    line = ConstantKernel(start.slopes[0] ** 2) * DotProduct(0, "fixed")
    curve = ConstantKernel(start.sizes[0]) * Matern(np.sqrt(3) / start.scales[0], nu=1.5)
    exact = GaussianProcessRegressor(line + curve + WhiteKernel(start.noise), optimizer=None)
    exact.fit(points.astype(float), target)
    by_line, by_size, by_length, by_noise = exact.log_marginal_likelihood(
        exact.kernel_.theta, True
    )[1]
    expected = [-2 * by_line, by_length, -by_size, -by_noise]
    assert evidence.slope(evidence.start)[[0, 1, 2, -1]] == pytest.approx(
        expected, rel=0.01, abs=0.02
    )
