"""No output destroys an input or another output, and a bad path gets a message."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import slopes

F = "price ~ area"


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture(autouse=True)
def files(run, tmp_path, monkeypatch, houses):
    monkeypatch.setenv("HOME", str(tmp_path))
    slopes.fit(F, houses).save("m.json")
    houses.head(300).to_csv("a1.csv", index=False)
    houses.tail(300).to_csv("a2.csv", index=False)
    os.link("a2.csv", "hard.png")
    os.symlink("a2.csv", "soft.png")
    os.symlink("loop", "loop")


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "a?.csv", F, "--save", "a2.csv"],
        ["fit", "~/a2.csv", F, "--save", "a2.csv"],
        ["fit", "~/a?.csv", F, "--by", "district", "--report", "~/a2.csv"],
        ["fit", "a2.csv", F, "--plot", "hard.png"],
        ["descend", "a?.csv", F, "--plot", "soft.png"],
        ["compare", "a?.csv", F, "price ~ age", "--report", "a1.csv"],
        ["predict", "m.json", "a?.csv", "-o", "a2.csv"],
        ["update", "m.json", "a?.csv", "--save", "a2.csv"],
        ["fit", "a?.csv", "no ~ such + work", "--save", "a2.csv"],
    ],
)
def test_an_input_is_never_replaced(run, arguments):
    before = contents()
    assert "would overwrite the input" in run(*arguments, status=2).err
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        f"slopes fit - '{F}' --save a1.csv < a1.csv",
        f"cat a1.csv | slopes fit - '{F}' --save a1.csv",
        "slopes predict m.json a1.csv >> a1.csv",
        "slopes update m.json a1.csv >> m.json",
        "cp m.json m.txt; slopes predict '~/m.txt' a1.csv -o m.txt; s=$?; mv m.txt m.json; exit $s",
        f"slopes fit a1.csv '{F}' --save a2.csv >> a2.csv",
        f"slopes fit a1.csv '{F}' --save a2.csv --plot hard.png",
        f"slopes fit a1.csv '{F}' --save new --report '~/new'",
        "slopes demo -o '~/a1.csv'",
    ],
)
def test_nor_by_a_redirection_or_another_output(shell, line):
    before = contents()
    assert shell(line, status=2).stderr.count(b"\n") == 1
    assert contents() == before


def test_an_earlier_output_may_be_replaced(run):
    for _ in range(2):
        run("predict", "m.json", "a1.csv", "-o", "out.csv")
        run("fit", "out.csv", "prediction ~ area", "--save", "other.json")
        run("update", "m.json", "a1.csv", "--save", "~/m.json")
    assert slopes.load("m.json").rows_used == 600 + 2 * 300


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/3", "link"])
def test_a_descriptor_is_appended_to(shell, name):
    os.symlink("/dev/stdout", "link")
    Path("log").write_text("earlier\n")
    shell(f"slopes predict m.json a1.csv -o {name} >> log 3>&1")
    lines = Path("log").read_text().splitlines()
    assert lines[0] == "earlier" and lines[1].endswith(",prediction") and len(lines) == 302


def test_a_model_and_its_summary_can_share_standard_output(shell):
    shell(f"slopes fit a1.csv '{F}' --save /dev/stdout > log")
    model, summary = Path("log").read_text().split("\n", 1)
    assert json.loads(model)["format"] == "slopes model" and "300 used" in summary


@pytest.mark.parametrize(
    "path", ["~nouser/m.csv", "loop", "loop/m.csv", "a1.csv/m", "absent/../a1.csv", "n" * 300]
)
@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "a1.csv", F, "--save", None],
        ["fit", None, F],
        ["predict", None, "a1.csv", "-o", "out.csv"],
        ["demo", "-o", None],
    ],
)
def test_a_bad_path_gets_a_message(run, arguments, path):
    before = contents()
    message = run(*(word or path for word in arguments), status=2).err
    assert path[:100] in message and message.count("\n") == 1
    assert contents() == before


def test_a_full_disk_keeps_the_old_file(shell):
    before = contents()
    done = shell("ulimit -f 1; slopes predict m.json a1.csv -o houses.csv", status=2)
    assert b'Cannot write "houses.csv"' in done.stderr and contents() == before


def signalled(name, start):
    """Run a fit that gets a signal while saving to m.json."""
    script = f"""
import os, signal, slopes.cli
os.fsync = lambda _: signal.raise_signal(signal.{name})
{start}
slopes.cli.main()"""
    command = [sys.executable, "-c", script, "fit", "a1.csv", F, "--save", "m.json"]
    return subprocess.run(command, capture_output=True, timeout=120)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGQUIT", "SIGXCPU"])
def test_a_signal_leaves_no_draft_even_if_it_has_a_name(name):
    before = contents()
    start = f"os.O_TMPFILE = 0; signal.signal(signal.{name}, signal.SIG_DFL)"
    assert signalled(name, start).returncode == 128 + getattr(signal, name)
    assert contents() == before


def test_nohup_is_obeyed():
    assert signalled("SIGHUP", "signal.signal(signal.SIGHUP, signal.SIG_IGN)").returncode == 0
    assert slopes.load("m.json").rows_used == 300
