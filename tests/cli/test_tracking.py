"""Linear-Gaussian tracking: against a dense solve, and unchanged by ranks, parts, row order and extra states."""

import random

import h5py
import numpy as np
import pytest

NOISE, SD, OFFSET_SD, WIDE = 0.3, 2.0, 0.5, 1e4
MODEL = ("--motion", "constant_velocity", "--noise", NOISE, "--sd", SD)
JOB = f"""
motion: {{model: constant_velocity, noise: {NOISE}}}
agents: agents.csv
observations:
- {{sensor: position, file: fixes.csv, sd: {SD}}}
- {{sensor: offset, file: offsets.csv, sd: {OFFSET_SD}}}
"""


def csv_text(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *rows])


def columns(hmp, result, name="tracks"):
    with h5py.File(hmp.folder / result) as file:
        return {column: values[...] for column, values in file[name].items()}


def assert_same_bits(hmp, first, second):
    with h5py.File(hmp.folder / first) as file:
        names = set(file) - {"run"}
    assert {"tracks", "agents", "residuals"} <= names
    for name in names:
        a, b = columns(hmp, first, name), columns(hmp, second, name)
        assert {key: value.tobytes() for key, value in a.items()} == {key: value.tobytes() for key, value in b.items()}


def assert_close(a, b, tolerance=1e-7):
    for column in a:
        np.testing.assert_allclose(a[column], b[column], rtol=tolerance, atol=tolerance, err_msg=column)


class Team:
    """Moving agents that see each other and two beacons, one of them pinned, with the exact answer along x."""

    MOVING, STATIC = ("a", "b", "c"), {"pinned": 0.0, "rough": 3.0}

    def __init__(self, seed):
        draw = random.Random(seed)
        self.fixes = [(agent, 0, draw.gauss(0, 9), 0) for agent in self.MOVING]
        self.fixes += [(draw.choice(self.MOVING), draw.randrange(60), draw.gauss(0, 9), 0) for _ in range(30)]
        pairs = [draw.sample([*self.MOVING, *self.STATIC], 2) for _ in range(50)]
        self.offsets = [(*pair, draw.randrange(60), draw.gauss(0, 9), 0) for pair in pairs]

    def write(self, hmp):
        priors = [(name, 0, 1, 0, sd, "static") for name, sd in self.STATIC.items()]
        hmp.write("agents.csv", csv_text("agent,time,x,y,sd,motion", priors))
        hmp.write("fixes.csv", csv_text("agent,time,x,y", self.fixes))
        hmp.write("offsets.csv", csv_text("agent,other,time,dx,dy", self.offsets))
        return hmp.write("job.yaml", JOB)

    def prior_covariance(self, first, second):
        """Of two positions, each an (agent, time). A moving agent's is taken from its position at time 0."""
        if first[0] != second[0]:
            return 0
        if first[0] in self.STATIC:
            return self.STATIC[first[0]] ** 2
        early, late = sorted((first[1], second[1]))
        return NOISE**2 * early**2 * (3 * late - early) / 6

    def posterior(self, agent, time, until):
        """By kriging, with each moving agent's first position flat and its first velocity wide."""
        rows = [([((a, t), 1)], x, SD) for a, t, x, _ in self.fixes if t <= until]
        rows += [([((a, t), -1), ((b, t), 1)], dx, OFFSET_SD) for a, b, t, dx, _ in self.offsets if t <= until]
        rows.append(([((agent, time), 1)], 0, 0))
        covariance = np.array(
            [[sum(u * v * self.prior_covariance(p, q) for p, u in i for q, v in j) for j, *_ in rows] for i, *_ in rows]
        ) + np.diag([sd**2 for *_, sd in rows])
        trend = np.array(
            [
                [sum(u * p[1] ** k for p, u in terms if p[0] == a) for a in self.MOVING for k in (0, 1)]
                for terms, *_ in rows
            ]
        )
        centred = np.array([z - sum(u for p, u in terms if p[0] in self.STATIC) for terms, z, _ in rows])
        system = np.block([[covariance[:-1, :-1], trend[:-1]], [trend[:-1].T, -np.diag([0, WIDE**-2] * 3)]])
        target = np.concatenate([covariance[-1, :-1], trend[-1]])
        weights = np.linalg.solve(system, target)
        return weights[: len(rows) - 1] @ centred[:-1] - centred[-1], covariance[-1, -1] - weights @ target


