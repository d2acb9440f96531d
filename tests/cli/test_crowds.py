"""Crowds against exact answers, the joint treatment and their own truth; and `hmp simulate arena` and `hmp score`."""

import csv
import io
import itertools
import math

import numpy as np
import pytest
from crowds import Crowd

AS_CROWD = ("--cluster-limit", 1)


def scores(hmp, result, truth="truth.csv"):
    rows = csv.DictReader(io.StringIO(hmp("score", result, "--truth", truth).stdout))
    return {row["name"]: {key: float(row[key]) for key in ("states", "rmse", "coverage", "log_score")} for row in rows}


def columns(hmp, result, table, *names):
    return np.array([[float(row[name]) for name in names] for row in hmp.table(result, table)])


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_an_arena_lists_just_the_pairs_in_range_and_nobody_leaves_it(hmp):
    hmp("simulate", "arena", "--agents", 36, "--steps", 40, "--noise", 5, "--range", 15, "-o", "a")
    truth = {
        (row["agent"], row["time"]): (float(row["x"]), float(row["y"])) for row in read(hmp.folder / "a/truth.csv")
    }
    listed = {tuple(row.values()) for row in read(hmp.folder / "a/contacts.csv")}
    agents = read(hmp.folder / "a/agents.csv")
    assert len(truth) == 36 * 40
    assert all(0 <= value <= 150 for place in truth.values() for value in place)
    for (agent, other), time in itertools.product(itertools.permutations(agents, 2), map(str, range(40))):
        distance = math.dist(truth[agent["agent"], time], truth[other["agent"], time])
        if abs(distance - 15) > 0.02:
            is_heard = agent["detector"] == "true" and distance < 15
            assert ((agent["agent"], other["agent"], time) in listed) == is_heard
    assert "--noise" in hmp.refusal("simulate", "arena", "--noise", 100, "-o", "a")


def test_scores_are_those_of_the_gaussians(hmp):
    hmp.write("fixes.csv", "agent,time,x,y\ncar1,0,0,0\ncar2,0,10,0\n=bus,0,0,0\n")
    hmp.write("truth.csv", "agent,time,x,y\ncar2,0,13,4\ncar1,0,0,1\ncar1,5,9,9\n=bus,0,0,0\n")
    hmp("track", "fixes.csv", "--motion", "random_walk", "--noise", 1, "--sd", 2, "-o", "r.h5")
    found = scores(hmp, "r.h5")
    assert found[""]["states"] == 3
    assert found["car"] == pytest.approx(
        {"states": 2, "rmse": 13**0.5, "coverage": 0.5, "log_score": -math.log(8 * math.pi) - 13 / 8}, rel=1e-5
    )
    assert found["car2"]["rmse"] == pytest.approx(5)
    assert found["'=bus"]["coverage"] == 1
    hmp.write("truth.csv", "agent,time,x,y\ncar1,0,0,1\ncar1,0,0,2\n")
    assert "truth.csv, line 3" in hmp.refusal("score", "r.h5", "--truth", "truth.csv")
    hmp.write("truth.csv", "agent,time,x,y\nship,0,0,1\n")
    assert "no row" in hmp.refusal("score", "r.h5", "--truth", "truth.csv")


@pytest.mark.parametrize(
    ("model", "mode"),
    [
        ({"offset_rate": 0.05}, "smooth"),
        ({"offset_rate": 0.05, "motion": "constant_velocity", "noise": 0.3, "origin": 5e6}, "smooth"),
        ({"offset_rate": 0.05, "beacons": 2}, "filter"),
    ],
)
def test_a_linear_crowd_has_its_exact_moments(hmp, model, mode):
    Crowd(agents=12, steps=30, contact_range=0, **model).write(hmp.folder)
    hmp("track", "job.yaml", "--mode", mode, "-o", "exact.h5")
    with (hmp.folder / "job.yaml").open("a") as job:  # a linear scene is never a crowd, so give it a question
        job.write("queries:\n- {name: near, agent: seen1, other: seen2, within: 5}\n")
    rounds = 2000 if mode == "smooth" else 8000
    hmp("track", "job.yaml", "--mode", mode, *AS_CROWD, "--parts", 3, "--rounds", rounds, "-o", "crowd.h5")
    assert hmp.facts("crowd.h5")["method"] == "crowd"
    exact, crowd = (
        {(r["agent"], r["time"]): r for r in hmp.table(f"{name}.h5", "tracks")} for name in ("exact", "crowd")
    )
    moving = [key for key in exact if not key[0].startswith("beacon")]
    a, b = (np.array([[float(rows[key]["x"]), float(rows[key]["var_x"])] for key in moving]) for rows in (exact, crowd))
    assert np.sqrt(np.mean((a[:, 0] - b[:, 0]) ** 2 / a[:, 1])) < 0.2
    assert np.median(b[:, 1] / a[:, 1]) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("is_near", [True, False])
