import io
import json
import os
import pty
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

COMMAND = [sys.executable, "-m", "slopes"]


def test_london_from_fit_to_predictions(run, flats):
    fitted = run(
        "fit",
        flats["data"],
        "Price ~ `Area in sq ft`",
        "--where",
        flats["where"],
        "--save",
        "m.json",
        "--json",
    )
    record = json.loads(fitted.out)
    assert (record["rows_used"], record["converged"]) == (660, True)
    assert record["coef"]["Area in sq ft"] == pytest.approx(2424.5, abs=0.05)
    assert {"stderr", "r2", "warnings"} <= set(record)

    assert (
        "outside the range"
        in run("predict", "m.json", flats["data"], "--interval", 0.9, "-o", "out.csv").err
    )
    table, out = pd.read_csv(flats["data"]), pd.read_csv("out.csv")
    assert list(out) == [*table, "prediction", "lower", "upper"]
    pd.testing.assert_frame_equal(out[list(table)], table)
    assert_allclose(
        out.prediction, np.polyval(list(record["coef"].values())[::-1], table["Area in sq ft"])
    )


def test_json_of_descend_and_compare(run):
    record = json.loads(run("descend", "houses.csv", "price ~ area", "--rate", 5, "--json").out)
    assert record["verdict"] == "diverged" and {"coef", "cost", "steps"} <= set(record)
    records = json.loads(
        run("compare", "houses.csv", "price ~ age", "price ~ area", "--folds", "loo", "--json").out
    )
    assert [(r["formula"], r["chosen"]) for r in records] == [
        ("price ~ age", False),
        ("price ~ area", True),
    ]
    assert (
        records[0]["cost"] > records[1]["cost"]
        and records[0]["heldout_rmse"] > records[1]["heldout_rmse"]
    )


def test_descend_draws_a_curve_without_colour_in_a_pipe(run):
    text = run(
        "descend", "houses.csv", "price ~ area", "--rate", 0.001, "--steps", 1200, "--every", 400
    ).out
    assert "█" in text and "\x1b" not in text
    assert all(f"{step}  0." in text for step in ("400", "800", "1,200"))


def test_groups_and_update(run, houses):
    groups = json.loads(
        run(
            "fit", "houses.csv", "price ~ area", "--by", "district", "--save", "g.json", "--json"
        ).out
    )
    assert list(groups["groups"]) == ["Harbour", "Meadows", "Old Town"]
    assert pd.read_csv(
        io.StringIO(run("predict", "g.json", "houses.csv").out)
    ).prediction.mean() == pytest.approx(houses.price.mean())
    run("fit", "houses.csv", "price ~ area", "--save", "m.json")
    run("update", "m.json", "houses.csv", "--save", "m.json")
    assert json.loads(run("update", "m.json", "houses.csv", "--json").out)["rows_used"] == 1800


def test_every_filter_applies(run, houses):
    printed = run(
        "fit",
        "houses.csv",
        "price ~ area",
        "--where",
        "age > 80 or age < 9",
        "--where",
        "area > 99",
        "--json",
    )
    assert json.loads(printed.out)["rows_used"] == len(
        houses.query("(age > 80 or age < 9) and area > 99")
    )


def test_demo(run, houses):
    assert "Made-up" in run("demo", "-o", "demo.csv").out
    pd.testing.assert_frame_equal(pd.read_csv("demo.csv"), houses)


def test_a_fit_that_did_not_converge_exits_with_1(run):
    assert (
        "NOT converged" in run("fit", "houses.csv", "price ~ area", "--method", "sgd", status=1).out
    )


@pytest.mark.parametrize("command", ["fit", "predict", "descend", "compare", "update", "demo"])
def test_help_has_an_example(run, command):
    assert f"Example: slopes {command}" in run(command, "--help").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "huoses.csv", "price ~ area", "--save"], 'Did you mean "houses.csv"?'),
        (["fit", "houses.csv", "price ~ arae", "--save"], 'Did you mean "area"?'),
        (["fit", "houses.csv", "price ~ area +", "--save"], "where a term should follow"),
        (
            ["fit", "houses.csv", "price ~ area", "--where", "area < 0", "--save"],
            "No rows are left",
        ),
        (["fit", "houses.csv", "price ~ area", "--device", "cuda", "--save"], "slopes[gpu]"),
        (
            ["fit", "houses.csv", "price ~ area", "--report", "houses.csv", "--save"],
            "overwrite the input",
        ),
        (
            ["fit", "houses.csv", "price ~ area", "--by", "age", "--by", "district", "--save"],
            "more than once",
        ),
        (["demo", "-o"], "holds other data"),
        (["predict", "houses.csv", "houses.csv", "-o"], "not a slopes model"),
        (["predict", "m.json", "late.csv", "-o"], '"big" on line 602'),
        (["predict", "m.json", "houses.csv", "--interval", "90", "-o"], "between 0 and 1"),
        (["descend", "houses.csv", "price ~ area", "--rate", "-1", "--report"], "rate must be"),
        (["compare", "houses.csv", "price ~ area", "--folds", "one", "--report"], "folds"),
    ],
)
def test_bad_input_exits_with_2_and_touches_nothing(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "cupy", None)
    run("fit", "houses.csv", "price ~ area", "--save", "m.json")
    (tmp_path / "late.csv").write_text((tmp_path / "houses.csv").read_text() + "big,1,Meadows,1\n")
    (tmp_path / "kept").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    printed = run(*arguments, "kept", status=2)
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_users_text_stays_text(run, houses):
    houses.assign(district=houses.district.replace("Meadows", "=SUM(A1)\x1b[31m")).to_csv(
        "odd.csv", index=False
    )
    for more in [], ["--by", "district"]:
        assert (
            "\x1b"
            not in run(
                "fit",
                "odd.csv",
                "price ~ area" + " + district" * (not more),
                "--save",
                "m.json",
                *more,
            ).out
        )
    assert ",'=SUM(A1)" in run("predict", "m.json", "odd.csv").out


