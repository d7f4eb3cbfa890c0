import subprocess
import sys

import pytest

from parcelworth.cli import main
from parcelworth.simulate import write_sales


@pytest.fixture(scope="session")
def launch():
    """Run the command in a new process."""

    def run(*words):
        command = [sys.executable, "-m", "parcelworth", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def call(monkeypatch, capsys):
    """Run the command in this process, which is quicker."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["parcelworth", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        return subprocess.CompletedProcess(words, ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def files(small_town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    write_sales(small_town, folder)
    return folder


@pytest.fixture(scope="session")
def first_run(files, launch, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    ran = launch(
        "value",
        files / "sales.csv",
        files / "parcels.csv",
        "--target",
        "sale_price",
        "--effort",
        "quick",
        "--out",
        out,
    )
    assert ran.returncode == 0, ran.stderr
    ran.out = out
    return ran
