"""`predict`: value a file of any length with a saved model."""

from pathlib import Path

from parcelworth.cli.console import say
from parcelworth.cli.inputs import read_parcels, reading
from parcelworth.cli.summary import Tally
from parcelworth.cli.terminal import progress_bars
from parcelworth.model.file import load_model
from parcelworth.tables import ReadOptions, refuse_overwrite, write_table
from parcelworth.training.workers import open_workers


def run_predict(
    model_file: Path,
    parcels: str,
    out: Path,
    reasons: int,
    join: list[str],
    cluster: str | None,
    options: ReadOptions,
) -> None:
    refuse_overwrite([model_file, parcels, *join], [out])
    model = load_model(model_file).styled(options.decimal, options.day_first)
    with progress_bars() as progress, open_workers(cluster, progress) as workers, reading(parcels):
        tally = Tally(model, progress)
        tables = map(tally.given, read_parcels(model, parcels, join, options))
        write_table(map(tally.valued, model.appraise_all(tables, workers, reasons)), out)
    say(*tally.lines(), f"Wrote {out}")
