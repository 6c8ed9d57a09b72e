import io

import pandas as pd
import polars as pl
import pytest

from slopes.tables import open_table, write_predictions


class Terminal(io.BytesIO):
    def isatty(self):
        return True


def halved(data, stream=io.BytesIO):
    out = stream()
    with open_table(data) as table:
        x = table.field("x")
        write_predictions(table, [x], lambda batch: {"prediction": batch.columns[x] / 2}, out)
    return out.getvalue().decode()


@pytest.mark.parametrize(
    ("text", "written"),
    [
        (',x,c\n0,"1,001",007\n1,NA,\n', ',x,c,prediction\n0,"1,001",007,500.5\n1,NA,,\n'),
        ("x;c\n1,50;a\n", "x;c;prediction\n1,50;a;0,75\n"),
        ("x,prediction\n1,2\n", "x,prediction,prediction_2\n1,2,0.5\n"),
        ("x,c\n", "x,c,prediction\n"),
        (
            "x,=c\n-3.5,=SUM(A1)\n-,-cmd\n1,@a\n",
            "x,'=c,prediction\n-3.5,'=SUM(A1),-1.75\n-,'-cmd,\n1,'@a,0.5\n",
        ),
    ],
)
def test_cells_are_kept_and_nothing_runs(save, text, written):
    assert halved(save(text)) == written


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_frames(make):
    assert halved(make({"x": [1, 3], "c": ["a", None]})) == "x,c,prediction\n1,a,0.5\n3,,1.5\n"


def test_a_terminal_sees_control_characters_spelt_out(save):
    assert "\\x1b[31m" in halved(save("x,c\n1,\x1b[31m\n"), Terminal)


def test_rows_stay_in_order_across_chunks_and_files(save, small_chunks, tmp_path):
    save("x,c\n" + "".join(f"{i}.0,a\n" for i in range(500)), "a.csv")
    save("c,x\nb,500.0\n", "b.csv")
    rows = [f"{i}.0,{'a' if i < 500 else 'b'},{i / 2}" for i in range(501)]
    assert halved(tmp_path / "*.csv").splitlines() == ["x,c,prediction", *rows]
