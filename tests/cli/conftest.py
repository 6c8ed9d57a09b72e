import os
import shlex
import signal
import subprocess
import sys

import pytest

from slopes.cli import main


@pytest.fixture
def run(houses, tmp_path, monkeypatch, capfd):
    """Run the command line in a folder that holds houses.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    houses.to_csv("houses.csv", index=False)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["slopes", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capfd.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


@pytest.fixture
def shell(run):
    """Run a line of shell in that folder, where `slopes` is a process of its own."""

    def shell(line, status=0, **environment):
        define = f'slopes() {{ {shlex.quote(sys.executable)} -m slopes "$@"; }}; '
        done = subprocess.run(
            ["sh", "-c", define + line],
            capture_output=True,
            env=os.environ | environment,
            timeout=120,
        )
        assert done.returncode == status and b"Traceback" not in done.stderr, done.stderr
        return done

    return shell
