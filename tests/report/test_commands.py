import json

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def explain(cli, town, tmp_path):
    """Explains one of the town's first rows, after giving them these ids."""

    def ask(ids, parcel, *options, **columns):
        file = tmp_path / "parcels.csv"
        rows = town.table[: len(ids)].with_columns(parcel_id=pl.Series(ids))
        rows.with_columns(**{k: pl.Series(v) for k, v in columns.items()}).write_csv(file)
        return cli("explain", town.model, file, "--parcel", parcel, "--json", *options)

    return ask


def test_json_is_alone_on_stdout_and_adds_up(explain, tmp_path):
    done = explain(["a", "b"], "b", "--out", tmp_path / "sheet.html")
    found = json.loads(done.out)
    total = found["base"] + sum(reason["amount"] for reason in found["reasons"])
    assert total == pytest.approx(found["value"], abs=1)
    assert len(found["comparables"]) >= 5
    assert "SIMULATED" in (tmp_path / "sheet.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("77", "0077"),
        (" ab-1 ", "AB-1"),
        ("0501200", "050-12-00"),
        ("1-23", "1-23"),
        ("row 2", "AB-1"),
    ],
)
def test_an_id_is_found_however_it_is_spelt(explain, typed, meant):
    done = explain(["0077", "AB-1", "050-12-00", "1-23", "12-3"], typed)
    assert json.loads(done.out)["id"] == meant


@pytest.mark.parametrize(
    ("typed", "message"), [("2", "look like '1-23'"), ("1-2-3", "No row"), ("123", "1-23, 12-3")]
)
def test_another_parcel_is_never_explained_instead(explain, typed, message):
    done = explain(["1-23", "12-3"], typed)
    assert (done.code, done.out) == (2, "") and message in done.err


def test_of_several_rows_the_latest_is_explained(explain):
    done = explain(["a", "a", "a"], "a", sale_date=["2021-01-15", "2023-01-15", "2022-01-15"])
    assert json.loads(done.out)["as_of"] == "2023-01-15"
    assert "rows 1, 2, 3" in done.err


def test_a_bad_cell_is_named_by_its_row_in_the_file(explain):
    done = explain(["a", "b", "c"], "c", living_area=["900", "1000", "big"])
    assert done.code == 2 and "'living_area', row 3" in done.err


def test_without_ids_the_row_number_serves(cli, bare):
    done = cli("explain", bare.model, bare.file, "--parcel", 7)
    assert f"Value {bare.values['value'][6]:.4f}" in done.out and "Adjusted price" in done.out
    assert (
        f"from 1 to {len(bare.table)}" in cli("explain", bare.model, bare.file, "--parcel", 121).err
    )


@pytest.fixture
def study(cli, tmp_path):
    file = tmp_path / "sales.csv"
    prices = np.linspace(100_000, 400_000, 60).round()
    pl.DataFrame(
        {
            "Assessed Value": [f"${value:,.0f}" for value in prices * np.tile([0.8, 1.2, 1.2], 20)],
            "price": prices,
            "race": ["Black", "White", "white "] * 20,
            "ward": ["10", "9", "09"] * 20,
        }
    ).write_csv(file)
    return lambda *options: cli(
        "study", file, "--value", "assessed_value", "--price", "price", *options
    )


def test_a_study_can_be_by_a_protected_column(study, tmp_path):
    found = json.loads(study("--by", "race", "--json", "--out", tmp_path / "out").out)
    assert found["n"] == 60
    medians = {label: group["median"] for label, group in found["groups"].items()}
    assert medians == pytest.approx({"Black": 0.8, "White": 1.2}, abs=1e-4)
    assert pl.read_csv(tmp_path / "out/study.csv")["n"].to_list() == [60, 20, 40]
    assert "Needs attention" in (tmp_path / "out/study.html").read_text(encoding="utf-8")


def test_groups_are_in_reading_order_and_rows_can_be_filtered(study):
    assert list(json.loads(study("--by", "ward", "--json").out)["groups"]) == ["09", "10"]
    assert "Ratio study of 20 sales" in study("--where", "race = 'Black'").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--by", "wards"), "Did you mean 'ward'"),
        (("--previous", "race"), "row 1 has 'Black'"),
        (("--where", "price < 0"), "nothing to study"),
    ],
)
def test_a_study_names_what_is_wrong(study, options, message):
    done = study(*options)
    assert done.code == 2 and message in done.err
