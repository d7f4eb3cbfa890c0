import json

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_predict
from typer.testing import CliRunner

from parcelworth import InputError, Valuer, compare
from parcelworth.cli.commands import app

FOLDS = KFold(3, shuffle=True, random_state=1)


def test_every_rung_is_scored_on_the_given_folds(houses):
    houses = houses.head(150)
    settings = {"metric": "mae", "effort": "quick", "cv": FOLDS}
    ladder = compare(houses, "price", recipes=["products-boost"], lookup=["Bedrooms"], **settings)
    mae = dict(ladder.select("name", "mae").rows())
    assert list(mae)[4:] == ["table by bedrooms", "ridge", "trees", "products-boost", "default"]
    assert ladder.filter("best_constant")["name"].to_list() == ["median"]
    assert ladder["gain"][-1] == pytest.approx(1 - mae["default"] / mae["products-boost"])

    price, beds = houses["price"].to_numpy(), houses["bedrooms"].to_numpy()
    for name in ("mean", "median"):
        value = cross_val_predict(DummyRegressor(strategy=name), beds[:, None], price, cv=FOLDS)
        assert mae[name] == pytest.approx(np.abs(value - price).mean())
    for used, held in FOLDS.split(price):
        value[held] = [np.expm1(np.log1p(price[used][beds[used] == n]).mean()) for n in beds[held]]
    assert mae["table by bedrooms"] == pytest.approx(np.abs(value - price).mean())
    alone = Valuer(recipe="products-boost", **settings).fit(houses, "price")
    assert mae["products-boost"] == pytest.approx(alone.metrics_["validation"]["mae"])


def test_a_rolls_baselines_carry_the_last_known_value_forward():
    before = np.random.default_rng(0).lognormal(12, 0.5, 100).round(-2)
    table = pl.DataFrame({"value_2020": before, "value_2021": before, "value_2022": before * 1.1})
    table[[0, 1, 2], "value_2021"] = None
    card = Valuer("mae", recipe="ridge").fit(table, "value_2022").metrics_
    mae = {rung["name"]: rung["mae"] for rung in card["baselines"]}
    assert mae["last value"] == pytest.approx(0.1 * before.mean())
    assert mae["last value × median growth"] == pytest.approx(0, abs=0.01)


def test_the_command_prints_the_ladder(houses, tmp_path):
    houses.head(100).write_csv(train := tmp_path / "train.csv")
    words = ["compare", str(train), "--target", "price", "--effort", "quick"]
    lines = CliRunner().invoke(app, words, catch_exceptions=False).stdout
    assert "geometric mean *" in lines and "table by living_area × bedrooms" in lines
    ladder = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    assert f"{ladder['rungs'][-1]['rmsle']:.4f}" in lines


def test_an_unknown_lookup_column_is_refused(houses):
    with pytest.raises(InputError, match="Did you mean 'bedrooms'"):
        compare(houses, "price", lookup=["bedroms"])
