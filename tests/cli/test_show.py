import io
import json

import pandas as pd
import pytest
from pytest import approx

import slopes

FORMULA = "log(price) ~ spline(area, 12) + age * district"


@pytest.fixture
def model(run):
    run("fit", "houses.csv", FORMULA, "--save", "model.json")
    return slopes.load("model.json")


def test_the_whole_table(run, model):
    printed = run("show", "model.json").out
    assert [term for term in model.coef if f"\n{term} " not in printed] == []
    assert f"AIC {model.aic:,.2f}." in printed
    record = json.loads(run("show", "model.json", "--json").out)
    assert (record["coef"], record["sigma"]) == (model.coef, model.sigma)


def test_the_answers_are_those_of_python(run, model, houses):
    asked = "--test", "age = -0.002", "--anova", "--effects", "houses.csv", "--level", "0.8"
    asked += "--by", "district", "--where", "age > 10", "--where", "area > 50"
    record = json.loads(run("show", "model.json", *asked, "--json").out)
    assert record["test"]["interval"] == approx(model.test("age = -0.002", level=0.8).interval)
    assert record["anova"] == model.anova().to_dicts()
    effects = model.effects(houses[(houses.age > 10) & (houses.area > 50)], "district", level=0.8)
    assert [(e["group"], e["term"]) for e in record["effects"]] == effects[:, :2].rows()
    assert [e["lower"] for e in record["effects"]] == approx(effects["lower"].to_list())

    printed = run("show", "model.json", *asked).out
    for words in "Test of age = -0.002", "80% interval", "age:district", "effects on price":
        assert words in printed


def test_each_group_answers_on_its_own_rows(run, houses):
    houses["old"] = (houses.age > 50) & (houses.district != "Harbour")
    houses.to_csv("houses.csv")
    run("fit", "houses.csv", "log(price) ~ area + old", "--by", "district", "--save", "groups.json")
    asked = "show", "groups.json", "--effects", "houses.csv", "--test", "old = 0"
    record = json.loads(run(*asked, "--json").out)["groups"]
    expected = slopes.load("groups.json")["Meadows"].effects(houses[houses.district == "Meadows"])
    assert [e["effect"] for e in record["Meadows"]["effects"]] == approx(
        expected["effect"].to_list()
    )
    assert record["Harbour"]["test"] is None and "old" in record["Harbour"]["warnings"][0]
    assert "Where district is Old Town:" in run(*asked).out
    assert run("show", "groups.json").out.count("Rows:") == 3


def test_names_cannot_steer_the_terminal(run, houses):
    houses.assign(district=houses.district + "\x1b[2J").to_csv("houses.csv")
    run("fit", "houses.csv", "price ~ area + district", "--save", "model.json")
    asked = "--effects", "houses.csv", "--by", "district", "--test", "district[Meadows\x1b[2J]"
    assert "\x1b" not in run("show", "model.json", *asked).out


def test_mean_intervals(run, model, houses):
    printed = run("predict", "model.json", "houses.csv", "--interval", 0.95, "--kind", "mean").out
    lower, upper = model.interval(houses, 0.95, kind="mean")
    table = pd.read_csv(io.StringIO(printed))
    assert (table.lower.tolist(), table.upper.tolist()) == (approx(lower), approx(upper))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "model.json", "--test", "district[Docks] = 0"], 'no level "Docks"'),
        (["show", "model.json", "--test", "age", "--test", "area"], "more than once"),
        (["show", "model.json", "--by", "district"], "--by is for the file of --effects"),
        (["show", "model.json", "--effects", "none.csv"], 'no file "none.csv"'),
        (["predict", "model.json", "houses.csv", "--kind", "mean"], "Give its level too"),
    ],
)
def test_a_mistake_is_named(run, model, arguments, message):
    assert message in run(*arguments, status=2).err
