from datetime import date

import polars as pl
import pytest
from pydantic import TypeAdapter

from parcelworth.errors import InputError
from parcelworth.schema import Config, Role, Schema

from helpers import prepare

PRICE = Config(target="price")


def test_a_later_table_is_read_as_the_training_table_was(sales):
    screened = prepare(sales, PRICE)
    later = sales.drop("price").cast(pl.String).rename(str.upper)
    assert screened.schema.read(later).equals(screened.table)
    assert screened.table["zip"].dtype == pl.String
    assert screened.table["bedrooms"].dtype == pl.Float64


def test_absent_columns(sales):
    schema = prepare(sales, PRICE).schema
    table = schema.read(sales.drop("parcel", "sale_date"))
    assert table["parcel"].null_count() == table["sale_date"].null_count() == sales.height
    assert table["sale_date"].dtype == pl.Date
    with pytest.raises(InputError, match=r"bedrooms.*Did you mean 'bedroms'"):
        schema.read(sales.rename({"bedrooms": "bedroms"}))
    assert schema.read(pl.DataFrame({"other": [1, 2]}), partial=True).shape == (2, table.width)


def test_impossible_coordinates_are_blank(sales):
    later = sales.head(4).with_columns(
        lat=pl.Series([0.0, 95, None, 43.0]), lon=pl.Series([0.0, -88, -88, -88.0])
    )
    table = prepare(sales, PRICE).schema.read(later)
    assert table["lat", "lon"].rows() == [(None, None)] * 3 + [(43, -88)]


def test_projected_coordinates_are_kept(sales):
    cells = sales.with_columns(pl.col("lat", "lon") * 1e5).rename({"lat": "Y", "lon": "X"})
    screened = prepare(cells, PRICE)
    assert (screened.schema.one(Role.LAT), screened.schema.in_degrees) == ("Y", False)
    assert screened.table["Y"].equals(cells["Y"])


@pytest.mark.parametrize("month_style", ["%m", "%b"])
def test_a_year_and_month_stand_for_the_date(sales, month_style):
    when = pl.col("sale_date").dt
    cells = sales.with_columns(YrSold=when.year(), MoSold=when.to_string(month_style))
    schema = prepare(cells.drop("sale_date"), PRICE).schema
    dates = schema.sale_dates(schema.read(cells))
    assert dates.to_list() == [day.replace(day=15) for day in sales["sale_date"]]
    years = schema.sale_dates(schema.read(cells.drop("MoSold")))
    assert years.to_list() == [date(day.year, 7, 1) for day in sales["sale_date"]]
    assert schema.sale_dates(schema.read(cells.drop("YrSold"))).null_count() == sales.height


def test_the_schema_is_plain_data(sales):
    schema = prepare(sales, Config(target="price", derived={"big": "living_area > 2000"})).schema
    adapter = TypeAdapter(Schema)
    assert adapter.validate_json(adapter.dump_json(schema)) == schema


def test_statistics_are_those_of_the_training_file(sales):
    derived = {"gap": "ABS(living_area - AVG(living_area))", "scaled": "gap / MAX(gap)"}
    screened = prepare(sales, Config(target="price", derived=derived))
    area = sales["living_area"].to_numpy()
    gap = abs(area - area.mean())
    assert screened.table["gap"].to_numpy() == pytest.approx(gap)
    assert screened.schema.read(sales[7])["scaled"][0] == pytest.approx(gap[7] / gap.max())
    assert "gap" not in screened.schema.inputs


