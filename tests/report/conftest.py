import contextlib
import io
import sys
from types import SimpleNamespace
from unittest import mock

import polars as pl
import pytest

from parcelworth import load, read_table, simulate_roll, simulate_sales, value
from parcelworth.cli import main
from parcelworth.simulate.files import SALES_NOTE

MARKUP = "<img src=x onerror=alert(1)>"


def run(*words):
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["parcelworth", *map(str, words)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return SimpleNamespace(code=ending.value.code, out=out.getvalue(), err=err.getvalue())


def valued(folder, table, target, simulated=False):
    file, out = folder / "sales.csv", folder / "out"
    if simulated:
        (folder / "README.txt").write_text(SALES_NOTE, encoding="utf-8")
    table.write_csv(file)
    value(file, target=target, effort="quick", out=out)
    return SimpleNamespace(
        table=table,
        file=file,
        out=out,
        model=out / "model.pw",
        valuer=load(out / "model.pw"),
        values=read_table(out / "values.csv"),
        report=(out / "report.html").read_text(encoding="utf-8"),
        markup=MARKUP,
    )


@pytest.fixture(scope="session")
def cli():
    return run


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Simulated sales with markup and formulas in their text, and columns about people."""
    sales = simulate_sales(400).sales.with_columns(
        pl.col("neighborhood") + MARKUP,
        address="=1+" + pl.col("address") + MARKUP,
        owner_name=pl.format("Owner Quux {}", pl.int_range(pl.len())),
        race=pl.when(pl.int_range(pl.len()) % 2 == 0)
        .then(pl.lit("Asian"))
        .otherwise(pl.lit("Hispanic")),
    )
    sales = sales.rename({"style": "style</table><b>"})
    return valued(tmp_path_factory.mktemp("town"), sales, "sale_price", simulated=True)


@pytest.fixture(scope="session")
def roll(tmp_path_factory):
    table = simulate_roll(400).files["train.csv.gz"]
    return valued(tmp_path_factory.mktemp("roll"), table, "TARGET")


@pytest.fixture(scope="session")
def bare(tmp_path_factory):
    """No id, date or place, and prices in millions."""
    sales = simulate_sales(120).sales.select("bedrooms", "year_built", pl.col("sale_price") / 1e6)
    sales = sales.filter(pl.col("sale_price").is_between(0.1, 0.8))
    return valued(tmp_path_factory.mktemp("bare"), sales, "sale_price")
