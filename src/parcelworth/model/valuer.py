"""The Valuer: the model as a scikit-learn estimator."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, Self

import polars as pl
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from parcelworth.errors import InputError
from parcelworth.features.rows import Array
from parcelworth.model.file import load_model, save_model
from parcelworth.model.fitting import fit_model
from parcelworth.model.model import Model
from parcelworth.report.notebook import Explanations, model_html
from parcelworth.schema import Config, Role, load_config
from parcelworth.schema.joins import details_by_id, join_details
from parcelworth.tables import as_cells, match_names
from parcelworth.training.recipes import check_recipe
from parcelworth.training.workers import open_workers

SETTINGS = ("metric", "effort", "recipe", "as_of", "own_sales")
FEW_ROWS = 1000  # are valued sooner than threads could be started


class Valuer(RegressorMixin, BaseEstimator):
    """Values properties from a table as it came: polars, pandas, an array or a list of dicts.

    metric: "rmsle", "rmse" or "mae"; the error to minimise.
    effort: "quick", "standard" or "best".
    recipe: a named recipe, in place of the default engine.
    as_of: value everything at this date.
    own_sales: let an undated parcel lean on its own past sales, as a lender would.
    config: a Config, a dict of its settings, or the path of a config.toml. The arguments above
        overrule it wherever they differ from their defaults.
    cv: a scikit-learn splitter, or a number of folds, in place of the engine's own folds.
    cluster: a Dask scheduler's address, or "local".
    n_jobs: how many fits or batches run side by side; by default, one for each core.

    >>> from parcelworth import Valuer, simulate_sales
    >>> town = simulate_sales(300)
    >>> model = Valuer(effort="quick").fit(town.sales, "sale_price", parcels=town.parcels)
    >>> model.appraise(town.parcels).columns
    ['parcel_id', 'value', 'low', 'high', 'confidence', 'fsd', 'flags']
    """

    def __init__(
        self,
        metric: str = "rmsle",
        *,
        effort: str = "standard",
        recipe: str | None = None,
        as_of: date | str | None = None,
        own_sales: bool = False,
        config: Config | dict[str, Any] | str | Path | None = None,
        cv: Any = None,
        cluster: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.effort = effort
        self.recipe = recipe
        self.as_of = as_of
        self.own_sales = own_sales
        self.config = config
        self.cv = cv
        self.cluster = cluster
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, *, parcels: Any = None) -> Self:
        """`y` holds the prices, or names their column in `X`.

        With `parcels`, only the columns that they have are used, and the sale date.
        """
        _check_order(X, y)
        cells, settings = table_of(X), self._settings()
        self.n_features_in_ = cells.width
        cells, settings["target"] = _with_target(cells, y, settings.get("target"))
        config = Config.checked(settings)
        check_recipe(config)
        tables = [cells] if parcels is None else [cells, table_of(parcels)]
        (cells, *others), notes = join_details(tables, config)
        with open_workers(self.cluster, n_jobs=self.n_jobs) as workers:
            run = fit_model(cells, config, workers, next(iter(others), None), self.cv)
        run.model.facts["notes"][:0] = notes
        self.model_: Model = run.model
        self.config_: Config = run.lesson.config
        self.excluded_: pl.DataFrame = run.lesson.prepared.ledger
        return self

    @property
    def metrics_(self) -> dict[str, Any]:
        """What metrics.json holds."""
        return self.model_.facts

    def predict(self, X: Any) -> Array:
        """A value for each row; NaN where there can be none."""
        return self.appraise(X)["value"].to_numpy(writable=True)

    def appraise(self, X: Any, reasons: int = 0) -> pl.DataFrame:
        """The columns of values.csv, and the largest `reasons` for each value."""
        cells = self._cells(X)
        if len(cells) <= FEW_ROWS:
            return self.model_.appraise(cells, reasons=reasons)
        with open_workers(self.cluster, n_jobs=self.n_jobs) as workers:
            return pl.concat(self.model_.appraise_all([cells], workers, reasons))

    def explain(self, X: Any) -> Explanations:
        """For each row: its value, reasons that add up to it, and its comparable sales."""
        cells = self._cells(X)
        found = (one for part in cells.iter_slices(FEW_ROWS) for one in self.model_.explain(part))
        return Explanations(found, self.metrics_.get("simulated", False))

    def comparables(self, X: Any) -> pl.DataFrame:
        """The appraiser's grids as one table. `row` is the subject's position in `X`."""
        sales = [
            {"row": row, "id": sale.id, "address": sale.address, "date": sale.date}
            | {"distance": sale.distance, "price": sale.price, **sale.adjustments}
            | {"adjusted_price": sale.adjusted_price, "weight": sale.weight}
            for row, explanation in enumerate(self.explain(X))
            for sale in explanation.comparables
        ]
        return pl.DataFrame(sales, infer_schema_length=None)

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        save_model(self.model_, path)

    def _cells(self, X: Any) -> pl.DataFrame:
        check_is_fitted(self)
        cells = table_of(X)
        width = getattr(self, "n_features_in_", cells.width)
        if not _has_names(X) and cells.width != width:
            raise InputError(
                f"X has {cells.width} features, but Valuer is expecting {width} features as input."
            )
        return self._joined(self.model_.intake.widen(cells))

    def _joined(self, cells: pl.DataFrame) -> pl.DataFrame:
        """With the columns of the `join` files, unless the table brings them itself."""
        model, patterns = self.model_, self.model_.settings.get("join")
        if not patterns:
            return cells
        names = [model.intake.users_name(name) for name in model.schema.required]
        if set(names) <= set(match_names(cells, names).columns):
            return cells
        details = details_by_id(patterns, model.schema.one(Role.ID), model.read_options())
        return details.join(cells, must_match=False)

    def _settings(self) -> dict[str, Any]:
        given = load_config(self.config) if isinstance(self.config, str | Path) else self.config
        settings = given.model_dump() if isinstance(given, Config) else dict(given or {})
        usual = Config()
        return settings | {
            name: value
            for name in SETTINGS
            if (value := getattr(self, name)) != getattr(usual, name)
        }

    def _repr_html_inner(self) -> str:
        """What scikit-learn's `_repr_html_` returns: once fitted, how the model did."""
        return model_html(self.metrics_) if hasattr(self, "model_") else super()._repr_html_inner()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.positive_only = True
        return tags


