import json

import numpy as np
import pytest

from slopes.tables import open_table


@pytest.mark.parametrize("number", range(11))
def test_public_tables_give_their_published_fits(shared, number):
    answer = json.loads(shared("answers.json").read_text())[number]
    columns = [answer["target"], *answer["features"]]
    names = [f"x{name + 1}" if isinstance(name, int) else name for name in columns]
    missing = [marker for marker in answer["missing_markers"] if marker == "-200"]
    with open_table(shared(answer["file"]), missing=missing) as table:
        fields = [table.field(name) for name in names]
        rows = np.vstack(
            [np.column_stack([batch.columns[f] for f in fields]) for batch in table.batches(fields)]
        )
    rows = rows[~np.isnan(rows).any(axis=1)]
    assert len(rows) == answer["rows_used"]
    fitted = np.linalg.lstsq(np.column_stack([np.ones(len(rows)), rows[:, 1:]]), rows[:, 0])[0]
    np.testing.assert_allclose(fitted, [answer["intercept"], *answer["coef"]], rtol=1e-8)


def test_london_has_a_saved_index_and_empty_locations(london):
    with open_table(london) as table:
        assert table.unnamed == {"x1"}
        location = table.field("location")
        (batch,) = table.batches([location])
    assert len(batch) == 3480
    assert (batch.columns[location].codes < 0).sum() == 962
