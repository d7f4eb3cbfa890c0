"""Progress on a terminal's stderr, and money as a summary shows it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from parcelworth.training.workers import Progress, quietly


def money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 or amount == 0 else f"{amount:,.4g}"


@contextmanager
def progress_bars() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield quietly
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as shown:
        tasks: dict[str, bars.TaskID] = {}

        def advance(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = shown.add_task(task, total=None)
            # A bar with nothing to count yet pulses.
            shown.update(tasks[task], completed=done, total=total if done and total else None)

        yield advance
