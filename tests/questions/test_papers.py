import re

import docx
import pytest
from maketables import ETable

import slopes


def cells_in_word(table, folder):
    table.save("docx", str(folder / "table.docx"))
    (own,) = docx.Document(folder / "table.docx").tables
    return [cell.text for row in own.rows for cell in row.cells]


def body_in_latex(table):
    return table.make("tex").partition(r"\toprule")[2].partition(r"\bottomrule")[0]


def test_a_table_of_several_models_in_each_format(rows, tmp_path):
    long = slopes.fit("log(y) ~ x + x^2 + z * g", rows, cluster="k")
    ridge = slopes.fit_arrays(rows[["x"]], rows.y, penalty="ridge", strength=1)
    table = ETable([long, ridge], model_stats=["N", "adj_r2", "aic", "se_type", "events"])
    texts = (
        table.make("tex"),
        table.make("gt").as_raw_html(),
        "|".join(cells_in_word(table, tmp_path)),
    )
    figures = long.coef["x"], long.stderr["x"], ridge.coef["x"], long.adjusted_r2, long.aic
    for text in texts:
        for expected in [
            "log(y)",
            "x²",
            "g=c d",
            "400",
            "by: k",
            *(f"{x:.2f}"[:3] for x in figures),
        ]:
            assert expected in text
        assert f"{long.coef['z:g[b]']:.3f}" in text and f"({long.stderr['z']:.3f})" in text


def test_intervals_and_p_values_are_the_model_s_own(rows):
    model = slopes.fit("y ~ x", rows)
    cell = ETable(model, coef_fmt="ci90l:.5f ci95u:.5f p:.3e").df.iloc[0, 0]
    lower, upper = model.confint(0.9)["x"][0], model.confint()["x"][1]
    assert cell.split() == [f"{lower:.5f}", f"{upper:.5f}", f"{model.pvalue['x']:.3e}"]


@pytest.fixture
def odd(rows):
    names = {
        "y": "pay_$",
        "x": r"\input{x}",
        "z": "R&D %",
        "w": "<script>",
        "g": "a_b",
        "k": "n#^^5c",
    }
    levels = rows.g.map({"a": "0", "b": r"\newpage", "c d": "10:30_~"})
    formula = r"`pay_$` ~ `\input{x}` + `R&D %` * a_b + `<script>`^4"
    return slopes.fit(formula, rows.assign(g=levels).rename(columns=names), cluster="n#^^5c")


def test_names_stay_text(odd, tmp_path):
    table = ETable([odd], model_stats=["se_type"])
    ours = r"\\\\|\\makecell\{|\\addlinespace|"
    ours += r"\\c?midrule\S*|\\multicolumn\{1\}\{c\}\{| & |\$\\times\$|\}"
    assert re.findall(r"[\\_^%&#$~{]", re.sub(ours, "", body_in_latex(table))) == []
    assert "<script>" not in table.make("gt").as_raw_html()
    assert {"<script>**4", "R and D percent × a b=10:30 -"} <= set(cells_in_word(table, tmp_path))


def test_only_a_level_is_shown_as_one(rows):
    model = slopes.fit("y ~ spline(x, 2) + `z_1 [m]` + h", rows.rename(columns={"z": "z_1 [m]"}))
    names = ETable(model).df.loc["coef"].index.tolist()
    assert names == ["spline(x, 2)(1)", "spline(x, 2)(2)", "z 1 (m)", "h=v", "Intercept"]


def test_the_caller_s_labels_go_by_the_real_names_and_let_no_command_in(odd):
    body = body_in_latex(ETable([odd], labels={"a_b": "Shift", "R&D %": "Research"}))
    assert r"Research $\times$ Shift=/newpage" in body and r"\input" not in body
