import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import slopes
from slopes.results.file.store import from_json

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version-1"
NEW = {"area": [50, 120], "age": [10, 60], "district": ["Meadows", "Harbour"]}


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "huber"}, {"loss": "quantile"}, {"penalty": "elasticnet"}, {"cluster": "age"}],
)
def test_a_loaded_model_is_the_saved_one(houses, tmp_path, options):
    model = slopes.fit(
        "log(price) ~ poly(area, 2) + district*age", houses, where="age > 3", **options
    )
    model.save(tmp_path / "m.json")
    loaded = slopes.load(tmp_path / "m.json")
    assert loaded.summary() == model.summary()
    assert_array_equal(loaded.interval(houses), model.interval(houses))
    assert_array_equal(loaded.predict(houses), model.predict(houses))


def test_a_model_of_arrays_round_trips(houses, tmp_path):
    slopes.fit_arrays(houses.area, houses.price).save(tmp_path / "m.json")
    assert_allclose(
        slopes.load(tmp_path / "m.json").predict([1, 2]),
        np.polyval(np.polyfit(houses.area, houses.price, 1), [1, 2]),
    )


def test_the_file_does_not_grow_with_the_rows(tmp_path):
    slopes.fit("price ~ .", slopes.houses(100_000)).save(tmp_path / "m.json")
    assert (tmp_path / "m.json").stat().st_size < 8000


@pytest.mark.parametrize(
    "name", ["plain", "categorical", "grouped", "penalised", "quantile", "arrays"]
)
def test_files_of_version_1_open_whole(name):
    """The expected predictions are those of statsmodels and scikit-learn on the made-up houses."""
    fitted, expected = (
        slopes.load(FIXTURES / f"{name}.json"),
        json.loads((FIXTURES / "expected.json").read_text())[name],
    )
    new = np.array([NEW["area"], NEW["age"]]).T if name == "arrays" else NEW
    assert_allclose(fitted.predict(new), expected, rtol=1e-7)
    assert (fitted.interval(new)[0] < fitted.interval(new)[1]).all()
    assert "600 used" in fitted.summary()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "area,price\n1,2\n", "not a slopes model"),
        (lambda text: text.replace('"version":1', '"version":99'), "version 99"),
        (lambda text: text.replace('"source":"area"', '"source":"__import__(\'os\')"'), "damaged"),
        (lambda text: text.replace('"slopes":[', '"slopes":[1,'), "wrong size"),
        (lambda text: text.replace('"weight":600.0', '"weight":-600'), "counts are wrong"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_damaged_files(tmp_path, change, message):
    (tmp_path / "m.json").write_text(change((FIXTURES / "plain.json").read_text()))
    with pytest.raises(slopes.InputError, match=message):
        slopes.load(tmp_path / "m.json")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "m.json").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(slopes.InputError, match="256 MB"):
        slopes.load(tmp_path / "m.json")


JUNK = st.sampled_from(
    [
        None,
        0,
        -1,
        1e308,
        10**30,
        "",
        "log(",
        "area",
        True,
        [],
        [[]],
        [1],
        ["x"],
        {},
        {"a": 1},
        "delete",
    ]
)


@settings(max_examples=800)
@given(st.sampled_from(["categorical", "grouped", "arrays"]), st.randoms(), JUNK)
def test_any_change_gives_a_working_model_or_an_input_error(name, random, junk):
    node = document = json.loads((FIXTURES / f"{name}.json").read_text())
    node = document.get("model") or document["groups"]
    while True:
        key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key]) or random.random() < 0.15:
            break
        node = node[key]
    node[key] = junk
    if junk == "delete":
        del node[key]
    with contextlib.suppress(slopes.InputError), np.errstate(all="ignore"):
        result = from_json(json.dumps(document).encode(), "the file")
        fitted = slopes.Groups(result) if name == "grouped" else slopes.Model.from_record(result)
        assert fitted.summary()
        assert len(fitted.interval(np.ones((2, 2)) if name == "arrays" else NEW)[0]) == 2


@given(st.binary() | st.text().map(str.encode))
def test_any_text_is_refused(text):
    with pytest.raises(slopes.InputError):
        from_json(text, "the file")


def test_moments_that_no_rows_could_have_are_refused():
    document = json.loads((FIXTURES / "penalised.json").read_text())
    document["model"]["moments"]["cross"][0][1] = -1e308
    with pytest.raises(slopes.InputError, match="damaged"):
        from_json(json.dumps(document).encode(), "the file")


def test_a_centre_that_the_covariance_cannot_be_restated_from_is_refused(houses, tmp_path):
    slopes.fit("price ~ poly(area, 2)", houses).save(tmp_path / "m.json")
    document = json.loads((tmp_path / "m.json").read_text())
    document["model"]["design"]["centres"]["area"][0] = -1e308
    with pytest.raises(slopes.InputError, match="a centre is too far"):
        from_json(json.dumps(document).encode(), "the file")
