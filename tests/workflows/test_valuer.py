import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from parcelworth import InputError, Valuer, load
from parcelworth.training.cross_fit import fit_split

TOO_FEW = "it fits fewer than the 20 sales below which an honest range cannot be given"
EXEMPT = {
    "check_fit2d_1sample": TOO_FEW,
    "check_fit2d_1feature": TOO_FEW,
    "check_n_features_in_after_fitting": TOO_FEW,
    "check_regressors_no_decision_function": TOO_FEW,
}


@parametrize_with_checks([Valuer(effort="quick")], expected_failed_checks=lambda _: EXEMPT)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_under_cross_validation(small_town):
    sales = pd.DataFrame(small_town.sales.to_dict(as_series=False))
    X, y = sales.drop(columns="sale_price"), sales["sale_price"]
    pipeline = make_pipeline(FunctionTransformer(), clone(Valuer("mae", effort="quick")))
    scores = cross_val_score(pipeline, X, y, cv=KFold(2), scoring="neg_median_absolute_error")
    assert -scores.mean() < 0.12 * y.median()


def test_prices_of_the_wrong_length_are_refused(small_town):
    with pytest.raises(InputError, match="one column of 300 prices"):
        Valuer().fit(small_town.sales.drop("sale_price"), np.ones(299))


def test_an_array_of_one_column_works_and_must_keep_its_width():
    X = np.random.default_rng(0).uniform(50, 200, (100, 1))
    valuer = Valuer(effort="quick").fit(
        X, 1000 * X[:, 0] * np.random.default_rng(1).lognormal(0, 0.1, 100)
    )
    assert valuer.predict([[100.0]]) == pytest.approx([100_000], rel=0.1)
    with pytest.raises(InputError, match="X has 2 features, but Valuer is expecting 1"):
        valuer.predict(np.ones((3, 2)))


def test_a_named_pandas_index_counts_as_a_column(valuer, town):
    sales = pd.DataFrame(town.sales.head(50).to_dict(as_series=False))
    assert valuer.appraise(sales.set_index(["parcel_id", "sale_date"])).equals(
        valuer.appraise(sales)
    )


def test_prices_in_another_order_than_their_rows_are_refused(small_town):
    sales = pd.DataFrame(small_town.sales.to_dict(as_series=False))
    with pytest.raises(InputError, match="another order"):
        Valuer().fit(sales.drop(columns="sale_price"), sales["sale_price"].sort_values())


def test_the_joins_of_a_config_apply_in_fitting_and_valuing(small_town, tmp_path):
    sales, parcels = small_town.sales, small_town.parcels[:50]
    small_town.parcels.select("parcel_id", "style").write_csv(tmp_path / "styles.csv")
    config = {"join": [str(tmp_path / "styles.csv")]}
    joined = Valuer(effort="quick", config=config).fit(sales.drop("style"), "sale_price")
    assert "style" in joined.metrics_["importance"]
    assert joined.appraise(parcels.drop("style")).equals(joined.appraise(parcels))
    beforehand = Valuer(effort="quick", config=config).fit(sales, "sale_price")
    assert beforehand.appraise(parcels).equals(joined.appraise(parcels))
    joined.save(tmp_path / "model.pw")
    with pytest.raises(InputError, match="lacks a column that the model uses: style"):
        load(tmp_path / "model.pw").appraise(parcels.drop("style"))


def test_a_clone_of_a_loaded_model_is_fitted_as_it_was(small_town, tmp_path):
    config = {"where": "bedrooms > 2", "roles": {"lot_area": "unused"}}
    valuer = Valuer("mae", effort="quick", config=config).fit(small_town.sales, "sale_price")
    valuer.save(tmp_path / "model.pw")
    again = clone(load(tmp_path / "model.pw")).fit(small_town.sales, "sale_price")
    assert again.appraise(small_town.parcels).equals(valuer.appraise(small_town.parcels))


def test_a_first_column_may_be_called_x0(small_town):
    sales = small_town.sales.select(x0="living_area", price="sale_price")
    assert Valuer(effort="quick").fit(sales, "price").predict(sales.drop("price")).shape == (300,)


@pytest.mark.parametrize("name", ["location", "market time"])
def test_a_users_column_stays_apart_from_the_built_in_reason_of_its_name(small_town, name):
    def importance(column):
        sales = small_town.sales.rename({"garage_spaces": column})
        return Valuer(effort="quick").fit(sales, "sale_price").metrics_["importance"]

    found, expected = importance(name), importance("lz")
    assert found[f"{name} (input)"] == pytest.approx(expected["lz"], rel=0.3)
    assert found[name] == pytest.approx(expected[name], rel=0.1)


def test_n_jobs_limits_the_fits_that_run_at_once(small_town, monkeypatch):
    threads = set()

    def noting(*arguments):
        threads.add(threading.get_ident())
        return fit_split(*arguments)

    monkeypatch.setattr("parcelworth.training.cross_fit.fit_split", noting)
    Valuer(effort="quick", n_jobs=1).fit(small_town.sales, "sale_price")
    assert len(threads) == 1
    with pytest.raises(InputError, match="n_jobs"):
        Valuer(n_jobs=0).fit(small_town.sales, "sale_price")


SCRIPT = """
import ctypes, os, signal, sys, scipy.linalg, threadpoolctl
from parcelworth import Valuer, simulate_sales

def state():
    action = ctypes.create_string_buffer(256)
    ctypes.CDLL(None).sigaction(signal.SIGINT, None, action)
    blas = {p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"}
    return action.raw[:8], action.raw[136:140], blas, dict(os.environ), sys.modules["__main__"]

sales, before = simulate_sales(100).sales, state()
Valuer(effort="quick", cluster="local", n_jobs=1).fit(sales, "sale_price")
print(state() == before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's struct sigaction")
def test_a_script_without_a_main_guard_works_and_its_process_is_left_as_it_was(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "script.py").write_text(SCRIPT)
    ran = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("True\n", "")


def test_a_clone_does_not_go_on_without_a_condition_that_the_file_withholds(small_town, tmp_path):
    sales = small_town.sales.with_columns(
        grantor=pl.Series(["A BANK", "A PERSON", "B PERSON"] * 100)
    )
    config = {"screening": {"exclude_where": "grantor = 'A BANK'"}}
    Valuer(effort="quick", config=config).fit(sales, "sale_price").save(tmp_path / "model.pw")
    with pytest.raises(InputError, match="a column about people"):
        clone(load(tmp_path / "model.pw")).fit(sales, "sale_price")
