from datetime import date

import pytest

from parcelworth.errors import InputError
from parcelworth.schema import Config, Reason, Role, load_config

from helpers import prepare


def saved(tmp_path, text):
    path = tmp_path / "config.toml"
    path.write_text(text, encoding="utf-8")
    return path


def test_every_kind_of_setting_survives_saving(tmp_path):
    config = Config(
        target="prix, €",
        as_of=date(2024, 1, 1),
        day_first=False,
        roles={"area, sqft": "number"},
        meanings={"a": "lot", "b": "none"},
        screening={"keep_ids": ["007"], "allow": [Reason.SLIP]},
        recipes={"mine": {"members": [{"learner": "ridge"}]}},
        submission={"header": ["a", "b"]},
    )
    assert load_config(saved(tmp_path, config.to_toml())) == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('traget = "price"', "Did you mean 'target'"),
        ("[screening]\nkeep_id = []", "Did you mean 'keep_ids'"),
        ('metric = "r2"', "at metric: 'r2'.*rmsle"),
        ('[roles]\nzip = "postcode"', "roles.zip.*'place'"),
        ("target = ", "not valid TOML"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_config(saved(tmp_path, text))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent"):
        load_config(tmp_path / "absent.toml")


@pytest.mark.parametrize(("table", "target"), [("sales", "price"), ("roll", "assessed_2023")])
def test_the_filled_in_config_repeats_the_run(request, tmp_path, table, target):
    cells = request.getfixturevalue(table)
    first = prepare(cells, Config(target=target), cells.drop(cells.columns[4]))
    again = prepare(cells, load_config(saved(tmp_path, first.config.to_toml())))
    assert again.table.equals(first.table)
    assert again.config == first.config
    assert again.parts.keys() == first.parts.keys()
    assert again.schema.series == first.schema.series


def test_a_new_id_unseats_the_old_one():
    config = Config(roles={"a": "id", "b": "place"}).with_roles({"c": Role.ID})
    assert config.roles == {"b": Role.PLACE, "c": Role.ID}
