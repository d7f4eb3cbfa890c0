"""Wall time and peak memory of a command, its child processes included."""

import contextlib
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil

PARCELWORTH = [sys.executable, "-m", "parcelworth"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(command) -> Cost:
    peak = 0
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = psutil.Popen([str(word) for word in command], stdout=log, stderr=log)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(f"{command} failed:\n{log.read()[-3000:]}")
    return Cost(seconds, peak / 1e6)


def show(label, cost: Cost) -> None:
    print(f"| {label} | {cost.seconds:.2f} s | {cost.megabytes:,.0f} MB |", flush=True)