@pytest.mark.parametrize(("mode", "parts", "ranks"), [("smooth", 1, 1), ("smooth", 7, 3), ("filter", 1, 1)])
def test_a_linked_team_equals_a_dense_solve(hmp, mode, parts, ranks):
    team = Team(seed=parts)
    hmp("track", team.write(hmp), "--mode", mode, "--parts", parts, "-o", "out.h5", ranks=ranks)
    rows = hmp.table("out.h5", "tracks")
    assert {row["agent"] for row in rows} == {*team.MOVING, *team.STATIC}
    for row in rows[::3]:
        time = float(row["time"])
        mean, variance = team.posterior(row["agent"], time, until=time if mode == "filter" else np.inf)
        assert float(row["x"]) == pytest.approx(mean, abs=1e-5)
        assert float(row["var_x"]) == pytest.approx(variance, rel=1e-5, abs=1e-9)
    if parts > 1:
        assert int(hmp.facts("out.h5")["bytes_sent"]) > 0


def round_a_beacon(hmp, agents, steps):
    """Agents that each keep their own time, and see two uncertain beacons. The first two also see each other."""
    draw = random.Random(0)
    times = [(agent, step + draw.random()) for agent in range(agents) for step in range(steps)]
    offsets = [(agent, draw.choice("pq"), time, draw.gauss(0, 9), 0) for agent, time in times if time < steps - 1]
    fixes = [(agent, time, draw.gauss(0, 9), 0) for agent, time in times if time > steps - 1 or draw.random() < 0.2]
    hmp.write("agents.csv", "agent,x,y,sd,motion\np,0,0,5,static\nq,9,0,5,static\n")
    hmp.write("fixes.csv", csv_text("agent,time,x,y", fixes))
    hmp.write("offsets.csv", csv_text("agent,other,time,dx,dy", [*offsets, (0, 1, steps - 2.5, 1, 0)]))
    return hmp.write("job.yaml", JOB)


def test_a_filter_round_a_beacon_sets_idle_agents_aside_and_loses_nothing(hmp):
    """A lag that reaches no later row is the filter, but keeps every agent at hand."""
    job = round_a_beacon(hmp, 60, 6)
    hmp("track", job, "--mode", "filter", "-o", "filter.h5")
    hmp("track", job, "--lag", 1e-9, "-o", "lag.h5")
    assert_close(columns(hmp, "filter.h5"), columns(hmp, "lag.h5"))
    filtered, lagged = hmp.facts("filter.h5"), hmp.facts("lag.h5")
    for key in ("log_evidence", "chi2"):
        assert float(filtered[key]) == pytest.approx(float(lagged[key]), rel=1e-9)
    assert int(filtered["messages"]) < int(lagged["messages"]) / 3


def test_neither_ranks_nor_the_order_of_rows_change_a_bit(hmp):
    team = Team(seed=1)
    hmp("track", team.write(hmp).name, "--parts", 5, "-o", "one.h5")
    hmp("track", "job.yaml", "--parts", 5, "-o", "four.h5", ranks=4)
    assert_same_bits(hmp, "one.h5", "four.h5")
    team.fixes.reverse()
    team.offsets.reverse()
    hmp("track", team.write(hmp), "--parts", 5, "-o", "reversed.h5")
    assert hmp.table("reversed.h5", "tracks") == hmp.table("one.h5", "tracks")
    assert hmp.facts("reversed.h5")["log_evidence"] == hmp.facts("four.h5")["log_evidence"]


