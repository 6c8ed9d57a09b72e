"""The seams of docs/architecture.md. `make lint` checks the layers."""

import ast
from collections import Counter
from pathlib import Path

import slopes
from slopes.losses.names import LOSSES

ROOT = Path(slopes.__file__).parent
TREES = {p.relative_to(ROOT).as_posix(): ast.parse(p.read_text()) for p in ROOT.rglob("*.py")}


def classes_in(folder):
    trees = (tree for name, tree in TREES.items() if name.startswith(folder))
    return [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]


def files_that_test_for(names):
    """Those where one of `names` is in an `isinstance`, a `case`, an `is` or an `==`."""
    found = set()
    for file, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "isinstance":
                tested = node.args[1]
            elif isinstance(node, ast.MatchClass | ast.Compare):
                tested = node
            else:
                continue
            words = {getattr(n, "id", None) or getattr(n, "value", None) for n in ast.walk(tested)}
            if words & set(names):
                found.add(file)
    return found


def test_only_the_chooser_tests_the_class_of_a_loss():
    kinds = {*classes_in("losses/"), *LOSSES}
    outside = {file for file in files_that_test_for(kinds) if not file.startswith("losses/")}
    assert outside == {"solvers/choose.py"}


def test_only_the_chooser_asks_whether_data_is_wide():
    kinds = {"DenseData", "ImplicitData", "DenseHessian", "ImplicitHessian", "Margins", "kind_for"}
    outside = {file for file in files_that_test_for(kinds) if not file.startswith("hessians/")}
    assert outside == {"solvers/choose.py"}


def test_a_public_class_name_has_one_meaning():
    counts = Counter(name for name in classes_in("") if not name.startswith("_"))
    assert [name for name, count in counts.items() if count > 1] == []
