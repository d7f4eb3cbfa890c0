import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from parcelworth import Config, InputError
from parcelworth.training import executor, tuning

from helpers import fit

SPACE = {"learning_rate": [0.0001, 0.3, "log"], "num_leaves": [2, 6]}
STEP = {"part": "lightgbm", "rounds": 200, "tune": {"trials": 10, "space": SPACE}}
STEP["params"] = {"learning_rate": 0.0001}
CONFIG = Config(target="price", recipe="mine", recipes={"mine": {"steps": [STEP], "folds": 2}})
KILLED_RUN = """
import os, sys
from parcelworth import Valuer, read_table
from parcelworth.training import executor, tuning

executor.cores, loss, calls = lambda: 1, tuning._loss, iter(range(99))
tuning._loss = lambda *given: os._exit(9) if next(calls) == 8 else loss(*given)
Valuer(config=sys.argv[2]).fit(read_table(sys.argv[1]), "price")
"""


def run(table):
    with executor.open_executor() as pool:
        return fit(table, CONFIG, pool)


def choice(done):
    return [note for note in done.model.card.to_dict()["notes"] if note.startswith("Tuned")]


@pytest.fixture
def fits(monkeypatch):
    """The rounds of each trial that is really fitted."""
    loss, rounds = tuning._loss, []
    monkeypatch.setattr(tuning, "_loss", lambda b, one: rounds.append(one.rounds) or loss(b, one))
    return rounds


def test_a_killed_run_goes_on_and_ends_as_an_unbroken_one(houses, cache, tmp_path, fits):
    unbroken, needed = run(houses), len(fits)
    assert fits.count(100) == 10 and 0 < fits.count(200) < 10  # most trials are pruned
    assert (
        unbroken.model.card.to_dict()["validation"]["rmsle"] < 0.08
    )  # untuned, it would learn nothing
    assert not list(cache.iterdir())

    houses.write_parquet(table := tmp_path / "houses.parquet")
    (config := tmp_path / "config.toml").write_text(CONFIG.to_toml())
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, table, config]).returncode == 9
    (study,) = cache.glob("*.sqlite")
    with closing(sqlite3.connect(study)) as database:
        (finished,) = database.execute("SELECT count(*) FROM trials").fetchone()
    assert finished >= 5

    fits.clear()
    run(houses.with_columns(pl.col("price") + 1))
    assert fits.count(100) == 10 and study.exists()  # other data, another study

    fits.clear()
    resumed = run(houses)
    assert len(fits) == needed - finished
    assert choice(resumed) == choice(unbroken)
    np.testing.assert_array_equal(resumed.validation.random.value, unbroken.validation.random.value)
    assert not study.exists()


def test_scores_come_only_from_rows_that_tuning_never_saw(houses, monkeypatch):
    loss, seen = tuning._loss, set()

    def watched(data, estimator):
        seen.update(*(rows.parcel for split in data.splits for rows in (split.used, split.held)))
        return loss(data, estimator)

    monkeypatch.setattr(tuning, "_loss", watched)
    done = run(houses)
    card, price = done.model.card.to_dict(), done.training.price
    unseen = ~np.isin(done.training.rows.parcel, list(seen))
    assert card["validation"]["rows"] == card["intervals"]["rows"] == unseen.sum() < len(houses)
    residual = np.abs(done.validation.random.value - price)
    assert card["validation"]["mae"] == pytest.approx(residual[unseen].mean())
    fold = done.validation.random.fold
    mean = np.array([price[fold != k].mean() for k in (0, 1)])[fold]
    assert card["baselines"][1]["mae"] == pytest.approx(np.abs(mean - price)[unseen].mean())

    monkeypatch.setattr(executor, "cores", lambda: 5)
    assert choice(run(houses.reverse())) == choice(done)


def test_a_cache_that_cannot_be_written_names_the_remedy(houses, cache):
    cache.write_text("a file, not a folder")
    with pytest.raises(InputError, match="PARCELWORTH_CACHE"):
        run(houses)
