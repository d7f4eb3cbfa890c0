"""No score, and no feature, may profit from a row's own price."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest

from parcelworth import Config, InputError, Valuer, read_table, simulate_roll, simulate_sales
from parcelworth.features.scale import Scale
from parcelworth.features.scores import Scores
from parcelworth.learners.learner import Learner
from parcelworth.learners.trend import Trend
from parcelworth.model.lesson import Lesson
from parcelworth.training.chain import Chain
from parcelworth.training.folds import random_folds
from parcelworth.training.recipe import Recipe
from parcelworth.training.recipes import choose_recipe
from parcelworth.training.train import train
from parcelworth.training.workers import open_workers


def test_with_shuffled_prices_the_reported_error_is_no_better_than_a_constants():
    sales = simulate_sales(900, seed=2, bad_records=False).sales
    shuffled = sales.with_columns(pl.col("sale_price").shuffle(seed=0))
    reported = Valuer().fit(shuffled, "sale_price").metrics_["validation"]["rmsle"]
    assert reported > 0.995 * np.log1p(shuffled["sale_price"].to_numpy()).std()


def sales_lesson():
    sales = simulate_sales(3500, seed=2, bad_records=False).sales.unique("parcel_id", keep="first")
    street = pl.col("address").str.replace(r"^\d+ ", "").alias("street")
    return Lesson.of(sales.with_columns(street), Config(target="sale_price"), None)


def roll_lesson():
    roll = simulate_roll(6000, seed=1).files["train.csv.gz"].sort("neighborhood", "assessed_2018")
    roll = roll.with_columns(acct=pl.format("P-{}", pl.int_range(10_000, 10_000 + pl.len())))
    return Lesson.of(roll, Config(target="TARGET"), None)


@pytest.mark.parametrize("make", [sales_lesson, roll_lesson])
def test_no_feature_made_from_targets_knows_its_own_rows(make):
    """Each row's target gets a private jolt. No feature or estimate of that row may echo it."""
    lesson = make()
    recipe = choose_recipe(lesson.schema, lesson.training_rows, lesson.price, lesson.config)
    y = recipe.scale.forward(lesson.price)
    jolt = np.random.default_rng(0).normal(0, 0.3, len(y))
    rows = Chain.fit(recipe.shared, lesson.training_rows, y)[1]
    rows = replace(rows, answers={k: v * np.exp(jolt) for k, v in rows.answers.items()})
    steps = [s for s in recipe.steps if not isinstance(s, Learner) or s.feeds_others]
    _, found = Chain.fit(steps, rows, y + jolt)

    made = {k: v.values for k, v in found.features.items() if k not in rows.features}
    made |= {name: values - y for name, values in found.estimates.items()}
    assert len(made) > 20
    for name, values in made.items():
        known = ~np.isnan(values)
        if np.ptp(values[known]) > 0:
            echo = np.corrcoef(values[known], jolt[known])[0, 1]
            assert echo < 4 / np.sqrt(known.sum()), name


def test_the_reported_error_on_real_sales_is_the_test_error(data):
    train_file, test, answers = (
        read_table(data / f"cases/lucas/{part}.csv") for part in ("train", "test", "answers")
    )
    valuer = Valuer(effort="quick").fit(train_file, "price", parcels=test)
    miss = np.log1p(valuer.predict(test)) - np.log1p(answers["price"].to_numpy())
    assert valuer.metrics_["validation"]["rmsle"] == pytest.approx(
        np.sqrt(np.mean(miss**2)), rel=0.05
    )


@dataclass
class Broken(Learner):
    estimate: float | None = None

    def fit(self, rows, residual):
        if self.estimate is None:
            raise np.linalg.LinAlgError("singular")

    def predict(self, rows):
        return np.full(len(rows), self.estimate)

    def reasons(self, rows, exact):
        return {}


def run(steps, rows):
    members = [step.name for step in steps if isinstance(step, Learner)]
    price = 100 * rows.features["size"].values.astype(float)
    with open_workers() as workers:
        recipe = Recipe("test", Scale(), steps, members)
        return train(recipe, rows, price, random_folds(rows.parcel, 3), "rmsle", workers)


def test_a_member_that_fails_or_diverges_is_dropped_with_a_message(make_rows):
    broken = [Broken("fails"), Broken("child", "fails", 0.0), Broken("nan", None, np.nan)]
    steps = [Scores(), Trend("trend"), *broken, Broken("huge", None, 1e9)]
    ensemble, validation = run(steps, make_rows(200))
    assert list(ensemble.blend.weights) == ["trend"]
    assert [note for note in validation.notes if "dropped" in note] == [
        "The learner 'fails' was dropped: LinAlgError: singular.",
        "The learner 'child' was dropped: it builds on fails.",
        "The learner 'nan' was dropped: it diverged.",
        "The learner 'huge' was dropped: it diverged.",
    ]


def test_with_no_member_left_the_run_stops_and_says_why(make_rows):
    with pytest.raises(InputError, match=r"No model could be fitted.*singular"):
        run([Broken("fails")], make_rows(200))
