"""A real scheduler and two worker processes, all on 127.0.0.1."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import polars as pl
import pytest

from parcelworth import Config, Valuer
from parcelworth.training import executor
from parcelworth.training.executor import open_executor
from parcelworth.workflows.appraising import Tally, appraise_all

from helpers import fit

distributed = pytest.importorskip("distributed")


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    address = free_address()
    with ExitStack() as stack:

        def start(*words):
            command = [
                sys.executable,
                "-m",
                "dask",
                *words,
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--host", address)
        started = [
            start("worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny")
            for _ in range(2)
        ]
        with distributed.Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, started


def test_values_equal_the_local_ones_even_if_a_worker_is_killed(cluster, small_town):
    address, processes = cluster
    parcels = pl.concat([small_town.parcels] * 6)
    expected = Valuer().fit(small_town.sales, "sale_price").appraise(parcels)
    assert (
        Valuer(cluster=address)
        .fit(small_town.sales, "sale_price")
        .appraise(parcels)
        .equals(expected)
    )

    def kill_part_way(task, done, total):
        if task == "Fitting" and done == 1:
            processes[0].kill()

    with open_executor(address, kill_part_way) as remote:
        model = fit(small_town.sales, Config(target="sale_price"), remote).model
        batch = model.preprocessor.read(parcels)
        assert pl.concat(appraise_all(model, [batch], remote, Tally())).equals(expected)
    assert processes[0].poll() is not None


def test_an_unreachable_scheduler_is_a_clear_error(files, call, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "CONNECT_SECONDS", 1)
    address = free_address()
    ran = call(
        "value",
        files / "sales.csv",
        "--target",
        "sale_price",
        "--cluster",
        address,
        "--out",
        tmp_path / "out",
    )
    assert ran.returncode == 2
    assert f"No Dask scheduler answered at {address}" in ran.stderr
    assert not (tmp_path / "out").exists()