def test_a_long_stiff_track_stays_exact_over_ranks(hmp):
    draw = np.random.default_rng(0)
    times = np.cumsum(draw.choice([1, 1, 1, 10**3, 10**6, 10**8], 6000))
    rows = [(f"{t // 10**6}.{t % 10**6:06}", t / 1e6 + draw.normal(0, SD), 5e6) for t in times]
    hmp.write("long.csv", csv_text("time,x,y", rows))
    hmp("track", "long.csv", *MODEL, "--parts", 13, "-o", "cut.h5", ranks=2)
    hmp.write("start.csv", csv_text("time,x,y", rows[:1400]))  # too short to be cut, even within its part
    hmp("track", "start.csv", *MODEL, "-o", "start.h5")
    hmp("track", "long.csv", *MODEL, "-o", "whole.h5")
    cut, start = columns(hmp, "cut.h5"), columns(hmp, "start.h5")
    assert int(hmp.facts("cut.h5")["bytes_sent"]) > 0
    assert_close(cut, columns(hmp, "whole.h5"), 1e-6)
    assert_close(
        {key: start[key][:1200] for key in ("x", "vx", "var_x", "var_vx")}, {k: v[:1200] for k, v in cut.items()}, 1e-6
    )


def test_more_states_change_no_other_answer(hmp):
    hmp.write("fixes.csv", "agent,time,x,y\na,10.5,0,0\na,13,4,1\na,21,9,9\nb,3,1,1\n")
    hmp.write("at.csv", "agent,time\na,2\na,12.25\n")
    hmp("track", "fixes.csv", *MODEL, "-o", "plain.h5")
    hmp("track", "fixes.csv", *MODEL, "--at", "at.csv", "--step", 5, "--ahead", 6, "-o", "more.h5")
    more = {(row["agent"], row["time"]): row for row in hmp.table("more.h5", "tracks")}
    assert [float(time) for agent, time in more if agent == "a"] == [2, 5, 10, 10.5, 12.25, 13, 15, 20, 21, 25, 27]
    assert [time for agent, time in more if agent == "b"] == ["3", "5", "9"]
    for row in hmp.table("plain.h5", "tracks"):
        for column in ("x", "vy", "var_x", "var_vx"):
            assert float(more[row["agent"], row["time"]][column]) == pytest.approx(
                float(row[column]), rel=1e-7, abs=1e-7
            )
    last, ahead = more["a", "21"], more["a", "27"]
    assert float(ahead["x"]) == pytest.approx(float(last["x"]) + 6 * float(last["vx"]))
    assert float(hmp.facts("more.h5")["log_evidence"]) == pytest.approx(float(hmp.facts("plain.h5")["log_evidence"]))


def test_the_noise_of_a_stated_motion_is_learnt(hmp):
    hmp("simulate", "fleet", "--agents", 40, "--steps", 300, "--noise", 0.02, "--sd", 7, "-o", "fleet.csv")
    hmp("track", "fleet.csv", "--motion", "constant_velocity", "-o", "out.h5")
    assert float(hmp.table("out.h5", "agents")[0]["noise"]) == pytest.approx(0.02, rel=0.1)
    assert float(hmp.table("out.h5", "inputs")[0]["sd"]) == pytest.approx(7, rel=0.03)


def test_velocities_on_the_earth_are_east_and_north(hmp):
    metres_a_degree = 111_319.49 * np.cos(np.radians(60)) / np.sqrt(1 - 0.00669438 * 0.75), 111_412.2
    rows = [(t, 60 + 4 * t / metres_a_degree[1], (359.9999 + 3 * t / metres_a_degree[0]) % 360 - 180) for t in range(9)]
    hmp.write("ship.csv", csv_text("time,lat,lon", rows))
    hmp("track", "ship.csv", *MODEL, "-o", "out.h5")
    found = columns(hmp, "out.h5")
    np.testing.assert_allclose([found["vx"], found["vy"]], [[3] * 9, [4] * 9], atol=1e-3)
    np.testing.assert_allclose(found["longitude"], [row[2] for row in rows], atol=1e-8)


def test_an_agent_that_nothing_places_is_flagged_and_spoils_no_other(hmp):
    hmp.write("agents.csv", "agent\n")
    hmp.write("fixes.csv", "agent,time,x,y\nseen,0,5,6\n")
    hmp.write("offsets.csv", "agent,other,time,dx,dy\nlost,astray,0,1,1\n")
    assert "astray" in hmp("track", hmp.write("job.yaml", JOB), "-o", "out.h5", status=3).stderr
    statuses = {row["agent"]: row["status"] for row in hmp.table("out.h5", "agents")}
    assert statuses == {"astray": "unplaced", "lost": "unplaced", "seen": "solved"}
    assert [row["x"] for row in hmp.table("out.h5", "tracks")] == ["", "", "5"]


