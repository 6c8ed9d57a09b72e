import json

import pytest

import slopes

F = "price ~ area"


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (
            "--start -1,2 --scale inputs --steps 9",
            {"start": [-1, 2], "scale": "inputs", "steps": 9},
        ),
        ("--start -1 --start 2 --ladder 0.5,0.7", {"start": [-1, 2], "ladder": [0.5, 0.7]}),
        ("--ladder --steps 9", {"ladder": True, "steps": 9}),
        ("--method momentum --momentum 0.5", {"method": "momentum", "momentum": 0.5}),
        (
            "--method sgd --epochs 2 --schedule inverse --half-life 9",
            {"method": "sgd", "epochs": 2, "schedule": "inverse", "half_life": 9},
        ),
        (
            "--loss huber --penalty ridge --strength 1",
            {"loss": "huber", "penalty": "ridge", "strength": 1},
        ),
    ],
)
def test_the_options_are_pythons(run, houses, words, options):
    printed = run("descend", "houses.csv", F, *words.split()).out
    assert slopes.descend(F, houses, **options).summary() in printed


def test_several_formulas(run, houses, tmp_path):
    words = "descend", "houses.csv", "--ladder", F, "price ~ age", "--steps", 20
    records = json.loads(run(*words, "--json", "--plot", "both.svg").out)
    assert [record["formula"] for record in records] == [F, "price ~ age"]
    assert records[0]["log"]["gradient"][0][1] == pytest.approx(-houses.area.corr(houses.price))
    assert "true minimum" in (tmp_path / "both.svg").read_text()


def test_one_picture_and_an_animation(run, tmp_path):
    run("descend", "houses.csv", F, "--plot", "a.svg", "--kind", "surface", "--animate", "a.gif")
    assert "The bowl" in (tmp_path / "a.svg").read_text()
    assert (tmp_path / "a.gif").read_bytes().startswith(b"GIF89a")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--start one", "takes numbers"),
        ("--start 1,2,3", "must be 2 numbers"),
        ("--kind path", "needs --plot"),
        ("--animate houses.csv", "would overwrite"),
        ("--animate run.mp4", "ends in .gif"),
    ],
)
def test_what_is_refused(run, words, message):
    assert message in run("descend", "houses.csv", F, *words.split(), status=2).err
