from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from parcelworth import Valuer, simulate_sales
from parcelworth.features.encoder import years
from parcelworth.features.rows import Rows, number
from parcelworth.features.scores import Scores
from parcelworth.learners.formula import Formula
from parcelworth.learners.market import fit_index
from parcelworth.learners.net import Net
from parcelworth.learners.places import PlaceEffects
from parcelworth.learners.process import ExactProcess
from parcelworth.learners.trees import Trees
from parcelworth.learners.trend import Trend
from parcelworth.training.chain import Chain


def test_the_formula_search_finds_products_and_ratios_and_no_noise():
    rng = np.random.default_rng(0)
    names = ["floor", "plot", "rooms", "finish", *(f"sensor{i}" for i in range(5))]
    cells = {name: rng.uniform(1, 10, 600) for name in names}
    price = 5000 + 300 * cells["floor"] * cells["finish"] + 2000 * cells["rooms"] / cells["plot"]
    rows = Rows({name: number(cells[name], name) for name in names}, np.arange(600))
    y = np.log1p(price + rng.normal(0, 30, 600))
    formula = Chain.fit([Scores(), Formula("formula")], rows, y)[0].learners["formula"]
    constant, *terms = str(formula).split(" + ")
    found = {term.split(" ", 1)[1]: float(term.split()[0]) for term in terms}
    assert float(constant) == pytest.approx(5000, rel=0.01)
    assert found == pytest.approx({"× finish × floor": 300, "× rooms / plot": 2000}, rel=0.01)


def test_a_winning_formula_is_reported_in_the_users_names():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.uniform(10, 90, 250) for name in ("width", "depth", "hum")})
    price = 20_000 + 40 * table["width"] * table["depth"] + rng.normal(0, 50, 250)
    formula = Valuer("mae", effort="quick").fit(table, price.alias("price")).metrics_["formula"]
    assert "depth × width" in formula
    assert "hum" not in formula


def test_the_index_recovers_the_towns_true_trend():
    town = simulate_sales(4000, seed=1)
    index = Valuer(effort="quick").fit(town.sales, "sale_price").model_.ensemble.index
    truth = town.index["log_level"].to_numpy()
    gap = index(years(town.index["month"]) + 1 / 24) - truth
    assert np.ptp(truth) > 0.2
    assert gap.std() < 0.01


def test_the_forecast_carries_growth_on_but_damped_and_ever_less_sure():
    rng = np.random.default_rng(0)
    time = rng.uniform(2018, 2023, 20_000)
    index = fit_index(time, 0.08 * time + rng.normal(0, 0.1, 20_000), np.ones(20_000))
    growth = np.diff(index(np.arange(2023, 2034)))
    assert 0.04 < growth[0] < 0.09
    assert (np.diff(growth) < 0).all()
    assert growth[-1] < growth[0] / 2
    assert index.doubt(np.array([2022.0]))[0] == 0
    assert (np.diff(index.doubt(np.arange(2023.0, 2028))) > 0).all()


def test_place_effects_are_shrunk_by_the_number_of_sales(make_rows):
    rows, rng = make_rows(3000, streets=300), np.random.default_rng(1)
    street = rows.features["street"].values
    truth = rng.normal(0, 0.1, 302)[street]
    y = truth + rng.normal(0, 0.3, 3000)
    shrunk = Chain.fit([PlaceEffects("places")], rows, y)[0].transform(rows).estimates["places"]
    plain = (np.bincount(street, y) / np.maximum(np.bincount(street), 1))[street]
    assert np.std(shrunk - truth) < 0.8 * np.std(plain - truth)


def test_blanks_are_filled_from_the_columns_that_are_present():
    rng = np.random.default_rng(0)
    first = rng.normal(size=2000)
    second = first + rng.normal(0, 0.2, 2000)
    holed = np.where(np.arange(2000) < 500, np.nan, second)
    rows = Rows({"a": number(first, "a"), "b": number(holed, "b")}, np.arange(2000))
    filled = Scores().fit_transform(rows, first).features["b"].score
    assert np.corrcoef(filled[:500], second[:500])[0, 1] > 0.95


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    "learner",
    [
        Trend("it"),
        Formula("it"),
        ExactProcess("it", steps=5),
        Net("it", epochs=4),
        PlaceEffects("it"),
        Trees("it", rounds=30),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_every_learners_reasons_account_for_its_estimate(learner, exact, make_rows):
    rows = make_rows(400)
    y = 5 + np.log(rows.features["size"].values * rows.features["quality"].values)
    y += rows.features["street"].values % 3 / 2
    chain, _ = Chain.fit([Scores(), learner], rows, y.astype(float))
    found, reasons = chain.reasons(replace(rows, parcel=rows.parcel + 400), {"it": 1.0}, exact)
    assert found.estimates["it"].std() > 0.02
    assert np.ptp(found.estimates["it"] - sum(reasons.values())) < 1e-5