def test_a_detector_matches_rejection_sampling(hmp, is_near):
    hmp.write("agents.csv", "agent,time,x,y,sd,detector\na,0,0,0,3,true\nb,0,10,0,4,false\n")
    hmp.write("contacts.csv", "agent,other,time\n" + "a,b,0\n" * is_near)
    hmp.write(
        "job.yaml",
        "motion: {model: random_walk, noise: 1}\nagents: agents.csv\nstep: 1\n"
        "observations:\n- {sensor: proximity, file: contacts.csv, range: 10, silence: true}\n",
    )
    hmp("track", "job.yaml", *AS_CROWD, "--rounds", 10000, "-o", "r.h5")
    a, b = np.random.default_rng(0).normal(size=(2, 200000, 2)) * np.array([3, 4])[:, None, None]
    b[:, 0] += 10
    kept = (np.hypot(*(a - b).T) < 10) == is_near
    found = columns(hmp, "r.h5", "tracks", "x", "var_x")
    assert found[:, 0] == pytest.approx([a[kept, 0].mean(), b[kept, 0].mean()], abs=0.4)
    assert found[:, 1] == pytest.approx([a[kept, 0].var(), b[kept, 0].var()], rel=0.15)


@pytest.mark.parametrize(("layers", "pieces"), [(1, 1), (2, 1), (1, 500)])
def test_a_walk_fills_a_closed_room_evenly(hmp, layers, pieces):
    corners = [np.array([[0, 0], [24, 18], [6, 42], [-18, 24]]) + 0.05 * layer for layer in range(layers)]
    corners = [
        np.linspace(c, np.roll(c, -1, axis=0), pieces, endpoint=False, axis=1).reshape(-1, 2).round(2) for c in corners
    ]
    walls = [f"{a[0]},{a[1]},{b[0]},{b[1]}" for c in corners for a, b in zip(c, np.roll(c, 1, axis=0), strict=True)]
    hmp.write("walls.csv", "\n".join(["x1,y1,x2,y2", *walls]))
    hmp.write("agents.csv", "agent,time,x,y,sd\na,0,3,21,1\n")
    hmp.write(
        "job.yaml",
        "motion: {model: random_walk, noise: 2}\nagents: agents.csv\nmap: walls.csv\nstep: 1\nspan: [0, 200]\n",
    )
    hmp("track", "job.yaml", *AS_CROWD, "-o", "r.h5")
    x, y, var_x, var_y = columns(hmp, "r.h5", "tracks", "x", "y", "var_x", "var_y")[100:].mean(axis=0)
    assert (x, y) == pytest.approx((3, 21), abs=1.5)
    random, walkers = np.random.default_rng(0), np.full(5000, 15.0)  # across the room, which is 30 m square
    for _ in range(150):
        moved = walkers + 2 * random.normal(size=walkers.size)
        while (is_out := np.abs(moved - 15) > 15).any():
            moved[is_out] = walkers[is_out] + 2 * random.normal(size=is_out.sum())
        walkers = moved
    assert (var_x + var_y) / 2 == pytest.approx(walkers.var(), rel=0.2)


