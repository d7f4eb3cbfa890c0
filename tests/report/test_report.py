import hashlib
import re
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from parcelworth import Config, ratio_study, simulate_sales
from parcelworth.evidence.maps import Squares
from parcelworth.evidence.residuals import MOST_PLACES, Residuals
from parcelworth.io import as_cells
from parcelworth.report import verdict
from parcelworth.report.charts import Axis
from parcelworth.training.executor import open_executor
from parcelworth.workflows import valuation

from helpers import appraise, fit


def headings(run):
    return set(re.findall(r"<h[23][^>]*>(.*?)</h", run.report))


def test_sections_follow_the_data(town, roll, bare):
    spatial = {"Maps", "The market", "Size", "By how thin the place is"}
    always = {"Accuracy", "Ratio study", "The worst misses", "To repeat this run"}
    assert spatial | always <= headings(town)
    assert always <= headings(bare) and not spatial & headings(bare)
    assert "By number of protests" in headings(roll) - headings(town)
    assert "not a sale price" in roll.report and "not a sale price" not in town.report
    assert "SIMULATED" in town.report and "SIMULATED" not in bare.report


def test_the_report_agrees_with_the_files(bare):
    ratios = bare.values["value"].to_numpy() / bare.table["sale_price"].to_numpy()
    stated = float(re.search(r"median ratio is ([0-9.]+[0-9])", bare.report)[1])
    assert stated == pytest.approx(np.median(ratios), abs=0.02)
    assert hashlib.sha256(bare.file.read_bytes()).hexdigest() in bare.report
    worst = np.argmax(np.abs(np.log(ratios))) + 1
    assert f'<td class="name">{worst}</td>' in bare.report


def test_nothing_about_people_appears(town):
    with zipfile.ZipFile(town.out / "review.xlsx") as book:
        cells = book.read("xl/sharedStrings.xml").decode()
    sheet = town.valuer.explain(town.table[:1])._repr_html_()
    for text in (town.report, cells, sheet):
        assert not re.search(r"Quux|owner_name|Hispanic|\brace\b", text)


def test_only_rows_that_may_be_scored_are_studied():
    cells = as_cells(simulate_sales(150).sales.select("living_area", "sale_price"))
    with open_executor(None) as executor:
        run = fit(cells, Config(target="sale_price", effort="quick"), executor)
    run.validation.random.scored[:] = np.arange(len(run.training.price)) < 60
    run.validation.random.value[60:] *= 50
    found = run.audit()
    assert found.study.n == 60
    assert max(miss.value / miss.price for miss in found.worst) < 10


def test_the_workbook_puts_doubt_first_and_keeps_text_as_text(town):
    review = pl.read_excel(town.out / "review.xlsx", sheet_name="Review (SIMULATED)")
    rows = review["row"] - 1
    assert review["confidence"].is_sorted()
    assert review["value"].to_list() == town.values["value"].gather(rows).to_list()
    assert review["address"].to_list() == town.table["address"].gather(rows).to_list()
    assert review["id"].to_list() == town.table["parcel_id"].gather(rows).to_list()
    assert (review["amount_1"].abs() >= review["amount_3"].abs()).all()


def test_the_workbook_is_capped_and_starts_with_the_unvalued(town, monkeypatch):
    monkeypatch.setattr(valuation, "REVIEWED", 5)
    model, cells = town.valuer.model_, as_cells(pl.concat([town.table[:20], town.table.clear(1)]))
    values = appraise(model, cells)
    review = valuation.least_confident(model, model.preprocessor.read(cells), values)
    assert review.row(0, named=True)["row"] == 21
    assert (
        review["confidence"][1:].to_list() == values["confidence"].drop_nulls().sort()[:4].to_list()
    )


def tones(values, prices, **options):
    points = verdict.study_points(ratio_study(values, prices, **options), True, "places")
    return {point.topic: point.tone for point in points}


def test_the_verdict_finds_planted_faults_and_no_others():
    rng = np.random.default_rng(0)
    worth = rng.lognormal(12, 0.6, 2000)
    prices, place = worth * rng.lognormal(0, 0.08, 2000), np.arange(2000) % 10
    assert set(tones(worth, prices, by=place).values()) == {"good"}
    assert tones(worth * 0.8, prices)["Level"] == "poor"
    assert tones(worth * rng.lognormal(0, 0.3, 2000), prices)["Uniformity"] == "poor"
    assert tones(worth**0.8 * np.exp(2.4), prices)["Fairness"] == "poor"
    assert tones(np.where(place == 3, 1.2, 1) * worth, prices, by=place)["Places"] == "poor"
    assert tones(worth, worth * rng.lognormal(0, 0.25, 2000))["Fairness"] == "fair"


def test_the_verdict_admits_a_weak_model(town):
    model = town.valuer.model_
    scores, intervals = (
        model.card.validation | {"rmsle": 9.0},
        model.card.intervals | {"coverage": 0.7},
    )
    weak = replace(model, card=replace(model.card, validation=scores, intervals=intervals))
    assert "Needs attention: accuracy, ranges." in verdict.tally(verdict.model_points(weak))


def test_bands_keep_equal_keys_together():
    key = np.repeat([0.0, 1, 2], [900, 80, 20])
    found = Residuals(100 + 10 * key, np.full(1000, 100.0)).by(key)
    assert [(band.low, band.n) for band in found] == [(0, 900), (1, 80), (2, 20)]
    assert [band.bias for band in found] == pytest.approx([0, 0.1, 0.2])


def test_the_study_by_place_is_capped_and_loses_no_row():
    prices, places = np.linspace(1, 2, 900), pl.Series(np.arange(900) % 60).cast(pl.String)
    groups = Residuals(prices, prices).study(places).groups
    assert len(groups) == MOST_PLACES + 1
    assert sum(group.n for group in groups.values()) == 900


def test_squares_hold_their_own_points():
    xy = np.random.default_rng(0).normal(size=(3000, 2)) * [5, 2]
    xy[:2] = [[np.nan, np.nan], [1e6, 0]]
    squares = Squares.of(xy)
    assert squares.side < 5
    for corner, rows in zip(squares.corners, squares.members, strict=True):
        assert ((xy[rows] >= corner) & (xy[rows] <= corner + squares.side)).all()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("ends", [(0.99, 1.01), (7, 7), (0.002, 0.4), (1, 1e12), (9e4, 2e6)])
def test_an_axis_has_a_few_distinct_ticks_within_it(ends, log):
    axis = Axis.around(ends, log=log)
    ticks = dict(axis.ticks())
    assert 2 <= len(set(ticks.values())) == len(ticks) <= 7
    assert all(axis.low <= tick <= axis.high for tick in ticks)
