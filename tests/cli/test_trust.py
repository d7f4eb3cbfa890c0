"""No lost file, no silent misread and no traceback, through the commands themselves."""

import gzip
import json
import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from parcelworth.errors import shell_word

QUICK = ("--target", "sale_price", "--effort", "quick")
FIGURES = ["value", "low", "high"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def figures(path):
    return pl.read_csv(path, infer_schema_length=None).select(FIGURES)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sales.csv", "simulate sales --rows 100"),
        ("README.txt", "simulate roll --rows 300"),
        ("config.toml", "value absent.csv --target price"),
        ("report.html", "demo"),
        ("study.csv", "study absent.csv --value a --price b"),
    ],
)
def test_a_users_file_stops_a_command_before_any_work(call, tmp_path, name, words):
    Path(name).write_text("mine")
    ran = call(*words.split(), "--out", ".")
    assert (ran.returncode, f"{name} is not a file that parcelworth" in ran.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_rerun_needs_no_flag_until_a_result_is_edited(call, files):
    assert call("value", files / "sales.csv", *QUICK).returncode == 0
    again = ("value", files / "sales.csv", "--config", "results/config.toml")
    assert call(*again).returncode == 0
    Path("results/config.toml").write_text(edited := 'target = "sale_price"  # mine')
    assert "config.toml was changed since" in call(*again).stderr
    assert Path("results/config.toml").read_text() == edited


def test_a_file_named_outright_is_the_users_to_replace(call, first_run, files):
    Path("v.csv").write_text("mine")
    call("predict", first_run.out / "model.pw", files / "parcels.csv", "--out", "v.csv")
    assert figures("v.csv").equals(figures(first_run.out / "values.csv"))


@pytest.mark.parametrize("joined", [False, True])
def test_a_stated_decimal_mark_holds_for_every_later_file(call, small_town, joined):
    grouped = (pl.col("living_area") / 1000).cast(pl.Decimal(9, 3), strict=False).cast(pl.String)
    found = []
    for name, area in (("plain", pl.col("living_area")), ("grouped", grouped)):
        big = pl.col("living_area") >= 1000
        sales, parcels = (
            t.filter(big).with_columns(area) for t in (small_town.sales, small_town.parcels)
        )
        join = ("--join", "areas.csv") if joined else ()
        if joined:
            parcels.select("parcel_id", "living_area", "lat").write_csv("areas.csv")
            sales, parcels = (table.drop("living_area", "lat") for table in (sales, parcels))
        sales.write_csv("sales.csv")
        parcels.write_csv("parcels.csv")
        call("value", "sales.csv", "parcels.csv", *QUICK, *join, "--decimal", ",", "--out", name)
        call("predict", f"{name}/model.pw", "parcels.csv", *join, "--out", "later.csv")
        found += [figures(f"{name}/values.csv"), figures("later.csv")]
    assert all(table.equals(found[0]) for table in found)


def test_a_stated_encoding_holds_for_later_files_and_an_assumed_one_is_named(call, small_town):
    sales = small_town.sales.with_columns(pl.col("style") + "ł")
    Path("sales.csv").write_bytes(sales.write_csv().encode("cp1250"))
    assert "read as Windows-1252" in call("inspect", "sales.csv").stderr
    assert call("value", "sales.csv", "sales.csv", *QUICK, "--encoding", "cp1250").stderr == ""
    assert call("predict", "results/model.pw", "sales.csv", "--out", "v.csv").stderr == ""
    assert figures("v.csv").equals(figures("results/values.csv"))


def test_any_number_of_bad_cells_cost_only_their_rows(call, first_run, small_town):
    row = pl.int_range(pl.len())
    spoilt = pl.when(row < 80).then(pl.format("see note {}", row)).otherwise("living_area")
    small_town.parcels.with_columns(living_area=spoilt).write_csv("parcels.csv")
    call("predict", first_run.out / "model.pw", "parcels.csv", "--out", "v.csv")
    assert figures("v.csv")[80:].equals(figures(first_run.out / "values.csv")[80:])
    assert figures("v.csv")[:80]["value"].count() == 0
    assert "'see note 79' in living_area is not a number" in pl.read_csv("v.csv")["flags"][79]


def test_a_doubt_about_the_parcels_is_raised_before_the_fit(call, files, small_town, monkeypatch):
    monkeypatch.setattr(
        "parcelworth.workflows.fitting.cross_fit", lambda *_: pytest.fail("it trained")
    )
    small_town.parcels.with_columns(sale_date=pl.lit("1/5/24")).write_csv("parcels.csv")
    ran = call("value", files / "sales.csv", "parcels.csv", *QUICK)
    assert ran.stderr.startswith("Error: parcels.csv: Column 'sale_date', row 1")


def test_names_that_polars_takes_for_patterns_are_only_names(call, first_run, small_town):
    def patterned(table):
        return pl.DataFrame({f"^{column.name}$": column for column in table})

    patterned(small_town.sales).write_csv("sales.csv")
    patterned(small_town.parcels).write_csv("parcels.csv")
    call("value", "sales.csv", "parcels.csv", "--target", "^sale_price$", "--effort", "quick")
    assert Path("results/values.csv").read_text().startswith("^parcel_id$,value")
    assert figures("results/values.csv").equals(figures(first_run.out / "values.csv"))
    assert (
        "^living_area$"
        in call("explain", "results/model.pw", "parcels.csv", "--parcel", "row 1").stdout
    )
    small_town.sales.rename({"sale_price": "*"}).write_csv("star.csv")
    assert call("value", "star.csv", "--target", "*", "--effort", "quick").returncode == 0
    assert (
        call("study", "star.csv", "--value", "*", "--price", "*", "--by", "style").returncode == 0
    )


def test_the_case_of_the_header_changes_no_value(call, first_run, files, small_town):
    small_town.sales.rename(str.upper).write_csv("sales.csv")
    call("value", "sales.csv", files / "parcels.csv", *QUICK)
    assert figures("results/values.csv").equals(figures(first_run.out / "values.csv"))


def test_two_inputs_of_one_name_each_have_a_hash(call, small_town):
    for folder, table in (("old", small_town.sales), ("new", small_town.parcels)):
        Path(folder).mkdir()
        table.write_csv(f"{folder}/homes.csv")
    call("value", "old/homes.csv", "new/homes.csv", *QUICK)
    inputs = json.loads(Path("results/metrics.json").read_text())["inputs"]
    assert (list(inputs), len(set(inputs.values()))) == (["old/homes.csv", "new/homes.csv"], 2)


def test_inspect_takes_a_year_to_forecast(call):
    area = pl.int_range(1000, 1100, eager=True)
    pl.DataFrame({f"assessed_{2020 + k}": area * (100 + 5 * k) for k in range(3)}).write_csv(
        "a.csv"
    )
    assert "will be forecast" in call("inspect", "a.csv", "--target", "assessed_2023").stdout


@pytest.mark.parametrize("pattern", ["part_*.csv", "'part_*.csv'"], ids=["PowerShell", "cmd"])
def test_on_windows_a_pattern_stays_one_argument(call, small_town, monkeypatch, pattern):
    small_town.sales[:100].write_csv("part_1.csv")
    small_town.sales[100:].write_csv("part_2.csv")
    windows = type("os", (), {"name": "nt", "__getattr__": lambda _, name: getattr(os, name)})()
    monkeypatch.setattr("typer.core.os", windows)
    assert "300 rows" in call("inspect", pattern).stdout


@pytest.mark.parametrize("word", ["my sales.csv", "a_*.csv", '"sale price" > 10', "O'Neil & Co"])
def test_a_hint_is_quoted_as_both_sh_and_cmd_read_it(word):
    assert shlex.split(shell_word(word)) == [word]
    assert shell_word(word)[0] == shell_word(word)[-1] == '"'


def test_a_console_that_lacks_a_character_gets_a_plain_one(launch, first_run, files, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    ran = launch("explain", first_run.out / "model.pw", files / "parcels.csv", "--parcel", "row 1")
    assert (ran.returncode, ran.stderr, "?" in ran.stdout) == (0, "", False)
    assert " -" in ran.stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_full_stdout_is_one_message(files):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "parcelworth", "inspect", files / "sales.csv"]
        ran = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ran.returncode, ran.stderr) == (1, "Error: No space left on device: standard output.\n")


