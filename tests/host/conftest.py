import os
import subprocess
import sys
from textwrap import dedent

import pytest


@pytest.fixture
def python(tmp_path):
    """Run a script in a fresh process, and give what it printed."""

    def python(script, **environment):
        (tmp_path / "script.py").write_text(dedent(script))
        done = subprocess.run(
            [sys.executable, "script.py"],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python
