"""The verdict is true of the trace, and is the same wherever it is shown."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import slopes
from slopes.cli.records import json_of
from slopes.report.descent_verdict import verdict_in_words
from slopes.report.plots.player import at_many_rates

HOUSES, F = slopes.houses(), "price ~ area + age"


def words(descent):
    return " ".join(descent.summary().split())


@settings(max_examples=25)
@given(
    method=st.sampled_from(["gd", "momentum", "adam", "sgd"]),
    rate=st.sampled_from([0.002, 0.03, 0.1, 0.5, 0.97, 1.9, 1.98, 2.1, 3.7, 30]),
    steps=st.sampled_from([1, 17, 60, 400]),
    formula=st.sampled_from(["price ~ area", F, "price ~ poly(area, 3)"]),
)
def test_the_verdict_the_race_the_ladder_the_slider_and_json_agree(method, rate, steps, formula):
    def descend(rate, **more):
        return slopes.descend(formula, HOUSES, rate, steps, start=1, **{"method": method} | more)

    alone, raced = descend(rate), descend(rate, method=["cg", method])
    laddered = descend(0.01, ladder=[rate])
    for other in raced.race[1], laddered.ladder[0]:
        assert verdict_in_words(other) == verdict_in_words(alone)
    for run in at_many_rates(alone, ())[::3]:
        assert verdict_in_words(run) == verdict_in_words(descend(run.rate))
    records = [json.loads(json_of(each)) for each in (alone, raced, laddered)]
    for record in records[0], records[1]["race"][1], records[2]["ladder"][0]:
        assert (record["verdict"], record["converged_at"]) == (alone.verdict, alone.converged_at)
        assert record["explanation"].lower().startswith(alone.verdict)

    near = alone.trace.cost <= alone.minimum * 1.0001
    assert (alone.verdict == "converged") == (alone.converged_at is not None)
    if alone.converged_at is not None:
        assert near[alone.converged_at :].all() and not near[alone.converged_at - 1]
        assert f"Converged: after {alone.converged_at} step" in words(alone)
        for table in raced, laddered:
            assert re.search(rf"{method} {rate} {alone.converged_at} \S+ converged", words(table))
    elif near[-1]:
        assert "passing dip" in words(alone) or alone.verdict == "diverged"


def test_a_passing_dip_is_not_convergence():
    dip = slopes.descend("price ~ area", HOUSES, 1, steps=1, method="momentum")
    assert dip.cost == pytest.approx(dip.minimum) and dip.verdict == "oscillating"
    whole = slopes.descend("price ~ area", HOUSES, 1, method="momentum")
    assert whole.converged_at == dip.steps + dip.more_steps > 50


def test_the_slider_at_198_has_the_commands_verdict():
    runs = {run.rate: run for run in at_many_rates(slopes.descend("price ~ area", HOUSES), ())}
    assert (runs[1.98].verdict, runs[2.1].verdict) == ("converged", "diverged")
    assert len({run.verdict for run in runs.values()}) == 4


@pytest.mark.parametrize(
    "options", [{"method": "sgd", "batch_size": 1}, {"loss": "huber"}, {"schedule": "inverse"}]
)
def test_no_limit_is_quoted_where_it_does_not_hold(options):
    descent = slopes.descend(F, HOUSES, 0.7, 3, **options)
    assert descent.stable_rate is None and "stable rate" not in words(descent)


def test_single_rows_diverge_under_the_full_batch_limit():
    assert slopes.descend(F, HOUSES, 0.7, method="sgd", batch_size=1).verdict != "converged"


def test_the_limit_as_printed_is_stable():
    limit = float(re.search(r"stable rate is ([\d.]+)\.", words(slopes.descend(F, HOUSES, 9)))[1])
    verdicts = [slopes.descend(F, HOUSES, rate).verdict for rate in (limit, limit + 0.001)]
    assert verdicts[0] != verdicts[1] == "diverged"


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("options", [{"rate": 0.1}, {"scale": "inputs"}, {"loss": "huber"}])
def test_the_sentence_is_true_of_an_exact_line(options, offset):
    x = np.arange(10.0)
    descent = slopes.descend_arrays(x, offset + 3 * x, steps=600, **options)
    near = re.search(r"within (\S+) of the true minimum, (\S+),", words(descent))
    assert descent.trace.cost[descent.converged_at :].max() - float(near[2]) <= float(near[1])
    assert float(near[2]) < 1e-18


def test_a_constant_target_and_a_constant_column():
    descent = slopes.descend_arrays([[1, 5], [2, 5], [4, 5]], [7, 7, 7], start=1)
    assert descent.verdict == "converged" and descent.predict([[3, 5]]) == pytest.approx(7)
    assert '"x2", whose value never changes' in words(descent)


def test_a_race_says_who_won_and_why():
    race = slopes.descend("price ~ area + sqrt(area)", HOUSES, 0.3, method=["gd", "momentum"])
    gd, momentum = (run.converged_at for run in race.race)
    assert momentum < gd / 4
    assert f"momentum won, in {momentum} steps" in words(race) and "speed builds up" in words(race)
