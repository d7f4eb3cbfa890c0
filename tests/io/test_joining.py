import polars as pl
import pytest

from parcelworth.errors import InputError
from parcelworth.io import apply_formats, infer_formats, load_details, text

PARCELS = pl.DataFrame({"id": ["03", "01", None, "09", "01"], "zone": list("abcde")})


def join(*paths, **options):
    details = load_details(list(map(str, paths)), "id")
    joined = details.join(PARCELS, **options)
    return apply_formats(joined, infer_formats(joined)), details.notes()


def test_rows_keep_their_order_and_strangers_are_reported(save):
    joined, [report] = join(save("ID,area,zip\n1,100,02134\n2,200,02135\n3,300,\n3,300,\n"))
    assert joined["id"].to_list() == PARCELS["id"].to_list()
    assert joined["area"].to_list() == [300, 100, None, None, 100]
    assert joined["zip"][1] == "02134"
    assert report.endswith(
        ": no row for 2 of 5 parcels (such as a blank id); 1 of its ids not asked for (such as 2)."
    )


def test_ids_are_reported_over_all_the_tables_that_were_joined(save):
    details = load_details([str(save("id,area\n1,100\n2,200\n"))], "id")
    areas = [details.join(pl.DataFrame({"id": [name]}))["area"].item() for name in "21"]
    assert (areas, details.notes()) == ([200, 100], [])


def test_years_come_from_a_column_or_the_name(save):
    joined, _ = join(
        save("id,area,baths\n1,1.125,1.5\n", "d_2017.csv"),
        save("id;AREA;baths\n1;1.200;1,5\n", "d_2018.csv"),
        save("id,Tax Year,area\n1,2019,7\n1,2020,8\n", "long.csv"),
    )
    areas = joined.select("area_2017", "area_2018", "area_2019", "area_2020")
    assert areas.row(1) == (1.125, 1200, 7, 8)


def test_a_column_may_change_its_look_from_block_to_block(save, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)
    rows = "".join(f"{i},{i**2},{'2.5' if i == 1 else 2}\n" for i in range(300, 0, -1))
    joined, _ = join(save("id,area,baths\n" + rows))
    assert joined.select("area", "baths").rows()[:2] == [(9, 2), (1, 2.5)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,area\n1,100\n01,200\n", "differing rows for one id"),
        ("id,Zone\n1,x\n", "'Zone' is in both"),
        ("id,area\n77,100\n", "No 'id' in"),
        ("key,area\n1,100\n", "no column 'id'"),
        ("id,year,area\n1,2019,5\n2,,6\n", "row 2: column 'year' has no year"),
    ],
)
def test_joins_that_would_mislead_are_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        join(save(content))


def test_a_batch_may_match_nothing(save):
    joined, _ = join(save("id,area\n77,100\n"), must_match=False)
    assert joined["area"].null_count() == PARCELS.height
