"""The bar appears on a terminal, and nowhere else."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import slopes
from slopes import estimators, progress

X = np.random.default_rng(0).normal(size=(200, 4))
Y = X[:, 0] + X[::-1, 1]
TABLE = {"x": X[:, 0], "y": Y, "g": np.arange(200) % 4}


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    """What a job writes to standard error, if every job counts as long."""

    def shown(job, stream=Terminal):
        monkeypatch.setattr(progress, "PATIENCE", 0)
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys, "stderr", stream := stream())
        job()
        assert sys.stderr is stream
        return stream.getvalue()

    return shown


def lasso():
    estimators.LassoCV().fit(X, Y)


@pytest.mark.parametrize(
    "job",
    [
        lasso,
        lambda: estimators.HuberRegressor().fit(X, Y),
        lambda: slopes.fit_arrays(X, Y, penalty="ridge"),
        lambda: slopes.fit("y ~ x", TABLE, loss="quantile"),
        lambda: slopes.fit_groups("y ~ x", TABLE, by="g", loss="huber"),
        lambda: slopes.compare(["y ~ x", "y ~ x + g"], TABLE),
    ],
)
def test_a_long_job_shows_a_bar_and_gives_the_cursor_back(shown, job):
    text = shown(job)
    assert "Fitting" in text
    assert text.rindex("\x1b[?25h") > text.rindex("\x1b[?25l")


def test_folds_are_counted(monkeypatch, shown):
    seen = []
    monkeypatch.setattr(progress._Bar, "show", lambda _, *state: seen.append(state))
    shown(lasso)
    assert [share for task, share in seen if task == "Cross-validating"] == [
        k / 5 for k in range(6)
    ]


def test_a_pipe_and_a_worker_get_none(shown):
    assert shown(lasso, io.StringIO) == ""
    with ThreadPoolExecutor(1) as pool:
        assert shown(lambda: pool.submit(lasso).result()) == ""


def test_it_can_be_turned_off(shown, monkeypatch):
    monkeypatch.setenv("SLOPES_PROGRESS", "0")
    assert shown(lasso) == ""
