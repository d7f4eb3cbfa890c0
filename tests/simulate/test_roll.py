import gzip
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from parcelworth.errors import InputError
from parcelworth.io import read_table
from parcelworth.simulate import simulate_roll, simulate_sales, write_roll, write_sales

YEARS = range(2015, 2020)


@pytest.fixture(scope="module")
def rolls():
    return [simulate_roll(100_000, seed) for seed in range(4)]


@pytest.fixture(scope="module")
def train(rolls):
    """Several counties pooled, since a few very dear parcels sway the squared errors of one."""
    return pl.concat(roll.files["train.csv.gz"] for roll in rolls)


def test_columns_are_those_of_real_rows(rolls, data):
    real = pl.read_csv(data / "files/harris_10_rows.csv")
    assert rolls[0].files["train.csv.gz"].schema == real.schema


def test_the_test_file_hides_only_the_last_values(rolls):
    train, test = rolls[0].files["train.csv.gz"], rolls[0].files["test.csv.gz"]
    assert (train.height, test.height) == (60_000, 40_000)
    hidden = {"TARGET", "assessed_2019", "building_value_2019", "land_value_2019"}
    assert set(train.columns) - set(test.columns) == hidden
    assert rolls[0].answers["ACCOUNT"].to_list() == test["acct"].to_list()
    assert np.corrcoef(rolls[0].answers["TARGET"], test["assessed_2018"].fill_null(0))[0, 1] > 0.9
    accounts = pl.concat([train["acct"], test["acct"]])
    assert accounts.is_unique().all()
    assert accounts.str.contains("^[0-9a-f]{40}$").all()
    assert test["subneighborhood"].is_in(train["subneighborhood"].implode()).mean() > 0.99


def test_target_has_the_reported_distribution(train):
    target = train["TARGET"].to_numpy()
    assert np.percentile(target, [25, 50, 75]) == pytest.approx([134e3, 184e3, 268e3], rel=0.03)
    assert target.mean() == pytest.approx(255e3, rel=0.03)
    assert target.std() == pytest.approx(316e3, rel=0.08)
    assert 10e6 < target.max() < 30e6
    assert target.min() > 0


def test_carrying_forward_errs_as_reported(train):
    assert train["assessed_2015"].is_null().mean() == pytest.approx(0.06, abs=0.003)
    new = train["assessed_2018"].is_null()
    assert new.mean() == pytest.approx(0.016, abs=0.002)
    squared = (train["TARGET"] - train["assessed_2018"].fill_null(train["TARGET"].median())) ** 2
    assert squared.mean() ** 0.5 == pytest.approx(56_757, rel=0.1)
    assert squared.filter(new).sum() / squared.sum() == pytest.approx(0.18, abs=0.05)


def test_totals_are_mostly_a_little_above_land_and_building(train):
    assert train["TARGET"].equals(train["assessed_2019"])
    extra = 1 - (train["building_value_2019"] + train["land_value_2019"]) / train["TARGET"]
    assert extra.min() == 0
    assert (extra > 0).mean() == pytest.approx(0.7, abs=0.05)
    assert 0 < extra.median() < 0.04
    assert all(train[f"building_value_{year}"].min() == 0 for year in YEARS)


def test_values_often_stand_still_and_land_more_so(train):
    def unchanged(name):
        return np.mean(
            [(train[f"{name}_{a}"] == train[f"{name}_{b}"]).mean() for a, b in pairwise(YEARS)]
        )

    assert 0.25 < unchanged("assessed") < 0.5
    assert 0.7 < unchanged("land_value") < 0.9


def test_neighbours_explain_some_growth_but_not_all(train):
    steady = train.filter(pl.col("building_area_2018") == pl.col("building_area_2019"))
    growth = (pl.col("TARGET") / pl.col("assessed_2018")).log()
    own = growth - growth.mean().over("subneighborhood")
    assert 0.3 < steady.select(own.var() / growth.var()).item() < 0.8


