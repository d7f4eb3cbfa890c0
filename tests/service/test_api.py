import io
import json
import tempfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from parcelworth import predict
from parcelworth.io import read_cells, write_table
from parcelworth.model.archive import save_model
from parcelworth.service import uploads

from helpers import appraise


@pytest.fixture(scope="module")
def predicted(model, parcels_file):
    """The file that `predict` writes."""
    saved, out = parcels_file.with_name("model.pw"), parcels_file.with_name("values.csv")
    save_model(model, saved)
    predict(saved, parcels_file, out)
    return out


@pytest.fixture(scope="module")
def expected(predicted):
    return pl.read_csv(predicted, schema_overrides={"parcel_id": pl.String}).to_dicts()


@pytest.fixture
def home(town):
    return town.parcels.drop_nulls().row(0, named=True)


def values(client, rows):
    response = client.post("/v1/values", json=rows)
    assert response.status_code == 200, response.text
    return response.json()


def test_gives_the_numbers_of_predict(client, town, parcels_file, expected):
    assert values(client, town.parcels.to_dicts()) == expected
    assert values(client, read_cells(parcels_file).to_dicts()) == expected
    for row, wanted in list(zip(town.parcels.to_dicts(), expected, strict=True))[::25]:
        assert values(client, row) == [wanted]


def test_explains_the_same_value(client, town, expected):
    answers = client.post("/v1/explanations", json=town.parcels[:3].to_dicts()).json()
    assert [a["value"] for a in answers] == [row["value"] for row in expected[:3]]
    for answer in answers:
        total = answer["base"] + sum(reason["amount"] for reason in answer["reasons"])
        assert total == pytest.approx(answer["value"], abs=0.5)
        assert answer["comparables"]


def test_reads_cells_and_names_as_files_are_read(client, home):
    clean = home | {"living_area": 1850, "sale_date": "2020-01-15"}
    untidy = {name.upper().replace("_", " "): cell for name, cell in clean.items()}
    untidy |= {"LIVING AREA": "1,850", "SALE DATE": "1/15/20", "STYLE": f" {home['style'].upper()}"}
    first, second, other = values(client, [clean, untidy, home])
    assert first == second != other


def test_a_date_with_two_readings_follows_its_column_or_is_refused(client, home):
    dated = [home | {"sale_date": day} for day in ("1/5/20", "13/5/20", "2020-05-01")]
    first, _, plain = values(client, dated)
    assert first == plain
    assert client.post("/v1/values", json=dated[0]).json()["field"] == "sale_date"


def test_a_json_number_is_not_reread_because_of_text_beside_it(client, home):
    rows = [home | {"bathrooms": 2.125}, home | {"bathrooms": "1,5"}]
    assert values(client, rows) == [values(client, row)[0] for row in rows]


def test_a_field_left_out_is_blank_and_flagged(client, home):
    absent = {name: cell for name, cell in home.items() if name != "living_area"}
    blanks = values(client, [home | {"living_area": cell} for cell in (None, "", " ", "NA")])
    assert values(client, absent) * 4 == blanks
    assert "living_area" in blanks[0]["flags"]
    assert values(client, {})[0]["value"] is None
    assert values(client, []) == []


def test_unused_columns_are_accepted_and_ignored(client, home):
    assert values(client, home | {"sale_price": "$357,000"}) == values(client, home)


@pytest.mark.parametrize("route", ["/v1/values", "/v1/explanations"])
@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"livng_area": 1}, "livng_area", "Did you mean 'living_area'?"),
        ({"living_area": "big"}, "living_area", "'big' is not a number"),
        ({"living_area": True}, "living_area", "is not a number"),
        ({"living_area": [1]}, "living_area", "must be a number"),
        ({"Living Area": 1}, "living_area", "twice"),
        ({"sale_date": "soon"}, "sale_date", "is not a date"),
    ],
)
def test_a_bad_field_is_named_with_its_row(client, home, route, change, field, words):
    response = client.post(route, json=[home, home | change])
    problem = response.json()
    assert (response.status_code, problem["row"], problem["field"]) == (422, 2, field)
    assert words in problem["detail"]


@pytest.mark.parametrize(
    "body",
    [b"", b"[{", b"7", b"[null]", b'{"lat": NaN}', b'{"style": "\\ud800"}', b"\xff", b"[" * 9999],
    ids=range(8),
)
def test_a_body_that_is_not_rows_is_refused(client, body):
    assert client.post("/v1/values", content=body).status_code == 422


