"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Train = Annotated[
    str, Argument(metavar="TRAIN", help="Sales or a roll: CSV, Excel, Parquet, or a quoted glob.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model.pw that `value` wrote.")]
Parcels = Annotated[str, Argument(metavar="PARCELS", help="The properties to value.")]
Target = Annotated[str | None, Option(metavar="COL", help="The column of prices or values.")]
Metric = Annotated[
    str | None, Option(metavar="rmsle|rmse|mae", help="The error to minimise. [default: rmsle]")
]
Effort = Annotated[
    str | None, Option(metavar="quick|standard|best", help="Time to spend. [default: standard]")
]
ConfigFile = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Settings; flags overrule them.")
]
Join = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Files with more columns, matched by id.")
]
Where = Annotated[str | None, Option(metavar="SQL", help="Use only rows that meet this condition.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on a Dask scheduler, or on `local`.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

Id = Annotated[str | None, Option("--id", metavar="COL", help="The parcel's id.")]
Date = Annotated[str | None, Option(metavar="COL", help="The sale date.")]
Lat = Annotated[str | None, Option(metavar="COL", help="Latitude, or a northing.")]
Lon = Annotated[str | None, Option(metavar="COL", help="Longitude, or an easting.")]
Place = Annotated[list[str] | None, Option(metavar="COL", help="A place code. Repeatable.")]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")]
Keep = Annotated[
    list[str] | None, Option(metavar="COL", help="Use a column that was left out. Repeatable.")
]

Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark, if in doubt.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="The order in dates, if in doubt.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of text that is not Unicode. [default: cp1252]")
]
