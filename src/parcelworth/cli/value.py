"""`value`: the whole job, from files to a folder of results."""

import json
from collections import Counter
from pathlib import Path

import polars as pl

from parcelworth.cli import summary
from parcelworth.cli.console import say
from parcelworth.cli.inputs import read_joined, reading
from parcelworth.cli.submission import Submission
from parcelworth.cli.terminal import progress_bars
from parcelworth.errors import InputError, shell_word
from parcelworth.model.audit import Audit, most_doubtful
from parcelworth.model.file import save_model
from parcelworth.model.fitting import ParcelsError, Run, fit_model
from parcelworth.report import report_page, write_workbook
from parcelworth.schema import Config
from parcelworth.simulate import is_simulated
from parcelworth.tables import OutputFolder, find_files, refuse_overwrite, sha256, write_table
from parcelworth.training.recipes import check_recipe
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
    check_recipe(config)
    output = claim_folder(out, config, submission)
    with progress_bars() as progress, open_workers(cluster, progress) as workers:
        progress("Reading the files", 0, 1)
        (cells, *others), notes = read_joined(config, *sources)
        progress("Reading the files", 1, 1)
        with reading(train):
            answers = Submission.plan(submission, config, cells, others[0] if others else cells)
            try:
                run = fit_model(cells, config, workers, *others)
            except ParcelsError as error:
                raise InputError(f"{sources[-1]}: {error}") from error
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
        with output.staged() as folder:
            _write(run, values, folder)
            if answers:
                write_table(answers.filled(values), folder / "submission.csv")
            _write_evidence(run, valued, values, folder)

    say(
        *model.schema.describe(model.intake.forecast),
        *facts["notes"],
        *summary.exclusions(facts),
        "",
    )
    say(*summary.scores(facts), "", *tally.lines(), f"In {out}:")
    say(*(f"  {name:<15} {OUTPUTS[name]}" for name in output.names), "")
    say(f"Next: {_next_step(run, values, out, sources[-1])}")


def claim_folder(out: Path, config: Config, submission: str | None = None) -> OutputFolder:
    answering = bool(submission or config.submission)
    names = [name for name in OUTPUTS if answering or name != "submission.csv"]
    return OutputFolder.claim(out, names, stale=OUTPUTS)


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
    """By each file's name, or by its path as given where two share a name."""
    paths = find_files(sources)
    names = Counter(path.name for path in paths)
    return {path.name if names[path.name] == 1 else path.as_posix(): sha256(path) for path in paths}


def _next_step(run: Run, values: pl.DataFrame, out: Path, source: str) -> str:
    row = next(iter(values["value"].is_not_null().arg_true()), 0)
    parcel = values[row, 0] if values.columns[0] != "value" else str(row + 1)
    parcel = parcel or f"row {row + 1}"
    words = ["parcelworth", "explain", str(out / "model.pw"), source, "--parcel", parcel]
    words += [word for glob in run.lesson.config.join for word in ("--join", glob)]
    words += ["--sheet", sheet] if (sheet := run.lesson.config.sheet) else []
    return " ".join(map(shell_word, words))