def test_ranges_place_the_dark_agents_and_outliers_are_found(hmp):
    Crowd(agents=9, steps=30, side=50, contact_range=0, range_rate=0.4, beacons=4, outliers=0.15).write(hmp.folder)
    hmp("track", "job.yaml", *AS_CROWD, "--parts", 3, "-o", "r.h5")
    truth = {(r["agent"], float(r["time"])): (float(r["x"]), float(r["y"])) for r in read(hmp.folder / "truth.csv")}
    fixes = [row for row in hmp.table("r.h5", "residuals") if row["x"]]
    errors = np.array([math.dist(truth[r["agent"], float(r["time"])], (float(r["x"]), float(r["y"]))) for r in fixes])
    chances = np.array([float(row["outlier"]) for row in fixes])
    assert chances[errors > 20].min() > 0.9
    assert chances[errors < 4].max() < 0.1
    found = scores(hmp, "r.h5")
    assert found["dark"]["rmse"] < 5  # their priors alone leave 10 m
    assert 0.88 < found[""]["coverage"] < 0.995


def test_an_arena_is_tracked_honestly_and_pruning_costs_little(hmp):
    hmp("simulate", "arena", "--agents", 60, "--steps", 50, "-o", ".")
    hmp("track", "job.yaml", "--rounds", 400, "-o", "pruned.h5")
    hmp("track", "job.yaml", "--rounds", 400, "--prune", 0, "-o", "whole.h5")
    pruned, whole = scores(hmp, "pruned.h5")[""], scores(hmp, "whole.h5")[""]
    assert 0.9 < pruned["coverage"] < 0.99
    assert pruned["rmse"] == pytest.approx(whole["rmse"], rel=0.05)
    pruned, whole = hmp.facts("pruned.h5"), hmp.facts("whole.h5")
    assert (pruned["exact"], whole["edges_deleted"], whole["information_dropped"]) == ("false", "0", "0")
    assert int(pruned["edges_relaxed"]) + int(pruned["edges_deleted"]) == int(whole["edges_relaxed"])
    assert int(whole["messages"]) > 5 * int(pruned["messages"])
    assert float(pruned["information_dropped"]) > 0
    for row in hmp.table("pruned.h5", "agents"):
        assert row["message_type"] == ("particles" if row["agent"].startswith("target") else "gaussian")


@pytest.mark.parametrize(("mode", "ranks"), [("smooth", 2), ("smooth", 4), ("filter", 3)])
def test_ranks_change_no_bit(hmp, mode, ranks):
    Crowd(agents=15, steps=12, side=60, range_rate=0.05, offset_rate=0.02, beacons=3, outliers=0.1).write(hmp.folder)
    with (hmp.folder / "job.yaml").open("a") as job:
        job.write("map: walls.csv\nqueries:\n- {name: near, agent: seen1, other: dark9, within: 30}\n")
    hmp.write("walls.csv", "x1,y1,x2,y2\n30,28,30,32\n")
    for count in (1, ranks):
        hmp("track", "job.yaml", "--mode", mode, "--parts", 5, "--rounds", 100, "-o", f"{count}.h5", ranks=count)
    assert hmp.bits("1.h5") == hmp.bits(f"{ranks}.h5")
    one, many = hmp.facts("1.h5"), hmp.facts(f"{ranks}.h5")
    assert all(one[key] == many[key] != "0" for key in ("messages", "bytes_sent", "bytes_unsent", "edges_deleted"))


def test_a_roster_that_is_spread_says_what_a_whole_one_does(hmp):
    """A file of times for everyone keeps the roster whole. This one asks for no new state."""
    hmp("simulate", "arena", "--agents", 120, "--steps", 6, "-o", ".")
    relay = [f"relay{n},relay{n + 1},{n % 6}" for n in range(12)]  # only its far end is near a known agent
    with (hmp.folder / "contacts.csv").open("a") as contacts:
        contacts.write("\n".join([*relay[::2], "lost2,lost10,3", *relay[1::2], "relay12,full0,2\n"]))
    job = ("track", "job.yaml", "--parts", 7, "--rounds", 40)
    whole = hmp(*job, "--at", hmp.write("at.csv", "time\n2\n"), "-o", "whole.h5", status=3)
    spread = hmp(*job, "-o", "spread.h5", ranks=5, status=3)
    assert "135 agents" in spread.stderr
    assert whole.stderr.splitlines()[-1] == spread.stderr.splitlines()[-1]
    agents = hmp.table("spread.h5", "agents")
    assert agents == hmp.table("whole.h5", "agents")
    assert [row["agent"] for row in agents if row["status"] != "solved"] == ["lost2", "lost10"]
    for table, names in ("tracks", ("agent", "time")), ("residuals", ("agent", "other", "line")):
        one, many = ([[row[n] for n in names] for row in hmp.table(f, table)] for f in ("whole.h5", "spread.h5"))
        assert one == many
    rows = (hmp.folder / "agents.csv").read_text().splitlines()
    hmp.write("agents.csv", "\n".join([*rows, rows[10], rows[9]]))
    assert "line 122: this agent is listed twice" in hmp.refusal(*job, ranks=3)