def table_of(X: Any) -> pl.DataFrame:
    if hasattr(X, "reset_index") and hasattr(X, "columns"):
        # A named pandas index is a column, often the id or the date.
        named = [name for name in X.index.names if name is not None and name not in X.columns]
        X = X.reset_index(named) if named else X
    elif hasattr(X, "shape") or hasattr(X, "__array__"):
        X = X if hasattr(X, "columns") else check_array(X, dtype=None, ensure_all_finite=False)
    return as_cells(X)


def _has_names(X: Any) -> bool:
    is_records = isinstance(X, list | tuple) and all(isinstance(row, Mapping) for row in X)
    return is_records or hasattr(X, "collect_schema") or hasattr(X, "columns")


def _check_order(X: Any, y: Any) -> None:
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or X.index.equals(y.index):
        return
    if len(X) == len(y) and X.index.isin(y.index).all():
        raise InputError("y has the rows of X in another order. Pass y.loc[X.index].")


def _with_target(cells: pl.DataFrame, y: Any, named: str | None) -> tuple[pl.DataFrame, str]:
    if isinstance(y, str):
        return cells, y
    if y is None:
        raise InputError("Valuer requires y to be passed, but the target y is None.")
    if isinstance(name := getattr(y, "name", None), str) and name:
        y = y.to_frame()
    prices = as_cells(y if hasattr(y, "columns") else column_or_1d(y, warn=True)[:, None])
    if prices.shape != (len(cells), 1):
        raise InputError(f"y must be one column of {len(cells)} prices, not {prices.shape}.")
    name = prices.columns[0] if hasattr(y, "columns") else named or "target"
    return cells.with_columns(prices.to_series().alias(name)), name


def load(path: str | Path) -> Valuer:
    """Open a model that `Valuer.save` or `parcelworth value` wrote."""
    model = load_model(path)
    facts = model.facts
    recipe = None if facts["recipe"] == "default" else facts["recipe"]
    valuer = Valuer(facts["metric"], effort=facts["effort"], recipe=recipe)
    if model.settings:  # the arguments above hold the rest, so that set_params can change them
        valuer.set_params(config={k: v for k, v in model.settings.items() if k not in SETTINGS})
    if not (intake := model.intake).forecast:
        valuer.set_params(
            as_of=intake.as_of if intake.all_as_of else None, own_sales=intake.own_sales
        )
    valuer.model_ = model
    return valuer
