"""From each released model format to the next. A migration knows records, and no class."""

import tomllib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np

from parcelworth.io.inference import usual_sizes
from parcelworth.model.records import Record, records_in


def _from_1(model: Record) -> None:
    """Tags in place of class paths, one preprocessor, a list of postprocessing steps, a card."""
    frozen = tomllib.loads(files(__package__).joinpath("format_1.toml").read_text(encoding="utf-8"))
    for record in records_in(model):
        record.tag = tag = frozen["tags"][record.tag]
        if isinstance(record.fields, dict):
            names = frozen["fields"].get(tag, {})
            record.fields = {names.get(name, name): item for name, item in record.fields.items()}
            record.fields |= frozen["constants"].get(tag, {})
        if tag in ("hedonic-basis", "process-inputs"):  # codes become one-hot tables
            for name, codes in (levels := record.fields["levels"]).items():
                levels[name] = np.arange(codes.max(initial=0) + 2)[:, None] == codes
        if tag == "hedonic" and record.fields["index_"]:
            _rename(record.fields["sources_"], "market time", "(time)")

    old, facts = model.fields, model.fields["facts"]
    intake, ensemble = old["intake"].fields, old["ensemble"].fields
    schema, calibration = intake["schema"].fields, ensemble.pop("calibration")
    for trees in calibration.fields["error_models"]:
        _rename(trees.fields["names_"], "(discord)", "(disagreement)")
    for name, column in schema["formats"].items():
        if column.fields["kind"].fields == "number":
            column.fields["usual"] = usual_sizes(old["sales"][name])
    config = _config_1(facts, intake, old["where"])
    # Of the roles, only those of dropped columns are known to be the user's and no guess.
    dropped = (c.fields for c in schema["columns"] if c.fields["why"] == "left out by the settings")
    given = config | {"roles": {c["name"]: "unused" for c in dropped}, "meanings": {}, "scales": {}}
    timing = {name: intake.pop(name) for name in ("as_of", "all_as_of", "own_sales")}
    intake["timing"] = Record("timing", timing | {"years_ahead": int(intake.pop("forecast"))})
    intake |= {"parcels": intake.pop("owners"), "where": old["where"]}
    ensemble["parcel_folds"] = intake["parcels"].fields.pop("folds")
    last_steps = [Record(tag, {}) for tag in ("rounding", "components", "sanity-check")]
    model.fields = {name: old[name] for name in ("ensemble", "sales", "sale_parcels")} | {
        "task": Record(facts["kind"], {}),
        "preprocessor": old["intake"],
        "postprocess": [old["support"], calibration, *last_steps],
        "card": Record("card", facts),
        "settings": Record("config", given),
        "config": Record("config", config),
    }


def _config_1(
    facts: dict[str, Any], intake: dict[str, Any], where: Record | None
) -> dict[str, Any]:
    """Format 1 held no config, but shows all of one except joins and screening."""
    schema, forecast = intake["schema"].fields, intake["forecast"]
    columns = [c.fields for c in schema["columns"] if c.fields["role"].fields != "target"]
    made = (
        e.fields for key in ("derived", "output_derived") for e in schema[key].fields["expressions"]
    )
    derived = {expression["name"]: expression["sql"] for expression in made}
    return {name: facts[name] for name in ("target", "metric", "effort")} | {
        "recipe": None if facts["recipe"] == "default" else facts["recipe"],
        "as_of": intake["as_of"] if intake["all_as_of"] and not forecast else None,
        "own_sales": intake["own_sales"] and not forecast,
        "where": where and where.fields["expressions"][-1].fields["sql"],
        "outputs": schema["output_names"],
        "roles": {c["name"]: c["role"].fields for c in columns},
        "meanings": {c["name"]: c["meaning"].fields for c in columns if c["meaning"]},
        "scales": {c["name"]: c["levels"] for c in columns if c["levels"]},
        "derived": derived,
    }


def _rename(names: list[str], old: str, new: str) -> None:
    names[:] = [new if name == old else name for name in names]


MIGRATIONS: dict[int, Callable[[Record], None]] = {1: _from_1}  # from each format, in place
FORMAT = max(MIGRATIONS) + 1
