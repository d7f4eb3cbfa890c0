"""`value`: the whole job, from files to a folder of results."""

import hashlib
import json
import shlex
from pathlib import Path

import polars as pl

from parcelworth.cli import summary
from parcelworth.cli.inputs import read_joined, reading
from parcelworth.cli.submission import Submission
from parcelworth.cli.terminal import progress_bars, say
from parcelworth.model.audit import Audit, most_doubtful
from parcelworth.model.file import save_model
from parcelworth.model.fitting import Run, fit_model
from parcelworth.report import report_page, write_workbook
from parcelworth.schema import Config
from parcelworth.simulate import is_simulated
from parcelworth.tables import atomic_folder, find_files, refuse_overwrite, write_table
from parcelworth.training.workers import open_workers

OUTPUTS = {
    "values.csv": "a value and a range for every property",
    "report.html": "accuracy and fairness, to open in a browser",
    "review.xlsx": "the most doubtful values first",
    "submission.csv": "the answers, in the sample's form",
    "model.pw": "for predict, explain and serve",
    "metrics.json": "the scores",
    "excluded.csv": "the rows that were not trained on, and why",
    "config.toml": "every guess, to edit and pass back with --config",
}


def run_value(
    train: str,
    parcels: str | None,
    config: Config,
    out: Path,
    *,
    submission: str | None = None,
    cluster: str | None = None,
) -> None:
    sources = [train, *filter(None, [parcels])]
    refuse_overwrite([*sources, *config.join, submission], [out / name for name in OUTPUTS])
    with (
        atomic_folder(out, OUTPUTS) as folder,
        progress_bars() as progress,
        open_workers(cluster, progress) as workers,
    ):
        progress("Reading the files", 0, 1)
        (cells, *others), notes = read_joined(config, *sources)
        progress("Reading the files", 1, 1)
        with reading(train):
            answers = Submission.plan(submission, config, cells, others[0] if others else cells)
            run = fit_model(cells, config, workers, *others)
        del cells  # a county's text is worth freeing
        model, facts = run.model, run.model.facts
        facts["notes"] = notes + facts["notes"]
        simulated = any(map(is_simulated, find_files(train)))
        facts |= {"inputs": _hashes([*sources, *config.join]), "simulated": simulated}

        valued = run.lesson.cells
        tally = summary.Tally(model, progress, len(valued))
        with reading(sources[-1]):
            found = model.appraise_all([valued], workers) if others else run.own_values(workers)
            tally.given(valued)
            values = pl.concat(map(tally.valued, found))

        progress("Writing", 0, 1)
        _write(run, values, folder)
        if answers:
            write_table(answers.filled(values), folder / "submission.csv")
        _write_evidence(run, valued, values, folder)
        written = [name for name in OUTPUTS if (folder / name).exists()]

    say(
        *model.schema.describe(model.intake.forecast),
        *facts["notes"],
        *summary.exclusions(facts),
        "",
    )
    say(*summary.scores(facts), "", *tally.lines(), f"In {out}:")
    say(*(f"  {name:<15} {OUTPUTS[name]}" for name in written), "")
    say(f"Next: {_next_step(run, values, out, sources[-1])}")


def _write(run: Run, values: pl.DataFrame, folder: Path) -> None:
    write_table(values, folder / "values.csv")
    write_table(run.lesson.prepared.ledger, folder / "excluded.csv")
    save_model(run.model, folder / "model.pw")
    (folder / "metrics.json").write_text(json.dumps(run.model.facts, indent=2) + "\n")
    (folder / "config.toml").write_text(run.lesson.config.to_toml(), encoding="utf-8")


def _write_evidence(run: Run, cells: pl.DataFrame, values: pl.DataFrame, folder: Path) -> None:
    (folder / "report.html").write_text(report_page(Audit(run).findings()), encoding="utf-8")
    review = most_doubtful(run.model, cells, values)
    write_workbook(review, len(values), run.model.facts["simulated"], folder / "review.xlsx")


def _hashes(sources: list[str]) -> dict[str, str]:
    hashes = {}
    for path in find_files(sources):
        with path.open("rb") as file:
            hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def _next_step(run: Run, values: pl.DataFrame, out: Path, source: str) -> str:
    row = next(iter(values["value"].is_not_null().arg_true()), 0)
    parcel = values[row, 0] if values.columns[0] != "value" else str(row + 1)
    parcel = parcel or f"row {row + 1}"
    words = ["parcelworth", "explain", str(out / "model.pw"), source, "--parcel", parcel]
    return shlex.join([*words, *(w for glob in run.lesson.config.join for w in ("--join", glob))])
