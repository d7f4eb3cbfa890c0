import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from parcelworth import InputError, Valuer, load, read_table
from parcelworth.model.file import FORMAT

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(scope="module")
def saved(valuer, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pw"
    valuer.save(path)
    return path


def rewritten(saved, path, change):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def test_a_loaded_model_values_and_explains_exactly_as_before(saved, valuer, town):
    loaded = load(saved)
    assert loaded.appraise(town.parcels, reasons=2).equals(valuer.appraise(town.parcels, reasons=2))
    assert loaded.explain(town.parcels[:3]) == valuer.explain(town.parcels[:3])
    assert loaded.metrics_ == valuer.metrics_


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_models_of_every_released_format_give_the_values_they_gave(number):
    models = sorted((RELEASED / f"format-{number}").glob("*.pw"))
    assert models
    for path in models:
        parcels, valuer = read_table(path.with_suffix(".csv")), load(path)
        expected = pl.read_csv(path.with_suffix(".values.csv"))
        found = valuer.appraise(parcels)
        for name in ("value", "low", "high", "confidence"):
            assert found[name].to_numpy() == pytest.approx(expected[name].to_numpy(), rel=5e-3), (
                path.name
            )
        assert len(valuer.explain(parcels[:1])[0].comparables) >= 5


def test_it_holds_no_column_that_it_does_not_need(small_town, tmp_path):
    sales = small_town.sales.with_columns(
        owner_name=pl.format("Secretname {}", pl.int_range(pl.len())),
        race=pl.Series(["Secreta", "Secretb"] * 150),
    )
    config = {
        "screening": {"exclude_where": "owner_name = 'Secretname 1'"},
        "derived": {"a": "race = 'Secreta'", "b": "a AND TRUE"},
    }
    Valuer(effort="quick", config=config).fit(sales, "sale_price").save(tmp_path / "model.pw")
    with zipfile.ZipFile(tmp_path / "model.pw") as archive:
        for name in archive.namelist():
            content = archive.read(name)
            if name.endswith(".parquet"):
                content = pl.read_parquet(io.BytesIO(content)).write_csv().encode()
            assert b"secret" not in content.lower()


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty", "other zip"])
def test_a_damaged_model_is_refused_by_name(saved, tmp_path, damage):
    path, content = tmp_path / "broken.pw", saved.read_bytes()
    middle = len(content) // 2
    flipped = (
        content[:middle]
        + bytes(byte ^ 0xFF for byte in content[middle : middle + 200])
        + content[middle + 200 :]
    )
    path.write_bytes({"cut": content[:middle], "flipped": flipped}.get(damage, b""))
    if damage == "other zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("hello.txt", "hello")
    with pytest.raises(InputError, match=r"broken\.pw is damaged"):
        load(path)


def test_a_newer_format_is_refused_by_name(saved, tmp_path):
    def newer(name, content):
        return json.dumps({"format": FORMAT + 1}) if name == "model.json" else content

    with pytest.raises(InputError, match=rf"new\.pw has model format {FORMAT + 1}.*Upgrade"):
        load(rewritten(saved, tmp_path / "new.pw", newer))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_inside_a_model_is_not_run(tmp_path):
    buffer, witness = io.BytesIO(), tmp_path / "ran"
    np.save(buffer, np.array([Touch(witness)]), allow_pickle=True)
    path = rewritten(
        RELEASED / "format-1/simulated-sales.pw",  # which has no checksums to stop it sooner
        tmp_path / "m.pw",
        lambda name, old: buffer.getvalue() if name.endswith(".npy") else old,
    )
    with pytest.raises(InputError, match="damaged"):
        load(path)
    assert not witness.exists()
    pickle.loads(pickle.dumps(Touch(witness)))
    assert witness.exists()


def with_object(saved, path, kind, fields):
    """The model, whole, with one more object among its facts."""

    def change(name, content):
        if name != "model.json":
            return content
        head = json.loads(content)
        head["model"]["object"][1]["facts"]["dict"].append(["more", {"object": [kind, fields]}])
        return json.dumps(head)

    return rewritten(saved, path, change)


def test_only_the_models_own_dataclasses_are_built(saved, tmp_path):
    own = with_object(saved, tmp_path / "a.pw", "features.scale.Scale", {"logged": True, "unit": 1})
    assert load(own).metrics_["more"].unit == 1
    other = with_object(saved, tmp_path / "b.pw", "training.trials.TrialLog", {"path": "x"})
    with pytest.raises(InputError, match="damaged"):
        load(other)


@pytest.mark.parametrize("ending", [".txt", ".bin"])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_a_booster_that_is_cut_short_is_refused_before_its_library_reads_it(
    tmp_path, ending, share
):
    def cut(name, content):
        return content[: int(share * len(content))] if name.endswith(ending) else content

    path = rewritten(RELEASED / "format-1/simulated-roll-stack.pw", tmp_path / "cut.pw", cut)
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_a_member_that_was_changed_is_refused(saved, tmp_path):
    def change(name, content):
        return content.replace(b"leaf_value=0", b"leaf_value=9", 1)

    with pytest.raises(InputError, match="damaged"):
        load(rewritten(saved, tmp_path / "changed.pw", change))


def test_a_released_model_that_uses_xgboost_says_which_extra_opens_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match=r"'xgboost' extra.*\.\[xgboost\]"):
        load(RELEASED / "format-1/simulated-roll-stack.pw")
