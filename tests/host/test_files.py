"""What the library writes, and what it refuses to write over."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import slopes
from slopes.report import save_figure

F = "price ~ area"


@pytest.fixture(autouse=True)
def folder(houses, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    houses.to_csv("data.csv", index=False)


@pytest.mark.parametrize(
    "write",
    [
        lambda: slopes.fit(F, "data.csv").save("data.csv"),
        lambda: slopes.fit(F, "d*.csv").save("soft.svg"),
        lambda: slopes.fit(F, "soft.svg").update(slopes.houses()).save("data.csv"),
        lambda: slopes.fit(F, slopes.houses()).report("data.csv", "data.csv"),
        lambda: slopes.fit_groups(F, "data.csv", by="district").save("hard"),
        lambda: slopes.descend(F, "data.csv").report("data.csv"),
        lambda: slopes.compare([F, "price ~ age"], "data.csv").report("data.csv"),
        lambda: save_figure(slopes.descend(F, "data.csv").plot(), "soft.svg"),
    ],
)
def test_no_result_replaces_data(write):
    os.link("data.csv", "hard")
    os.symlink("data.csv", "soft.svg")
    before = Path("data.csv").read_bytes()
    with pytest.raises(slopes.InputError, match="would overwrite the input"):
        write()
    assert Path("data.csv").read_bytes() == before


def test_data_is_known_after_a_move_or_an_edit_but_not_once_it_is_gone(monkeypatch, tmp_path):
    model = slopes.fit(F, "data.csv")
    monkeypatch.chdir("..")
    data, moved = tmp_path / "data.csv", tmp_path / "moved.csv"
    data.rename(moved)
    data.write_text("price,area\n1,2\n")
    for path in data, moved:
        with pytest.raises(slopes.InputError, match="would overwrite"):
            model.save(path)
    data.unlink()
    model.save(data)
    assert slopes.load(data).coef == model.coef


def test_only_a_model_replaces_a_model_that_was_loaded(houses):
    slopes.fit(F, houses).save("m.json")
    os.chmod("m.json", 0o600)
    slopes.load("m.json").update(houses).save("m.json")
    with pytest.raises(slopes.InputError, match="would overwrite the model"):
        slopes.load("m.json").report("m.json", houses)
    assert slopes.load("m.json").rows_used == 1200 and os.stat("m.json").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("path", ["~nouser/m.json", "loop", "a\0b", "n" * 300, None])
def test_a_bad_path_is_an_input_error(houses, path):
    os.symlink("loop", "loop")
    for use in slopes.fit(F, houses).save, slopes.load, lambda path: slopes.fit(F, path):
        with pytest.raises(slopes.InputError):
            use(path)


def test_a_killed_program_leaves_no_draft_and_had_no_handler_of_ours():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        pytest.skip("this file system has no unnamed files")
    script = """
import os, signal, slopes
os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)
slopes.fit("price ~ area", "data.csv").save("m.json")"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == -signal.SIGTERM
    assert os.listdir() == ["data.csv"]


def test_a_table_that_another_library_read_is_not_replaced(tmp_path, houses):
    houses.to_csv(path := tmp_path / "houses.csv")
    before, model = path.read_bytes(), slopes.fit("price ~ area", houses)
    for write in model.save, lambda path: model.report(path, houses):
        with pytest.raises(slopes.InputError, match="overwrite the table"):
            write(path)
    assert path.read_bytes() == before