def test_a_crowd_on_the_earth_with_more_ranks_than_agents(hmp):
    hmp.write("agents.csv", "agent,time,longitude,latitude,sd,detector\na,0,179.9999,60,3,1\nb,0,-179.9999,60,3,1\n")
    hmp.write("contacts.csv", "agent,other,time\na,b,1\n")
    sensor = "{sensor: proximity, file: contacts.csv, range: 10, silence: true}"
    model = "motion: {model: random_walk, noise: 2}\nagents: agents.csv\nstep: 1\nspan: [0, 3]\n"
    job = "track", hmp.write("job.yaml", f"{model}observations: [{sensor}]\n"), *AS_CROWD, "--parts", 3, "--rounds", 48
    hmp(*job, "--at", hmp.write("at.csv", "time\n2\n"), "-o", "whole.h5")
    hmp(*job, "-o", "spread.h5", ranks=4)
    names = "longitude", "latitude", "var_x"
    whole, spread = (columns(hmp, result, "tracks", *names) for result in ("whole.h5", "spread.h5"))
    assert (spread == whole).all()
    assert np.abs(spread[:, :2]) == pytest.approx(np.tile([180, 60], (8, 1)), abs=3e-4)


def test_a_few_agents_with_long_silence_are_a_crowd(hmp):
    hmp("simulate", "arena", "--agents", 10, "--steps", 100, "--area", 1500, "--seed", 3, "-o", ".")
    hmp("track", "job.yaml", "-o", "r.h5")
    assert hmp.facts("r.h5")["method"] == "crowd"
    assert scores(hmp, "r.h5")[""]["coverage"] > 0.9


def test_a_filter_knows_nothing_of_the_future(hmp):
    Crowd(agents=12, steps=30, side=60).write(hmp.folder)
    hmp("track", "job.yaml", "--mode", "filter", "--rounds", 100, "-o", "first.h5")
    rows = read(hmp.folder / "position.csv")
    moved = [f"{r['agent']},{r['time']},{float(r['x']) + (float(r['time']) > 26.25)},{r['y']}" for r in rows]
    hmp.write("position.csv", "\n".join(["agent,time,x,y", *moved]))
    hmp("track", "job.yaml", "--mode", "filter", "--rounds", 100, "-o", "second.h5")
    first, second = (columns(hmp, name, "tracks", "time", "x") for name in ("first.h5", "second.h5"))
    is_past = first[:, 0] <= 26.25
    assert (first[is_past] == second[is_past]).all()
    assert (first[~is_past] != second[~is_past]).any()


def test_what_a_crowd_cannot_do_is_said(hmp):
    Crowd(agents=12, steps=5, range_rate=0.2).write(hmp.folder)
    assert "--rounds" in hmp.refusal("track", "job.yaml", "--rounds", 3)
    assert "--memory" in hmp.refusal("track", "job.yaml", "--memory", "10k")
    with (hmp.folder / "agents.csv").open("a") as agents, (hmp.folder / "proximity.csv").open("a") as contacts:
        agents.write("here,0,500,0,1,,true,static\nthere,0,1e9,0,1,,true,static\n")
        contacts.write("here,there,2\n")
    assert "contradict" in hmp("track", "job.yaml", "--rounds", 100, "-o", "r.h5", status=3).stderr
    assert hmp.facts("r.h5")["converged"] == "false"
    job = hmp.folder / "job.yaml"
    job.write_text(job.read_text().replace("range.csv, sd: 0.5", "range.csv"))
    assert "range.csv" in hmp.refusal("track", "job.yaml")