def test_a_protest_cuts_the_value_which_then_rebounds(train):
    def growth(year, protested):
        rows = train.filter(protested)
        return (rows[f"assessed_{year}"] / rows[f"assessed_{year - 1}"]).log().mean()

    then, now = pl.col("protested_2018"), pl.col("protested_2019")
    assert growth(2019, ~then & now) < growth(2019, ~then & ~now) - 0.02
    assert growth(2019, then & ~now) > growth(2019, ~then & ~now) + 0.005


def test_parcels_are_built_on_enlarged_and_cleared(train):
    before, after = train["building_area_2018"], train["building_area_2019"]
    for happened in (
        (before == 0) & (after == 0),
        (before == 0) & (after > 0),
        (before > 0) & (after == 0),
        (before > 0) & (after > before),
    ):
        assert 0.0005 < happened.mean() < 0.04
    assert (train.filter(after == 0)["building_value_2019"] == 0).all()


def test_places_nest(rolls):
    train = rolls[0].files["train.csv.gz"]
    for finer, coarser in pairwise(
        ["subneighborhood", "neighborhood", "zone", "region", "school_dist"]
    ):
        assert train.select(finer, coarser).n_unique() == train[finer].n_unique()
        assert train[finer].n_unique() > train[coarser].n_unique()


@pytest.mark.parametrize("year", YEARS)
def test_details_agree_with_the_history(rolls, year):
    details = rolls[0].files[f"building_details_{year}.csv.gz"]
    built = rolls[0].files["train.csv.gz"].filter(pl.col(f"building_area_{year}") > 0)
    joined = built.join(details, on="acct", validate="1:1")
    assert joined.height == built.height
    floors = joined.select(pl.sum_horizontal("^floor_area_.*$")).to_series()
    assert (floors == joined[f"building_area_{year}"]).all()
    assert details.width == 27
    assert max(details["year_built"].max(), details["year_remodeled"].max()) < year


def test_better_quality_is_worth_more(rolls):
    files = rolls[0].files
    joined = files["train.csv.gz"].join(files["building_details_2019.csv.gz"], on="acct")
    ranked = joined.group_by("quality").agg(pl.col("TARGET").median()).sort("TARGET")
    assert "".join(ranked["quality"]) == "FEDCBAX"


@pytest.mark.parametrize("seed", range(5))
def test_a_tiny_roll_repeats_with_its_seed(seed):
    assert simulate_roll(30, seed).answers.equals(simulate_roll(30, seed).answers)
    assert not simulate_roll(30, seed).answers.equals(simulate_roll(30, seed + 1).answers)


def test_too_few_parcels_is_an_input_error():
    with pytest.raises(InputError, match="at least 30"):
        simulate_roll(0)


def test_a_roll_is_written_in_the_countys_spelling(tmp_path):
    roll = simulate_roll(500)
    write_roll(roll, tmp_path / "roll")
    written = {file.name for file in (tmp_path / "roll").iterdir()}
    assert written == {*roll.files, "answers.csv", "README.txt", ".parcelworth-files.json"}
    assert len(roll.files) == 7
    assert "SIMULATED" in (tmp_path / "roll/README.txt").read_text()
    text = gzip.decompress((tmp_path / "roll/train.csv.gz").read_bytes())
    assert all(word in text for word in (b",NA,", b",TRUE,", b",FALSE,"))
    for name, table in roll.files.items():
        assert pl.read_csv(tmp_path / "roll" / name, null_values="NA").equals(table)


def test_a_town_is_written_with_its_leading_zeros(tmp_path):
    town = simulate_sales(100)
    write_sales(town, tmp_path)
    assert "SIMULATED" in (tmp_path / "README.txt").read_text()
    assert read_table(tmp_path / "sales.csv")["sale_price"].equals(town.sales["sale_price"])
    for name in ("parcels.csv", "answers.csv"):
        assert read_table(tmp_path / name)["parcel_id"].equals(town.parcels["parcel_id"])