def test_a_filter_knows_nothing_before_the_first_fix(hmp):
    hmp.write("fixes.csv", "agent,time,x,y\na,5,1,2\n")
    hmp("track", "fixes.csv", *MODEL, "--at", hmp.write("at.csv", "time\n1\n"), "--mode", "filter", "-o", "out.h5")
    assert [(row["time"], row["x"]) for row in hmp.table("out.h5", "tracks")] == [("1", ""), ("5", "1")]


@pytest.mark.parametrize("past", [("--mode", "filter"), ("--lag", 2)])
def test_a_velocity_that_is_stated_later_spoils_no_earlier_state(hmp, past):
    hmp.write("agents.csv", "agent,time,x,y,sd,vx,vy,velocity_sd\nlate,10,0,0,20,0,0,2\nearly,1,3,3,0,1,0,2\n")
    hmp.write("fixes.csv", "agent,time,x,y\nearly,10,12,3\n")
    hmp.write("offsets.csv", "agent,other,time,dx,dy\nlate,early,1,3,0\nearly,late,5,3,-1\n")
    job = hmp.write("job.yaml", JOB)
    hmp("track", job, "--step", 2.5, *past, "-o", "past.h5")
    hmp("track", job, "-o", "all.h5")
    rows = {(row["agent"], row["time"]): row for row in hmp.table("past.h5", "tracks")}
    assert float(rows["early", "2.5"]["var_x"]) == pytest.approx(2**2 * 1.5**2 + NOISE**2 * 1.5**3 / 3)
    assert float(rows["late", "1"]["var_vx"]) == pytest.approx(WIDE**2)
    assert float(hmp.facts("past.h5")["log_evidence"]) == pytest.approx(float(hmp.facts("all.h5")["log_evidence"]))


@pytest.mark.parametrize(
    ("agents", "complaint"),
    [
        ("a,0,1,1,1\nb,0,1,1,1\na,0,2,2,1\n", "agents.csv, line 4: this agent is listed twice"),
        ("a,0,1,1,\n", "agents.csv, line 2: a position needs an sd"),
    ],
)
def test_a_bad_prior_is_named(hmp, agents, complaint):
    job = Team(seed=0).write(hmp)
    hmp.write("agents.csv", "agent,time,x,y,sd\n" + agents)
    assert complaint in hmp.refusal("track", job, "-o", "out.h5")


@pytest.mark.parametrize("ranks", [1, 3])
def test_fixes_with_no_noise_must_agree(hmp, ranks):
    exact = "agent,time,x,y,sd\na,0,5e6,0.1,0\na,0,5e6,0.1,0\nb,0,7,7,0\nb,1,8.3,7,0\n"
    options = ("--motion", "constant_velocity", "--noise", 1, "--parts", 2**31 - 1, "-o", "out.h5")
    hmp("track", hmp.write("fixes.csv", exact), *options, ranks=ranks)
    done = hmp("track", hmp.write("fixes.csv", exact + "b,1,8.301,7,0\n"), *options, ranks=ranks, status=4)
    assert done.stderr.count("fixes.csv, line 5: the evidence is impossible") == 1


def test_jobs_that_are_too_large_are_refused(hmp):
    hmp.write("year.csv", "time,x,y\n0,0,0\n31536000,1,1\n")
    assert "states" in hmp.refusal("track", "year.csv", *MODEL, "--step", "1e-9")
    assert "--memory" in hmp.refusal("track", "year.csv", *MODEL, "--step", 10000, "--memory", "10k")


@pytest.mark.parametrize("folder", ["ais", "adsb", "animal"])
def test_real_archives_need_no_options_and_give_the_same_bits_on_any_ranks(hmp, data, folder):
    archives = sorted((data / folder).glob("*.csv*"))
    assert archives
    for archive in archives:
        hmp("track", archive, "-o", "one.h5")
        assert np.isfinite(columns(hmp, "one.h5")["latitude"]).all()
        for ranks in (2, 5):
            hmp("track", archive, "-o", "many.h5", ranks=ranks)
            assert_same_bits(hmp, "one.h5", "many.h5")
