"""The examples in the README and the docs run, in a folder that holds the demo's houses.csv."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import slopes
import slopes.estimators
from slopes.losses.names import LossName
from slopes.options import ErrorsName, MethodName, PenaltyName

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    """An example that needs a cluster or a GPU has a comment above it that says so."""
    return re.findall(rf"(?<!-->\n)^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def commands(page):
    lines = "".join(examples(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("slopes ")]


def run(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, (arguments, done.stderr)
    return done.stdout


@pytest.fixture
def folder(houses, tmp_path):
    houses.to_csv(tmp_path / "houses.csv", index=False)
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "python")], ids=lambda p: p.name)
def test_python_examples(folder, page):
    run(folder, "-c", "\n".join(examples(page, "python")))


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_commands_and_the_output_that_is_quoted(folder, page):
    printed = [run(folder, "-m", *words) for words in commands(page) if "London.csv" not in words]
    for quoted in examples(page, "text"):
        assert any(quoted in text for text in printed), quoted


def test_the_london_study(folder, london):
    (folder / "London.csv").symlink_to(london)
    study = [words for words in commands(ROOT / "docs" / "tutorial.md") if "London.csv" in words]
    printed = "".join(run(folder, "-m", *words) for words in study)
    assert all(figure in printed for figure in ("0.80581624", "Too slow", "overfitting", "2424.5"))


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs" / "reference.md").read_text()
    names = [*slopes.__all__, *slopes.estimators.__all__]
    assert [name for name in names if not re.search(rf"`(slopes\.)?{name}\b", reference)] == []


def test_every_choice_is_in_the_help_the_docstring_and_the_reference(folder):
    choices = [
        n for kind in (LossName, ErrorsName, PenaltyName, MethodName) for n in get_args(kind)
    ]
    reference = (ROOT / "docs" / "reference.md").read_text()
    for text in run(folder, "-m", "slopes", "fit", "--help"), slopes.fit.__doc__, reference:
        assert [name for name in choices if not re.search(rf"\b{name}\b", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_architecture_names_files_and_functions_that_exist():
    page, source = (ROOT / "docs" / "architecture.md").read_text(), Path(slopes.__file__).parent
    paths = re.findall(r"`(\w+/[\w/.]*)`", page)
    assert [
        path for path in paths if not ((source / path).exists() or (ROOT / path).exists())
    ] == []
    steps = re.findall(r"^\| \d+ \| `(?:\w+\.)?(\w+)`.*?\| `(\S+)` \|", page, re.M)
    assert len(steps) == 10
    assert [name for name, path in steps if f"def {name}(" not in (source / path).read_text()] == []
