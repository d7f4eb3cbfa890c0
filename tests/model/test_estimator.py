import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from parcelworth import InputError, Valuer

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