def test_outputs_are_not_features(sales):
    derived = {
        "per_room": "living_area / bedrooms",
        "unit": "price / living_area",
        "k": "living_area / 0",
    }
    config = Config(target="price", derived=derived, outputs=["per_room", "zip", "unit", "k"])
    screened = prepare(sales, config.with_roles({"bedrooms": Role.UNUSED}))
    assert {"per_room", "unit", "bedrooms"}.isdisjoint(screened.table.columns)
    row = sales.row(0, named=True)
    outputs = screened.schema.outputs(sales.head(1).drop("price"))
    assert outputs.rows() == [(row["living_area"] / row["bedrooms"], row["zip"], None, None)]
    with pytest.raises(InputError, match="outputs need 'bedrooms'"):
        prepare(sales, config, sales.drop("bedrooms"))


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("price / living_area", "reads the target"),
        ("living_area - AVG(price)", "reads the target"),
        ("bedroms + 1", "Did you mean 'bedrooms'"),
        ("bedrooms +", "Cannot compute"),
        ("AVG(bedrooms) OVER (PARTITION BY zip)", "cannot use OVER"),
        ("bedrooms IN (SELECT 1)", "cannot use SELECT"),
        ("MAX(condition)", "must come to a number"),
    ],
)
def test_bad_expressions_are_explained(sales, sql, message):
    with pytest.raises(InputError, match=message):
        prepare(sales, Config(target="price", derived={"new": sql}))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("zip = 53201", pl.col("zip") == 53201),
        ("zip IN ('53201', '53202')", pl.col("zip").is_in([53201, 53202])),
        (
            "condition = 'Good' AND bedrooms > 2",
            pl.col("condition").eq("Good") & (pl.col("bedrooms") > 2),
        ),
        ("sale_date >= '2022-01-01'", pl.col("sale_date") >= date(2022, 1, 1)),
    ],
)
def test_where_selects_rows(sales, where, expected):
    screened = prepare(sales.cast(pl.String), Config(target="price", where=where))
    assert screened.rows.tolist() == sales.select(expected.arg_true()).to_series().to_list()
    assert screened.target.tolist() == sales.filter(expected)["price"].to_list()
    assert screened.table["parcel"].equals(sales.filter(expected)["parcel"])


@pytest.mark.parametrize(("where", "message"), [("zip = 1", "No row"), ("zip + 1", "a condition")])
def test_a_useless_where_is_refused(sales, where, message):
    with pytest.raises(InputError, match=message):
        prepare(sales, Config(target="price", where=where))


@pytest.mark.parametrize("form", ["({lat}, {lon})", "{lat},{lon}", "POINT ({lon} {lat})"])
def test_a_column_of_points_gives_the_coordinates(sales, form):
    points = [None, *(form.format(**row) for row in sales[1:].iter_rows(named=True))]
    cells = sales.drop("lat", "lon").with_columns(location=pl.Series(points))
    screened = prepare(cells, PRICE)
    schema = screened.schema
    assert not any(column.name == "location" for column in schema.named(Role.PLACE))
    for table in (screened.table, schema.read(cells), prepare(cells, screened.config).table):
        assert table[schema.one(Role.LAT)].to_list() == [None, *sales["lat"][1:]]
        assert table[schema.one(Role.LON)].to_list() == [None, *sales["lon"][1:]]


def test_without_a_target_the_likely_ones_are_named(sales):
    with pytest.raises(InputError, match="Perhaps price"):
        prepare(sales, Config())


@pytest.mark.parametrize(("name", "roles"), [("sale_date", {}), ("when", {"when": "date"})])
def test_a_sale_date_written_as_a_bare_number_is_a_date(sales, name, roles):
    day = pl.col("sale_date")
    serial = (day - date(1899, 12, 30)).dt.total_days()
    for written, meant in ((serial, day), (day.dt.strftime("%Y%m"), day.dt.month_start())):
        cells = sales.with_columns(written.cast(pl.String)).rename({"sale_date": name})
        screened = prepare(cells, Config(target="price", roles=roles))
        for table in (screened.table, screened.schema.read(cells)):
            assert screened.schema.sale_dates(table).equals(sales.select(meant).to_series())


def test_a_column_that_mixes_units_is_left_out_unless_it_is_needed(sales):
    cells = sales.with_columns(pl.Series("plot", ["120 m²", "1300 sqft"] * 750))
    screened = prepare(cells, PRICE)
    assert screened.table.equals(prepare(sales, PRICE).table)
    assert screened.notes == ["Not used: plot mixes units or styles, as at row 2."]
    for needing in (Config(target="plot"), Config(target="price", keep=["plot"])):
        with pytest.raises(InputError, match=r"'plot', row 2.*one unit"):
            prepare(cells, needing)