@pytest.mark.parametrize("number", ["1e400", "-1e308", "1" + "0" * 400, "5e-324"], ids=range(4))
def test_absurd_numbers_give_valid_json(client, home, number):
    for name in ("living_area", "lat", "parcel_id", "sale_date"):
        body = json.dumps(home | {name: "?"}).replace('"?"', number)
        response = client.post("/v1/explanations", content=body)
        assert response.status_code in (200, 422)
        json.loads(response.text, parse_constant=pytest.fail)


def test_looks_up_a_parcel_by_id_or_address(client, town, expected):
    parcel = town.parcels.row(7, named=True)
    found = client.get(f"/v1/parcels/{int(parcel['parcel_id'])}").json()
    assert (found["id"], found["value"]) == (parcel["parcel_id"], expected[7]["value"])
    assert values(client, found["inputs"]) == [expected[7]]
    for query in (parcel["parcel_id"], parcel["address"].upper() + ".", parcel["address"][:-1]):
        assert client.get("/v1/parcels", params={"q": query}).json()[0]["id"] == found["id"]
    assert client.get("/v1/parcels", params={"q": "(.*"}).json() == []
    assert client.get("/v1/parcels/nowhere").status_code == 404


def test_a_parcel_is_read_in_the_style_of_its_whole_file(model, client_of, town):
    parcels = town.parcels[:2].with_columns(
        sale_date=pl.Series(["1/5/20", "13/5/20"]), parcel_id=pl.Series(["a/1", "b"])
    )
    found = client_of(model, parcels).get("/v1/parcels/a/1").json()
    assert (found["as_of"], found["value"]) == ("2020-05-01", appraise(model, parcels)["value"][0])


def test_a_repeated_id_is_not_settled_silently(model, client_of, town):
    client, id_ = client_of(model, town.parcels[[0, 0]]), town.parcels["parcel_id"][0]
    assert client.get(f"/v1/parcels/{id_}").status_code == 409
    assert len(client.get("/v1/parcels", params={"q": id_}).json()) == 2


def test_describes_the_model_with_an_example_that_works(client, model):
    card = client.get("/v1/model").json()
    assert {field["name"] for field in card["inputs"]} == set(model.schema.inputs)
    assert card["trained"] == model.card.trained
    assert card["metrics"]["validation"] == model.card.validation
    operation = client.get("/openapi.json").json()["paths"]["/v1/values"]["post"]
    (example,) = operation["requestBody"]["content"]["application/json"]["example"]
    assert example == card["example"]
    assert "address" not in example
    assert values(client, example)[0]["value"] > 0


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "xlsx", "parquet"])
def test_an_upload_gives_the_file_of_predict(client, town, predicted, tmp_path, ending):
    write_table(town.parcels, path := tmp_path / f"parcels.{ending}")
    response = client.post("/v1/files", content=path.read_bytes())
    assert response.content == predicted.read_bytes()
    assert response.headers["Rows"] == str(len(town.parcels))


def test_a_download_keeps_text_as_text(client, town):
    body = town.parcels[:2].with_columns(parcel_id=pl.Series(["=1+1", "007"])).write_csv()
    csv = client.post("/v1/files", content=body).text
    assert [line.split(",")[0] for line in csv.splitlines()[1:]] == ["'=1+1", "007"]
    parquet, excel = (
        read(io.BytesIO(client.post(f"/v1/files?format={ending}", content=body).content))
        for ending, read in (("parquet", pl.read_parquet), ("xlsx", pl.read_excel))
    )
    assert excel["parcel_id"].to_list() == ["=1+1", "007"]
    assert_frame_equal(excel[:, :4], parquet[:, :4], check_dtypes=False)


def test_uploads_are_limited_and_leave_nothing(client, town, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(uploads, "MOST_UPLOADED", 5)
    for body, status, words in [
        (town.parcels[:5].write_csv(), 200, "value"),
        (town.parcels[:6].write_csv(), 413, "5 rows"),
        (town.parcels[:5].drop("living_area").write_csv(), 422, "living_area"),
        (b"PK\x03\x04 cut short", 422, "The file is damaged"),
        (b"", 422, "The file"),
    ]:
        response = client.post("/v1/files", content=body)
        assert (response.status_code, words in response.text) == (status, True)
        assert str(tmp_path) not in response.text
    assert not list(tmp_path.iterdir())