def blank_lines():
    Path("big").write_bytes(gzip.compress(b"a,b\n1,2\n") + gzip.compress(b"\n" * 2**24) * 256)


def short_rows_under_a_wide_header():
    Path("big").write_text(",".join(f"c{i}" for i in range(4000)) + "\n" + "1,2\n" * 3_000_000)


def far_cell():
    with xlsxwriter.Workbook("whole") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write(1_000_000, 89, "stray")
    with zipfile.ZipFile("whole") as old, zipfile.ZipFile("big", "w") as new:
        for name in old.namelist():  # and the sheet understates its size
            new.writestr(name, old.read(name).replace(b"A1:CL1000001", b"A1:B1"))


def packed_parquet():
    pl.select(
        pl.repeat(0, 20_000_000, dtype=pl.Int8).alias(f"c{i}") for i in range(9)
    ).write_parquet("big")


@pytest.mark.skipif(sys.platform != "linux", reason="it caps a process's memory")
@pytest.mark.parametrize(
    "make", [blank_lines, short_rows_under_a_wide_header, far_cell, packed_parquet]
)
def test_an_oversized_input_is_refused_within_two_gigabytes(make):
    make()
    capped = (
        "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2**31,) * 2); "
        "from parcelworth.cli import main; main()"
    )
    ran = subprocess.run([sys.executable, "-c", capped, "inspect", "big"], capture_output=True)
    assert (ran.returncode, ran.stderr.count(b"\n")) == (2, 1), ran.stderr
