import errno
import itertools
import shutil
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from parcelworth.errors import InputError
from parcelworth.io import (
    OutputFolder,
    apply_formats,
    atomic_file,
    infer_formats,
    read_cells,
    refuse_overwrite,
    write,
    write_table,
)

ENDINGS = [".csv", ".csv.gz", ".parquet", ".xlsx"]
texts = st.text("=+-@'\",;|\n 01aé<{}", min_size=1, max_size=8).filter(str.strip)
rows = st.tuples(
    texts,
    st.none() | st.integers(-(10**10), 10**10).map(lambda cents: cents / 100),
    st.dates(date(1950, 1, 1), date(2100, 1, 1)),
)


@pytest.mark.parametrize("ending", ENDINGS)
@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(rows=st.lists(rows, min_size=1, max_size=6))
def test_what_is_written_is_read_back(tmp_path_factory, ending, rows):
    schema = {"id": pl.String, "value": pl.Float64, "sold": pl.Date}
    table = pl.DataFrame(rows, schema=schema, orient="row")
    path = tmp_path_factory.getbasetemp() / f"values{ending}"
    write_table(table.iter_slices(4), path)
    formats = infer_formats(table.with_columns(value=0.5), text=["id"])
    assert_frame_equal(apply_formats(read_cells(path), formats), table)


def test_text_never_becomes_a_formula(tmp_path):
    table = pl.DataFrame({"=id": ["=1+1", "{=A1}", "-7"], "value": [-5.5, 1e6, 1e17]})
    write_table(table, tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().split()
    assert lines == ["'=id,value", "'=1+1,-5.5", "{=A1},1000000", f"-7,{10**17}"]
    write_table(table, tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")


def test_too_many_rows_for_excel(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "EXCEL_ROWS", 2)
    with pytest.raises(InputError, match="at most 2 rows"):
        write_table(pl.DataFrame({"a": [1, 2, 3]}), tmp_path / "a.xlsx")


def contents(folder):
    return {
        file.name: file.read_text()
        for file in folder.iterdir()
        if file.name[0] != "." and file.is_file()
    }


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failed_write_leaves_the_old_file(save, ending):
    def batches():
        yield pl.DataFrame({"a": [1]})
        raise OSError(errno.ENOSPC, "No space left on device")

    path = save("old", f"values{ending}")
    with pytest.raises(InputError, match="No space left"):
        write_table(batches(), path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"


def run(folder, mark, names):
    with OutputFolder.claim(folder, names, stale="abc").staged() as staging:
        for name in names:
            (staging / name).write_text(mark)


def test_a_run_replaces_the_last_and_spares_the_users_files(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("mine", "c")
    save("mine", "sales.csv")
    run(".", "old", "ab")
    run(".", "new", "a")
    assert contents(tmp_path) == {"a": "new", "c": "mine", "sales.csv": "mine"}
    assert len(list(tmp_path.iterdir())) == 4


def test_a_file_of_the_users_is_never_replaced(save, tmp_path):
    save("mine", "b")
    with pytest.raises(InputError, match=r"b is not a file that parcelworth.*another --out"):
        OutputFolder.claim(tmp_path, "ab")
    assert list(tmp_path.iterdir()) == [tmp_path / "b"]


def test_a_file_edited_since_is_neither_replaced_nor_removed(save, tmp_path):
    run(tmp_path, "old", "ab")
    save("odd", "b")
    with pytest.raises(InputError, match="b was changed since"):
        run(tmp_path, "new", "ab")
    run(tmp_path, "new", "a")
    assert contents(tmp_path) == {"a": "new", "b": "odd"}


def test_two_commands_can_share_a_folder(tmp_path):
    for mark in ("old", "new"):
        run(tmp_path, mark, "a")
        with OutputFolder.claim(tmp_path, "z").staged() as staging:
            (staging / "z").write_text(mark)
    assert contents(tmp_path) == {"a": "new", "z": "new"}


def test_an_edit_made_during_the_run_is_kept_and_so_are_the_results(save, tmp_path):
    run(tmp_path, "old", "ab")
    folder = OutputFolder.claim(tmp_path, "ab")
    save("mine", "a")
    with pytest.raises(InputError, match="results are in"), folder.staged() as staging:
        (staging / "a").write_text("new")
    assert contents(tmp_path) == {"a": "mine", "b": "old"}
    assert contents(next(tmp_path.glob("results-*"))) == {"a": "new"}


@pytest.mark.parametrize(
    "error", [OSError("libgomp.so.1: cannot open"), OSError(errno.ENOENT, "No such file", "/a/b")]
)
def test_an_error_about_something_else_is_not_blamed_on_the_output(tmp_path, error):
    with pytest.raises(OSError, match=r"libgomp|/a/b"), atomic_file(tmp_path / "values.csv"):
        raise error


def test_stopping_at_any_step_never_mixes_two_runs(tmp_path, monkeypatch):
    """A copy taken at the moment of Ctrl-C is what a kill would have left."""
    old, new = dict.fromkeys("ab", "old"), dict.fromkeys("ac", "new")
    for stop in itertools.count():
        folder, killed = tmp_path / f"out{stop}", tmp_path / f"killed{stop}"
        run(folder, "old", old)
        steps = itertools.count()

        def interrupting(step, steps=steps, stop=stop, folder=folder, killed=killed):
            def wrapper(*arguments, **options):
                if next(steps) == stop:
                    shutil.copytree(folder, killed)
                    raise KeyboardInterrupt
                return step(*arguments, **options)

            return wrapper

        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "unlink"):
                patch.setattr(Path, name, interrupting(getattr(Path, name)))
            try:
                run(folder, "new", new)
                break
            except KeyboardInterrupt:
                assert contents(folder) == old
        assert len(set(contents(killed).values())) <= 1
        OutputFolder.claim(killed, old)
        assert contents(killed) == old
    assert stop > 4
    assert contents(folder) == new


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), OutputFolder.claim(tmp_path / "out", "a").staged():
        raise InputError("bad input")
    assert not (tmp_path / "out").exists()


def test_the_output_folder_cannot_be_a_file(save):
    with pytest.raises(InputError, match="it is a file"):
        run(save("mine"), "new", "a")


def test_an_input_is_never_overwritten(save, tmp_path):
    (tmp_path / "link").symlink_to(save("mine"))
    refuse_overwrite([tmp_path / "*.csv"], [tmp_path / "values.csv"])
    with pytest.raises(InputError, match="would overwrite the input"):
        refuse_overwrite([tmp_path / "*.csv"], [tmp_path / "link"])


def test_a_pandas_frame_is_written_too(tmp_path):
    write_table(pd.DataFrame({"id": ["007"], "value": [1.5]}), tmp_path / "values.csv")
    assert (tmp_path / "values.csv").read_text().split() == ["id,value", "007,1.5"]
