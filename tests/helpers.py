"""Short ways to the middle of a run."""

import numpy as np
import polars as pl

from parcelworth import tasks
from parcelworth.workflows.appraising import appraise as appraise_batch
from parcelworth.workflows.fitting import fit_model


def prepare(cells, config, parcels=None):
    """The table with its roles settled and its sales screened."""
    return tasks.prepare(cells, config, parcels)[1].screened


def fit(cells, config, executor):
    return fit_model(*tasks.prepare(cells, config), config, executor)


def rows_of(model, cells):
    return model.preprocessor.transform(model.preprocessor.read(cells).table).rows


def folds_of(model, cells):
    return model.ensemble.fold_of(rows_of(model, cells))


def appraise(model, cells):
    return appraise_batch(model, model.preprocessor.read(cells))


def listings(count, worth=0.3, seed=0):
    """Simulated homes with remarks. A marble hall adds `worth` to log price."""
    rng = np.random.default_rng(seed)
    filler = "bright quiet roomy tidy sunny kitchen garden porch street near shops with new and"
    area, marble = rng.integers(60, 250, count), rng.random(count) < 0.4
    price = (area * 3000 * np.exp(worth * marble + rng.normal(0, 0.05, count))) // 100 * 100
    remarks = [" ".join(rng.choice(filler.split(), 12)) + ", marble hall" * int(m) for m in marble]
    return pl.DataFrame({"floor_area": area, "remarks": remarks, "price": price})
