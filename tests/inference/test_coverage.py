"""A few runs of each design of `make coverage`. So few can catch only a gross miss."""

import pytest

from benchmarks.coverage.study import simulate
from benchmarks.coverage.table import STUDIES

SLOW = "lasso on", "ridge", "compare", "1,200,000", "20,000 rows"


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.name)
def test_the_targets_are_met_within_simulation_error(study):
    runs = 8 if any(word in study.name for word in SLOW) else 40
    tally = simulate(study, runs)[0]
    assert tally.runs == runs
    assert tally.misses(study.may_withhold) == []
