import io
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

import slopes


@pytest.fixture
def model(houses):
    return slopes.fit("price ~ area", houses)


def test_tex_is_never_run(model, houses, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with matplotlib.rc_context({"text.usetex": True}):
        model.report(tmp_path / "fit.html", houses)
        slopes.descend("price ~ area", houses).report(tmp_path / "descent.html")
        model.plot(houses).savefig(picture := io.BytesIO(), format="png", bbox_inches="tight")
        assert matplotlib.rcParams["text.usetex"]
    assert picture.getvalue().startswith(b"\x89PNG")
    assert ">area</text>" in (tmp_path / "fit.html").read_text()
    assert "</text>" in (tmp_path / "descent.html").read_text()


def test_figures_saved_at_once_leave_the_settings(model, houses, tmp_path):
    from slopes.report import save_figure

    figures = [model.plot(houses) for _ in range(4)]
    with matplotlib.rc_context({"svg.fonttype": "path", "svg.hashsalt": "mine"}):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(save_figure, figures, (tmp_path / f"{k}.svg" for k in range(4))))
        assert matplotlib.rcParams["svg.fonttype"] == "path"
        assert matplotlib.rcParams["svg.hashsalt"] == "mine"


@pytest.mark.parametrize(
    ("backend", "kept"), [("module://matplotlib_inline.backend_inline", False), ("pdf", True)]
)
def test_an_inherited_backend(python, tmp_path, backend, kept):
    script = """
    import os, slopes

    slopes.fit_groups("price ~ area", slopes.houses(), by="district").report("page.html")
    import matplotlib
    print(os.environ["MPLBACKEND"], matplotlib.get_backend(auto_select=False))
    """
    variable, chosen = python(script, MPLBACKEND=backend).split()
    assert variable == backend and "<svg" in (tmp_path / "page.html").read_text()
    assert chosen == backend or not kept
