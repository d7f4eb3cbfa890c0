"""Short ways to the middle of a run."""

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
