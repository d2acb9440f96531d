"""--lag: exact for linear scenes across windows and ranks, and close to the smoother for others."""

import datetime
import random

import numpy as np
import pytest
from test_tracking import MODEL, Team, assert_close, assert_same_bits, columns, csv_text


@pytest.mark.parametrize("lag", [1, 7, 40])
def test_a_linked_team_uses_exactly_its_lag(hmp, lag):
    team = Team(seed=3)
    hmp("track", team.write(hmp), "--lag", lag, "-o", "out.h5")
    for row in hmp.table("out.h5", "tracks")[::3]:
        mean, variance = team.posterior(row["agent"], float(row["time"]), until=float(row["time"]) + lag)
        assert (float(row["x"]), float(row["var_x"])) == pytest.approx((mean, variance), rel=1e-5, abs=1e-5)


def test_windows_change_no_answer_of_a_linear_scene(hmp):
    """A lag that reaches no later row is the filter, which has no windows."""
    draw, team = random.Random(0), Team(seed=0)
    team.fixes += [(draw.choice("abcd"), draw.randrange(30000), draw.gauss(0, 9), 0) for _ in range(20000)]
    team.fixes += [
        ("early", 5, 1, 1),
        ("late", 29000, 1, 1),
        ("rare", 1, 2, 3),
        ("rare", 29999, 4, 5),
        ("a", "", "", ""),
    ]
    team.offsets += [(*draw.sample(["a", "b", "rough"], 2), draw.randrange(30000), 1, 0) for _ in range(9000)]
    job = team.write(hmp).name
    hmp("track", job, "--ahead", 9, "--mode", "filter", "-o", "filter.h5")
    hmp("track", job, "--ahead", 9, "--lag", 0.5, "-o", "one.h5")
    hmp("track", job, "--ahead", 9, "--lag", 0.5, "-o", "three.h5", ranks=3)
    facts = hmp.facts("one.h5")
    assert int(facts["windows"]) > 1
    assert_close(columns(hmp, "one.h5"), columns(hmp, "filter.h5"))
    assert float(facts["log_evidence"]) == pytest.approx(float(hmp.facts("filter.h5")["log_evidence"]), rel=1e-9)
    assert sorted(columns(hmp, "one.h5", "residuals")["line"]) == sorted(columns(hmp, "filter.h5", "residuals")["line"])
    assert_same_bits(hmp, "one.h5", "three.h5")


def test_a_long_lag_is_the_smoother_whatever_the_order_of_rows_and_dates(hmp):
    start, draw = datetime.datetime(2020, 1, 1), np.random.default_rng(0)
    rows = [
        ((start + datetime.timedelta(minutes=m)).strftime("%d/%m/%Y %H:%M"), *draw.normal(0, 2, 2))
        for m in range(20000)
    ]
    hmp.write("buoy.csv", csv_text("time,x,y", rows[:9000] + rows[:8999:-1]))
    model = ("--motion", "random_walk", "--noise", 1, "--sd", 2, "--step", "7min")
    hmp("track", "buoy.csv", *model, "--lag", "10min", "-o", "lag.h5")
    hmp("track", "buoy.csv", *model, "-o", "smooth.h5")
    assert_close(columns(hmp, "lag.h5"), columns(hmp, "smooth.h5"))


def test_a_hybrid_scene_slides_too(hmp):
    draw = np.random.default_rng(0)
    fixes = [("a", t, t + draw.normal() + 200 * (t % 37 == 20), draw.normal()) for t in range(120)]
    hmp.write("fixes.csv", csv_text("agent,time,x,y", fixes))
    hmp.write(
        "job.yaml",
        "motion: {model: constant_velocity, noise: 0.3}\n"
        "observations: {sensor: position, file: fixes.csv, sd: 1, outliers: {probability: 0.02, sd: 300}}\n"
        "queries: {name: east, agent: a, inside: [[60, -99], [999, -99], [999, 99], [60, 99]]}\n",
    )
    hmp("track", "job.yaml", "--lag", 12, "-o", "lag.h5")
    hmp("track", "job.yaml", "-o", "smooth.h5")
    assert int(hmp.facts("lag.h5")["windows"]) > 3
    assert float(hmp.facts("lag.h5")["log_evidence"]) == pytest.approx(
        float(hmp.facts("smooth.h5")["log_evidence"]), abs=0.2
    )
    for name, wanted in {
        "tracks": ("time", "x", "var_x"),
        "residuals": ("outlier",),
        "queries": ("probability",),
    }.items():
        found = columns(hmp, "lag.h5", name)
        assert_close({column: found[column] for column in wanted}, columns(hmp, "smooth.h5", name), 0.02)
    assert "must state its noise" in hmp.refusal(
        "track",
        hmp.write(
            "bare.yaml", "observations: {sensor: position, file: fixes.csv, outliers: {probability: 0.1, sd: 9}}"
        ),
        "--lag",
        5,
    )


def test_a_spool_that_cannot_be_written_is_an_error(hmp):
    hmp.write("a.csv", "time,x,y\n0,0,0\n")
    assert "TMPDIR" in hmp("track", "a.csv", *MODEL, "--lag", 1, env={"TMPDIR": "missing"}, status=1).stderr
