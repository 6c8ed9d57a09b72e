"""Standard streams that are closed, full or not Unicode, and other systems' habits."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import click.core
import pytest

FIT = "slopes fit houses.csv 'price ~ area'"


@pytest.fixture
def oils(run):
    rows = "y,g\n1,Bier\n2,Bier\n11,Öl\n12,Öl\n21,Äl\n22,Äl\n31,油🛢\n32,油🛢\n"
    Path("oils.csv").write_text(rows, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_names_survive_any_encoding(shell, oils, encoding):
    fit = "slopes fit oils.csv 'y ~ g' --save m.json"
    printed = shell(f"{fit} --json", PYTHONIOENCODING=encoding).stdout
    right = {"Intercept": 1.5, "g[Öl]": 10, "g[Äl]": 20, "g[油🛢]": 30}
    for decoding in "utf-8", encoding:
        assert json.loads(printed.decode(decoding))["coef"] == pytest.approx(right)

    summary = shell(fit, PYTHONIOENCODING=encoding).stdout.decode(encoding)
    names = ["Öl", "Äl"] if encoding == "cp1252" else [r"\xd6l", r"\xc4l", "R^2"]
    assert all(name in summary for name in [*names, r"\u6cb9"])
    predictions = shell("slopes predict m.json oils.csv", PYTHONIOENCODING=encoding).stdout
    assert "31,油🛢," in predictions.decode("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} >&-", b"Standard output is closed"),
        (f"{FIT} --json >&-", b"Standard output is closed"),
        (f"{FIT} --save /dev/stdout >&-", b"Cannot write"),
        ("slopes predict m.json houses.csv >&-", b"Standard output is closed"),
        ("slopes fit - 'y ~ x' <&-", b"Standard input is closed"),
        ("slopes fit absent.csv 'y ~ x' 2>&-", b""),
        ("slopes fit absent.csv 'y ~ x' 2>/dev/full", b""),
    ],
)
def test_a_stream_that_is_needed_and_closed_gets_a_message(run, shell, line, message):
    run("fit", "houses.csv", "price ~ area", "--save", "m.json")
    done = shell(line, status=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("redirection", ["<&- >&- 2>&-", "2>/dev/full"])
def test_a_stream_that_is_not_needed_does_not_matter(run, shell, redirection):
    run("fit", "houses.csv", "price ~ area", "--save", "m.json")
    Path("new.csv").write_text("area\n1e6\n")  # So large that it brings a warning.
    shell(f"slopes predict m.json new.csv -o out.csv {redirection}")
    assert len(Path("out.csv").read_text().splitlines()) == 2


def test_a_glob_is_one_table_on_windows(run, houses, monkeypatch):
    houses.to_csv("houses2.csv", index=False)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert json.loads(run("fit", "h*.csv", "price ~ area", "--json").out)["rows_used"] == 1200


def test_a_marker_that_is_not_text_is_refused(run):
    arguments = "fit", "houses.csv", "price ~ area", "--missing", "\udcff", "--save", "m.json"
    assert "not text" in run(*arguments, status=2).err


def test_every_command_takes_an_encoding(run):
    Path("t.csv").write_text("y,Łuk\n3,1\n5,2\n7,3\n9.5,4\n", encoding="mac_latin2")
    for command in (
        ["fit", "t.csv", "y ~ Łuk", "--save", "m.json"],
        ["descend", "t.csv", "y ~ Łuk"],
        ["compare", "t.csv", "y ~ Łuk", "y ~ log(Łuk)"],
        ["update", "m.json", "t.csv"],
        ["predict", "m.json", "t.csv"],
    ):
        assert "Łuk" in run(*command, "--encoding", "mac_latin2").out
