"""The commands and their options. Each imports its work late, so that --help is instant."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

from parcelworth.cli import options as o

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(f"parcelworth {version('parcelworth')}")
        raise Exit


@app.callback()
def parcelworth(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Value every property, with a range, the reasons, comparable sales and an audit.

    Start with: parcelworth demo
    """


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("demo"),
) -> None:
    """Take a simulated town through the whole job."""
    from parcelworth.cli.demo import run_demo

    run_demo(out)


@app.command()
def value(
    train: o.Train,
    parcels: Annotated[
        str | None, Argument(metavar="[PARCELS]", help="What to value; by default, TRAIN's rows.")
    ] = None,
    target: o.Target = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("results"),
    metric: o.Metric = None,
    effort: o.Effort = None,
    recipe: Annotated[str | None, Option(metavar="NAME", help="A named method.")] = None,
    config: o.ConfigFile = None,
    as_of: Annotated[str | None, Option(metavar="YYYY-MM-DD", help="Value at this date.")] = None,
    own_sales: Annotated[
        bool | None, Option("--own-sales", help="Let a parcel lean on its own past sales.")
    ] = None,
    join: o.Join = None,
    where: o.Where = None,
    submission: Annotated[
        str | None, Option(metavar="SAMPLE.csv", help="Also write answers in this file's form.")
    ] = None,
    cluster: o.Cluster = None,
    id_: o.Id = None,
    date: o.Date = None,
    lat: o.Lat = None,
    lon: o.Lon = None,
    place: o.Place = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Learn from TRAIN, and value every property."""
    from parcelworth.cli.inputs import settle_config
    from parcelworth.cli.value import run_value

    settings = settle_config(
        config,
        {"id": id_, "date": date, "lat": lat, "lon": lon, "place": place, "unused": drop},
        target=target,
        metric=metric,
        effort=effort,
        recipe=recipe,
        as_of=as_of,
        own_sales=own_sales,
        join=join,
        where=where,
        keep=keep,
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
        day_first=day_first,
    )
    run_value(train, parcels, settings, out, submission=submission, cluster=cluster)


@app.command()
def predict(
    model: o.ModelFile,
    parcels: o.Parcels,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .parquet or .xlsx to write.")],
    reasons: Annotated[int, Option(metavar="N", min=0, help="Add each row's top reasons.")] = 0,
    join: o.Join = None,
    cluster: o.Cluster = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Value properties with a saved model."""
    from parcelworth.cli.predict import run_predict
    from parcelworth.tables import ReadOptions

    run_predict(
        model,
        parcels,
        out,
        reasons,
        join or [],
        cluster,
        ReadOptions(sheet, encoding, decimal, day_first),
    )


@app.command()
def explain(
    model: o.ModelFile,
    parcels: o.Parcels,
    parcel: Annotated[str, Option(metavar="ID", help="Its id; with no id column, its row from 1.")],
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a printable sheet.")
    ] = None,
    as_json: o.Json = False,
    join: o.Join = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Give the reasons and comparable sales behind one value."""
    from parcelworth.cli.explain import run_explain
    from parcelworth.tables import ReadOptions

    run_explain(
        model,
        parcels,
        parcel,
        out,
        as_json,
        join or [],
        ReadOptions(sheet, encoding, decimal, day_first),
    )


@app.command()
def study(
    file: Annotated[str, Argument(metavar="FILE")],
    value: Annotated[str, Option(metavar="COL", help="The values to judge.")],
    price: Annotated[str, Option(metavar="COL", help="The sale prices.")],
    by: Annotated[str | None, Option(metavar="COL", help="Also study each group.")] = None,
    previous: Annotated[
        str | None, Option(metavar="COL", help="Last year's values, to test for sales chasing.")
    ] = None,
    level: Annotated[float, Option(metavar="SHARE", help="The legal level of assessment.")] = 1.0,
    kind: Annotated[str, Option(metavar="NAME", help="Which range of COD applies.")] = "homes",
    ranges: Annotated[Path | None, Option(metavar="FILE", help="Your own ranges.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the tables and a page.")] = None,
    as_json: o.Json = False,
    where: o.Where = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Run a ratio study on anyone's values."""
    from parcelworth.cli.inputs import settle_config
    from parcelworth.cli.study import run_study

    config = settle_config(
        None, {}, where=where, sheet=sheet, encoding=encoding, decimal=decimal, day_first=day_first
    )
    columns = {"values": value, "prices": price, "by": by, "previous": previous}
    run_study(file, config, columns, level, kind, ranges, out, as_json)


@app.command()
def compare(
    train: o.Train,
    target: o.Target = None,
    recipe: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also score this recipe. Repeatable.")
    ] = None,
    lookup: Annotated[
        list[str] | None, Option(metavar="COL", help="A column for the lookup tables; up to two.")
    ] = None,
    metric: o.Metric = None,
    effort: o.Effort = None,
    config: o.ConfigFile = None,
    join: o.Join = None,
    where: o.Where = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    cluster: o.Cluster = None,
    as_json: o.Json = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Score baselines, recipes and the default engine on the same folds."""
    from parcelworth.cli.compare import run_compare
    from parcelworth.cli.inputs import settle_config

    settings = settle_config(
        config,
        {"unused": drop},
        target=target,
        metric=metric,
        effort=effort,
        join=join,
        where=where,
        keep=keep,
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
        day_first=day_first,
    )
    run_compare(train, settings, recipe or [], lookup or [], cluster, as_json)


@app.command()
def serve(
    model: o.ModelFile,
    parcels: Annotated[str | None, Option(metavar="FILE", help="Parcels to look up.")] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs PARCELWORTH_TOKEN set.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name that clients call it by. Repeatable.")
    ] = None,
    join: o.Join = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Serve a model over HTTP, with a look-up page."""
    from parcelworth.cli.serve import run_serve
    from parcelworth.tables import ReadOptions

    options = ReadOptions(sheet, encoding, decimal, day_first)
    run_serve(model, parcels, host, port, allow_host or [], join or [], options)


@app.command()
def inspect(
    file: Annotated[str, Argument(metavar="FILE")],
    target: o.Target = None,
    as_json: o.Json = False,
    config: o.ConfigFile = None,
    join: o.Join = None,
    where: o.Where = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Show how each column is read, and what it will be used for."""
    from parcelworth.cli.inputs import settle_config
    from parcelworth.cli.inspect import run_inspect

    reading = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "day_first": day_first}
    run_inspect(
        file, settle_config(config, {}, target=target, join=join, where=where, **reading), as_json
    )


class Simulated(StrEnum):
    SALES = "sales"
    ROLL = "roll"


@app.command()
def simulate(
    kind: Simulated,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")],
    rows: Annotated[int, Option(metavar="N", help="How many sales, or parcels.")] = 20_000,
    seed: Annotated[int, Option(metavar="N", min=0, help="Another seed, another town.")] = 0,
) -> None:
    """Write simulated sales, or a simulated assessment roll."""
    from parcelworth import simulate as simulated

    if kind == Simulated.SALES:
        simulated.write_sales(simulated.simulate_sales(rows, seed), out)
    else:
        simulated.write_roll(simulated.simulate_roll(rows, seed), out)
    echo(f"Wrote simulated data to {out}. Its README.txt gives the command that values it.")
