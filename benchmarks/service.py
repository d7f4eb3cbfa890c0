"""Latency, throughput and memory of `parcelworth serve`, on loopback.

python benchmarks/service.py                    a model of 4,000 simulated sales
python benchmarks/service.py MODEL PARCELS      your own
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from parcelworth import Valuer
from parcelworth.io import read_cells
from parcelworth.service.guard import TOKEN_VARIABLE
from parcelworth.simulate import simulate_sales

CLIENTS = 16
LONG_ROWS = 10_000
SALES = 4000


@contextmanager
def serving(model):
    command = [sys.executable, "-m", "parcelworth", "serve", str(model), "--port", "0"]
    settings = os.environ | {TOKEN_VARIABLE: ""}
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=settings)
        try:
            if not (found := re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())):
                process.wait()
                log.seek(0)
                sys.exit(log.read())
            yield process, int(found[1])
        finally:
            if process.poll() is None:
                process.terminate()
            process.wait()


def timings(port, path, bodies, going=lambda: True):
    """Milliseconds for each request on one connection, one after another; NaN for an error."""
    times = []
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as line:
        for body in bodies:
            if not going():
                break
            start = time.perf_counter()
            try:
                line.request("POST" if body else "GET", path, body)
                response = line.getresponse()
                good = bool(response.read()) and response.status == 200
            except (OSError, HTTPException):
                good = False
                line.close()
            times.append(1000 * (time.perf_counter() - start) if good else np.nan)
    return np.array(times)


def show(label, times):
    figures = " | ".join(f"{ms:,.1f}" for ms in np.nanpercentile(times, [50, 99, 100]))
    print(f"| {label} | {len(times):,} | {np.isnan(times).sum()} | {figures} |", flush=True)


def paced(bodies):
    for body in cycle(bodies):
        yield body
        time.sleep(0.01)


def beside_long_requests(port, long, singles, repeats):
    with ThreadPoolExecutor(3) as pool:
        slow = pool.submit(timings, port, "/v1/values", [long] * repeats)
        health, one = (
            pool.submit(timings, port, path, paced(bodies), lambda: not slow.done())
            for path, bodies in (("/health", [None]), ("/v1/values", singles))
        )
    show(f"{LONG_ROWS:,} rows", slow.result())
    show("/health, meanwhile", health.result())
    show("One row, meanwhile", one.result())


def under_load(process, port, singles, seconds):
    end, megabytes = time.monotonic() + seconds, []

    def client(_):
        return timings(port, "/v1/values", cycle(singles), lambda: time.monotonic() < end)

    with ThreadPoolExecutor(CLIENTS) as pool:
        results = pool.map(client, range(CLIENTS))
        for _ in range(6):
            time.sleep(seconds / 6)
            megabytes.append(process.memory_info().rss / 1e6)
        times = np.concatenate(list(results))
    show(f"One row, {CLIENTS} clients for {seconds} s", times)
    print(f"\nThroughput: {np.isfinite(times).sum() / seconds:,.0f} requests a second")
    print(f"Memory after each sixth of the run, MB: {', '.join(f'{m:.1f}' for m in megabytes)}")
    print(f"Growth from the first to the last: {megabytes[-1] - megabytes[0]:+.1f} MB")


def measure(model, parcels, seconds):
    rows = list(islice(cycle(parcels.head(LONG_ROWS).to_dicts()), LONG_ROWS))
    singles = [json.dumps([row], default=str).encode() for row in rows[: 10 * seconds]]
    with serving(model) as (process, port):
        print("| Request | Count | Errors | Median, ms | 99th percentile | Slowest |")
        print("|---|--:|--:|--:|--:|--:|")
        show("One row", timings(port, "/v1/values", singles))
        show("One explanation", timings(port, "/v1/explanations", singles))
        long = json.dumps(rows, default=str).encode()
        beside_long_requests(port, long, singles, repeats=max(seconds // 6, 2))
        under_load(process, port, singles, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?")
    parser.add_argument("parcels", nargs="?")
    parser.add_argument("--seconds", type=int, default=60, help="how long the clients go on")
    given = parser.parse_args()
    if given.parcels:
        measure(given.model, read_cells(given.parcels), given.seconds)
    elif given.model:
        parser.error("give the parcels too")
    else:
        with tempfile.TemporaryDirectory() as folder:
            town, model = simulate_sales(SALES), Path(folder, "model.pw")
            Valuer().fit(town.sales, "sale_price", parcels=town.parcels).save(model)
            print(f"A model of {SALES:,} simulated sales.\n")
            measure(model, town.parcels, given.seconds)


if __name__ == "__main__":
    main()
