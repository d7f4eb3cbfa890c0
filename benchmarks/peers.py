"""Fit one peer on one case and write its values. Runs in the peers' environment.

    python peers.py autogluon|catboost|change CASE_FOLDER VALUES.csv

Peers are told what parcelworth has to work out: the id, the date and last year's value.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

AUTOGLUON_SECONDS = 300


def read(folder, case):
    tables = [pd.read_csv(next(folder.glob(f"{part}.csv*"))) for part in ("train", "test")]
    for path in sorted(folder.glob(case["join"])) if "join" in case else []:
        details = pd.read_csv(path).set_index(case["id"])
        details = details.drop(columns="year").add_suffix(f"_{details['year'].iloc[0]}")
        tables = [table.join(details, on=case["id"]) for table in tables]
    train, test = tables
    columns = [name for name in test if name != case.get("id")]
    for table in tables:
        if case.get("date") in table:
            table[case["date"]] = pd.to_datetime(table[case["date"]])
    return train[columns], train[case["target"]].to_numpy(float), test[columns]


def in_logs(peer):
    def fit(train, y, test, case):
        if case["metric"] != "rmsle":
            return peer(train, y, test, case)
        return np.expm1(peer(train, np.log1p(y), test, case))

    return fit


@in_logs
def autogluon(train, y, test, case):
    from autogluon.tabular import TabularPredictor

    metric = "mean_absolute_error" if case["metric"] == "mae" else "root_mean_squared_error"
    # Its text features make the fit fail on addresses.
    no_text = {"enable_text_special_features": False, "enable_text_ngram_features": False}
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            "__y", problem_type="regression", eval_metric=metric, path=folder, verbosity=1
        ).fit(
            train.assign(__y=y),
            presets="best_quality",
            time_limit=AUTOGLUON_SECONDS,
            _feature_generator_kwargs=no_text if "address" in train else {},
        )
        return predictor.predict(test).to_numpy(float)


@in_logs
def catboost(train, y, test, case):
    from catboost import CatBoostRegressor

    dates = list(train.select_dtypes("datetime"))
    words = pd.concat([train, test]).select_dtypes(exclude=["number", "bool"])
    text = [name for name in words if name not in dates]

    def plain(table):
        days = {name: (table[name] - pd.Timestamp(0)).dt.days for name in dates}
        return table.assign(**days, **{name: table[name].fillna("").astype(str) for name in text})

    loss = "MAE" if case["metric"] == "mae" else "RMSE"
    model = CatBoostRegressor(
        loss_function=loss, cat_features=text, verbose=False, allow_writing_files=False
    )
    return model.fit(plain(train), y).predict(plain(test))


def change(train, y, test, case):
    """One LightGBM on the change from last year's value."""
    import lightgbm

    both = pd.concat([train, test], ignore_index=True)
    for name in both.select_dtypes(exclude=["number", "bool"]):
        both[name] = both[name].astype("category")
    last = both[case["previous"]].fillna(0).to_numpy(float)
    both.columns = [f"c{i}" for i in range(both.shape[1])]
    n = len(train)
    held = np.random.default_rng(0).random(n) < 0.1
    rows, step = both[:n], y - last[:n]
    booster = lightgbm.train(
        {"objective": "l2", "learning_rate": 0.05, "num_leaves": 63, "verbose": -1},
        lightgbm.Dataset(rows[~held], step[~held]),
        num_boost_round=5000,
        valid_sets=[lightgbm.Dataset(rows[held], step[held])],
        callbacks=[lightgbm.early_stopping(100, verbose=False)],
    )
    return np.maximum(last[n:] + booster.predict(both[n:]), 0)


if __name__ == "__main__":
    peer = {"autogluon": autogluon, "catboost": catboost, "change": change}[sys.argv[1]]
    folder = Path(sys.argv[2])
    case = json.loads((folder / "case.json").read_text())
    pd.DataFrame({"value": peer(*read(folder, case), case)}).to_csv(sys.argv[3], index=False)
