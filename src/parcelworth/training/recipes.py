"""Choosing the recipe for a run."""

from parcelworth.features.history import History
from parcelworth.features.rows import Array, Rows
from parcelworth.features.scale import Scale
from parcelworth.learners.boosters import xgboost_library
from parcelworth.schema import Config, Schema
from parcelworth.training.engine import sales_engine
from parcelworth.training.methods.adapting import named_recipe
from parcelworth.training.methods.form import read_method
from parcelworth.training.recipe import Recipe
from parcelworth.training.roll_engine import forecast_engine, roll_engine


def check_recipe(config: Config) -> None:
    """Say before any work that a recipe is unsound, or needs an extra that is not installed."""
    if config.recipe and config.recipe != "default":
        read_method(config.recipe, config)
    elif config.effort == "best":
        xgboost_library("The effort 'best'")


def choose_recipe(schema: Schema, rows: Rows, price: Array, config: Config) -> Recipe:
    if config.recipe and config.recipe != "default":
        return named_recipe(config.recipe, schema, rows, price, config)
    scale = Scale.of(price)
    if not schema.is_roll:
        return sales_engine(rows, scale, config.effort)
    series = {stem: list(names.values())[::-1] for stem, names in schema.series.items()}
    history = History(series, schema.target_year or 1)
    if rows.time is not None:
        return forecast_engine(rows, history, scale, config.metric)
    return roll_engine(rows, history, scale, config.metric, config.effort)