def test_standard_input_serves_a_fit_and_its_report(run, tmp_path):
    arguments = ["fit", "-", "price ~ area", "--report", "r.html", "--plot", "p.png"]
    done = subprocess.run(
        [*COMMAND, *arguments], input=(tmp_path / "houses.csv").read_bytes(), capture_output=True
    )
    assert b"600 used" in done.stdout
    assert (
        "slopes fit -" in (tmp_path / "r.html").read_text()
        and (tmp_path / "p.png").read_bytes()[1:4] == b"PNG"
    )


def test_a_plain_fit_imports_nothing_heavy(run):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "fit", "houses.csv", "price ~ ."],
        capture_output=True,
        text=True,
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded and not loaded & {
        "matplotlib",
        "numba",
        "sklearn",
        "pandas",
        "scipy.stats",
    }


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(environment, coloured):
    reader, terminal = pty.openpty()
    subprocess.run(
        [*COMMAND, "demo"],
        stdout=terminal,
        env=os.environ | {"NO_COLOR": "", "TERM": "xterm"} | environment,
    )
    assert (b"\x1b[33m" in os.read(reader, 10_000)) == coloured


def test_a_closed_pipe_or_a_full_disk_ends_cleanly(run, houses):
    run("fit", "houses.csv", "price ~ area", "--save", "m.json")
    pd.concat([houses] * 50).to_csv("many.csv", index=False)
    command = [*COMMAND, "predict", "m.json", "many.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "No space left" in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_save_keeps_the_old_model(run, tmp_path, number):
    (tmp_path / "m.json").write_text("old")
    script = f"""
import os, signal, slopes.cli
os.fsync = lambda _: signal.raise_signal({number})
slopes.cli.main()"""
    done = subprocess.run(
        [sys.executable, "-c", script, "fit", "houses.csv", "price ~ area", "--save", "m.json"],
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (128 + number, b"")
    assert {path.name for path in tmp_path.iterdir()} == {"houses.csv", "m.json"}
    assert (tmp_path / "m.json").read_text() == "old"


def test_version(run):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert run("--version").out == f"slopes {project['version']}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "houses.csv", "price ~ area", "--save", "--json"], "--save needs a value"),
        (["fit", "houses.csv", "price ~ area", "--save", "-"], "--save needs a file's name"),
        (["demo", "-o", "a.csv", "--output=b.csv"], "more than once"),
        (["demo", "-oa.csv", "-o", "b.csv"], "more than once"),
        (["fit", "houses.csv", "price", "~", "area"], "in single quotes"),
        (["descend", "houses.csv", "price ~ area", "--start", "-1", "2"], "with commas"),
        (["descend", "houses.csv", "price ~ area", "--ladder", "[0.1,1]"], "between commas"),
        (["predict", "m.json", "houses.csv", "--level", "0.9"], "--interval"),
    ],
)
def test_a_slip_in_the_words_is_named_and_writes_nothing(run, tmp_path, words, message):
    assert message in run(*words, status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["houses.csv"]


def test_other_ways_to_name_the_output(run, tmp_path):
    run("fit", "houses.csv", "price ~ area", "--save", "m.json")
    run("predict", "m.json", "houses.csv", "-o=p.csv")
    assert run("predict", "m.json", "houses.csv", "-o", "-").out == (tmp_path / "p.csv").read_text()


def test_a_ladder_may_stand_before_the_end_of_the_options(run):
    printed = run("descend", "--json", "--ladder", "--", "houses.csv", "price ~ area").out
    assert len(json.loads(printed)["ladder"]) == 8


@pytest.mark.parametrize(
    "rows", ["x,y\n1,2\n2,5\n3,6\n4,9\n5", "x,y,z\n1,2,1\n2,5,3\n3,6,2\n4,9,7\n5"]
)
def test_a_file_cut_in_the_first_cell_of_a_row(run, tmp_path, rows):
    (tmp_path / "cut.csv").write_text(rows)
    assert "cut short" in run("fit", "cut.csv", "y ~ x", status=2).err
